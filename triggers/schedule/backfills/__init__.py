"""What people ask of a schedule's past: a backfill, or one occurrence now."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from factory.access import audit
from factory.db import notify
from factory.definitions.times import iso
from factory.errors import Refused
from runs.engine.cancel import request_cancel
from triggers import fire, lifecycle
from triggers.models import Trigger, TriggerRun
from triggers.schedule.backfills import preview
from triggers.schedule.backfills.advance import count_finished
from triggers.schedule.backfills.attempts import Attempts
from triggers.schedule.backfills.turns import update_owed
from triggers.schedule.models import Backfill, BackfillStatus
from triggers.schedule.occurrences.due import DueOccurrences
from triggers.schedule.recurrence.plans import Plan, rule_of
from triggers.schedule.recurrence.rules import time_of

MAX_CONCURRENCY = 50


@transaction.atomic
def create(
    trigger: Trigger,
    start: datetime,
    end: datetime,
    concurrency: int = 1,
    *,
    only_missing: bool = False,
) -> Backfill:
    """Begin a backfill of a range, whether or not the trigger is started."""
    lifecycle.lock(trigger)
    planned = preview.of(trigger, start, end)
    start, end = planned.first[0], planned.last
    running = trigger.backfills.filter(ended_at=None, next_time__lte=end, end__gte=start)
    if other := (running | trigger.backfills.filter(ended_at=None, start=start, end=end)).first():
        raise Refused(f"{other} is still at work on that range. Wait for it, or cancel it.")
    return _begin(trigger, planned.plan, start, end, concurrency, only_missing=only_missing)


def of_missed(trigger: Trigger, plan: Plan, concurrency: int) -> Backfill:
    """Begin a backfill of a locked trigger's missed occurrences, which are all of `plan`'s."""
    span = time_of(plan["start"]), time_of(plan["end"])
    return _begin(trigger, plan, *span, concurrency, only_missing=True, of_missed=True)


def _begin(
    trigger: Trigger, plan: Plan, start: datetime, end: datetime, concurrency: int, **fields: Any
) -> Backfill:
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise Refused(f"The concurrency must be 1 to {MAX_CONCURRENCY}, not {concurrency}.")
    lifecycle.require_pipelines(trigger)
    now = timezone.now()
    backfill = trigger.backfills.create(
        plan=plan,
        start=start,
        end=end,
        next_time=start,
        total=rule_of(plan).count(start, end),
        concurrency=concurrency,
        requested_by=audit.actor(),
        created_at=now,
        wake_at=now,
        **fields,
    )
    update_owed([trigger], now)
    _record("started", backfill)
    notify.send()
    return backfill


@transaction.atomic
def cancel(backfill: Backfill) -> None:
    """Fire no more of it, and cancel its unfinished pipeline runs."""
    trigger = backfill.trigger
    lifecycle.lock(trigger)
    backfill.refresh_from_db(from_queryset=Backfill.objects.select_for_update())
    if backfill.finished:
        raise Refused(f"{backfill} cannot be cancelled: it has finished as {backfill.status}.")
    now, reason = timezone.now(), f"{backfill} was cancelled by {audit.actor()}."
    run_ids = [run_id for run_ids in backfill.active for run_id in run_ids]
    request_cancel(run_ids, now, recursive=True, reason=reason)
    count_finished([backfill])
    backfill.cancelled += len(backfill.active)
    backfill.active = []
    backfill.finish(BackfillStatus.CANCELLED, now, reason)
    backfill.save()
    if backfill.automatic and backfill.next_time:  # nothing else records these
        due = DueOccurrences(now)
        due.miss(trigger, backfill.plan, backfill.next_time, backfill.end, reason)
        due.save()
    update_owed([trigger], now)
    _record("cancelled", backfill)


@transaction.atomic
def fire_now(trigger: Trigger, time: datetime) -> TriggerRun:
    """Fire one occurrence, past or future. A future one still fires when its time comes."""
    lifecycle.lock(trigger)
    now = timezone.now()
    preview.require_occurrence(trigger, time)
    lifecycle.require_pipelines(trigger)
    run = Attempts([trigger], [time]).next(trigger, time, now, f"Fired by {audit.actor()}.")
    fire.fire([run], now, overlap=False)
    lifecycle.record("fired", trigger, iso(time))
    return run


def _record(action: str, backfill: Backfill) -> None:
    trigger = backfill.trigger
    detail = f"of trigger {trigger}, from {iso(backfill.start)} to {iso(backfill.end)}"
    audit.record(action, f"backfill {backfill.pk}", factory=trigger.factory, detail=detail)
