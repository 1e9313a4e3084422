import os
import signal
import sys
import threading
import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from factory.site import command, membership, presence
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
        threading.Thread(target=_stop_when_dismissed, daemon=True).start()
        with presence.announced(settings.HOME, listener, has_loop=False):
            web.run(listener)
        membership.explain_stop()


def _stop_when_dismissed() -> None:
    while not membership.objection():
        time.sleep(membership.ASK_EVERY_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)
