"""A schedule trigger's JSON, typed."""

import json
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    ValidationInfo,
    field_validator,
    model_validator,
)

from factory.definitions.base import Choice, Model, describe, member
from factory.definitions.siblings import Siblings
from factory.definitions.times import parse_local_time
from factory.expressions.zones import find_zone
from triggers.definition import SETTINGS, OneOrMany, Settings, TriggerProperties
from triggers.schedule.calendars.definition import KIND as CALENDAR
from triggers.schedule.recurrence import plans
from triggers.schedule.recurrence.days import WeekDay
from triggers.schedule.recurrence.rules import (
    DAY,
    END_OF_TIME,
    HOUR,
    MINUTE,
    SECOND,
    Occurrences,
    instant_of,
)
from triggers.zones import Zone

ADVERBS = {
    "minutely": "Minute",
    "hourly": "Hour",
    "daily": "Day",
    "weekly": "Week",
    "monthly": "Month",
    "yearly": "Year",
}


class Frequency(Choice):
    MINUTE = "Minute"
    HOUR = "Hour"
    DAY = "Day"
    WEEK = "Week"
    MONTH = "Month"
    YEAR = "Year"

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return super()._missing_(ADVERBS.get(str(value).strip().casefold(), value))


STEPS = {Frequency.MINUTE: MINUTE, Frequency.HOUR: HOUR}


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a whole number, not {describe(value)}")
    return value


def _within(low: int, high: int, *, signed: bool = False) -> AfterValidator:
    def check(number: int) -> int:
        if low <= (abs(number) if signed else number) <= high:
            return number
        backwards = f", or -{low} to -{high} to count from the month's end" if signed else ""
        raise ValueError(f"must be {low} to {high}{backwards}, not {describe(number)}")

    return AfterValidator(check)


def _time(text: str) -> str:
    parse_local_time(text)
    return text.strip().upper()


Whole = Annotated[int, BeforeValidator(_not_boolean)]
# Kept as text, since a final Z does not mean the same as +00:00.
Time = Annotated[str, AfterValidator(_time)]
Minutes = Annotated[list[Annotated[Whole, _within(0, 59)]], OneOrMany]
Hours = Annotated[list[Annotated[Whole, _within(0, 23)]], OneOrMany]


class MonthlyOccurrence(Model):
    day: WeekDay
    occurrence: Annotated[Whole, _within(1, 5, signed=True)] | None = None


class Schedule(Model):
    minutes: Minutes = []
    hours: Hours = []
    week_days: Annotated[list[WeekDay], OneOrMany] = []
    month_days: Annotated[list[Annotated[Whole, _within(1, 31, signed=True)]], OneOrMany] = []
    monthly_occurrences: Annotated[list[MonthlyOccurrence], OneOrMany] = []
    # Spellings from Microsoft's articles, which Azure does not read.
    minute: Minutes = []
    hour: Hours = []

    @property
    def given(self) -> list[str]:
        """The JSON names of the members that have values."""
        fields = type(self).model_fields
        return [field.alias or name for name, field in fields.items() if getattr(self, name)]


_TIMES_OF_DAY = {"minutes", "hours", "minute", "hour"}
_MEMBERS = {
    Frequency.DAY: _TIMES_OF_DAY,
    Frequency.WEEK: _TIMES_OF_DAY | {"weekDays"},
    Frequency.MONTH: _TIMES_OF_DAY | {"monthDays", "monthlyOccurrences"},
    Frequency.YEAR: _TIMES_OF_DAY | {"monthDays", "monthlyOccurrences"},
}


