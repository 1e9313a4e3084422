"""Missed occurrences that nobody has run since."""

from collections.abc import Collection, Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from factory.errors import Refused
from triggers import lifecycle
from triggers.models import Trigger, TriggerRun, TriggerRunStatus, fired_since
from triggers.schedule.models import Backfill, BackfillStatus

MOST_ROWS = 200

_TRIGGER_EXISTS = Exists(Trigger.objects.filter(pk=OuterRef("trigger")))
_BACKFILLED = Exists(
    Backfill.objects.filter(
        Q(status=BackfillStatus.RUNNING) | Q(next_time=None),
        trigger=OuterRef("trigger"),
        start__lte=OuterRef("scheduled_time"),
        end__gte=OuterRef("last_scheduled_time"),
    )
)


def outstanding(runs: QuerySet[TriggerRun]) -> list[TriggerRun]:
    """Those among the latest missed ones of `runs` that are still to be run, oldest first."""
    latest = runs.filter(status=TriggerRunStatus.MISSED).order_by("-created_at")[:MOST_ROWS]
    still_missed = TriggerRun.objects.filter(
        Q(~fired_since(), last_scheduled_time=None)
        | Q(~_BACKFILLED, last_scheduled_time__isnull=False),
        _TRIGGER_EXISTS,
        pk__in=list(latest.values_list("pk", flat=True)),
    )
    return list(still_missed.order_by("scheduled_time"))


def of(trigger: Trigger, since: datetime) -> QuerySet[TriggerRun]:
    # Missed runs are few, so their status is the index to go by.
    missed = TriggerRun.objects.filter(factory=trigger.factory_id, status=TriggerRunStatus.MISSED)
    return missed.filter(trigger_name=trigger.name, created_at__gte=max(since, trigger.created_at))


def count(runs: Iterable[TriggerRun]) -> int:
    return sum(run.occurrences for run in runs)


@transaction.atomic
def run(trigger: Trigger, trigger_run_ids: Collection[str]) -> int:
    """Fire these with their original times, and count them. Asking twice fires each once."""
    lifecycle.lock(trigger)
    lifecycle.require_pipelines(trigger)
    chosen = trigger.runs.filter(trigger_run_id__in=trigger_run_ids).values_list("pk", flat=True)
    runs = outstanding(TriggerRun.objects.filter(pk__in=list(chosen)))
    if not runs:
        raise Refused("Those occurrences have been run already.")
    for each in runs:
        lifecycle.rerun(each)
    return count(runs)
