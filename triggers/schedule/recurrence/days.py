"""Which days a recurrence fires on. Days are ordinals, as `date.toordinal` counts them."""

import calendar
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from factory.definitions.base import Choice

LAST_DAY = date(9999, 12, 29).toordinal()  # leaves room for any UTC offset
# The calendar repeats after 400 years, so a month that is not found by then is never found.
MONTHS_IN_CYCLE = 400 * 12

# A weekday, Sunday being 0 as in `ordinal % 7`, and which one of the month: 0 stands for all.
NthWeekday = tuple[int, int]


class WeekDay(Choice):
    SUNDAY = "Sunday"
    MONDAY = "Monday"
    TUESDAY = "Tuesday"
    WEDNESDAY = "Wednesday"
    THURSDAY = "Thursday"
    FRIDAY = "Friday"
    SATURDAY = "Saturday"

    @property
    def number(self) -> int:
        return list(WeekDay).index(self)


@dataclass(frozen=True, slots=True)
class EveryNthDay:
    first: int
    interval: int

    def since(self, day: int) -> Iterator[int]:
        day = max(day, self.first)
        return iter(range(day + (self.first - day) % self.interval, LAST_DAY, self.interval))


@dataclass(frozen=True, slots=True)
class WeekDays:
    first: int
    interval: int
    week_days: tuple[int, ...]

    def since(self, day: int) -> Iterator[int]:
        sundays = EveryNthDay(self.first - self.first % 7, 7 * self.interval)
        for sunday in sundays.since(day - 6):
            for week_day in self.week_days:
                if max(day, self.first) <= sunday + week_day < LAST_DAY:
                    yield sunday + week_day


@dataclass(frozen=True, slots=True)
class MonthDays:
    """Days that satisfy both lists. With `clamp`, a short month's last day stands in."""

    first: int
    interval: int
    month_days: tuple[int, ...]
    nth_weekdays: tuple[NthWeekday, ...]
    clamp: bool

    def since(self, day: int) -> Iterator[int]:
        day = min(max(day, self.first), LAST_DAY)
        month, barren = _month_of(day), 0
        month += (_month_of(self.first) - month) % self.interval
        while month <= _month_of(LAST_DAY) and barren < MONTHS_IN_CYCLE:
            first = date(month // 12, month % 12 + 1, 1)
            eve, length = first.toordinal() - 1, calendar.monthrange(first.year, first.month)[1]
            numbers = _day_numbers(self, eve % 7, length)
            yield from (eve + number for number in numbers if day <= eve + number < LAST_DAY)
            month, barren = month + self.interval, 0 if numbers else barren + 1


@dataclass(frozen=True, slots=True)
class CountedDays:
    """Working days by their number in the month, or from its end."""

    first: int
    interval: int
    numbers: tuple[int, ...]
    known: range
    why_closed: Callable[[int], str]

    def months(self, day: int) -> Iterator[tuple[int, list[int]]]:
        """The first day and the working days of each month, from that of `day` on."""
        month = _month_of(min(max(day, self.first, self.known.start), LAST_DAY))
        month += (_month_of(self.first) - month) % self.interval
        for each in range(month, _month_of(self.known.stop), self.interval):
            days = range(*(date(n // 12, n % 12 + 1, 1).toordinal() for n in (each, each + 1)))
            yield days.start, [one for one in days if not self.why_closed(one)]

    def since(self, day: int) -> Iterator[int]:
        for _, working in self.months(day):
            chosen = {working[n - (n > 0)] for n in self.numbers if abs(n) <= len(working)}
            yield from sorted(each for each in chosen if each >= max(day, self.first))


Days = EveryNthDay | WeekDays | MonthDays | CountedDays


def _month_of(day: int) -> int:
    when = date.fromordinal(day)
    return when.year * 12 + when.month - 1


@lru_cache(maxsize=1024)
def _day_numbers(days: MonthDays, eve_weekday: int, length: int) -> list[int]:
    if days.clamp:
        return [min(days.month_days[0], length)]

    def wanted(number: int) -> bool:
        from_end, weekday = number - length - 1, (eve_weekday + number) % 7
        ranks = (0, (number + 6) // 7, from_end // 7)
        return (not days.month_days or bool({number, from_end} & set(days.month_days))) and (
            not days.nth_weekdays or any((weekday, rank) in days.nth_weekdays for rank in ranks)
        )

    return [number for number in range(1, length + 1) if wanted(number)]
