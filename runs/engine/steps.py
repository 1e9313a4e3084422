"""The loop's steps for pipeline runs. With `root`, they touch only that run and its children."""

import logging
import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from factory.db import notify
from factory.db.bulk import together_or_alone
from runs.engine.advance import advance_runs, give_up
from runs.engine.children import report_to_parents
from runs.engine.concurrency import admit_runs, pipelines_with_room
from runs.engine.perform import interrupt
from runs.models import PipelineRun
from runs.signals import runs_finished

logger = logging.getLogger("headrace.runs")

BATCH = 100


def admit(now: datetime, root: uuid.UUID | None = None) -> datetime | None:
    """Start queued runs whose pipeline has room."""
    if pipelines := pipelines_with_room():
        with transaction.atomic():
            admit_runs(pipelines, now, root)
    return None


def advance(now: datetime, root: uuid.UUID | None = None) -> datetime | None:
    waking = PipelineRun.objects.in_family(root).filter(wake_at__isnull=False).order_by("wake_at")
    soonest = list(waking.values_list("pk", "wake_at")[:BATCH])
    due = [pk for pk, wake_at in soonest if wake_at and wake_at <= now]
    together_or_alone(
        due, lambda ids: advance_runs(ids, now), lambda pk, error: give_up(pk, error, now)
    )
    return soonest[0][1] if soonest else None


def announce(now: datetime, root: uuid.UUID | None = None) -> datetime | None:
    """Tell parents, triggers and alerts about finished runs, once."""
    waiting = PipelineRun.objects.in_family(root).filter(unannounced=True).order_by("id")
    ids = list(waiting.values_list("pk", flat=True)[:BATCH])
    together_or_alone(ids, lambda ids: _announce(ids, now), _leave_unannounced)
    return now if ids else None


def _announce(ids: Sequence[int], now: datetime) -> None:
    finished = PipelineRun.objects.filter(pk__in=ids).defer("variables").order_by("id")
    runs = [r for r in finished.select_for_update(skip_locked=True, no_key=True) if r.unannounced]
    if not runs:
        return
    for run in runs:
        run.unannounced = False
        logger.info("%s: %s", run.pipeline_name, run.status, extra={"run_id": run.run_id})
    PipelineRun.objects.filter(pk__in=[run.pk for run in runs]).update(unannounced=False)
    runs_finished.send(PipelineRun, runs=runs, now=now)
    report_to_parents(runs)
    notify.send()


def _leave_unannounced(pk: int, _: Exception) -> None:
    PipelineRun.objects.filter(pk=pk).update(unannounced=False)


def rescue(now: datetime, root: uuid.UUID | None = None) -> datetime | None:
    """Take attempts away from workers that have fallen silent."""
    lease = timedelta(seconds=settings.LEASE_SECONDS)
    # A heartbeat from the future means that the clock was set back since.
    interrupt(Q(heartbeat_at__lt=Now() - lease) | Q(heartbeat_at__gt=Now() + lease), now, root)
    return None


def follow_clock(now: datetime) -> None:
    """After the clock is set back, runs that were due "now" would wait for it to catch up."""
    ahead = PipelineRun.objects.filter(wake_at__gt=now, updated_at__gt=now + timedelta(seconds=2))
    if ids := list(ahead.values_list("pk", flat=True)[:1000]):
        with transaction.atomic():
            PipelineRun.objects.filter(pk__in=ids).wake()
