"""A schedule's firings to come, for people to see."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

from factory.text import counted
from triggers.definition import Firing
from triggers.kinds import Coming
from triggers.progressions import progressions
from triggers.schedule.recurrence.rules import SECOND, Occurrences, WallClock, instant_of
from triggers.schedule.recurrence.working import OnWorkingDays

MOST_SKIPPED = 6  # between two firings
_EPOCH = instant_of(datetime(1970, 1, 1, tzinfo=UTC))


def firings(rule: Occurrences, first: datetime) -> Iterator[Firing]:
    for due, time in rule.firings(first):
        others = rule.skipped(first, due)
        skipped = list(islice(others, MOST_SKIPPED))
        if more := sum(1 for _ in others):
            skipped.append(f"And {counted(more, 'other')} like it.")
        moved = rule.why_moved(time)
        yield Firing(due, None, None, time if moved else None, moved, tuple(skipped))
        first = due


def within(rule: Occurrences, first: datetime, last: datetime) -> Coming:
    times = progressions(
        range(_seconds(base + some.start), _seconds(base + some[-1]) + 1, some.step // SECOND)
        if isinstance(some, range) and some
        else [_seconds(base + each) for each in some]
        for base, some in rule.due_stretches(first, last)
    )
    if not isinstance(rule, OnWorkingDays):
        return Coming(times, rule.zone if isinstance(rule, WallClock) else UTC)
    closed = [
        (_seconds(rule.midnight(day)), _seconds(rule.midnight(day + 1)), why)
        for day in range(rule.day_of(instant_of(first)), rule.day_of(instant_of(last)) + 1)
        if (why := rule.days.why_closed(day))
    ]
    return Coming(times, rule.zone, closed)


def _seconds(instant: int) -> int:
    return (instant - _EPOCH) // SECOND
