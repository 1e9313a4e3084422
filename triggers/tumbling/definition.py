"""The typed form of tumbling window triggers, and of the triggers that rerun them."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ModelWrapValidatorHandler, model_validator

from factory.definitions.base import Choice, Model, describe, member
from factory.definitions.times import parse_time, parse_timespan
from factory.expressions.zones import find_zone
from triggers.definition import SETTINGS, Settings, TriggerProperties
from triggers.tumbling.series import Pins, Series, common
from triggers.zones import Zone

TUMBLING = "TumblingWindowTrigger"
RERUN = "RerunTumblingWindowTrigger"


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a whole number, not {describe(value)}")
    return value


def _optional_timespan(value: Any) -> timedelta | None:
    return None if value == "" else parse_timespan(value)


def _trigger_name(value: Any) -> Any:
    name = member(value, "referenceName") if isinstance(value, dict) else value
    if not name:
        raise ValueError("is required, with a referenceName")
    return name


Count = Annotated[int, BeforeValidator(_not_a_flag)]
Time = Annotated[datetime, BeforeValidator(parse_time)]
Timespan = Annotated[timedelta | None, BeforeValidator(_optional_timespan)]
TriggerName = Annotated[str, BeforeValidator(_trigger_name)]


class Frequency(Choice):
    MINUTE = "Minute"
    HOUR = "Hour"
    MONTH = "Month"


def _frequency(value: Any) -> Frequency:
    spelling = str(value).strip().casefold()
    try:
        return Frequency({"minutely": "minute"}.get(spelling, spelling.removesuffix("ly")))
    except ValueError:
        raise ValueError(
            f"must be Minute, Hour or Month, not {describe(value)} "
            "(a day is 24 hours, and a week 168)"
        ) from None


class DependencyType(Choice):
    TRIGGER = "TumblingWindowTriggerDependencyReference"
    SELF = "SelfDependencyTumblingWindowTriggerReference"


class Dependency(Model):
    type: DependencyType
    reference_trigger: TriggerName | None = None
    offset: Timespan = None
    size: Timespan = None

    @property
    def on_itself(self) -> bool:
        return self.type is DependencyType.SELF

    def needs(self, series: Series, number: int, upstream: Series) -> range:
        """The upstream windows that must succeed before window `number` of `series` runs."""
        offset, size = self.offset or timedelta(0), self.size
        size = size or series.wall(number + 1) - series.wall(number)
        needed = upstream.overlapping(
            series.moved(number, offset), series.moved(number, offset, size)
        )
        # Months differ in length, so one offset can reach into the window itself.
        return common(needed, range(number)) if self.on_itself else needed


class RetryPolicy(Model):
    count: Count = Field(default=0, ge=0, lt=2**31)
    interval_in_seconds: Annotated[float, BeforeValidator(_not_a_flag)] = Field(
        default=30, ge=0, le=86_400
    )


class Tumbling(Model):
    frequency: Annotated[Frequency, BeforeValidator(_frequency)]
    interval: Count = Field(ge=1, lt=2**31)
    start_time: Time
    end_time: Time | None = None
    delay: Timespan = None
    max_concurrency: Count = Field(ge=1, le=50)
    retry_policy: RetryPolicy = Field(default_factory=RetryPolicy)
    depends_on: list[Dependency] = Field(default_factory=list)
    _given: Any = None

    @model_validator(mode="wrap")
    @classmethod
    def _keep_spellings(cls, data: Any, read: ModelWrapValidatorHandler[Self]) -> Self:
        rule = read(data)
        rule._given = rule._given or data
        return rule

    @property
    def given(self) -> Any:
        """The JSON as it was written."""
        return self._given

    @cached_property
    def series(self) -> Series:
        minutes = {Frequency.MINUTE: 1, Frequency.HOUR: 60, Frequency.MONTH: 0}[self.frequency]
        return Series(
            start=self.start_time,
            size=timedelta(minutes=minutes * self.interval),
            months=0 if minutes else self.interval,
            end=self.end_time,
            delay=self.delay or timedelta(0),
        )

    @property
    def suits_a_zone(self) -> bool:
        return not self.series.size % timedelta(days=1)

    def in_zone(self, zone: str, pins: Pins | None = None) -> Self:
        """With windows that follow that zone's clock."""
        if not (zone and self.suits_a_zone):
            return self
        rule = self.model_copy()
        rule.__dict__["series"] = replace(self.series, zone=find_zone(zone), pins=pins or Pins())
        return rule

    @property
    def upstream_names(self) -> list[str]:
        """The other triggers that this one depends on."""
        others = (each for each in self.depends_on if not each.on_itself)
        return [each.reference_trigger for each in others if each.reference_trigger]


class Rerun(Model):
    parent_trigger: TriggerName
    requested_start_time: Time
    requested_end_time: Time
    rerun_concurrency: Count = Field(ge=1, le=50)

    @property
    def request(self) -> tuple[str, datetime, datetime]:
        return self.parent_trigger.casefold(), self.requested_start_time, self.requested_end_time


class TumblingSettings(Settings):
    time_zone: Zone = ""


class TumblingProperties(TriggerProperties):
    type_properties: Tumbling
    settings: TumblingSettings = Field(default_factory=TumblingSettings, alias=SETTINGS)

    @model_validator(mode="after")
    def _follow_zone(self) -> Self:
        self.type_properties = self.type_properties.in_zone(self.settings.time_zone)
        return self


class RerunProperties(TriggerProperties):
    type_properties: Rerun
