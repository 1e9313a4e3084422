"""A table of the next firings, in the trigger's zone and the viewer's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice

from django.utils import timezone

from factory.definitions.base import Json
from factory.definitions.times import in_zone, shift
from factory.text import duration
from triggers.definition import Firing
from triggers.models import TriggerRun

SHOWN = 10


@dataclass(frozen=True)
class Entry:
    times: list[str]  # in each zone
    window: str
    clock_changes: list[str]  # since the entry before
    due: bool
    firing: Firing


class NextFirings:
    def __init__(self, firings: Iterable[Firing], zone: tzinfo, label: str, now: datetime) -> None:
        self.firings, self.now = list(islice(firings, SHOWN)), now
        self.label, self.zones = label, {label: zone}
        viewers = timezone.get_current_timezone()
        for other_label, other in [(_city(viewers), viewers), ("UTC", UTC)]:
            if len(self.zones) == 1 and self._differs(zone, other):
                self.zones[other_label + " (yours)" * (other is viewers)] = other

    def _differs(self, one: tzinfo, other: tzinfo) -> bool:
        return any(_offset(each.time, one) != _offset(each.time, other) for each in self.firings)

    @property
    def entries(self) -> Iterator[Entry]:
        previous = None
        for firing in self.firings:
            since = previous or shift(firing.time, -timedelta(days=1))
            start, end, own = firing.window_start, firing.window_end, self.zones[self.label]
            first, *others = [in_zone(firing.time, zone) for zone in self.zones.values()]
            yield Entry(
                [
                    moment(first, beside=end and in_zone(end, own)),
                    *(moment(each, beside=first) for each in others),
                ],
                span(in_zone(start, own), in_zone(end, own)) if start and end else "",
                list(self._clock_changes(since, firing.time)),
                firing.time <= self.now,
                firing,
            )
            previous = firing.time

    def _clock_changes(self, since: datetime, time: datetime) -> Iterator[str]:
        for label, zone in self.zones.items():
            if change := _offset(time, zone) - _offset(since, zone):
                way = "forward" if change > timedelta(0) else "back"
                yield f"Clocks go {way} {duration(change)}: {label.removesuffix(' (yours)')}"

    def samples(self, name: str) -> list[Json]:
        """What `trigger()` gives at each firing."""
        return [
            TriggerRun(
                trigger_name=name,
                scheduled_time=each.window_end or each.scheduled_time or each.time,
                window_start=each.window_start,
                window_end=each.window_end,
            ).trigger_values(max(each.time, self.now))
            for each in self.firings
        ]


def moment(time: datetime, beside: datetime | None = None) -> str:
    """Such as "Sat 27 Mar 2027 06:00", without what it shares with the time `beside` it."""
    clock = f"{time:%H:%M:%S}".removesuffix(":00")
    if beside and beside.date() == time.date():
        return clock
    year = "" if beside and beside.year == time.year else f" {time.year}"
    return f"{time:%a} {time.day} {time:%b}{year} {clock}"


def span(start: datetime | None, end: datetime | None) -> str:
    return f"{moment(start)} to {moment(end, beside=start)}" if start and end else ""


def _city(zone: tzinfo) -> str:
    city = str(zone).rpartition("/")[2].replace("_", " ")
    return city if city == "UTC" else f"{city} time"


def _offset(time: datetime, zone: tzinfo) -> timedelta:
    return in_zone(time, zone).utcoffset() or timedelta(0)
