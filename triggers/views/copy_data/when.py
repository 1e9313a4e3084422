"""The third step: once, on a schedule, or only what is new in each window."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from django import forms
from django.utils import timezone

from factory.authoring.copy_data import rules
from factory.authoring.copy_data.answers import Item
from factory.connectors.rows.base import Column
from factory.connectors.rows.types import MOMENTS, Kind, kind_of
from factory.definitions.times import iso
from factory.errors import Refused
from factory.expressions.zones import find_zone, windows_name
from factory.text import counted, duration
from factory.ui.fields import MomentField, ZoneField
from triggers import kinds
from triggers.views.copy_data.destination import Destination
from triggers.views.copy_data.step import Step, tag
from triggers.views.copy_data.timing import UNITS, Timing, floor, lag, trigger

MODES = [
    ("once", "Once", "play", "Everything, with no trigger"),
    ("schedule", "On a schedule", "calendar", "Everything, each time"),
    ("new", "Only what is new", "grid", "What changed in each tumbling window"),
]
_SHORTEST_WINDOW = timedelta(minutes=5)  # in Azure
_CHANGED = re.compile("modif|updat|chang", re.IGNORECASE)


class When(Step):
    key, title = "when", "When"
    before: Destination
    modes = MODES
    timing: Timing | None = None

    def build(self) -> None:
        mode = self.choose("mode", "Copy", [each[:2] for each in MODES], "once")
        self.require(mode, message="Choose when to copy.")
        self.answers = replace(
            self.before.answers, repeats=mode != "once", incremental=mode == "new"
        )
        self.columns: list[tuple[Item, forms.BoundField]] = []
        self._kinds: dict[str, Kind] = {}
        for refusal in rules.of_timing(self.answers):
            raise Refused(refusal)
        if mode == "once":
            return
        if self.answers.incremental and self.answers.source.dialect:
            self._date_columns()
        count = self.ask(
            "every", forms.IntegerField(label="Every", min_value=1, max_value=500), "1"
        )
        unit = self.choose("unit", "Unit", [(each, f"{each}s") for each in UNITS], "Day")
        self.require(count, unit)
        self.timing = (self._windows if mode == "new" else self._schedule)(count, unit)
        kind, typed = kinds.read(trigger(replace(self.answers, name="copy"), self.timing))
        self.sentence = f"{kind.describe(typed)}."
        for lack in rules.of_date_columns(self.answers):
            self.require(False, message=lack)

    def _date_columns(self) -> None:
        items = []
        for item, described in zip(self.answers.items, self.before.described, strict=True):
            dates = {it.name: it for it in described.columns if kind_of(it.type) in MOMENTS}
            if not dates:
                self.refusals.append(f"{item.source} has no column of a date or time type.")
                continue
            name, label = f"from-date-{tag(item.source)}", f"Date column of {item.source}"
            chosen = self.choose(name, label, [(it, it) for it in dates], _likeliest(dates))
            self.fields[name].widget.attrs["aria-label"] = label
            self.columns.append((item, self[name]))
            items.append(replace(item, date_column=chosen))
            if chosen:
                self._kinds[f"{item.source}.{chosen}"] = kind_of(dates[chosen].type)
        self.answers = replace(self.answers, items=tuple(items))

    def _schedule(self, count: int, unit: str) -> Timing:
        step = min(UNITS[unit] * count, UNITS["Hour"])
        start = self._start("first-run", "First run", floor(timezone.now(), step) + step)
        return Timing(
            count, unit, start, windows_name(timezone.get_current_timezone_name()) or "UTC"
        )

    def _windows(self, count: int, unit: str) -> Timing:
        now, size = timezone.now(), UNITS[unit] * count
        field = forms.IntegerField(
            label="Minutes to wait after each window",
            help_text="For what is dated inside a window, but arrives a little later.",
            min_value=0,
            max_value=10_000,
        )
        minutes, zone = self.ask("wait", field, "5"), "UTC"
        if set(self._kinds.values()) - {Kind.INSTANT}:
            help_text = "If its clocks are behind UTC, each window waits for them too."
            zone = self.ask("zone", ZoneField(label="Zone of the dates", help_text=help_text), zone)
        delay = timedelta(minutes=minutes or 0) + lag(find_zone(zone or "UTC"), now)
        # The latest window that is due, so that the first load starts at once.
        start = self._start("first-window", "First window starts", floor(now - delay, size) - size)
        older = self.tick("older", "The first window also copies everything older", True)
        self.answers = replace(self.answers, with_older=older)
        self.require(minutes is not None, zone)
        if size < _SHORTEST_WINDOW:
            raise Refused(f"A window must last at least {duration(_SHORTEST_WINDOW)}.")
        day = UNITS["Day"]
        for column in (name for name, kind in self._kinds.items() if kind is Kind.DATE):
            if size % day or floor(start, day) != start:
                raise Refused(
                    f"{column} has no time of day, so rows that come later in a day would be "
                    "missed. Use windows of whole days, from midnight UTC."
                )
        due = max(0, (now - delay - start) // size)
        self.outlook = f"{counted(due, 'window')} will run at once. " * bool(due)
        self.outlook += (
            f"What is dated from {iso(start + due * size)} is first copied at "
            f"{iso(start + (due + 1) * size + delay)}."
        )
        return Timing(count, unit, start, delay=delay)

    def _start(self, name: str, label: str, suggestion: datetime) -> datetime:
        field = MomentField(label=f"{label} ({timezone.get_current_timezone_name()})")
        typed = f"{timezone.localtime(suggestion):%Y-%m-%dT%H:%M}"
        start: datetime = self.ask(name, field, typed)
        self.start = self[name]
        self.require(start)
        if start.second or start.microsecond or not 1970 <= start.year < 3000:
            raise Refused("Start at a whole minute, in the years 1970 to 2999.")
        return start


def _likeliest(dates: dict[str, Column]) -> str:
    likely = [name for name in dates if _CHANGED.search(name)] or list(dates)
    return likely[0] if len(likely) == 1 else ""
