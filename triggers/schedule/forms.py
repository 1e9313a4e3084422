"""The fields and preview of a schedule trigger."""

from contextlib import suppress
from datetime import datetime

from django import forms

from factory.definitions.base import Json
from factory.expressions.zones import find_zone
from factory.models import key_of
from factory.ui.fields import ZoneField
from factory.ui.places import standard_offset
from triggers.schedule import coming
from triggers.schedule.calendars.definition import KIND as CALENDAR
from triggers.schedule.definition import STEPS, Frequency, Recurrence, ScheduleProperties
from triggers.schedule.recurrence.days import WeekDay
from triggers.schedule.recurrence.plans import rule_of
from triggers.schedule.text import zone_name
from triggers.views.pane.fields import Line, LongSelect, Numbers, WallTime
from triggers.views.pane.firings import NextFirings
from triggers.views.pane.origin import Origin
from triggers.views.pane.sections import KindForm, Row, Values

RANKS = ["First", "Second", "Third", "Fourth", "Fifth"]
OCCURRENCES = {
    **dict(enumerate(RANKS, 1)),
    -1: "Last",
    **{-number: f"{rank} from last" for number, rank in enumerate(RANKS[1:], 2)},
    0: "Every",
}
MONTH_BY = {"days": "Month days", "weekdays": "Week days"}
ON_CLOSED_DAY = {
    "skip": "Skip the firing",
    "next": "Fire on the next working day",
    "previous": "Fire on the previous working day",
}


def _zone_of(recurrence: Recurrence) -> str:
    """The zone that it really recurs in."""
    return "UTC" if (recurrence.start_time or "").endswith("Z") else recurrence.time_zone.strip()


def _expressions(zone: str) -> dict[str, str]:
    planned = "trigger().scheduledTime"
    local = planned if zone == "UTC" else f"convertFromUtc({planned}, '{zone}')"
    return {
        f"@{planned}": "When the firing was planned, in UTC",
        "@trigger().startTime": "When it really fired",
        f"@formatDateTime({local}, 'yyyy-MM-dd')": "The planned day",
    }


class OccurrenceRow(Row):
    occurrence = forms.TypedChoiceField(choices=OCCURRENCES, coerce=int, initial="1")
    day = forms.ChoiceField(choices={day.value: day.value for day in WeekDay}, initial="Monday")

    def item(self) -> Json:
        return {key: value for key, value in self.cleaned_data.items() if value}


