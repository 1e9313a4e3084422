from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from factory.site import command, membership, presence
from runs.cluster.sentinel import Sentinel
from runs.management import options


class Command(command.Command):
    help = "Run the scheduling loop and the workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_workers(parser)

    def handle(self, *, workers: int, **_: Any) -> None:
        with presence.announced(settings.HOME, None, has_loop=True) as file:
            sentinel = Sentinel(workers, presence=file)
            self.stdout.write(f"The cluster is running with {workers} workers (Ctrl-C stops it).")
            self.stdout.flush()
            sentinel.start()
        membership.explain_stop()
