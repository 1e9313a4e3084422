"""What people ask of a schedule's past: a backfill, or one occurrence now."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from django.db import transaction
from django.utils import timezone

from factory.access import audit
from factory.db import notify
from factory.definitions.times import iso
from factory.errors import Refused
from runs.engine.cancel import request_cancel
from triggers import fire, lifecycle
from triggers.models import Trigger, TriggerRun, TriggerRunStatus
from triggers.schedule.backfills.advance import Attempts
from triggers.schedule.models import Backfill, BackfillStatus
from triggers.schedule.recurrence.plans import rule_of
from triggers.schedule.recurrence.rules import DAWN, TICK, Occurrences

MAX_CONCURRENCY = 50
PREVIEWED = 10
MOST_COUNTED = 10_000  # of the occurrences that have fired before


@dataclass(frozen=True)
class Preview:
    total: int
    first: list[datetime]  # the first few
    last: datetime
    already_run: int

    @property
    def unlisted(self) -> int:
        return self.total - len(self.first)

    @property
    def already_run_in_words(self) -> str:
        return f"{self.already_run:,}" + " or more" * (
            MOST_COUNTED == self.already_run < self.total
        )


def preview(trigger: Trigger, start: datetime, end: datetime) -> Preview:
    """The past occurrences from `start` to `end`, both included. Refused if there are none."""
    rule, last = _rule(trigger), min(end, timezone.now())
    if end < start:
        raise Refused("The range must not end before it starts.")
    total = rule.count(start, last)
    if not total or not (latest := rule.nth(total, start, last)):
        raise Refused(f"No past occurrence lies in that range.{_nearest(rule, start)}")
    # Keys sort as their times do, except within a second.
    fired = trigger.runs.filter(
        occurrence__range=(iso(start)[:19], f"{iso(latest)[:19]}Z"),
        scheduled_time__range=(start, latest),
        status=TriggerRunStatus.SUCCEEDED,
    )
    return Preview(
        total=total,
        first=list(islice(rule.between(start, last), PREVIEWED)),
        last=latest,
        already_run=fired.values("occurrence")
        .order_by("occurrence")
        .distinct()[:MOST_COUNTED]
        .count(),
    )


def latest(trigger: Trigger, now: datetime, count: int) -> list[datetime]:
    """Its last `count` occurrences up to `now`, oldest first."""
    rule = _rule(trigger)
    for days in (1, 40, 400, 4000):  # Counting them all would take longer the older the start.
        since = now - timedelta(days)
        if (total := rule.count(since, now)) >= count:
            break
    first = rule.nth(max(total - count + 1, 1), since, now)
    return list(rule.between(first, now)) if first else []


def after(trigger: Trigger, now: datetime) -> Iterator[datetime]:
    return _rule(trigger).between(now + TICK)


@transaction.atomic
def create(
    trigger: Trigger,
    start: datetime,
    end: datetime,
    concurrency: int = 1,
    *,
    only_missing: bool = False,
) -> Backfill:
    """Begin a backfill, whether or not the trigger is started. The overlap rule does not apply."""
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise Refused(f"The concurrency must be 1 to {MAX_CONCURRENCY}, not {concurrency}.")
    lifecycle.lock(trigger)
    planned, now = preview(trigger, start, end), timezone.now()
    lifecycle.require_pipelines(trigger)
    start, end = planned.first[0], planned.last
    running = trigger.backfills.filter(ended_at=None, next_time__lte=end, end__gte=start)
    if other := (running | trigger.backfills.filter(ended_at=None, start=start, end=end)).first():
        raise Refused(f"{other} is still at work on that range. Wait for it, or cancel it.")
    backfill = trigger.backfills.create(
        plan=trigger.plan,
        start=start,
        end=end,
        next_time=start,
        total=planned.total,
        concurrency=concurrency,
        only_missing=only_missing,
        requested_by=audit.actor(),
        created_at=now,
        wake_at=now,
    )
    _record("started", backfill)
    notify.send()
    return backfill


@transaction.atomic
def cancel(backfill: Backfill) -> None:
    """Fire no more of it, and cancel its unfinished pipeline runs."""
    lifecycle.lock(backfill.trigger)
    backfill.refresh_from_db(from_queryset=Backfill.objects.select_for_update())
    if backfill.finished:
        raise Refused(f"{backfill} cannot be cancelled: it has finished as {backfill.status}.")
    now, reason = timezone.now(), f"{backfill} was cancelled by {audit.actor()}."
    run_ids = [uuid.UUID(run_id) for run_ids in backfill.active for run_id in run_ids]
    request_cancel(run_ids, now, recursive=True, reason=reason)
    backfill.finish(BackfillStatus.CANCELLED, now, reason)
    backfill.save()
    _record("cancelled", backfill)


def require_occurrence(trigger: Trigger, time: datetime) -> None:
    rule = _rule(trigger)
    if not rule.count(time, time):
        raise Refused(f"The trigger has no occurrence at {iso(time)}.{_nearest(rule, time)}")


@transaction.atomic
def fire_now(trigger: Trigger, time: datetime) -> TriggerRun:
    """Fire one occurrence, past or future. A future one still fires when its time comes."""
    lifecycle.lock(trigger)
    now = timezone.now()
    require_occurrence(trigger, time)
    lifecycle.require_pipelines(trigger)
    run = Attempts([trigger], [time]).next(trigger, time, now, f"Fired by {audit.actor()}.")
    fire.fire([run], now, overlap=False)
    lifecycle.record("fired", trigger, iso(time))
    return run


def _record(action: str, backfill: Backfill) -> None:
    trigger = backfill.trigger
    detail = f"of trigger {trigger}, from {iso(backfill.start)} to {iso(backfill.end)}"
    audit.record(action, f"backfill {backfill.pk}", factory=trigger.factory, detail=detail)


def _rule(trigger: Trigger) -> Occurrences:
    if trigger.type != "ScheduleTrigger":
        raise Refused(f"'{trigger.name}' is a {trigger.type}. This needs a ScheduleTrigger.")
    return rule_of(trigger.plan)


def _nearest(rule: Occurrences, time: datetime) -> str:
    following = next(rule.between(time), None)
    if following is None:
        return " The schedule has ended by then."
    if following == next(rule.between(DAWN)):
        return f" The schedule starts at {iso(following)}."
    return f" The next one is at {iso(following)}."
