"""Windows as people see them, on pages and from commands. Nothing here changes anything."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.db.models import Count, QuerySet
from django.utils import timezone

from factory.definitions.base import Json
from factory.definitions.times import iso
from factory.errors import Refused
from triggers.models import Trigger, TriggerRun
from triggers.tumbling.dependencies import Hold, Upstream, upstreams_of
from triggers.tumbling.models import UNFINISHED, State, Window
from triggers.tumbling.series import EARLIEST, LATEST, common
from triggers.tumbling.stored import rule_of, taken
from triggers.tumbling.wording import counted

MAX_CELLS = 10_000
MAX_HOLDERS = 25
MAX_NAMED = 3
UNSUCCEEDED = [*UNFINISHED, State.FAILED, State.CANCELLED]


@dataclass(frozen=True)
class Cell:
    """A window, whether or not it has a row. The runs that it names may have been pruned."""

    number: int
    start: datetime
    end: datetime
    state: State
    reason: str = ""
    attempt: int = 0
    retries: int = 0
    trigger_run_id: str | None = None
    run_id: uuid.UUID | None = None

    def as_json(self) -> Json:
        return {
            "windowStart": iso(self.start),
            "windowEnd": iso(self.end),
            "status": self.state.value,
            "message": self.reason or None,
            "attempt": self.attempt,
            "retries": self.retries,
            "triggerRunId": self.trigger_run_id,
            "runId": self.run_id and str(self.run_id),
        }


@dataclass(frozen=True)
class Need:
    """What one dependency asks for one window. Without a trigger, the upstream does not exist."""

    name: str
    trigger: Trigger | None = None
    numbers: range = range(0)
    start: datetime | None = None
    end: datetime | None = None
    holding: int = 0  # how many of `numbers` have not succeeded
    holders: tuple[Cell, ...] = ()  # the oldest of those

    @property
    def met(self) -> bool:
        return self.trigger is not None and not self.holding

    def as_json(self) -> Json:
        return {
            "triggerName": self.name,
            "met": self.met,
            "start": self.start and iso(self.start),
            "end": self.end and iso(self.end),
            "windows": len(self.numbers),
            "holding": self.holding,
            "holders": [cell.as_json() for cell in self.holders],
        }


def numbers_in(trigger: Trigger, start: datetime | None, end: datetime | None) -> range:
    """The trigger's windows that share time with `[start, end)`. A missing end is open."""
    if start and end and end <= start:
        raise Refused(f"The range must end after it starts, not run {iso(start)} to {iso(end)}.")
    series = rule_of(trigger).series
    exist = range(max(series.total, taken(trigger)))
    return common(series.overlapping(start or EARLIEST, end or LATEST), exist)


def rows_in(trigger: Trigger, numbers: range) -> QuerySet[Window]:
    return Window.objects.filter(
        trigger=trigger, number__gte=numbers.start, number__lt=numbers.stop
    )


def cells(trigger: Trigger, start: datetime, end: datetime) -> list[Cell]:
    """Every window that shares time with `[start, end)`, in order."""
    numbers = numbers_in(trigger, start, end)
    if len(numbers) > MAX_CELLS:
        raise Refused(f"That is {len(numbers):,} windows. Ask for at most {MAX_CELLS:,} at once.")
    return list(describe(trigger, numbers, rows_in(trigger, numbers)))


def cell(trigger: Trigger, number: int) -> Cell:
    return next(describe(trigger, [number], trigger.windows.filter(number=number)))


