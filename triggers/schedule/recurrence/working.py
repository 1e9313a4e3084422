"""Recurrences that keep to the working days of a calendar."""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

from factory.text import counted
from triggers.schedule.calendars.days import FURTHEST_ROLL, WorkingDays, spelled
from triggers.schedule.recurrence.days import CountedDays
from triggers.schedule.recurrence.rules import (
    DAY,
    TICK,
    Occurrences,
    Stretch,
    WallClock,
    instant_of,
    time_of,
)


def _instant(zone: ZoneInfo, local: int) -> int:
    """As for any schedule: past a gap, and the first time round."""
    return instant_of(time_of(local).replace(tzinfo=zone))


@lru_cache(maxsize=4096)
def midnight_in(zone: ZoneInfo, day: int) -> int:
    return _instant(zone, day * DAY)


class Piece(NamedTuple):
    """Occurrences of one day that are all due `shift` later, on the day `target`."""

    target: int
    shift: int
    base: int
    offsets: Sequence[int]

    def due_within(self, low: int, high: int) -> "Piece":
        zero, offsets = self.base + self.shift, self.offsets
        cut = offsets[bisect_left(offsets, low - zero) : bisect_right(offsets, high - zero)]
        return Piece(self.target, self.shift, self.base, cut)

    def firings(self) -> Iterator[tuple[int, int]]:
        return ((self.base + each + self.shift, self.base + each) for each in self.offsets)


@dataclass(frozen=True, slots=True)
class OnWorkingDays(Occurrences):
    """Drops the occurrences of closed days, or with a `roll` of 1 or -1 moves their firings."""

    plain: Occurrences
    zone: ZoneInfo
    days: WorkingDays
    roll: int
    due: tuple[int, int]  # it has only the occurrences that are due in this time

    def firings(self, first: datetime) -> Iterator[tuple[datetime, datetime]]:
        # A gap in the clock can push a firing past midnight, among those of the next day.
        spilled: list[tuple[int, int]] = []
        pieces = self._due_within(instant_of(first), self.due[1])
        for target, same in groupby(pieces, key=lambda piece: piece.target):
            merged, spilled = heapq.merge(spilled, *(piece.firings() for piece in same)), []
            midnight = self.midnight(target + 1)
            for due, time in merged:
                if due < midnight:
                    yield time_of(due), time_of(time)
                else:
                    spilled.append((due, time))
        yield from ((time_of(due), time_of(time)) for due, time in spilled)

    def last_due(self, first: datetime, last: datetime) -> datetime | None:
        pieces = self._due_within(instant_of(first), instant_of(last))
        latest = max((each.base + each.offsets[-1] + each.shift for each in pieces), default=0)
        return time_of(latest) if latest else None

    def due_at(self, occurrence: datetime) -> datetime:
        instant = instant_of(occurrence)
        return occurrence + sum(each.shift for each in self._pieces(instant, instant)) * TICK

    def why_moved(self, occurrence: datetime) -> str:
        day = self.day_of(instant_of(occurrence))
        why = self.days.why_closed(day)
        return why and f"Moved from {spelled(day)}: {why}."

    def skipped(self, first: datetime, last: datetime) -> Iterator[str]:
        plain = self.plain
        if isinstance(plain, WallClock) and isinstance(plain.days, CountedDays):
            yield from self._short_months(plain.days, first, last)
        for day in self.closed_days(first, last):
            why = self.days.why_closed(day)
            if not self.roll:
                yield f"Skipped on {spelled(day)}: {why}."
            elif self.days.nearest(day, self.roll) is None:
                yield f"Skipped on {spelled(day)}: no working day is within {FURTHEST_ROLL} days."

    def closed_days(self, first: datetime, last: datetime) -> Iterator[int]:
        """Those that have an occurrence in that time."""
        stretches = self._by_day(instant_of(first), instant_of(last))
        days = (day for day, _ in groupby(day for day, _, _ in stretches))
        return filter(self.days.why_closed, days)

    def due_stretches(self, first: datetime, last: datetime) -> Iterator[Stretch]:
        if not self.roll:
            return self._within(first, last)
        pieces = self._due_within(instant_of(first), instant_of(last))
        return iter([(0, sorted(due for each in pieces for due, _ in each.firings()))])

    def day_of(self, instant: int) -> int:
        return time_of(instant).astimezone(self.zone).toordinal()

    def midnight(self, day: int) -> int:
        return midnight_in(self.zone, day)

    def _stretches(self, low: int, high: int) -> Iterator[Stretch]:
        return ((each.base, each.offsets) for each in self._due_within(*self.due, low, high))

    def _due_within(
        self, first: int, last: int, low: int = 0, high: int | None = None
    ) -> Iterator[Piece]:
        """Of the occurrences from `low` to `high`, those that are due from `first` to `last`."""
        first, last = max(first, self.due[0]), min(last, self.due[1])
        if first <= last:
            low, high = (
                max(low, self._reach(first, -1)),
                min(high or self.end, self._reach(last, 1)),
            )
            pieces = (each.due_within(first, last) for each in self._pieces(low, high))
            yield from (each for each in pieces if each.offsets)

    def _reach(self, due: int, step: int) -> int:
        """How far in that direction an occurrence can lie that is due then."""
        day = due // DAY + 2 * step
        if self.roll == -step:
            day = self.days.nearest(day, step) or day + step * FURTHEST_ROLL
        return (day + 2 * step) * DAY

    def _by_day(self, low: int, high: int) -> Iterator[tuple[int, int, Sequence[int]]]:
        low, high = max(low, self.start), min(high, self.end)
        for base, offsets in self.plain._stretches(low, high) if low <= high else ():
            while offsets:
                day = self.day_of(base + offsets[0])
                cut = max(bisect_left(offsets, self.midnight(day + 1) - base), 1)
                yield day, base, offsets[:cut]
                offsets = offsets[cut:]

    def _pieces(self, low: int, high: int) -> Iterator[Piece]:
        for day, base, offsets in self._by_day(low, high):
            if not self.days.why_closed(day):
                yield Piece(day, 0, base, offsets)
            elif self.roll and (target := self.days.nearest(day, self.roll)):
                if all(self.midnight(n + 1) - self.midnight(n) == DAY for n in (day, target)):
                    yield Piece(target, self.midnight(target) - self.midnight(day), base, offsets)
                    continue
                for each in offsets:
                    due = _instant(self.zone, target * DAY + self._time_of_day(base + each, day))
                    yield Piece(target, due - base - each, base, [each])

    def _time_of_day(self, instant: int, day: int) -> int:
        """That which the schedule names, even if a gap in the clock has pushed it on."""
        shown = instant + (time_of(instant).astimezone(self.zone).utcoffset() or 0 * TICK) // TICK
        if isinstance(self.plain, WallClock) and shown % DAY not in self.plain.times:
            return instant - self.midnight(day)
        return shown % DAY

    def _short_months(self, days: CountedDays, first: datetime, last: datetime) -> Iterator[str]:
        """Each is told with the first firing after the month."""
        low, high = max(instant_of(first), self.start), min(instant_of(last), self.end)
        for start, working in days.months(self.day_of(low)) if low <= high else ():
            month = date.fromordinal(start)
            if month >= date.fromordinal(self.day_of(high)).replace(day=1):
                return
            if len(working) < max(map(abs, days.numbers)):
                yield f"{month:%B %Y} has only {counted(len(working), 'working day')}."
