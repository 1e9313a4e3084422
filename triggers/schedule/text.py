"""A recurrence in words: "Last Friday of every month at 05:15, Amsterdam time"."""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import pairwise

from factory.text import listed
from triggers import zones
from triggers.schedule.definition import ROLLS, STEPS, Frequency, Recurrence, ScheduleSettings
from triggers.schedule.recurrence.days import WeekDay
from triggers.schedule.recurrence.plans import Calendar
from triggers.schedule.recurrence.rules import SECOND

MOST_LISTED_TIMES = 6

_WEEK_DAYS = list(WeekDay)
_ON_CLOSED_DAY = {
    0: "except on closed days of {}",
    1: "moved to the next working day if {} is closed",
    -1: "moved to the previous working day if {} is closed",
}
_RANKS = ["", "first", "second", "third", "fourth", "fifth"]


def sentence(
    recurrence: Recurrence, now: datetime, settings: ScheduleSettings | None = None
) -> str:
    counts = bool(settings and settings.count_working_days)
    if recurrence.frequency in STEPS:
        text = _every(recurrence.interval, recurrence.frequency.lower())
        # Nothing else in these words would explain why it has yet to fire.
        if recurrence.start_time and (start := recurrence.local(recurrence.start_time)) > now:
            text += f" from {_moment(start)} {zone_name(recurrence)}"
    else:
        calendar = recurrence.plan(now)["calendar"]
        text = f"{_days(recurrence, calendar, counts)}{_times(calendar)}, {zone_name(recurrence)}"
    if recurrence.count:
        text += ", once" if recurrence.count == 1 else f", {recurrence.count:,} times"
    if recurrence.end_time:
        text += f", until {_moment(recurrence.local(recurrence.end_time))}"
        text += f" {zone_name(recurrence)}" if recurrence.frequency in STEPS else ""
    if settings and settings.calendar:
        clause = "by the calendar {}" if counts else _ON_CLOSED_DAY[ROLLS[settings.on_closed_day]]
        text += ", " + clause.format(f"'{settings.calendar}'")
    return text[0].upper() + text[1:]


def _moment(time: datetime) -> str:
    return f"{time.day} {time:%B %Y %H:%M}"


def _every(interval: int, unit: str) -> str:
    return f"every {unit}" if interval == 1 else f"every {interval} {unit}s"


def _days(recurrence: Recurrence, calendar: Calendar, counts: bool) -> str:
    interval, start = recurrence.interval, date.fromordinal(calendar["first_day"])
    if recurrence.frequency is Frequency.DAY:
        return _every(interval, "day")
    if recurrence.frequency is Frequency.WEEK:
        names = _week_days(calendar["week_days"])
        return f"every {names}" if interval == 1 else f"every {interval} weeks on {names}"
    period = "every month" if interval == 1 else f"every {_ordinal(interval)} month"
    if recurrence.frequency is Frequency.YEAR:
        period = f"{start:%B} {_every(interval, 'year')}"
    numbers = sorted(calendar["month_days"], key=lambda number: (number < 0, number))
    month_days = listed(_month_day(number) for number in numbers)
    weekdays = sorted(calendar["nth_weekdays"], key=lambda each: (each[1] < 0, each[1], each[0]))
    nth = listed(_nth_weekday(*each) for each in weekdays)
    if counts:
        ranks = (_month_day(number).removesuffix(" day") for number in numbers)
        return f"{listed(ranks)} working day of {period}"
    if not numbers:
        return f"{nth} of {period}"
    if nth:
        return f"{month_days} of {period}, if it is also {nth},"
    shortest = 28 if calendar["interval"] % 12 or start.month == 2 else start.day
    clamped = calendar["follows_start"] and start.day > shortest
    return f"{month_days} of {period}" + (" (the last day of a shorter month)" if clamped else "")


def _week_days(numbers: list[int]) -> str:
    if len(numbers) == len(_WEEK_DAYS):
        return "day"
    if len(numbers) > 3 and _spacing(numbers) == 1:
        return f"{_WEEK_DAYS[numbers[0]]} to {_WEEK_DAYS[numbers[-1]]}"
    return listed(_WEEK_DAYS[number] for number in sorted(numbers, key=lambda day: day or 7))


def _month_day(number: int) -> str:
    if number > 0:
        return f"the {_ordinal(number)}"
    return "the last day" if number == -1 else f"the {_ordinal(-number)}-to-last day"


def _nth_weekday(day: int, rank: int) -> str:
    if rank >= 0:
        return f"{_RANKS[rank] or 'every'} {_WEEK_DAYS[day]}"
    return f"{'last' if rank == -1 else _RANKS[-rank] + '-to-last'} {_WEEK_DAYS[day]}"


def _times(calendar: Calendar) -> str:
    hours, minutes = calendar["hours"], calendar["minutes"]
    seconds = (
        f":{calendar['past_minute'] // SECOND:02}" if calendar["past_minute"] >= SECOND else ""
    )
    times = [f"{hour:02}:{minute:02}{seconds}" for hour in hours for minute in minutes]
    if len(times) <= MOST_LISTED_TIMES:
        return f" at {listed(times)}"
    if step := _spacing([hour * 60 + minute for hour in hours for minute in minutes]):
        pace = _every(step, "minute") if step % 60 else _every(step // 60, "hour")
        return f", {pace} from {times[0]} to {times[-1]}"
    which = "every hour" if len(hours) == 24 else listed(f"{hour:02}:00" for hour in hours)
    return f" at {listed(map(str, minutes))} minutes past {which}"


def zone_name(recurrence: Recurrence) -> str:
    return zones.spoken(recurrence.zone.key, recurrence.time_zone)


def _spacing(numbers: Sequence[int]) -> int | None:
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    return steps.pop() if len(steps) == 1 else None


def _ordinal(number: int) -> str:
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < number % 100 < 14 else number % 10, "th")
    return f"{number}{suffix}"
