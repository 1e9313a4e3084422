"""The loop's steps for pipeline runs. With `root`, they touch only that run and its children."""

import uuid
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from factory.db.bulk import together_or_alone
from factory.db.prepared import prepared
from runs.engine.advance import advance_runs, give_up
from runs.engine.announcements import announce, announce_again
from runs.engine.concurrency import admit_runs, pipelines_with_room
from runs.engine.rescue import rescue
from runs.models import PipelineRun

__all__ = ["admit", "advance", "announce", "announce_again", "follow_clock", "rescue"]

BATCH = 100


def admit(now: datetime, root: uuid.UUID | None = None) -> datetime | None:
    """Start queued runs whose pipeline has room."""
    if pipelines := pipelines_with_room():
        with transaction.atomic():
            admit_runs(pipelines, now, root)
    return None


@prepared
def _soonest(root: uuid.UUID | None, *, most: int) -> QuerySet[PipelineRun, Any]:
    waking = PipelineRun.objects.in_family(root).filter(wake_at__isnull=False).order_by("wake_at")
    return waking.values_list("pk", "wake_at")[:most]


def advance(now: datetime, root: uuid.UUID | None = None) -> datetime | None:
    soonest = _soonest(root, most=BATCH)
    due = [pk for pk, wake_at in soonest if wake_at and wake_at <= now]
    together_or_alone(
        due, lambda ids: advance_runs(ids, now), lambda pk, error: give_up(pk, error, now)
    )
    return soonest[0][1] if soonest else None


def follow_clock(now: datetime) -> None:
    """After the clock is set back, runs that were due "now" would wait for it to catch up."""
    ahead = PipelineRun.objects.filter(wake_at__gt=now, updated_at__gt=now + timedelta(seconds=2))
    if ids := list(ahead.values_list("pk", flat=True)[:1000]):
        with transaction.atomic():
            PipelineRun.objects.filter(pk__in=ids).wake()