def describe(trigger: Trigger, numbers: Iterable[int], rows: QuerySet[Window]) -> Iterator[Cell]:
    """Cells for `numbers`. `rows` must hold those of them that are stored."""
    series = rule_of(trigger).series
    due, total = series.due_by(timezone.now()), series.total
    columns = ["state", "reason", "attempt", "retries", "trigger_run", "run_id"]
    stored = {number: rest for number, *rest in rows.values_list("number", *columns)}
    turn = "Waiting for its turn." if trigger.started else "The trigger is stopped."
    for number in numbers:
        bounds = series.bounds(number)
        state, reason, attempt, *rest = stored.get(number) or (None, "", 0)
        if number >= total and (not state or (state, attempt) == (State.WAITING, 1)):
            yield Cell(number, *bounds, State.NOT_DUE, "It is past the trigger's end time.")
        elif state:
            reason = reason or ("Waiting for its turn." if state == State.WAITING else "")
            yield Cell(number, *bounds, State(state), reason, attempt, *rest)
        elif number < due:
            yield Cell(number, *bounds, State.DUE, turn)
        else:
            yield Cell(number, *bounds, State.NOT_DUE, f"Due at {iso(series.due_at(number))}.")


def count_due(trigger: Trigger, now: datetime) -> int:
    """How many windows are due and have not been taken up."""
    owed = range(taken(trigger), rule_of(trigger).series.due_by(now))
    return len(owed) - rows_in(trigger, owed).count()


def tally(trigger: Trigger) -> Counter[State]:
    """How many windows are in each state, without reading those that have succeeded."""
    reached, rows = taken(trigger), trigger.windows.filter(state__in=UNSUCCEEDED)
    counts = Counter({State(s): n for s, n in rows.values_list("state").annotate(Count("pk"))})
    cancelled_ahead = trigger.windows.filter(number__gte=reached).count()
    counts[State.SUCCEEDED] = reached + cancelled_ahead - counts.total()
    counts[State.DUE] = count_due(trigger, timezone.now())
    return +counts


def needs(trigger: Trigger, number: int) -> list[Need]:
    """For each dependency, the upstream windows that a window needs and those that hold it."""
    upstreams = upstreams_of(rule_of(trigger), trigger.factory_id, trigger)
    return [need(upstream, number) for upstream in upstreams]


def need(upstream: Upstream, number: int) -> Need:
    if upstream.trigger and (numbers := upstream.needs(number)):
        return _need(upstream.trigger, numbers)
    return Need(upstream.name, upstream.trigger)


def held_by(needs: Iterable[Need]) -> str:
    """A sentence that names the first few windows that hold one, or nothing if none does."""
    parts = []
    for each in needs:
        named = [
            f"{iso(cell.start)} to {iso(cell.end)} ({cell.state.label})"
            for cell in each.holders[:MAX_NAMED]
        ]
        if each.holding > MAX_NAMED:
            named.append(f"and {each.holding - MAX_NAMED:,} more")
        if named:
            parts.append(f"{counted(each.holding, 'window')} of '{each.name}': {', '.join(named)}")
        elif not each.trigger:
            parts.append(str(Hold(each.name)))
    return f"Waiting for {'; '.join(parts)}." if parts else ""


def history(trigger: Trigger, number: int) -> QuerySet[TriggerRun]:
    """The window's trigger runs that have not been pruned, newest first."""
    start = rule_of(trigger).series.boundary(number)
    return trigger.runs.filter(occurrence=iso(start)).order_by("-attempt")


def _need(upstream: Trigger, numbers: range) -> Need:
    series, reached = rule_of(upstream).series, taken(upstream)
    stored = rows_in(upstream, common(numbers, range(reached))).exclude(state=State.SUCCEEDED)
    owed = range(max(numbers.start, reached), numbers.stop)
    oldest = list(stored.order_by("number").values_list("number", flat=True)[:MAX_HOLDERS])
    holding = len(owed) + (stored.count() if len(oldest) == MAX_HOLDERS else len(oldest))
    oldest += islice(owed, MAX_HOLDERS - len(oldest))
    holders = describe(upstream, oldest, upstream.windows.filter(number__in=oldest))
    bounds = series.boundary(numbers.start), series.boundary(numbers.stop)
    return Need(upstream.name, upstream, numbers, *bounds, holding, tuple(holders))