class ScheduleForm(KindForm):
    prefix, template = "schedule", "schedule/pane.html"
    home = ("typeProperties", "recurrence")
    row_form, rows_member = OccurrenceRow, "monthlyOccurrences"
    coupled = {"timeZone": ("startTime", "endTime")}
    purpose = "At set times"

    start_time = WallTime(label="Start date")
    suggested_start = forms.CharField(required=False, widget=forms.HiddenInput)
    time_zone = ZoneField(for_azure=True)
    interval = forms.IntegerField(label="Recurrence: every", min_value=1, max_value=1000)
    frequency = forms.ChoiceField(label="Unit")
    hours = Numbers(23, "6, 9-17")
    minutes = Numbers(59, "0, 30")
    week_days = forms.MultipleChoiceField(
        label="Run on these days",
        required=False,
        choices={day.value: day.value[:3] for day in WeekDay},
        widget=forms.CheckboxSelectMultiple({"class": "toggles"}),
    )
    month_by = forms.ChoiceField(
        label="Run on", required=False, widget=forms.RadioSelect({"class": "inline"})
    )
    month_days = forms.TypedMultipleChoiceField(
        label="Days of the month",
        required=False,
        coerce=int,
        widget=forms.CheckboxSelectMultiple({"class": "toggles month"}),
    )
    has_end = forms.BooleanField(label="Specify an end date", required=False)
    end_time = WallTime(label="Ends on", required=False)
    count = forms.IntegerField(label="Number of occurrences", required=False, min_value=1)
    calendar = Line(required=False)
    on_closed_day = forms.ChoiceField(
        label="On a closed day", choices=ON_CLOSED_DAY, required=False
    )
    count_working_days = forms.BooleanField(
        label="Count working days: 3 is the third working day of the month", required=False
    )

    def prepare(self) -> None:
        """What Studio does not offer is there only for a trigger that already has it."""
        had = self.read(self.origin) if self.origin.typed else self.blank(self.origin.now)
        units = [each for each in Frequency if each != Frequency.YEAR or each == had["frequency"]]
        self.offer("frequency", {unit.value: f"{unit}(s)" for unit in units})
        self.offer("month_by", MONTH_BY | ({"both": "Both"} if had["month_by"] == "both" else {}))
        from_end = {day: f"Last{day + 1}" for day in had.get("month_days", ()) if day < -1}
        self.offer("month_days", {day: str(day) for day in range(1, 32)} | {-1: "Last"} | from_end)
        self.fields["start_time"].required = had["start_time"] is not None
        self.fields["end_time"].required = bool(self["has_end"].data)
        self.counted = had.get("count") is not None
        self.by_calendar = self["frequency"].data not in STEPS
        self.by_month = self["frequency"].data in (Frequency.MONTH, Frequency.YEAR)
        self.may_count = self.by_month and self["month_by"].data == "days"
        self.counts = self.may_count and bool(self["count_working_days"].data)
        chosen = self["calendar"].data or ""
        calendars = {key_of(name): name for name in self.origin.names(CALENDAR)}
        named = {name: name for name in (calendars | {key_of(chosen): chosen}).values() if name}
        choices = {"": "None: every day is a working day"} | named
        self.fields["calendar"].widget = LongSelect(choices=choices.items())
        self.expressions = _expressions("UTC")
        with suppress(forms.ValidationError):
            self._follow_zone(self.fields["time_zone"].clean(self["time_zone"].data))

    def _follow_zone(self, zone: str) -> None:
        self.expressions = _expressions(zone)
        if zone != "UTC":
            known_as = "" if zone == self["time_zone"].data else f"Saved as {zone}. "
            self["time_zone"].help_text = f"{known_as}Standard time is {standard_offset(zone)}."
        # The start that the pane suggests is now, in any zone. One that was typed stays as typed.
        start, suggestion = self["start_time"].html_name, self["suggested_start"].html_name
        with suppress(ValueError, OverflowError):
            suggested = datetime.fromisoformat(self.data.pop(suggestion, [""])[-1])
            is_as_suggested = self.data.get(start, "")[:16] == suggested.isoformat()[:16]
            if is_as_suggested and start not in self.data.getlist("typed"):
                moved = suggested.astimezone(find_zone(zone)).isoformat()
                self.data[start], self.data[suggestion] = moved[:19], moved

    def full_clean(self) -> None:
        super().full_clean()
        in_sight = {"hours": self.by_calendar, "minutes": self.by_calendar}
        for name, shown in (in_sight | {"end_time": self["has_end"].data}).items():
            if not shown:
                self.errors.pop(name, None)

    @classmethod
    def blank(cls, now: datetime) -> Values:
        return {
            "start_time": now.replace(second=0),
            "suggested_start": now.replace(second=0, microsecond=0).isoformat(),
            "time_zone": "UTC",
            "interval": 1,  # Studio's 15 minutes too easily becomes 15 months.
            "frequency": Frequency.HOUR,
            "month_by": "days",
            "rows": [{}],
        }

    @classmethod
    def read(cls, origin: Origin) -> Values:
        recurrence: Recurrence = origin.typed.recurrence
        schedule, start, end = recurrence.schedule, recurrence.start_time, recurrence.end_time
        nth = [
            {"occurrence": each.occurrence or 0, "day": each.day}
            for each in schedule.monthly_occurrences
        ]
        hours, minutes = {*schedule.hours, *schedule.hour}, {*schedule.minutes, *schedule.minute}
        if hours and not minutes:  # In JSON that means the start's minute, and here 0.
            created = origin.trigger.created_at if origin.trigger else origin.now
            minutes = {*recurrence.plan(created)["calendar"]["minutes"]}
        return {
            "start_time": start and recurrence.local(start),
            "time_zone": _zone_of(recurrence),
            "interval": recurrence.interval,
            "frequency": recurrence.frequency,
            "hours": ", ".join(map(str, sorted(hours))),
            "minutes": ", ".join(map(str, sorted(minutes))),
            "week_days": [day for day in WeekDay if day in schedule.week_days],
            "month_by": "days" if not nth else "both" if schedule.month_days else "weekdays",
            "month_days": schedule.month_days,
            "rows": nth or [{}],
            "has_end": bool(end),
            "end_time": end and recurrence.local(end),
            "count": recurrence.count,
            "calendar": origin.typed.settings.calendar,
            "on_closed_day": origin.typed.settings.on_closed_day or "skip",
            "count_working_days": origin.typed.settings.count_working_days,
        }

    def settings(self) -> Json:
        given = self.cleaned_data
        calendar = given["calendar"] or None
        return {
            "calendar": calendar,
            "onClosedDay": None if self.counts else calendar and (given["on_closed_day"] or "skip"),
            "countWorkingDays": calendar and (self.counts or None),
        }

    def members(self) -> Json:
        given = self.cleaned_data
        start, end = given["start_time"], given["end_time"] if given["has_end"] else None
        suffix = "Z" if given["time_zone"] == "UTC" else ""
        return {
            "frequency": given["frequency"],
            "interval": given["interval"],
            "startTime": start and start.isoformat() + suffix,
            "endTime": end and end.isoformat() + suffix,
            "timeZone": given["time_zone"],
            "count": given["count"],
            "schedule": self._schedule() if self.by_calendar else None,
        }

    def _schedule(self) -> Json | None:
        given = self.cleaned_data
        on_the_hour = [0] if given["hours"] else []
        schedule = {"minutes": given["minutes"] or on_the_hour, "hours": given["hours"]}
        if given["frequency"] == Frequency.WEEK:
            schedule["weekDays"] = given["week_days"]
        if self.by_month and given["month_by"] != "weekdays":
            schedule["monthDays"] = sorted(set(given["month_days"]), key=lambda n: (n < 0, n))
        if self.by_month and given["month_by"] in ("weekdays", "both"):
            schedule["monthlyOccurrences"] = self.items()
        return {key: values for key, values in schedule.items() if values} or None

    def preview(self, typed: ScheduleProperties, name: str) -> Json:
        recurrence, now = typed.recurrence, self.origin.now
        trigger = self.origin.trigger
        created = trigger.created_at if trigger else now
        firings = coming.firings(rule_of(typed.plan(created, self.origin.siblings)), now)
        next_firings = NextFirings(firings, recurrence.zone, zone_name(recurrence), now)
        calendar = recurrence.plan(created).get("calendar")
        hours, minutes = (calendar["hours"], calendar["minutes"]) if calendar else ([], [])
        return {
            "next_firings": next_firings,
            "samples": next_firings.samples(name),
            "times_of_day": [f"{hour:02}:{minute:02}" for hour in hours for minute in minutes],
        }
