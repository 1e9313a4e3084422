"""Accounts for the occurrences between a trigger's cursor and now: each fires or is missed."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from factory.definitions.times import iso
from triggers import fire
from triggers.models import MOVED_TO, Missed, Overlap, Trigger, TriggerRun, TriggerRunStatus
from triggers.overlap import unfinished_runs
from triggers.schedule.models import Backfill
from triggers.schedule.recurrence.plans import Plan, due_between, rule_of, why_cut_short
from triggers.schedule.recurrence.rules import TICK, Occurrences

GRACE = timedelta(minutes=5)
MOST_MISSED_ROWS = 10  # a longer outage gets one row for them all
CATCH_UP_CONCURRENCY = 10

DOWNTIME = "Headrace was not running at the time."
# Under the other rules, firings that arrive together would skip or cancel one another.
_KEEP_EVERY_FIRING = (Overlap.ALLOW, Overlap.QUEUE)


class DueOccurrences:
    """Collects what is due of locked triggers, to store it in a fixed number of queries."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.runs: list[TriggerRun] = []
        self._catch_ups: list[Backfill] = []
        # The one occurrence of an outage that is to fire, where the overlap rule may skip it.
        self._skippable: list[tuple[Trigger, datetime, str]] = []

    def add(self, trigger: Trigger) -> None:
        """Moves its `cursor` and `next_at`. After `save`, store those and `owed_from`."""
        rule, first = rule_of(trigger.plan), (trigger.cursor or self.now) + TICK
        firings = rule.firings(first)
        oldest, together = next(firings, None), []
        following = oldest
        while oldest and following and following[0] == oldest[0] <= self.now:
            together.append(following[1])
            following = next(firings, None)
        trigger.next_at = following[0] if following else None
        if oldest and together:
            if oldest[0] < self.now - GRACE or (following and following[0] <= self.now):
                self._after_outage(trigger, rule, oldest[0])
                trigger.next_at = rule.next_due(self.now)
            else:
                self.runs += [self._run(trigger, rule, time) for time in together]
        trigger.cursor = max(self.now, first - TICK)
        trigger.error = "" if trigger.next_at else why_cut_short(trigger.plan)

    def abandon(self, trigger: Trigger) -> None:
        """Record as missed, and do not fire, what is due as a trigger is stopped."""
        reason = "The trigger was stopped before Headrace could fire it."
        first = (trigger.cursor or self.now) + TICK
        self._miss_due(trigger, first, self.now, reason)
        trigger.cursor = max(self.now, first - TICK)

    def miss(
        self, trigger: Trigger, plan: Plan, first: datetime, last: datetime, reason: str
    ) -> None:
        rule = rule_of(plan)
        count = rule.count(first, last)
        for time in rule.between(first, last):
            run = self._run(trigger, rule, time)
            run.finish(TriggerRunStatus.MISSED, self.now, reason)
            self.runs.append(run)
            if count > MOST_MISSED_ROWS:
                run.plan = plan
                summarise(run, rule, last, reason)
                break

    def save(self) -> None:
        busy = unfinished_runs([trigger for trigger, _, _ in self._skippable])
        for trigger, time, cause in self._skippable:
            if trigger.pk not in busy and not trigger.owed_from:
                self._fire_latest(trigger, time)
            elif trigger.missed == Missed.LATEST:
                self._catch_up(trigger, time, time)
            else:
                self._miss_due(trigger, time, time, cause)
        fire.fire(_not_yet_recorded(self.runs), self.now)
        Backfill.objects.bulk_create(self._catch_ups)

    def _after_outage(self, trigger: Trigger, rule: Occurrences, oldest: datetime) -> None:
        """Several occurrences are due at once, or one is too late to fire as usual."""
        latest = rule.last_due(oldest, self.now) or oldest
        cause, cutoff = trigger.error or DOWNTIME, self.now - GRACE
        if trigger.missed == Missed.ALL:
            plan, first, last = due_between(trigger.plan, oldest, latest)
            are_few = rule_of(plan).count(first, last) <= MOST_MISSED_ROWS
            if are_few and trigger.overlap in _KEEP_EVERY_FIRING:
                self._fire_late(trigger, oldest, self.now)
            else:
                self._catch_up(trigger, oldest, latest)
        elif trigger.missed == Missed.SKIP and (
            latest < cutoff or trigger.overlap in _KEEP_EVERY_FIRING
        ):
            self._miss_due(trigger, oldest, cutoff - TICK, cause)
            self._fire_late(trigger, max(oldest, cutoff), self.now)
        else:
            self._miss_due(trigger, oldest, latest - TICK, cause)
            if trigger.overlap == Overlap.SKIP:
                self._skippable.append((trigger, latest, cause))
            else:
                self._fire_latest(trigger, latest)

    # The times that these take are those at which occurrences are due.

    def _miss_due(self, trigger: Trigger, first: datetime, last: datetime, reason: str) -> None:
        self.miss(trigger, *due_between(trigger.plan, first, last), reason)

    def _fire_late(
        self, trigger: Trigger, first: datetime, last: datetime, why: str = "to catch up"
    ) -> None:
        plan, first, last = due_between(trigger.plan, first, last)
        rule, reason = rule_of(plan), f"Fired late, {why}."
        self.runs += [self._run(trigger, rule, time, reason) for time in rule.between(first, last)]

    def _fire_latest(self, trigger: Trigger, time: datetime) -> None:
        self._fire_late(trigger, time, time, "as the latest that was due")

    def _catch_up(self, trigger: Trigger, first: datetime, last: datetime) -> None:
        plan, low, high = due_between(trigger.plan, first, last)
        rule = rule_of(plan)
        count = rule.count(low, high)
        first, last = rule.nth(1, low, high) or first, rule.nth(count, low, high) or last
        trigger.owed_from = min(trigger.owed_from or first, first)
        self._catch_ups.append(
            Backfill(
                trigger=trigger,
                plan=plan,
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

    def _run(
        self, trigger: Trigger, rule: Occurrences, time: datetime, reason: str = ""
    ) -> TriggerRun:
        run = trigger.new_run(iso(time), self.now, scheduled_time=time, reason=reason)
        if moved := rule.why_moved(time):
            run.reason = f"{moved} {reason}".rstrip()
            run.properties = {MOVED_TO: iso(rule.due_at(time))}
        return run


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
