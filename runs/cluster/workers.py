"""Worker processes: django-q2's own `worker`, fed by an object of ours, not a shared queue."""

import os
import time
from contextlib import suppress
from datetime import datetime

from django import db
from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.conf import Conf
from django_q.scheduler import scheduler
from django_q.worker import worker

from factory.db.patience import patient_statements, persistently
from runs.cluster.broker import Broker, Task, task_for
from runs.cluster.lease import Abandoned, Lease
from runs.cluster.processes import Shared, Timer
from runs.cluster.step_runner import StepRunner
from runs.engine import claims, perform
from runs.engine.task_context import TaskContext
from runs.models import ActivityRun, Phase

STOP = "STOP"
HOUSEKEEPER = "housekeeper"
SCHEDULER_SECONDS = 30
REST_SECONDS = 0.2
NICENESS = 5  # busy activities must not make triggers late, or pages slow


def run(shared: Shared, seat: int, predecessor: int | None = None) -> None:
    os.nice(NICENESS)
    with suppress(Abandoned):
        feed = Attempts(shared, seat)
        if predecessor:
            held = Q(owner=shared.owner(predecessor))
            persistently(lambda: perform.interrupt(held, timezone.now()))
        worker(feed, feed, Timer())
        feed.lease.end()


def run_reserved(shared: Shared, seat: int, name: str) -> None:
    feed = ReservedWorker(shared, seat, name)
    worker(feed, feed, Timer())


class Attempts:
    """Activities, one at a time, so that cancel and timeout can end one by ending the process."""

    def __init__(self, shared: Shared, seat: int) -> None:
        self.shared, self.seat = shared, seat
        self.owner = shared.owner(os.getpid())
        self.broker = Broker(Conf.CLUSTER_NAME)
        self.lease = Lease()
        self.performed: TaskContext | None = None

    def get(self) -> Task | str:
        while not self.shared.stopping.value:
            if drain := self.shared.brake.drain:
                self._record()
                self.shared.brake.answer(self.seat, drain)
                time.sleep(REST_SECONDS)
            elif context := persistently(self._exchange, self._exchange_again):
                return task_for(self._execute, context)
            else:
                self.shared.work_ready.acquire()
        self._record()
        return STOP

    def put(self, task: Task) -> None:
        """The result is stored with the next claim, which follows at once."""

    def _record(self) -> None:
        if last := self.performed:
            persistently(lambda: claims.record(last))
        self.performed = None

    def _exchange(self) -> TaskContext | None:
        context = self.broker.claim(self.owner, self.shared.root, after=self.performed)
        self.performed = None
        return context

    def _exchange_again(self) -> TaskContext | None:
        """The claim may have been committed, with only its answer lost. That attempt never ran."""
        mine = ActivityRun.objects.filter(phase=Phase.CLAIMED, owner=self.owner)
        unseen = mine.exclude(pk=self.performed.attempt.pk) if self.performed else mine
        unseen.update(phase=Phase.READY)
        return self._exchange()

    def _execute(self, context: TaskContext) -> None:
        with self.lease.hold(context), db.connection.execute_wrapper(patient_statements):
            perform.perform(context)
        self.performed = context


class ReservedWorker:
    """Steps that do I/O. The housekeeper also serves `async_task` and `Schedule`."""

    def __init__(self, shared: Shared, seat: int, name: str) -> None:
        self.shared, self.seat = shared, seat
        self.broker = Broker(Conf.CLUSTER_NAME)
        self.enqueued: Task | None = None
        self.scheduler_due = time.monotonic() + SCHEDULER_SECONDS
        steps = [import_string(step) for step in settings.RESERVED_WORKERS[name]]
        self.runner = StepRunner([*steps, self._look_in_queue] if name == HOUSEKEEPER else steps)

    def get(self) -> Task | str:
        if task := self.enqueued:
            self.enqueued = None
            return task
        time.sleep(self.runner.pause())
        self._rest_if_drained()
        return STOP if self.shared.stopping.value else task_for(self.runner.call_steps)

    def put(self, task: Task) -> None:
        if "ack_id" in task:
            persistently(lambda: self.broker.settle(task))

    def _rest_if_drained(self) -> None:
        """Only after the last activity, so that a long drain holds up no alert."""
        brake, shared = self.shared.brake, self.shared
        while (drain := brake.drain) and brake.has_stopped(shared.workers):
            if shared.stopping.value:
                return
            brake.answer(self.seat, drain)
            time.sleep(REST_SECONDS)

    def _look_in_queue(self, now: datetime) -> datetime | None:
        if time.monotonic() > self.scheduler_due:
            self.scheduler_due = time.monotonic() + SCHEDULER_SECONDS
            scheduler(self.broker)
        self.enqueued = self.broker.next_enqueued()
        return now if self.enqueued else None
