"""What a backfill would do, for a person to read before it begins."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from django.utils import timezone

from factory.definitions.times import iso
from factory.errors import Refused
from runs.models import RunStatus
from triggers.models import Trigger
from triggers.schedule.occurrences import outcomes
from triggers.schedule.recurrence.plans import Plan, due_between, rule_of
from triggers.schedule.recurrence.rules import DAWN, TICK, Occurrences, instant_of, time_of

PREVIEWED = 10
MOST_COUNTED = 10_000  # of the attempts that a range has had


@dataclass(frozen=True)
class Preview:
    plan: Plan
    total: int
    first: list[datetime]  # the first few
    last: datetime
    cut_short: str  # says so if the range begins before the schedule does

    @property
    def unlisted(self) -> int:
        return self.total - len(self.first)


def of(trigger: Trigger, start: datetime, end: datetime) -> Preview:
    """The past occurrences from `start` to `end`, both included. Refused if there are none."""
    rule, last = _rule(trigger), min(end, timezone.now())
    if end < start:
        raise Refused("The range must not end before it starts.")
    # One that has been moved on to a later day will fire then.
    plan = due_between(trigger.plan, DAWN, timezone.now())[0]
    whole, rule = rule, rule_of(plan)
    total = rule.count(start, last)
    if not total or not (latest := rule.nth(total, start, last)):
        raise Refused(f"No past occurrence lies in that range. {_nearest(whole, start)}")
    early = _before_start(rule, start)
    first = list(islice(rule.between(start, last), PREVIEWED))
    return Preview(plan, total, first, latest, early and f"The range is cut short. {early}")


def fired_before(trigger: Trigger, planned: Preview, *, only_missing: bool) -> list[str]:
    """A sentence for each thing that has become of its occurrences."""
    attempts = outcomes.fired(trigger.runs.filter(outcomes.between(planned.first[0], planned.last)))
    beyond = attempts.order_by("occurrence").values_list("occurrence", flat=True)[MOST_COUNTED:]
    if edge := beyond.first():
        attempts = attempts.filter(occurrence__lte=edge)
    rule, found = _rule(trigger), outcomes.of(attempts)
    counts = Counter(outcome for (_, time), outcome in found.items() if rule.count(time, time))
    again = "fire again"
    fates = [
        (
            counts[RunStatus.SUCCEEDED],
            ("has succeeded", "have succeeded"),
            "be left out" if only_missing else again,
        ),
        (
            counts[RunStatus.IN_PROGRESS],
            ("is still running", "are still running"),
            f"{again} only after failing or being cancelled" if only_missing else again,
        ),
        (counts[RunStatus.FAILED], ("has failed", "have failed"), again),
        (
            counts[RunStatus.CANCELLED] + counts[RunStatus.CANCELING],
            ("was cancelled", "were cancelled"),
            again,
        ),
    ]
    return [
        f"{count:,}{' or more' if edge else ''} of these {verbs[count > 1]}, and will {fate}."
        for count, verbs, fate in fates
        if count
    ]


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


def require_occurrence(trigger: Trigger, time: datetime) -> None:
    rule = _rule(trigger)
    if not rule.count(time, time):
        raise Refused(f"The trigger has no occurrence at {iso(time)}. {_nearest(rule, time)}")


def _rule(trigger: Trigger) -> Occurrences:
    if trigger.type != "ScheduleTrigger":
        raise Refused(f"'{trigger.name}' is a {trigger.type}. This needs a ScheduleTrigger.")
    return rule_of(trigger.plan)


def _nearest(rule: Occurrences, time: datetime) -> str:
    following = next(rule.between(time), None)
    if following and (due := rule.due_at(following)) != following:
        return f"The next one is that of {iso(following)}, which is due at {iso(due)}."
    if following is None:
        return "The schedule has ended by then."
    return _before_start(rule, time) or f"The next one is at {iso(following)}."


def _before_start(rule: Occurrences, time: datetime) -> str:
    if instant_of(time) >= rule.start:
        return ""
    return (
        f"The schedule starts at {iso(time_of(rule.start))}. To fire earlier occurrences, edit "
        "the trigger and move its Start date (startTime) back."
    )
