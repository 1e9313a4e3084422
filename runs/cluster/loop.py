"""The scheduling loop's process."""

import gc
import logging
import socket
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from django import db
from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.module_loading import import_string

from factory.db.notify import Listener
from factory.db.prepared import prepared
from factory.site import membership, presence
from runs import deleted_factories, drains, health
from runs.cluster.processes import Shared
from runs.cluster.step_runner import LONGEST_PAUSE, Step, StepRunner
from runs.engine import perform, steps, timeouts
from runs.models import Cluster, ClusterState

logger = logging.getLogger("headrace.cluster")

# A turn costs much the same for one result as for twenty. So while the workers have plenty to do,
# the loop lets results gather.
BUSY_TURN_SECONDS = 0.07


def run(shared: Shared) -> None:
    gc.set_threshold(50_000)  # a batch's rows are freed when it ends, with no need of a search
    waker = WorkerWaker(shared)
    runner = StepRunner([*_steps(shared), waker, Dismissal(shared)])
    listener, notified = Listener(), True
    while not shared.stopping.value:
        began = time.monotonic()
        runner.call_steps(notified=notified)
        if waker.backlog:
            time.sleep(max(began + BUSY_TURN_SECONDS - time.monotonic(), 0))
        try:
            notified = listener.wait(runner.pause())
        except db.Error:
            db.connection.close()
            time.sleep(LONGEST_PAUSE)


def _steps(shared: Shared) -> list[Step]:
    if shared.root:
        own: list[Callable[..., datetime | None]] = [
            deleted_factories.cancel_runs,
            steps.admit,
            timeouts.expire,
            steps.advance,
            steps.announce,
            steps.announce_again,
            steps.rescue,
        ]
        return [partial(step, root=shared.root) for step in own]
    urgent, *others = map(import_string, settings.LOOP_STEPS)
    return [urgent, Drain(shared), *others, Report(shared)]  # before more is made ready


class WorkerWaker:
    """Wakes a worker for each ready attempt."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.backlog = False

    def __call__(self, now: datetime) -> None:
        workers = self.shared.workers
        ready = len(perform.ready(self.shared.root).values_list("pk")[: 3 * workers])
        self.backlog = ready == 3 * workers
        self.shared.wake(ready)


class Dismissal:
    """Stops the cluster once it may no longer use the database."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.due = 0.0

    def __call__(self, now: datetime) -> None:
        if time.monotonic() >= self.due:
            self.due = time.monotonic() + membership.ASK_EVERY_SECONDS
            if membership.objection():
                self.shared.stopping.value = True


class Report:
    """Says that this loop is alive, for /healthz and the dashboard."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.started_at = timezone.now()
        self.due = 0.0

    def __call__(self, now: datetime) -> None:
        if time.monotonic() < self.due:
            return
        cluster = Cluster.objects.filter(pk=self.shared.cluster_id)
        if not cluster.update(heartbeat_at=Now()):
            Cluster.objects.filter(heartbeat_at__lt=Now() - timedelta(hours=1)).delete()
            cluster.create(
                id=self.shared.cluster_id,
                host=socket.gethostname(),
                pid=self.shared.pid,
                workers=self.shared.workers,
                started_at=self.started_at,
                heartbeat_at=Now(),
                draining_since=now if self.shared.brake.drain else None,
            )
        if self.shared.presence:
            presence.touch(self.shared.presence)
        steps.follow_clock(now)
        self.due = time.monotonic() + health.REPORT_EVERY.total_seconds()


@prepared
def _own_row(cluster_id: uuid.UUID) -> QuerySet[Cluster]:
    return Cluster.objects.filter(pk=cluster_id)


class Drain:
    """Passes a request to drain or resume on to the workers, and says when all are at rest."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared

    def __call__(self, now: datetime) -> None:
        for cluster in _own_row(self.shared.cluster_id):
            self.shared.brake.set(on=cluster.state != ClusterState.WORKING)
            if cluster.state != ClusterState.DRAINING:
                return
            self.shared.wake(self.shared.workers)  # idle ones must answer too
            if self.shared.brake.has_stopped() and not drains.held_by(cluster).exists():
                asked = Cluster.objects.filter(pk=cluster.pk).exclude(draining_since=None)
                if asked.update(drained_at=Now()):
                    logger.info("The cluster is drained")
