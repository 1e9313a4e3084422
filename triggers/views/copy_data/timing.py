"""The trigger that runs the copy, as Data Factory writes it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from factory.authoring.copy_data.answers import Answers
from factory.authoring.copy_data.sql import IS_FIRST, WINDOW_END, WINDOW_START
from factory.definitions.base import Json
from factory.definitions.times import format_timespan
from factory.expressions.zones import find_zone

UNITS = {
    "Minute": timedelta(minutes=1),
    "Hour": timedelta(hours=1),
    "Day": timedelta(days=1),
    "Week": timedelta(weeks=1),
}
_MONDAY = datetime(2001, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Timing:
    interval: int
    unit: str
    start: datetime
    zone: str = "UTC"  # of a schedule, by its Windows name
    delay: timedelta = timedelta(0)  # of a window

    @property
    def size(self) -> timedelta:
        return self.interval * UNITS[self.unit]


def trigger(answers: Answers, timing: Timing) -> Json:
    link = {"pipelineReference": {"referenceName": answers.name, "type": "PipelineReference"}}
    properties = (
        _tumbling(answers, timing, link) if answers.incremental else _schedule(timing, link)
    )
    return {"name": f"{answers.name}_trigger", "properties": properties}


def _schedule(timing: Timing, link: Json) -> Json:
    local = timing.start.astimezone(find_zone(timing.zone)).replace(tzinfo=None)
    recurrence = {
        "frequency": timing.unit,
        "interval": timing.interval,
        "startTime": local.isoformat() + "Z" * (timing.zone == "UTC"),
        "timeZone": timing.zone,
    }
    rule = {"recurrence": recurrence}
    return {"type": "ScheduleTrigger", "typeProperties": rule, "pipelines": [link]}


def _tumbling(answers: Answers, timing: Timing, link: Json) -> Json:
    start = timing.start.astimezone(UTC).replace(tzinfo=None).isoformat() + "Z"
    unit = "Minute" if timing.unit == "Minute" else "Hour"
    rule: Json = {
        "frequency": unit,
        "interval": timing.size // UNITS[unit],
        "startTime": start,
        "delay": format_timespan(timing.delay),
        "maxConcurrency": 1,
        "retryPolicy": {"count": 2, "intervalInSeconds": 60},
    }
    if answers.depends_on_order:
        span = {"offset": format_timespan(-timing.size), "size": format_timespan(timing.size)}
        rule["dependsOn"] = [{"type": "SelfDependencyTumblingWindowTriggerReference", **span}]
    arguments = {name: f"@trigger().outputs.{name}Time" for name in (WINDOW_START, WINDOW_END)}
    if answers.with_older:
        arguments[IS_FIRST] = f"@equals(ticks(trigger().outputs.windowStartTime), ticks('{start}'))"
    pipeline = link | {"parameters": arguments}
    return {"type": "TumblingWindowTrigger", "typeProperties": rule, "pipeline": pipeline}


def floor(time: datetime, size: timedelta) -> datetime:
    return time - (time - _MONDAY) % size


def lag(zone: tzinfo, now: datetime) -> timedelta:
    """The most that its clocks are behind UTC in the coming year."""
    days = (now + timedelta(days=n) for n in range(0, 366, 7))
    return max(timedelta(0), *(-(day.astimezone(zone).utcoffset() or timedelta(0)) for day in days))
