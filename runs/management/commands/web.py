import signal
import sys
from argparse import ArgumentParser
from typing import Any

from factory.site import command
from runs.cluster import web
from runs.management import options


class Command(command.Command):
    help = "Serve the dashboard and REST. Nothing runs without a qcluster."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_address(parser)

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        listener = web.listen(host, port)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        self.stdout.write(options.greeting())
        self.stdout.flush()
        web.run(listener)
