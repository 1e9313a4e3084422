"""The loop's steps for schedule triggers."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet

from factory.db.bulk import together_or_alone, update_rows
from factory.db.prepared import prepared
from triggers.models import Trigger
from triggers.schedule.backfills import advance
from triggers.schedule.clock import ClockWatch
from triggers.schedule.kind import ScheduleKind
from triggers.schedule.models import Backfill
from triggers.schedule.occurrences.due import DueOccurrences

BATCH = 500
BACKFILL_BATCH = 10
RETRY_DELAY = timedelta(seconds=30)

_SCHEDULED = Trigger.objects.filter(type=ScheduleKind.type, next_at__isnull=False)
_WAKES = Backfill.objects.filter(wake_at__isnull=False).order_by("wake_at")
_clock = ClockWatch()


@prepared
def _soonest() -> QuerySet[Trigger, datetime | None]:
    return _SCHEDULED.order_by("next_at").values_list("next_at", flat=True)[:1]


@prepared
def _due(now: datetime, *, most: int) -> QuerySet[Trigger, int]:
    due = _SCHEDULED.filter(next_at__lte=now).order_by("next_at")
    return due.values_list("id", flat=True)[:most]


@prepared
def _locked(ids: Sequence[int]) -> QuerySet[Trigger]:
    locked = Trigger.objects.filter(id__in=ids).select_for_update(skip_locked=True)
    return locked.defer("created_at", "started_at", "definition", "version")


def fire(now: datetime) -> datetime | None:
    """Fire the triggers that are due, the longest overdue first."""
    if _clock.rewind_if_set_back(ScheduleKind.type, now):
        return now
    next_at = next(iter(_soonest()), None)
    if next_at is None or next_at > now:
        return next_at
    ids = _due(now, most=BATCH)
    together_or_alone(ids, lambda some: _fire(some, now), lambda id_, e: _set_aside(id_, e, now))
    return now


def _fire(ids: Sequence[int], now: datetime) -> None:
    due, served = DueOccurrences(now), []
    for trigger in _locked(ids):
        if trigger.next_at and trigger.next_at <= now and len(due.runs) < BATCH:
            due.add(trigger)
            served.append(trigger)
    due.save()
    update_rows(served, ["cursor", "next_at", "error", "owed_from"])


def _set_aside(trigger_id: int, error: Exception, now: datetime) -> None:
    _SCHEDULED.filter(id=trigger_id).update(
        error=f"Headrace could not fire the trigger: {error}", next_at=now + RETRY_DELAY
    )


def backfill(now: datetime) -> datetime | None:
    """Count the finished occurrences of backfills, and fill the slots that they leave."""
    earliest = _WAKES.values_list("wake_at", flat=True).first()
    if earliest is None:
        return None
    # Only a wait for the next occurrence can be long. Any other means a clock that was set back.
    not_for_next = Q(next_time=None) | ~Q(wake_at=F("next_time"))
    due = _WAKES.filter(Q(wake_at__lte=now) | Q(not_for_next, wake_at__gt=now + advance.LOOK_AGAIN))
    ids = list(due.values_list("id", flat=True)[:BACKFILL_BATCH])
    if not ids:
        return earliest
    together_or_alone(
        ids, lambda some: advance.advance(some, now), lambda id_, e: advance.fail(id_, e, now)
    )
    return now
