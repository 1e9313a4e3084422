"""django-q2's supervisor, with our processes in its pool.

Stock django-q2 feeds its workers through shared queues, whose locks a killed worker can leave held
for good. Here each worker asks the database itself, so no pusher or monitor is needed.
"""

import gc
import logging
import os
import signal
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from django import db
from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from django_q import cluster

from runs.cluster import processes
from runs.cluster.brake import Brake
from runs.cluster.processes import Shared, Timer, context, kill_group
from runs.engine import activity_types, perform
from runs.models import Cluster

logger = logging.getLogger("headrace.cluster")

LOOP = "runs.cluster.loop.run"
WORKER = "runs.cluster.workers.run"
RESERVED_WORKER = "runs.cluster.workers.run_reserved"
WEB = "runs.cluster.web.run_supervised"


class StopSignal:
    """Stands in for an Event, which a signal handler cannot safely set."""

    def __init__(self) -> None:
        self.flag = context.RawValue("b", False)

    def set(self, *_: object) -> None:
        self.flag.value = True

    def is_set(self) -> bool:
        return bool(self.flag.value)

    def wait(self, seconds: float) -> bool:
        """In slices, since a signal does not end a sleep."""
        for _ in range(10):
            if not self.is_set():
                time.sleep(seconds / 10)
        return self.is_set()


class Sentinel(cluster.Sentinel):  # type: ignore[misc]
    """`start()` returns once the cluster has stopped, on SIGTERM or Ctrl-C."""

    def __init__(
        self,
        workers: int,
        *,
        listener: socket.socket | None = None,
        root: uuid.UUID | None = None,
        presence: Path | None = None,
    ) -> None:
        super().__init__(StopSignal(), threading.Event(), uuid.uuid4(), start=False)
        signal.signal(signal.SIGINT, self.stop_event.set)
        signal.signal(signal.SIGTERM, self.stop_event.set)
        self.listener = listener
        self.shared = Shared(
            self.cluster_id,
            os.getpid(),
            workers,
            root,
            self.stop_event.flag,
            context.BoundedSemaphore(workers),
            Brake(context, workers + len(settings.RESERVED_WORKERS)),
            presence,
        )
        self.pusher = self.monitor = SimpleNamespace(pid=0, is_alive=lambda: True)

    def spawn_cluster(self) -> None:
        activity_types.load()  # imported before forking, they are in memory once
        db.connections.close_all()
        gc.freeze()
        if self.listener:
            self._spawn("web", WEB, self.listener)
        self._spawn("loop", LOOP)
        for seat in range(self.shared.workers):
            self._spawn("worker", WORKER, seat)
        if self.shared.root is None:
            for seat, name in enumerate(settings.RESERVED_WORKERS, self.shared.workers):
                self._spawn(name, RESERVED_WORKER, seat, name)

    def _spawn(self, name: str, target: str, *args: Any) -> None:
        timer = Timer(2 * settings.LEASE_SECONDS)
        process = context.Process(
            target=processes.start, args=(target, self.shared, timer, *args), name=name
        )
        process.timer, process.role = timer, (name, target, *args)
        process.start()
        self.pool.append(process)
        logger.debug("Started the %s as process %s", name, process.pid)

    def reincarnate(self, process: Any) -> None:
        what = "is frozen" if process.is_alive() else f"ended with status {process.exitcode}"
        logger.warning("The %s (process %s) %s; replacing it", process.name, process.pid, what)
        self._kill(process)
        self.pool.remove(process)
        self.reincarnations += 1
        name, target, *args = process.role
        # The successor gives back what the dead worker held: the sentinel never waits for a lock.
        self._spawn(name, target, *([args[0], process.pid] if target == WORKER else args))

    def stop(self) -> None:
        """Give running activities their grace period, then interrupt them."""
        for process in self.pool:
            if process.name != "worker":
                process.terminate()
            else:
                with suppress(ValueError):
                    self.shared.work_ready.release()
        self._join(settings.SHUTDOWN_GRACE_SECONDS)
        for process in self.pool:
            process.terminate()
        self._join(1)
        for process in self.pool:
            self._kill(process)
        with suppress(db.Error):  # leases cover for it
            perform.interrupt(Q(owner__startswith=self.shared.owner("")), timezone.now())
            Cluster.objects.filter(pk=self.cluster_id).delete()

    def _join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self.pool:
            process.join(max(deadline - time.monotonic(), 0))

    @staticmethod
    def _kill(process: Any) -> None:
        kill_group(process.pid)
        process.kill()
        process.join()
