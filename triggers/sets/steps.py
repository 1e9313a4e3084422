"""The loop's step for sets whose deadline has come, or whose trigger has changed."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from factory.db.bulk import together_or_alone
from factory.db.prepared import prepared
from triggers import fire, kinds
from triggers.models import Trigger
from triggers.sets.gathering import Gathering
from triggers.sets.kind import GatheringKind
from triggers.sets.models import Set

BATCH = 50
AFTER_BACKLOG = timedelta(seconds=1)
AFTER_AN_ERROR = timedelta(seconds=30)
COURTESY = timedelta(milliseconds=20)  # to another loop that has the triggers locked
_FAILURE = "Headrace could not end the wait of a set, and will try again"


@prepared
def _soonest(*, most: int) -> QuerySet[Set, Any]:
    woken = Set.objects.filter(wake_at__isnull=False).order_by("wake_at")
    return woken.values_list("id", "wake_at")[:most]


def review(now: datetime) -> datetime | None:
    soonest: list[tuple[int, datetime]] = _soonest(most=BATCH)
    if not (ids := [pk for pk, at in soonest if at <= now]):
        return soonest[0][1] if soonest else None
    served: list[int] = []
    together_or_alone(
        ids, lambda some: served.extend(_review(some, now)), lambda pk, e: _set_aside(pk, e, now)
    )
    return now if served else now + COURTESY


def _review(ids: Sequence[int], now: datetime) -> list[int]:
    due = Set.objects.filter(pk__in=ids, wake_at__lte=now)
    owners = Trigger.objects.filter(pk__in=list(due.values_list("trigger", flat=True)))
    triggers, ended = list(owners.order_by("id").select_for_update(skip_locked=True)), []
    for trigger in triggers:
        kind, own = kinds.kind_of(trigger.type), due.filter(trigger=trigger).order_by("id")
        assert isinstance(kind, GatheringKind)
        if not (trigger.started and (rule := kind.rule(trigger))):
            own.update(wake_at=None)  # starting it wakes them
            continue
        gathering = Gathering(trigger, rule, now)
        for found in own:
            if (end := found.deadline) and end <= now and kind.has_backlog(trigger, end):
                own.filter(pk=found.pk).update(wake_at=now + AFTER_BACKLOG)
            else:
                gathering.review(found)
        ended += gathering.ended
    fire.fire(ended, now)
    mended = [each.pk for each in triggers if each.error.startswith(_FAILURE)]
    Trigger.objects.filter(pk__in=mended).update(error="")
    return [trigger.pk for trigger in triggers]


def _set_aside(pk: int, error: Exception, now: datetime) -> None:
    Trigger.objects.filter(sets=pk).update(error=f"{_FAILURE}: {error}")
    Set.objects.filter(pk=pk, waiting=True).update(wake_at=now + AFTER_AN_ERROR)
