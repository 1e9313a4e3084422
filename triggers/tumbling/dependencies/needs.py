"""Which upstream windows a window needs and which of them hold it, for people to read."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from factory.definitions.base import Json
from factory.definitions.times import iso
from factory.text import counted
from triggers.models import Trigger, TriggerRun
from triggers.tumbling.dependencies.holds import Hold, Upstream, upstreams_of
from triggers.tumbling.models import State
from triggers.tumbling.series import common
from triggers.tumbling.stored import number_of, rule_of, taken
from triggers.tumbling.windows import Cell, describe, rows_in

MAX_HOLDERS = 25
MAX_NAMED = 3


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


def of(trigger: Trigger, number: int) -> list[Need]:
    """What each of the trigger's dependencies asks for one window."""
    return of_many(trigger, [number])[number]


def of_many(trigger: Trigger, numbers: Iterable[int]) -> dict[int, list[Need]]:
    upstreams = upstreams_of(rule_of(trigger), trigger.factory_id, trigger)
    return {number: [_need(each, number) for each in upstreams] for number in numbers}


def of_runs(runs: Iterable[TriggerRun]) -> dict[TriggerRun, list[Need]]:
    """The same for those of some trigger runs that wait on a dependency."""
    blocked = [run for run in runs if run.status == State.BLOCKED]
    found: dict[TriggerRun, list[Need]] = {}
    for trigger in Trigger.objects.filter(pk__in={run.trigger_id for run in blocked}):
        own = {number_of(trigger, run): run for run in blocked if run.trigger_id == trigger.pk}
        found |= {own[number]: held for number, held in of_many(trigger, own).items()}
    return found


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


def _need(dependency: Upstream, number: int) -> Need:
    upstream, numbers = dependency.trigger, dependency.needs(number)
    if not (upstream and numbers):
        return Need(dependency.name, upstream)
    series, reached = rule_of(upstream).series, taken(upstream)
    stored = rows_in(upstream, common(numbers, range(reached))).exclude(state=State.SUCCEEDED)
    untaken = range(max(numbers.start, reached), numbers.stop)
    oldest = list(stored.order_by("number").values_list("number", flat=True)[:MAX_HOLDERS])
    holding = len(untaken) + (stored.count() if len(oldest) == MAX_HOLDERS else len(oldest))
    oldest += islice(untaken, MAX_HOLDERS - len(oldest))
    holders = describe(upstream, oldest, upstream.windows.filter(number__in=oldest))
    bounds = series.boundary(numbers.start), series.boundary(numbers.stop)
    return Need(upstream.name, upstream, numbers, *bounds, holding, tuple(holders))
