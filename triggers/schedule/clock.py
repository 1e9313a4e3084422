"""Recovers from a clock that was ahead, which would otherwise silence triggers until that time."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q

from factory.db.bulk import update_rows
from triggers.models import Trigger, TriggerRun, TriggerRunStatus, TriggerState
from triggers.schedule.occurrences.due import DOWNTIME, summarise
from triggers.schedule.recurrence.plans import rule_of

# Less than any two occurrences lie apart, and more than the clocks of a fleet should differ.
TOLERANCE = timedelta(seconds=30)
BATCH = 500


class ClockWatch:
    """Spares the loop a search on every turn: cursors are ahead only after a jump or a restart."""

    def __init__(self) -> None:
        self._latest: datetime | None = None

    def rewind_if_set_back(self, type_name: str, now: datetime) -> bool:
        """Returns whether there may be more to rewind."""
        if (self._latest is None or now < self._latest - TOLERANCE) and _rewind(type_name, now):
            return True
        self._latest = now
        return False


def _rewind(type_name: str, now: datetime) -> bool:
    ahead = Trigger.objects.filter(
        type=type_name, state=TriggerState.STARTED, cursor__gt=now + TOLERANCE
    )
    ids = list(ahead.values_list("id", flat=True)[:BATCH])
    if ids:
        with transaction.atomic():
            rewind(list(ahead.filter(id__in=ids).order_by("id").select_for_update()), now)
    return bool(ids)


def rewind(triggers: list[Trigger], now: datetime) -> None:
    """Bring locked triggers' cursors back. What has fired stays, and will not fire again."""
    rules = {trigger.pk: rule_of(trigger.plan) for trigger in triggers}
    missed = TriggerRun.objects.filter(
        Q(scheduled_time__gt=now) | Q(last_scheduled_time__gt=now),
        factory__in={trigger.factory_id for trigger in triggers},
        status=TriggerRunStatus.MISSED,
        created_at__gt=now,
        trigger__in=rules,
    )
    missed.filter(scheduled_time__gt=now).delete()
    summaries = list(missed)
    for summary in summaries:
        rule = rule_of(summary.plan) if summary.plan else rules[summary.trigger_id]
        summarise(summary, rule, now, DOWNTIME)
    update_rows(summaries, ["occurrences", "last_scheduled_time", "reason"])
    for trigger in triggers:
        trigger.cursor = now
        trigger.next_at = rules[trigger.pk].next_due(now) if trigger.started else None
    update_rows(triggers, ["cursor", "next_at"])
