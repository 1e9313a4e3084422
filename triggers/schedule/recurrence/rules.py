"""When a recurrence fires. No answer costs more because the start is old.

Inside, an instant is a whole number of microseconds, which cannot overflow as a datetime can.
"""

import heapq
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain, groupby, pairwise
from zoneinfo import ZoneInfo

from factory.definitions.times import shift
from triggers.schedule.recurrence.days import LAST_DAY, Days

TICK = timedelta(microseconds=1)
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
END_OF_TIME = LAST_DAY * DAY

DAWN = datetime(1, 1, 1, tzinfo=UTC)

# The instants `base + each`, in order.
Stretch = tuple[int, Sequence[int]]


def instant_of(time: datetime) -> int:
    return (time - DAWN) // TICK + DAY


def time_of(instant: int) -> datetime:
    return DAWN + timedelta(microseconds=instant - DAY)


@dataclass(frozen=True, slots=True)
class Occurrences(ABC):
    """Occurrences from `start` to `end`. Every range here includes both of its ends."""

    start: int
    end: int

    def between(self, first: datetime, last: datetime | None = None) -> Iterator[datetime]:
        for base, offsets in self._within(first, last):
            for offset in offsets:
                yield time_of(base + offset)

    def next_after(self, time: datetime) -> datetime | None:
        return next(self.between(time + TICK), None) if instant_of(time) < self.end else None

    def count(self, first: datetime, last: datetime) -> int:
        return sum(len(offsets) for _, offsets in self._within(first, last))

    def nth(self, number: int, first: datetime, last: datetime | None = None) -> datetime | None:
        """The occurrence of this number, counting from 1 at `first`."""
        for base, offsets in self._within(first, last):
            if number <= len(offsets):
                return time_of(base + offsets[number - 1])
            number -= len(offsets)
        return None

    # A calendar may move an occurrence, which then is due at another time than its own.

    def firings(self, first: datetime) -> Iterator[tuple[datetime, datetime]]:
        """From then on and in order: when each is due, and the occurrence."""
        return ((time, time) for time in self.between(first))

    def next_due(self, after: datetime) -> datetime | None:
        return next((due for due, _ in self.firings(shift(after, TICK))), None)

    def last_due(self, first: datetime, last: datetime) -> datetime | None:
        count = self.count(first, last)
        return self.nth(count, first, last) if count else None

    def due_at(self, occurrence: datetime) -> datetime:
        return occurrence

    def why_moved(self, occurrence: datetime) -> str:
        return ""

    def skipped(self, first: datetime, last: datetime) -> Iterator[str]:
        """What would have fired in that time but for a calendar, a sentence for each day."""
        return iter(())

    def due_stretches(self, first: datetime, last: datetime) -> Iterator[Stretch]:
        """The instants at which occurrences are due, in order."""
        return self._within(first, last)

    def _within(self, first: datetime, last: datetime | None) -> Iterator[Stretch]:
        low = max(instant_of(first), self.start)
        high = min(instant_of(last), self.end) if last else self.end
        return self._stretches(low, high) if low <= high else iter(())

    @abstractmethod
    def _stretches(self, low: int, high: int) -> Iterator[Stretch]: ...


@dataclass(frozen=True, slots=True)
class Steady(Occurrences):
    """Minutes and hours, which keep their spacing when clocks change."""

    step: int

    def _stretches(self, low: int, high: int) -> Iterator[Stretch]:
        yield 0, range(low + (self.start - low) % self.step, high + 1, self.step)


@dataclass(frozen=True, slots=True)
class Joined(Occurrences):
    """Parts of other recurrences, each with its first and last instant, in order."""

    parts: Sequence[tuple[Occurrences, int, int]]

    def _stretches(self, low: int, high: int) -> Iterator[Stretch]:
        spans = [
            (rule, max(first, low, rule.start), min(last, high, rule.end))
            for rule, first, last in self.parts
        ]
        parts = [rule._stretches(first, last) for rule, first, last in spans if first <= last]
        if all(one[2] < other[1] for one, other in pairwise(self.parts)):
            yield from chain.from_iterable(parts)
        else:  # moved occurrences are missed out of their order
            instants = [(base + each for base, some in part for each in some) for part in parts]
            yield from ((0, [instant]) for instant, _ in groupby(heapq.merge(*instants)))


@dataclass(frozen=True, slots=True)
class WallClock(Occurrences):
    """Days, weeks and months, which keep their local time when clocks change.

    A time that clocks skip moves forward by the gap, and one that they repeat fires the first
    time round. Two times that so land on one instant fire once.
    """

    zone: ZoneInfo
    days: Days
    times: Sequence[int]  # since midnight, in order
    fires_at_start: bool  # even if that is the second time round

    def _stretches(self, low: int, high: int) -> Iterator[Stretch]:
        if self.fires_at_start and low == self.start:
            yield 0, [low]
            low += 1
        for base, offsets in self._by_day(low // DAY - 2, high // DAY + 2):
            yield (
                base,
                offsets[bisect_left(offsets, low - base) : bisect_right(offsets, high - base)],
            )

    def _by_day(self, first: int, last: int) -> Iterator[Stretch]:
        # Times that a gap pushes past midnight must be sorted among those of the next day.
        spilled: list[int] = []
        for day in self.days.since(first):
            if day > last:
                break
            midnight = day * DAY
            before, after = self._offset(midnight), self._offset(midnight + 2 * DAY)
            if before == after and not spilled:
                yield midnight - before, self.times
                continue
            instants = sorted({*spilled, *self._across_change(midnight, before, after)})
            cut = bisect_left(instants, midnight + DAY - max(before, after))
            yield 0, instants[:cut]
            spilled = instants[cut:]
        yield 0, spilled

    def _across_change(self, midnight: int, before: int, after: int) -> list[int]:
        change = bisect_left(self.times, True, key=lambda t: self._offset(midnight + t) != before)
        early, late = midnight - before, midnight - after
        return [early + t for t in self.times[:change]] + [late + t for t in self.times[change:]]

    def _offset(self, local: int) -> int:
        return (self.zone.utcoffset(time_of(local)) or timedelta(0)) // TICK
