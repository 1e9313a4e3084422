"""A recurrence reduced to plain numbers: what a trigger stores, so that firing parses nothing."""

from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NotRequired, TypedDict
from zoneinfo import ZoneInfo

from factory.definitions.times import LATEST
from triggers.schedule.calendars.days import working_days
from triggers.schedule.recurrence.days import CountedDays, Days, EveryNthDay, MonthDays, WeekDays
from triggers.schedule.recurrence.rules import (
    DAWN,
    DAY,
    HOUR,
    MINUTE,
    Joined,
    Occurrences,
    Steady,
    WallClock,
    instant_of,
)
from triggers.schedule.recurrence.working import OnWorkingDays, midnight_in

# Days are counted one by one, so `count` is followed this far past the start or the year 2100.
COUNTED_SPAN = 200 * 366 * DAY
YEAR_2100 = instant_of(DAWN.replace(year=2100))


class Calendar(TypedDict):
    zone: str
    unit: str  # "Day", "Week" or "Month"
    interval: int
    first_day: int
    week_days: list[int]
    month_days: list[int]
    nth_weekdays: list[Any]
    follows_start: bool  # there is no `schedule`
    hours: list[int]
    minutes: list[int]
    past_minute: int


class Working(TypedDict):
    days: str  # the JSON of a calendar of working days
    zone: str
    roll: int  # which way a closed day's firings move, if any
    counted: bool  # whether `month_days` count working days


class Plan(TypedDict):
    """Has a `step`, a `calendar` or `parts`. Instants and spans are in microseconds."""

    start: int
    end: int
    step: NotRequired[int]
    calendar: NotRequired[Calendar]
    parts: NotRequired[list["Part"]]
    working: NotRequired[Working]
    due: NotRequired[list[int]]  # with a roll: only the occurrences that are due in this time


class Part(TypedDict):
    plan: Plan
    first: int
    last: int


def joined(parts: list[Part]) -> Plan:
    """Only the occurrences of these parts, which are in order."""
    return {"start": parts[0]["first"], "end": max(part["last"] for part in parts), "parts": parts}


def roll_of(plan: Plan) -> int:
    return plan["working"]["roll"] if "working" in plan else 0


def why_cut_short(plan: Plan) -> str:
    """Nothing, unless it would go on past the years whose holidays are known."""
    if "working" not in plan or rule_of(plan).end >= plan["end"]:
        return ""
    year = working_days(plan["working"]["days"]).years[-1]
    return f"The holidays of its calendar are not known after {year}, so it fires no more."


def due_between(plan: Plan, first: datetime, last: datetime) -> tuple[Plan, datetime, datetime]:
    """A plan and a range in which it has just the occurrences that are due in that time."""
    if not roll_of(plan):
        return plan, first, last
    return {**plan, "due": [instant_of(first), instant_of(last)]}, DAWN, LATEST


def rule_of(plan: Plan) -> Occurrences:
    if "working" not in plan:
        return _plain(plan)
    working, plain = plan["working"], _plain(plan)
    days, zone = working_days(working["days"]), ZoneInfo(working["zone"])
    if working["counted"] and isinstance(plain, WallClock) and isinstance(plain.days, MonthDays):
        first, interval, numbers = plain.days.first, plain.days.interval, plain.days.month_days
        plain = replace(
            plain, days=CountedDays(first, interval, numbers, days.days, days.why_closed)
        )
    known = [midnight_in(zone, day) for day in (days.days.start, days.days.stop)]
    start, end = max(plain.start, known[0]), min(plain.end, known[1] - 1)
    low, high = plan.get("due", known)
    due = max(low, known[0]), min(high, known[1])
    return OnWorkingDays(start, end, plain, zone, days, working["roll"], due)


def _plain(plan: Plan) -> Occurrences:
    if "step" in plan:
        return Steady(plan["start"], plan["end"], plan["step"])
    if "parts" in plan:
        parts = [(rule_of(part["plan"]), part["first"], part["last"]) for part in plan["parts"]]
        return Joined(plan["start"], plan["end"], parts)
    calendar = plan["calendar"]
    times = _times(tuple(calendar["hours"]), tuple(calendar["minutes"]), calendar["past_minute"])
    zone, days = ZoneInfo(calendar["zone"]), _days(calendar)
    return WallClock(plan["start"], plan["end"], zone, days, times, calendar["follows_start"])


def end_after(count: int, plan: Plan) -> int:
    """The end that leaves `count` occurrences, so that they are counted once and not each time."""
    rule = rule_of(plan)
    if isinstance(rule, WallClock):
        rule = replace(rule, end=min(rule.end, max(rule.start, YEAR_2100) + COUNTED_SPAN))
    last = rule.nth(count, DAWN)
    return instant_of(last) if last else rule.end


def _days(calendar: Calendar) -> Days:
    first, interval = calendar["first_day"], calendar["interval"]
    if calendar["unit"] == "Day":
        return EveryNthDay(first, interval)
    if calendar["unit"] == "Week":
        return WeekDays(first, interval, tuple(calendar["week_days"]))
    nth_weekdays = tuple((day, rank) for day, rank in calendar["nth_weekdays"])
    return MonthDays(
        first, interval, tuple(calendar["month_days"]), nth_weekdays, calendar["follows_start"]
    )


@lru_cache(maxsize=1024)
def _times(hours: tuple[int, ...], minutes: tuple[int, ...], past_minute: int) -> list[int]:
    return [hour * HOUR + minute * MINUTE + past_minute for hour in hours for minute in minutes]
