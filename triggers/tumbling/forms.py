"""The fields and preview of a tumbling window trigger."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from django import forms

from factory.definitions.base import Json
from factory.definitions.times import format_timespan, in_zone, iso, shift
from factory.expressions.zones import find_zone
from factory.models import key_of
from factory.ui.fields import ZoneField
from triggers.definition import Firing
from triggers.tumbling import checks, stored, windows
from triggers.tumbling.definition import (
    TUMBLING,
    Dependency,
    DependencyType,
    Frequency,
    Tumbling,
    TumblingProperties,
)
from triggers.tumbling.models import PENDING
from triggers.tumbling.series import Series
from triggers.tumbling.text import due_sentence, zone_name
from triggers.views.pane.fields import Line, LongSelect, WallTime
from triggers.views.pane.firings import SHOWN, NextFirings, span
from triggers.views.pane.origin import Origin
from triggers.views.pane.sections import KindForm, Row, Values

ITSELF = "/"  # which no name can be


def _timespan(label: str, placeholder: str, help_text: str = "") -> Line:
    widget = forms.TextInput({"placeholder": placeholder})
    return Line(label=label, required=False, widget=widget, help_text=help_text)


def _spelled(length: timedelta | None) -> str | None:
    return None if length is None else format_timespan(length)


class DependencyRow(Row):
    reference_trigger = Line(label="Trigger")
    offset = _timespan("Offset", "00:00:00")
    size = _timespan("Window size", "As this one")

    def prepare(self) -> None:
        others = self.origin.factory.triggers.filter(type=TUMBLING)
        names = others.exclude(key=key_of(self.origin.name)).order_by("key").values_list("name")
        choices = {"": "Choose…", ITSELF: "Itself"} | {name: name for (name,) in names}
        chosen = self.data.get(self.add_prefix("reference_trigger"), "")
        choices.setdefault(chosen, chosen)
        self.fields["reference_trigger"].widget = LongSelect(choices=choices.items())

    def item(self) -> Json:
        given = self.cleaned_data
        item: Json = {"type": DependencyType.SELF.value}
        if given["reference_trigger"] != ITSELF:
            reference = {"referenceName": given["reference_trigger"], "type": "TriggerReference"}
            item = {"type": DependencyType.TRIGGER.value, "referenceTrigger": reference}
        return item | {key: given[key] for key in ("offset", "size") if given[key]}


class TumblingForm(KindForm):
    prefix, template = "tumbling", "tumbling/pane.html"
    row_form, rows_member = DependencyRow, "dependsOn"
    purpose = "For each period"
    expressions = {
        "@trigger().outputs.windowStartTime": "The start of the window",
        "@trigger().outputs.windowEndTime": "The end of the window",
        "@trigger().scheduledTime": "When the firing was planned",
        "@trigger().startTime": "When it really fired",
    }

    start_time = WallTime(label="Start date (UTC)")
    end_time = WallTime(label="End date (UTC), optional", required=False)
    time_zone = ZoneField(
        required=False, help_text="Days and months can follow a zone's clock when it changes."
    )
    interval = forms.IntegerField(label="Recurrence: every", min_value=1)
    frequency = forms.ChoiceField(label="Unit")
    delay = _timespan("Delay", "00:00:00", "Postpones the run, not the window.")
    max_concurrency = forms.IntegerField(min_value=1, max_value=50, help_text="From 1 to 50.")
    count = forms.IntegerField(label="Retry policy: count", min_value=0, required=False)
    interval_in_seconds = forms.FloatField(
        label="Retry policy: interval in seconds", min_value=0, required=False
    )

    def prepare(self) -> None:
        units, trigger = list(Frequency), self.origin.trigger
        self.stored = trigger if trigger and trigger.type == TUMBLING else None
        if self.stored:
            units = [stored.rule_of(self.stored).frequency]
            self.fields["frequency"].widget.attrs["aria-readonly"] = "true"
            self.fields["interval"].widget.attrs["readonly"] = True
            self.fields["start_time"].widget.attrs["readonly"] = bool(self.stored.started_at)
            self.fields["time_zone"].widget.attrs["readonly"] = bool(self.stored.started_at)
        with suppress(forms.ValidationError):
            if self.fields["time_zone"].clean(self["time_zone"].data) not in ("", "UTC"):
                self["start_time"].label, self["end_time"].label = (
                    "Start date",
                    "End date, optional",
                )
        self.offer("frequency", {unit.value: f"{unit}(s)" for unit in units})

    @classmethod
    def blank(cls, now: datetime) -> Values:
        return {
            "start_time": now.replace(minute=0, second=0),
            "time_zone": "UTC",
            "interval": 1,
            "frequency": Frequency.HOUR,
            "max_concurrency": 50,
            "count": 0,
            "interval_in_seconds": 30,
        }

    @classmethod
    def read(cls, origin: Origin) -> Values:
        rule: Tumbling = origin.typed.type_properties
        zone = rule.series.zone or UTC
        return {
            "start_time": in_zone(rule.start_time, zone),
            "end_time": rule.end_time and in_zone(rule.end_time, zone),
            "time_zone": origin.typed.settings.time_zone or "UTC",
            "interval": rule.interval,
            "frequency": rule.frequency,
            "delay": _spelled(rule.delay),
            "max_concurrency": rule.max_concurrency,
            "count": rule.retry_policy.count,
            "interval_in_seconds": f"{rule.retry_policy.interval_in_seconds:.15g}",
            "rows": [
                {
                    "reference_trigger": ITSELF if each.on_itself else each.reference_trigger,
                    "offset": _spelled(each.offset),
                    "size": _spelled(each.size),
                }
                for each in rule.depends_on
            ],
        }

    def members(self) -> Json:
        given = self.cleaned_data
        seconds = 30 if given["interval_in_seconds"] is None else given["interval_in_seconds"]
        return {
            "frequency": given["frequency"],
            "interval": given["interval"],
            "startTime": self._utc(given["start_time"]),
            "endTime": given["end_time"] and self._utc(given["end_time"]),
            "delay": given["delay"] or "00:00:00",
            "maxConcurrency": given["max_concurrency"],
            "retryPolicy": {
                "count": given["count"] or 0,
                "intervalInSeconds": seconds if seconds % 1 else int(seconds),
            },
            "dependsOn": self.items(),
        }

    def _utc(self, typed: datetime) -> str:
        zone = find_zone(self.cleaned_data["time_zone"] or "UTC")
        return iso(shift(typed.replace(tzinfo=UTC), -(zone.utcoffset(typed) or timedelta(0))))

    def settings(self) -> Json:
        zone = self.cleaned_data["time_zone"]
        return {"timeZone": None if zone in ("", "UTC") else zone}

    def check_start(self, typed: TumblingProperties) -> None:
        rule = typed.type_properties
        if not rule.series.total:
            message = "This leaves no room for a whole window, so nothing would run."
            self.add_error("end_time" if rule.end_time else "interval", message)

    def preview(self, typed: TumblingProperties, name: str) -> Json:
        """The next firings are the oldest windows that have yet to run, even if long due."""
        rule, now = typed.type_properties, self.origin.now
        series, first = rule.series, stored.taken(self.stored) if self.stored else 0
        untaken = range(first, series.due_by(now))
        due = len(untaken) - (windows.rows_in(self.stored, untaken).count() if self.stored else 0)
        waiting, oldest = self._waiting(series.total)
        numbers = sorted({*oldest, *range(first, min(first + SHOWN, series.total))})[:SHOWN]
        firings = [Firing(series.due_at(number), *series.bounds(number)) for number in numbers]
        next_firings = NextFirings(
            firings, series.zone or UTC, zone_name(rule, typed.settings.time_zone), now
        )
        # A series' first windows may reach back to before there were any.
        needs = {number: list(self._needs(rule, number)) for number in numbers}
        typical = max(numbers, key=lambda n: sum(bool(e["count"]) for e in needs[n]), default=None)
        return {
            "next_firings": next_firings,
            "samples": next_firings.samples(name),
            "due": due,
            "waiting": waiting,
            "due_sentence": due_sentence(due),
            "due_span": _span(rule, series, untaken),
            "needing": "" if typical is None else _span(rule, series, range(typical, typical + 1)),
            "needs": [] if typical is None else needs[typical],
        }

    def _waiting(self, total: int) -> tuple[int, list[int]]:
        """How many windows would go on waiting with that many in all, and the oldest of them."""
        if not self.stored:
            return 0, []
        rows = self.stored.windows.filter(state__in=PENDING, number__lt=total).order_by("number")
        return rows.count(), list(rows.values_list("number", flat=True)[:SHOWN])

    def _needs(self, rule: Tumbling, number: int) -> Iterator[Json]:
        for each in rule.depends_on:
            name = "itself" if each.on_itself else each.reference_trigger or ""
            upstream = rule if each.on_itself else checks.sibling_rule(self.origin.siblings, name)
            yield {"name": name, "count": 0} | _need(each, rule, number, upstream)


def _span(rule: Tumbling, series: Series, numbers: range) -> str:
    """On the clock of the trigger that is being edited."""
    ends = (series.boundary(each) for each in (numbers.start, numbers.stop))
    return span(*(in_zone(each, rule.series.zone or UTC) for each in ends))


def _need(dependency: Dependency, rule: Tumbling, number: int, upstream: Tumbling | None) -> Json:
    if upstream is None:
        return {"absent": True}
    series = upstream.series
    needed = dependency.needs(rule.series, number, series)
    return {
        "count": len(needed),
        "span": _span(rule, series, needed),
        "beyond": bool(needed) and needed.stop > series.total,
    }
