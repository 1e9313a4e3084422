"""Lays a tumbling window trigger's windows out as a calendar, one page at a time."""

from bisect import bisect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from django.utils import timezone

from factory.definitions.times import in_zone
from factory.ui.formats import Look, look_of
from triggers.models import Trigger
from triggers.tumbling import windows
from triggers.tumbling.models import State
from triggers.tumbling.series import Series
from triggers.tumbling.stored import rule_of, taken

LOOKS = {state: look_of(state)._replace(word=state.label) for state in State}
MOST_CELLS = 400
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


@dataclass(frozen=True)
class Scale:
    """What a row stands for. Its `units` are minutes, days or months."""

    rows: int
    units: int
    step: int  # how many of them a column's label names
    unit_of: Callable[[datetime], int]
    column_label: Callable[[int], str]
    row_format: str


def _time_of_day(minute: int) -> str:
    return "" if minute % 60 else f"{minute // 60:02}"


def _month(month: int) -> str:
    return f"{date(2000, month + 1, 1):%b}"


HOURS = Scale(12, 60, 1, lambda t: t.minute, lambda minute: f":{minute:02}", "%a %d %b %Y, %H:00")
DAYS = Scale(14, 1440, 60, lambda t: t.hour * 60 + t.minute, _time_of_day, "%a %d %b %Y")
MONTHS = Scale(12, 31, 1, lambda t: t.day - 1, lambda day: str(day + 1), "%b %Y")
YEARS = Scale(10, 12, 1, lambda t: t.month - 1, _month, "%Y")


def scale_of(series: Series) -> tuple[Scale, int]:
    """The scale for windows of this size, and how many of its units a window spans."""
    if series.months or series.size > 31 * DAY:
        return YEARS, series.months or series.size // (31 * DAY)
    if series.size >= DAY:
        return MONTHS, series.size // DAY
    return DAYS if series.size >= 30 * MINUTE else HOURS, series.size // MINUTE


class Square(NamedTuple):
    number: int
    look: Look
    label: str
    again: bool  # it has been rerun or retried


class Line(NamedTuple):
    first: int
    label: str
    # A column holds two squares in the hour that clocks repeat, and none in the one they skip.
    columns: list[list[Square]]


class Grid:
    """Pages reach as far as the row of the current window."""

    def __init__(self, trigger: Trigger) -> None:
        self.trigger, self.series = trigger, rule_of(trigger).series
        self.scale, self._width = scale_of(self.series)
        # Elsewhere, a day or a month from UTC midnight would be drawn under the one before it.
        viewers = timezone.get_current_timezone() if self.scale.units >= 60 else UTC
        self.zone: tzinfo = self.series.zone or viewers
        self._step = self.scale.step if self._width >= self.scale.step else self.scale.step // 2
        self._per_row = len(range(0, self.scale.units, self._width))
        self._count = max(self.series.total, taken(trigger))
        current = max(self.series.number_at(timezone.now()), taken(trigger) - 1)
        self._stop = self._row_end(min(current, self._count - 1)) if self._count else 0
        self._capacity = min(self.scale.rows, MOST_CELLS // self._per_row) * self._per_row
        self.numbers = range(0)

    def turn_to(self, anchor: int | None) -> None:
        """Go to the page that ends with this window's row, or else to the trigger's cursor."""
        if not self._stop:
            return
        if anchor is None:
            anchor = taken(self.trigger) + self._capacity // 3
        anchor = max(anchor, self._capacity - self._per_row)
        stop = self._row_end(min(anchor, self.latest))
        first = max(stop - self._capacity, 0)
        if first:
            first = self._row_end(first - 1)
        self.numbers = range(first if stop > self._capacity + self._per_row else 0, stop)

    @property
    def latest(self) -> int:
        return self._stop - 1

    @property
    def earlier(self) -> int | None:
        return self.numbers.start - 1 if self.numbers.start else None

    @property
    def later(self) -> int | None:
        more = self.numbers.stop < self._stop
        return self.numbers.stop + self._capacity - 2 * self._per_row if more else None

    @cached_property
    def _slots(self) -> list[int]:
        """Where each column begins. Windows that keep their places need no columns between."""
        units, width = self.scale.units, self._width
        places: Iterable[int] = range(units)
        if units % width == 0 and width % self._step == 0:
            starts = (self._local(self.series.boundary(number)) for number in self.numbers)
            offsets = {self.scale.unit_of(start) % width for start in starts}
            places = (place for place in places if place % width in offsets)
        return sorted({place - place % self._step for place in places})

    @property
    def columns(self) -> list[str]:
        return [self.scale.column_label(slot) for slot in self._slots]

    @cached_property
    def lines(self) -> list[Line]:
        rows = windows.rows_in(self.trigger, self.numbers)
        cells, lines = windows.describe(self.trigger, self.numbers, rows), []
        for label, group in groupby(cells, lambda cell: self._row_of(cell.number)):
            in_row = list(group)
            lines.append(line := Line(in_row[0].number, label, [[] for _ in self._slots]))
            for cell in in_row:
                start, end = self._local(cell.start), self._local(cell.end)
                zone = "" if start.utcoffset() == end.utcoffset() else f" {start:%Z}"
                span = f"{start:%Y-%m-%d %H:%M}{zone} to {end:%Y-%m-%d %H:%M %Z}"
                again = cell.attempt > 1 or cell.retries > 0
                square = Square(cell.number, LOOKS[cell.state], span, again)
                line.columns[bisect(self._slots, self.scale.unit_of(start)) - 1].append(square)
        return lines

    def _local(self, time: datetime) -> datetime:
        return in_zone(time, self.zone)

    def _row_of(self, number: int) -> str:
        return self._local(self.series.boundary(number)).strftime(self.scale.row_format)

    def _row_end(self, number: int) -> int:
        """The first window after the row that holds this one."""
        row = self._row_of(number)
        while number < self._count and self._row_of(number) == row:
            number += 1
        return number
