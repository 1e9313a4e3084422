"""A cluster for one run and its children, for `run` without a server."""

import logging
import os
import threading
import uuid
from typing import Any, Self

import django
from django import db
from django.conf import settings

from factory.errors import Refused
from factory.site import membership
from runs.cluster.processes import context, end_with


class PrivateCluster:
    def __init__(self, root: uuid.UUID) -> None:
        self._process: Any = context.Process(target=_supervise, args=(root, os.getpid()))
        self.started = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.started:
            self._process.terminate()
            self._process.join()

    def start(self) -> None:
        db.connections.close_all()
        self._process.start()
        self.started = True

    def check(self) -> None:
        if self.started and not self._process.is_alive():
            membership.explain_stop()
            raise Refused("The workers have stopped. The run goes on when a cluster starts.")


def _supervise(root: uuid.UUID, command: int) -> None:
    os.setpgid(0, 0)  # Ctrl-C is the command's to handle
    if context.get_start_method() == "spawn":
        django.setup()
    from runs.cluster.sentinel import Sentinel

    logging.getLogger("headrace").setLevel(logging.WARNING)  # the command shows the progress
    settings.SHUTDOWN_GRACE_SECONDS = 0
    sentinel = Sentinel(settings.Q_CLUSTER["workers"], root=root)
    threading.Thread(target=end_with, args=(command,), daemon=True).start()
    sentinel.start()
