"""Bars on a time axis, for runs and for activities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from django.utils import timezone

from runs.models import PipelineRun, Timed

Span = tuple[datetime, datetime]


def span_of(row: Timed) -> Span:
    now = timezone.now()
    queued_at = row.created_at if isinstance(row, PipelineRun) else None
    start = row.started_at or queued_at or row.ended_at or now
    return start, max(start, row.ended_at or now)


def elapsed(row: Timed) -> timedelta | None:
    """How long it took, or has taken so far."""
    start, end = span_of(row)
    return end - start if row.started_at else None


@dataclass(frozen=True)
class Axis:
    start: datetime
    length: timedelta

    @classmethod
    def around(cls, rows: Iterable[Timed]) -> Self:
        moments = [moment for row in rows for moment in span_of(row)] or [timezone.now()]
        return cls(min(moments), max(max(moments) - min(moments), timedelta(milliseconds=1)))

    @property
    def ticks(self) -> list[str]:
        """Five times, in the viewer's zone. Each date is given once."""
        labels, day = [], None
        for quarter in range(5):
            tick = timezone.localtime(self.start + self.length * quarter / 4)
            labels.append(f"{tick:%H:%M:%S}" if tick.date() == day else f"{tick:%Y-%m-%d %H:%M:%S}")
            day = tick.date()
        return labels

    def place(self, row: Timed) -> str:
        start, end = span_of(row)
        left = min(max((start - self.start) / self.length, 0), 1)
        return f"left: {left:.2%}; width: {min((end - start) / self.length, 1 - left):.2%}"


def gantt(runs: Sequence[PipelineRun]) -> dict[str, list[list[PipelineRun]]]:
    """Each pipeline's runs in as few lanes as keep them from overlapping."""
    pipelines: dict[str, list[list[PipelineRun]]] = {}
    for run in sorted(runs, key=span_of):
        lanes = pipelines.setdefault(run.pipeline_name, [])
        start, _ = span_of(run)
        free = next((lane for lane in lanes if span_of(lane[-1])[1] < start), None)
        if free is None:
            lanes.append([run])
        else:
            free.append(run)
    return dict(sorted(pipelines.items()))


@dataclass(frozen=True)
class Durations:
    """A bar chart of runs, oldest first."""

    runs: list[PipelineRun]

    @property
    def longest(self) -> timedelta:
        return max((elapsed(run) or timedelta(0) for run in self.runs), default=timedelta(0))

    @property
    def half(self) -> timedelta:
        return self.longest / 2
