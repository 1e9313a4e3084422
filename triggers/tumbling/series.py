"""Window arithmetic. Windows are numbered from 0, and every answer takes constant time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from factory.definitions.times import LATEST, shift


@dataclass(frozen=True)
class Series:
    """Contiguous windows `[start, end)`, each either `size` long or `months` calendar months."""

    start: datetime
    size: timedelta = timedelta(0)
    months: int = 0
    end: datetime | None = None
    delay: timedelta = timedelta(0)

    def boundary(self, number: int) -> datetime:
        """Where a window starts. Counting from the first keeps a 31st after a short month."""
        try:
            if self.months:
                return self.start + relativedelta(months=number * self.months)
            return self.start + number * self.size
        except (OverflowError, ValueError):
            return LATEST

    def bounds(self, number: int) -> tuple[datetime, datetime]:
        return self.boundary(number), self.boundary(number + 1)

    def number_at(self, time: datetime) -> int:
        """The window that holds `time`, which is also how many have ended by then."""
        if time <= self.start:
            return 0
        if not self.months:
            return (time - self.start) // self.size
        time = time.astimezone(UTC)
        months = (time.year - self.start.year) * 12 + time.month - self.start.month
        number = months // self.months
        return number if self.boundary(number) <= time else number - 1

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
