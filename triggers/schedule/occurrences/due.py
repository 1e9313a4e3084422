"""Accounts for the occurrences between a trigger's cursor and now: each fires or is missed."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from factory.definitions.times import iso
from triggers import fire
from triggers.models import Missed, Overlap, Trigger, TriggerRun, TriggerRunStatus
from triggers.schedule.models import Backfill
from triggers.schedule.recurrence.plans import rule_of
from triggers.schedule.recurrence.rules import TICK, Occurrences

GRACE = timedelta(minutes=5)
MOST_MISSED_ROWS = 10  # a longer outage gets one row for them all
CATCH_UP_CONCURRENCY = 10

DOWNTIME = "Headrace was not running at the time, nor within the next 5 minutes."


class DueOccurrences:
    """Collects what is due of locked triggers, to store it in a fixed number of queries."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.runs: list[TriggerRun] = []
        self._catch_ups: list[Backfill] = []

    def add(self, trigger: Trigger) -> None:
        """Moves its `cursor` and `next_at`, which the caller saves."""
        rule, first = rule_of(trigger.plan), (trigger.cursor or self.now) + TICK
        cutoff = self.now - GRACE
        if trigger.error or (trigger.next_at or first) < cutoff:
            self._late(trigger, rule, first, cutoff - TICK)
        trigger.next_at, trigger.error = None, ""
        for time in rule.between(max(first, cutoff)):
            if time > self.now:
                trigger.next_at = time
                break
            self.runs.append(self._run(trigger, time))
        trigger.cursor = max(self.now, first - TICK)

    def abandon(self, trigger: Trigger) -> None:
        """Record as missed, and do not fire, what is due as a trigger is stopped."""
        reason = "The trigger was stopped before Headrace could fire it."
        first = (trigger.cursor or self.now) + TICK
        self._miss(trigger, rule_of(trigger.plan), first, self.now, reason)
        trigger.cursor = max(self.now, first - TICK)

    def save(self) -> None:
        fire.fire(_not_yet_recorded(self.runs), self.now)
        Backfill.objects.bulk_create(self._catch_ups)

    def _late(self, trigger: Trigger, rule: Occurrences, first: datetime, last: datetime) -> None:
        count = rule.count(first, last)
        oldest, latest = rule.nth(1, first, last), rule.nth(count, first, last) if count else None
        if oldest is None or latest is None:
            return
        reason = trigger.error or DOWNTIME
        if trigger.missed == Missed.SKIP:
            self._miss(trigger, rule, oldest, latest, reason)
        elif trigger.missed == Missed.LATEST:
            self._miss(trigger, rule, oldest, latest - TICK, reason)
            self.runs.append(self._run(trigger, latest, "Fired late, as the latest one missed."))
        elif count <= MOST_MISSED_ROWS and trigger.overlap in (Overlap.ALLOW, Overlap.QUEUE):
            times = rule.between(oldest, latest)
            self.runs += [self._run(trigger, time, "Fired late, to catch up.") for time in times]
        else:
            self._catch_up(trigger, oldest, latest, count)

    def _miss(
        self, trigger: Trigger, rule: Occurrences, first: datetime, last: datetime, reason: str
    ) -> None:
        count = rule.count(first, last)
        for time in rule.between(first, last):
            run = self._run(trigger, time)
            run.finish(TriggerRunStatus.MISSED, self.now, reason)
            self.runs.append(run)
            if count > MOST_MISSED_ROWS:
                summarise(run, rule, last, reason)
                break

    def _catch_up(self, trigger: Trigger, first: datetime, last: datetime, count: int) -> None:
        self._catch_ups.append(
            Backfill(
                trigger=trigger,
                plan=trigger.plan,
                start=first,
                end=last,
                next_time=first,
                total=count,
                concurrency=CATCH_UP_CONCURRENCY if trigger.overlap == Overlap.ALLOW else 1,
                only_missing=True,
                automatic=True,
                requested_by="Headrace",
                created_at=self.now,
                wake_at=self.now,
            )
        )

    def _run(self, trigger: Trigger, time: datetime, reason: str = "") -> TriggerRun:
        return trigger.new_run(iso(time), self.now, scheduled_time=time, reason=reason)


def summarise(run: TriggerRun, rule: Occurrences, last: datetime, reason: str) -> None:
    """Make a missed run stand for every occurrence from its own to `last`."""
    first = run.scheduled_time or last
    run.occurrences = max(rule.count(first, last), 1)
    run.last_scheduled_time = rule.nth(run.occurrences, first, last) or first
    span = f"from {iso(first)} to {iso(run.last_scheduled_time)}"
    run.reason = f"{run.occurrences:,} occurrences were missed, {span}. {reason}"


def _not_yet_recorded(runs: Sequence[TriggerRun]) -> list[TriggerRun]:
    # After the clock was set back, occurrences come round a second time.
    recorded = set(
        TriggerRun.objects.filter(
            trigger__in={run.trigger_id for run in runs},
            occurrence__in={run.occurrence for run in runs},
            attempt=1,
        ).values_list("trigger", "occurrence")
    )
    return [run for run in runs if (run.trigger_id, run.occurrence) not in recorded]
