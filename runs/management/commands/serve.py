from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from factory.site import command, membership, presence
from runs.cluster import web
from runs.cluster.sentinel import Sentinel
from runs.management import options


class Command(command.Command):
    help = "Serve the dashboard and REST, and run the scheduling loop and the workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_address(parser)
        options.add_workers(parser)
        parser.add_argument("--demo", action="store_true", help="add the demo factory if absent")

    def handle(self, *, host: str, port: int, workers: int, demo: bool, **_: Any) -> None:
        listener = web.listen(host, port)
        if demo:
            import_string(settings.DEMO_INSTALLER)()
        with presence.announced(settings.HOME, listener, has_loop=True) as file:
            sentinel = Sentinel(workers, listener=listener, presence=file)
            self.stdout.write(options.greeting())
            self.stdout.flush()
            sentinel.start()
        membership.explain_stop()
