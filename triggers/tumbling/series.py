"""Window arithmetic. Windows are numbered from 0, and every answer takes constant time."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import pairwise

from dateutil.relativedelta import relativedelta

from factory.definitions.times import LATEST, shift

DAY = timedelta(days=1)
_LAST_LOCAL = LATEST - 2 * DAY  # leaves room for any UTC offset


@dataclass(frozen=True)
class Pins:
    """The UTC offsets with which boundaries were passed, in case their zone's rules change."""

    through: int = -1
    offsets: tuple[tuple[int, int], ...] = ()  # from which step on, and in seconds

    def at(self, step: int) -> timedelta | None:
        index = bisect_right(self.offsets, step, key=lambda each: each[0])
        return (
            timedelta(seconds=self.offsets[index - 1][1])
            if index and step <= self.through
            else None
        )


@dataclass(frozen=True)
class Series:
    """Contiguous windows `[start, end)`, each either `size` long or `months` calendar months.

    With a `zone`, they are counted off on its clock. A step is then such a count, which is the
    window's number except after a day that the zone has left out.
    """

    start: datetime
    size: timedelta = timedelta(0)
    months: int = 0
    end: datetime | None = None
    delay: timedelta = timedelta(0)
    zone: tzinfo | None = None
    pins: Pins = Pins()

    def boundary(self, number: int) -> datetime:
        """Where a window starts."""
        return self._at_step(self._step_of(number)) if self.zone else self._wall(number)

    def wall(self, number: int) -> datetime:
        """The same as it is meant to be on the zone's clock, marked as UTC."""
        return self._wall(self._step_of(number))

    def moved(self, number: int, *spans: timedelta) -> datetime:
        """That much after a window's start. With a zone, whole days are days on its clock."""
        days = sum((int(span / DAY) * DAY for span in spans), timedelta(0))
        if self.zone and days:
            wall = shift(self.wall(number), days)
            step = self._count(self._origin, wall)
            base = self._at_step(step) if self._wall(step) == wall else self._resolved(wall)
            return shift(base, sum(spans, -days))
        return shift(self.boundary(number), sum(spans, timedelta(0)))

    def pinned(self, number: int) -> Pins:
        """With every boundary up to that window's start."""
        offsets, last = list(self.pins.offsets), self._step_of(number)
        for step in range(self.pins.through + 1, last + 1):
            seconds = int((self._wall(step) - self._at_step(step)).total_seconds())
            if not offsets or offsets[-1][1] != seconds:
                offsets.append((step, seconds))
        return Pins(max(last, self.pins.through), tuple(offsets))

    @cached_property
    def _origin(self) -> datetime:
        if self.zone is None:
            return self.start
        offset = self.pins.at(0)
        inside = min(max(self.start, datetime(1, 1, 3, tzinfo=UTC)), _LAST_LOCAL)
        own = inside.astimezone(self.zone).utcoffset() or timedelta(0)
        return shift(self.start, own if offset is None else offset)

    def _wall(self, step: int) -> datetime:
        """Counting from the first keeps a 31st after a short month, and a time after a gap."""
        try:
            if self.months:
                return self._origin + relativedelta(months=step * self.months)
            return self._origin + step * self.size
        except (OverflowError, ValueError):
            return LATEST

    def _resolved(self, wall: datetime) -> datetime:
        """As for a schedule: past a gap in the clock, and the first time round."""
        offset = wall.replace(tzinfo=self.zone).utcoffset() or timedelta(0)
        return LATEST if wall > _LAST_LOCAL else shift(wall, -offset)

    def _at_step(self, step: int) -> datetime:
        if not step:
            return self.start
        offset = self.pins.at(step)
        return self._resolved(self._wall(step)) if offset is None else self._wall(step) - offset

    def _step_of(self, number: int) -> int:
        for empty in self._empty_steps:
            number += empty <= number
        return number

    @cached_property
    def _empty_steps(self) -> list[int]:
        """The days that a zone left out as it crossed the date line, as Samoa did in 2011."""
        if self.zone is None or self.size != DAY:
            return []
        years = [datetime(n, 1, 1, tzinfo=UTC) for n in range(max(self.start.year - 1, 1800), 2100)]
        return [
            step
            for first, last in pairwise(years)
            if (last - first) - (self._resolved(last) - self._resolved(first)) > DAY / 2
            for step in range(self._count(self._origin, first), self._count(self._origin, last) + 1)
            if self._at_step(step) >= self._at_step(step + 1)
        ]

    def _count(self, origin: datetime, time: datetime) -> int:
        """How many steps from `origin` fit before `time`, or for months perhaps one more."""
        if time <= origin:
            return 0
        if not self.months:
            return (time - origin) // self.size
        return ((time.year - origin.year) * 12 + time.month - origin.month) // self.months

    def bounds(self, number: int) -> tuple[datetime, datetime]:
        return self.boundary(number), self.boundary(number + 1)

    def number_at(self, time: datetime) -> int:
        """The window that holds `time`, which is also how many have ended by then."""
        number = self._count(self.start, time.astimezone(UTC))
        if self.zone or self.months:
            time = min(time, _LAST_LOCAL) if self.zone else time
            while self.zone and self.boundary(number + 1) <= time:
                number += 1
            while number and self.boundary(number) > time:
                number -= 1
        return number

    @property
    def total(self) -> int:
        """How many windows there are. One that `end` would cut short is not among them."""
        return self.number_at(self.end or LATEST)

    def due_at(self, number: int) -> datetime:
        return shift(self.boundary(number + 1), self.delay)

    def due_by(self, now: datetime) -> int:
        """How many windows are due at `now`."""
        return self.number_at(min(shift(now, -self.delay), self.end or LATEST))

    def overlapping(self, start: datetime, end: datetime) -> range:
        """The windows that share time with `[start, end)`, as if the series never ended."""
        if end <= max(start, self.start):
            return range(0)
        last = self.number_at(end)
        return range(self.number_at(start), last + (self.boundary(last) < end))


def common(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))
