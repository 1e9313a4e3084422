"""The loop's step for tumbling window triggers."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import Max, QuerySet

from factory.db.bulk import together_or_alone
from factory.db.prepared import prepared
from triggers.models import Trigger
from triggers.tumbling.models import AT_ONCE, Wake
from triggers.tumbling.scheduler.attempts import backoff
from triggers.tumbling.scheduler.batch import schedule_windows

BATCH = 150
CLOCK_SKEW = timedelta(seconds=30)  # between machines
COURTESY = timedelta(milliseconds=20)  # to another loop that has the triggers locked


@prepared
def _soonest() -> QuerySet[Wake, tuple[datetime, datetime | None]]:
    return Wake.objects.order_by("at").values_list("at", "set_at")[:1]


@prepared
def _due(now: datetime, *, most: int) -> QuerySet[Wake, int]:
    return Wake.objects.filter(at__lte=now).order_by("pk").values_list("trigger", flat=True)[:most]


@prepared
def _locked(ids: Sequence[int]) -> QuerySet[Trigger]:
    triggers = Trigger.objects.filter(pk__in=ids).order_by()
    return triggers.select_for_update(skip_locked=True, no_key=True)


def fire(now: datetime) -> datetime | None:
    """Follow finished pipeline runs, and launch the windows that may go."""
    if not (soonest := _soonest()):
        return None
    [(at, set_at)] = soonest
    if set_at and set_at > now + CLOCK_SKEW:
        Wake.objects.filter(set_at__gt=now).update(at=AT_ONCE, set_at=None)
    elif at > now:
        return at
    ids = list(dict.fromkeys(_due(now, most=BATCH)))
    served: list[int] = []
    together_or_alone(
        ids, lambda some: served.extend(_serve(some, now)), lambda pk, e: _set_aside(pk, e, now)
    )
    return now if served else now + COURTESY


def _serve(ids: Sequence[int], now: datetime) -> list[int]:
    triggers = {each.pk: each for each in _locked(ids)}
    if absent := set(ids) - triggers.keys():
        # A pipeline run can end after its trigger has been deleted.
        existing = Trigger.objects.filter(pk__in=absent).values_list("pk", flat=True)
        Wake.objects.filter(trigger__in=absent - set(existing)).delete()
    schedule_windows(triggers, now)
    return list(triggers)


def _set_aside(trigger_id: int, error: Exception, now: datetime) -> None:
    """Its turn was undone, so nothing is lost and no retry is spent."""
    message = f"Headrace could not advance its windows, and will try again: {error}"
    Trigger.objects.filter(pk=trigger_id).update(error=message)
    wakes = Wake.objects.filter(trigger=trigger_id)
    errors = wakes.aggregate(most=Max("errors"))["most"] or 0
    wakes.update(at=now + backoff(errors), set_at=now, errors=errors + 1)
