"""The time axis, and the paths that are drawn along it. It is `WIDTH` units wide."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cached_property

from factory.text import duration

WIDTH = 1000
THINNEST = 2  # that a mark is drawn


@dataclass(frozen=True)
class Axis:
    """Whole days on the viewer's clock."""

    day: date
    days: int
    zone: tzinfo

    def moment(self, days: int, hour: int = 0) -> datetime:
        return datetime.combine(self.day + timedelta(days), time(hour), self.zone).astimezone(UTC)

    @cached_property
    def start(self) -> int:
        return int(self.moment(0).timestamp())

    @cached_property
    def seconds(self) -> int:
        return int(self.moment(self.days).timestamp()) - self.start

    def x(self, second: float) -> float:
        return min(max((second - self.start) * WIDTH / self.seconds, 0), WIDTH)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Where each line is, and its label."""
        if self.days == 1:
            return [(self.x(self.moment(0, h).timestamp()), f"{h:02}:00") for h in range(0, 24, 3)]
        days = [(n, self.day + timedelta(n)) for n in range(self.days)]
        return [
            (
                self.x(self.moment(n).timestamp()),
                f"{day:%a} {day.day}" if self.days < 10 else str(day.day),
            )
            for n, day in days
        ]

    @cached_property
    def lines(self) -> str:
        return "".join(f"M{x:.1f} 0v99" for x, _ in self.ticks)

    def boxes(self, spans: Iterable[tuple[float, float]], top: int, height: int) -> str:
        """A path for spans in order. Those that touch are drawn as one."""
        merged: list[list[float]] = []
        for start, end in spans:
            left = min(self.x(start), WIDTH - THINNEST)
            right = max(self.x(end), left + THINNEST)
            if merged and left <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], right)
            else:
                merged.append([left, right])
        return "".join(f"M{a:.1f} {top}H{b:.1f}v{height}H{a:.1f}z" for a, b in merged)

    @property
    def _closest(self) -> float:
        return self.seconds * 1.5 * THINNEST / WIDTH

    def are_too_close(self, times: Iterable[range]) -> bool:
        return any(len(some) > 2 and some.step <= self._closest for some in times)

    def runs(self, times: Iterable[range], length: float) -> Iterator[tuple[float, float]]:
        """Firings too close to tell apart are one span."""
        closest = max(length, self._closest)
        for some in times:
            if some.step <= closest:
                yield some[0], some[-1] + length
            else:
                yield from ((each, each + length) for each in some)

    def area(self, load: list[float], highest: float, height: int) -> str:
        """A path with the highest load of each few minutes."""
        size = -(-len(load) * THINNEST // WIDTH)
        steps = [f"M0 {height}"]
        for first in range(0, len(load), size):
            y = height * (1 - max(load[first : first + size]) / highest)
            steps.append(f"V{y:.1f}H{self.x(self.start + 60 * (first + size)):.1f}")
        return f"{''.join(steps)}V{height}z"

    def clock_changes(self, zone: tzinfo) -> Iterator[tuple[int, str]]:
        def offset(second: int) -> timedelta:
            return datetime.fromtimestamp(second, zone).utcoffset() or timedelta(0)

        end = self.start + self.seconds
        for day in range(self.start - 1, end - 1, 86_400):
            if change := offset(min(day + 86_400, end - 1)) - offset(day):
                quarters = range(day + 1, day + 86_401, 900)
                at = next((each for each in quarters if offset(each) != offset(day)), day)
                way = "forward" if change > timedelta(0) else "back"
                yield at, f"Clocks go {way} {duration(change)}"
