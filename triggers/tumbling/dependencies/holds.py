"""What holds a window back, and for how long it may."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import connection

from factory.models import key_of
from triggers.models import Trigger
from triggers.tumbling import text
from triggers.tumbling.definition import TUMBLING, Dependency, Tumbling
from triggers.tumbling.models import State, Window
from triggers.tumbling.series import Series
from triggers.tumbling.stored import rule_of, taken

PATIENCE = timedelta(days=7)

# A subquery for each range, which the ORM cannot express. It names the index's own condition.
_UNSUCCEEDED = """
    SELECT ranges.column1, (
        SELECT number FROM tumbling_window
        WHERE trigger_id = %s AND NOT (state = 'Succeeded')
            AND number >= ranges.column2 AND number < ranges.column3
        ORDER BY number {direction} LIMIT 1
    ) FROM (VALUES {rows}) AS ranges
"""


@dataclass(frozen=True)
class Hold:
    """An upstream window that has not succeeded. Without a trigger, nothing can release it."""

    name: str
    trigger: Trigger | None = None
    number: int | None = None

    def __str__(self) -> str:
        if self.trigger is None or self.number is None:
            return f"tumbling window trigger '{self.name}', which does not exist"
        series = rule_of(self.trigger).series
        beyond = ", which is past its end time" * (self.number >= series.total)
        return f"window {text.window(series, self.number)} of '{self.name}'{beyond}"


@dataclass(frozen=True)
class Upstream:
    """One dependency of a trigger whose windows are `series`."""

    dependency: Dependency
    series: Series
    name: str
    trigger: Trigger | None

    def needs(self, number: int) -> range:
        if self.trigger is None:
            return range(0)
        return self.dependency.needs(self.series, number, rule_of(self.trigger).series)

    def holds(self, numbers: Sequence[int], *, oldest: bool = False) -> dict[int, Hold]:
        """For each window that is held, the newest upstream window that holds it, or the oldest."""
        if self.trigger is None:
            return dict.fromkeys(numbers, Hold(self.name))
        reached = taken(self.trigger)
        needs = {number: needed for number in numbers if (needed := self.needs(number))}
        found = {
            number: max(needed.start, reached) if oldest else needed[-1]
            for number, needed in needs.items()
            if needed.stop > reached
        }
        stored = {n: needed for n, needed in needs.items() if oldest or n not in found}
        for number, holder in _unsucceeded(self.trigger, stored, oldest=oldest).items():
            found[number] = min(holder, found.get(number, holder))
        return {number: Hold(self.name, self.trigger, each) for number, each in found.items()}

    def deadline(self, window: Window, holder: Window | None, now: datetime) -> datetime:
        """When `window` gives up, given its oldest holder. Time spent catching up is free."""
        upstream, stuck_since = self.trigger, now
        if not upstream or self.needs(window.number).stop > rule_of(upstream).series.due_by(now):
            stuck_since = window.since
        elif holder and holder.state in (State.RUNNING, State.FAILED, State.CANCELLED):
            stuck_since = holder.since
        elif not (upstream.started or (holder and holder.requested)):
            stuck_since = upstream.stopped_at or window.since
        elif holder and holder.state == State.BLOCKED and holder.wake_at:
            # It is stuck only if the holder is, which shows when that one gives up.
            stuck_since = max(holder.wake_at, now + timedelta(seconds=1)) - PATIENCE
        return max(window.since, stuck_since) + PATIENCE


def upstreams_of(rule: Tumbling, factory_id: int, itself: Trigger | None) -> list[Upstream]:
    keys = [key_of(name) for name in rule.upstream_names]
    found = Trigger.objects.filter(factory=factory_id, type=TUMBLING, key__in=keys) if keys else []
    others = {trigger.key: trigger for trigger in found}
    upstreams = []
    for dependency in rule.depends_on:
        name = dependency.reference_trigger or ""
        trigger = itself if dependency.on_itself else others.get(key_of(name))
        upstreams.append(Upstream(dependency, rule.series, getattr(trigger, "name", name), trigger))
    return upstreams


def holds(upstreams: Sequence[Upstream], numbers: Sequence[int]) -> dict[int, Hold]:
    """One hold for each held window: the newest, since that is likely to succeed last."""
    found: dict[int, Hold] = {}
    for upstream in upstreams:
        found |= upstream.holds([number for number in numbers if number not in found])
    return found


def oldest_holders(
    upstream: Upstream, windows: Mapping[int, Window]
) -> dict[int, tuple[Hold, Window | None]]:
    """The oldest hold on each of `windows`, with its row if it has one."""
    found = upstream.holds(list(windows), oldest=True)
    numbers = {hold.number for hold in found.values() if hold.number is not None}
    rows = Window.objects.filter(trigger=upstream.trigger, number__in=numbers)
    holders: dict[int | None, Window] = {row.number: row for row in rows}
    if upstream.dependency.on_itself:
        holders.update(windows.items())  # These are about to change, oldest first.
    return {number: (hold, holders.get(hold.number)) for number, hold in found.items()}


def _unsucceeded(trigger: Trigger, ranges: Mapping[int, range], *, oldest: bool) -> dict[int, int]:
    if not ranges:
        return {}
    rows = ", ".join(["(%s, %s, %s)"] * len(ranges))
    values = [value for key, each in ranges.items() for value in (key, each.start, each.stop)]
    with connection.cursor() as cursor:
        query = _UNSUCCEEDED.format(direction="ASC" if oldest else "DESC", rows=rows)
        cursor.execute(query, [trigger.pk, *values])
        return {key: number for key, number in cursor.fetchall() if number is not None}