class Recurrence(Model):
    frequency: Frequency
    interval: Annotated[Whole, _within(1, 1000)] = 1
    count: Annotated[Whole, Field(ge=1)] | None = None
    start_time: Time | None = None
    end_time: Time | None = None
    time_zone: Zone = "UTC"
    schedule: Schedule = Field(default_factory=Schedule)

    _adverb: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _note_spelling(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        recurrence = handler(data)
        recurrence._adverb = str(member(data, "frequency")).strip().casefold() in ADVERBS
        return recurrence

    @field_validator("schedule")
    @classmethod
    def _suits_frequency(cls, schedule: Schedule, info: ValidationInfo) -> Schedule:
        frequency = info.data.get("frequency")
        faults = [
            f"{name[0].upper()}{name[1:]} cannot be used with the frequency {frequency}, only with "
            + " or ".join(other for other, members in _MEMBERS.items() if name in members)
            for name in schedule.given
            if frequency and name not in _MEMBERS.get(frequency, ())
        ]
        if faults:
            raise ValueError("; ".join(faults))
        return schedule

    @property
    def adverb(self) -> bool:
        """Whether the frequency was spelled like "daily"."""
        return self._adverb

    @property
    def zone(self) -> ZoneInfo:
        """The zone that it recurs in. As in Azure, a start that ends in Z overrides `timeZone`."""
        return find_zone("UTC" if (self.start_time or "").endswith("Z") else self.time_zone)

    def local(self, text: str) -> datetime:
        time = parse_local_time(text)
        try:
            return time.astimezone(self.zone) if time.tzinfo else time.replace(tzinfo=self.zone)
        except OverflowError:  # within hours of the year 1 or 10000
            return time.replace(tzinfo=self.zone)

    def plan(self, created: datetime, working: plans.Working | None = None) -> plans.Plan:
        """`created` stands in for an absent `startTime`."""
        if not self.start_time:
            start = created.astimezone(UTC).replace(microsecond=0).astimezone(self.zone)
            return self._plan(start, working)
        if working:
            return self._plan(self.local(self.start_time), working)
        return self._plan_from_start_time

    @cached_property
    def _plan_from_start_time(self) -> plans.Plan:
        return self._plan(self.local(self.start_time or ""))

    def _plan(self, start: datetime, working: plans.Working | None = None) -> plans.Plan:
        end = instant_of(self.local(self.end_time)) if self.end_time else END_OF_TIME
        plan = plans.Plan(start=instant_of(start), end=min(end, END_OF_TIME))
        if self.frequency in STEPS:
            plan["step"] = STEPS[self.frequency] * self.interval
        else:
            plan["calendar"] = self.calendar(start)
        if working:
            plan["working"] = working
        if self.count:
            plan["end"] = plans.end_after(self.count, plan)
        return plan

    def calendar(self, start: datetime) -> plans.Calendar:
        """The schedule, with whatever it leaves out taken from the local start."""
        schedule, yearly = self.schedule, self.frequency is Frequency.YEAR
        hours = sorted({*schedule.hours, *schedule.hour})
        minutes = sorted({*schedule.minutes, *schedule.minute})
        nth = {(each.day.number, each.occurrence or 0) for each in schedule.monthly_occurrences}
        return plans.Calendar(
            zone=self.zone.key,
            unit=Frequency.MONTH.value if yearly else self.frequency.value,
            interval=self.interval * (12 if yearly else 1),
            first_day=start.toordinal(),
            week_days=sorted({day.number for day in schedule.week_days}) or [start.toordinal() % 7],
            month_days=sorted(set(schedule.month_days)) or ([] if nth else [start.day]),
            nth_weekdays=[list(each) for each in sorted(nth)],
            follows_start=not schedule.given,
            hours=hours or (list(range(DAY // HOUR)) if minutes else [start.hour]),
            minutes=minutes or [start.minute],
            past_minute=0 if hours or minutes else start.second * SECOND + start.microsecond,
        )

    def rule(self, created: datetime) -> Occurrences:
        return plans.rule_of(self.plan(created))


class ScheduleTypeProperties(Model):
    recurrence: Recurrence


class OnClosedDay(Choice):
    SKIP = "skip"
    NEXT = "next"
    PREVIOUS = "previous"


ROLLS = {None: 0, OnClosedDay.SKIP: 0, OnClosedDay.NEXT: 1, OnClosedDay.PREVIOUS: -1}


class ScheduleSettings(Settings):
    calendar: str = ""
    on_closed_day: OnClosedDay | None = None
    count_working_days: bool = False


class ScheduleProperties(TriggerProperties):
    type_properties: ScheduleTypeProperties
    settings: ScheduleSettings = Field(default_factory=ScheduleSettings, alias=SETTINGS)

    @property
    def recurrence(self) -> Recurrence:
        return self.type_properties.recurrence

    def plan(self, created: datetime, siblings: Siblings) -> plans.Plan:
        """With its calendar, if that is among the siblings."""
        settings, recurrence = self.settings, self.recurrence
        calendar = siblings.get(CALENDAR, settings.calendar.strip()) if settings.calendar else None
        if calendar is None:
            return recurrence.plan(created)
        working = plans.Working(
            days=json.dumps(calendar),
            zone=recurrence.zone.key,
            roll=ROLLS[settings.on_closed_day],
            counted=settings.count_working_days,
        )
        return recurrence.plan(created, working)
