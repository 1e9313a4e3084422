"""A slow and literal reading of the recurrence rules, sharing no code with the product."""

import calendar
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

NAMES = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


def occurrences(recurrence, until):
    zone = ZoneInfo(recurrence["timeZone"])
    start = datetime.fromisoformat(recurrence["startTime"]).replace(tzinfo=zone)
    if "endTime" in recurrence:
        end = datetime.fromisoformat(recurrence["endTime"]).replace(tzinfo=zone)
        until = min(until, end.astimezone(UTC))
    if recurrence["frequency"] in ("Minute", "Hour"):
        found = stepped(recurrence, start.astimezone(UTC), until)
    else:
        days = (start.date() + timedelta(n) for n in range((until - start).days + 4))
        found = {
            datetime.combine(day, clock, zone).astimezone(UTC)
            for day in days
            if in_period(recurrence, start.date(), day) and is_picked(recurrence, start.date(), day)
            for clock in clocks(recurrence.get("schedule", {}), start)
        }
    kept = sorted(each for each in found if start.astimezone(UTC) <= each <= until)
    return kept[: recurrence.get("count")]


def stepped(recurrence, now, until):
    while now <= until:
        yield now
        now += timedelta(**{recurrence["frequency"].lower() + "s": recurrence["interval"]})


def in_period(recurrence, first, day):
    frequency, interval = recurrence["frequency"], recurrence["interval"]
    if frequency == "Day":
        return (day - first).days % interval == 0
    if frequency == "Week":
        while first.weekday() != calendar.SUNDAY:
            first -= timedelta(1)
        return (day - first).days // 7 % interval == 0
    months = (day.year - first.year) * 12 + day.month - first.month
    return months % (interval * 12 if frequency == "Year" else interval) == 0


def is_picked(recurrence, first, day):
    schedule = recurrence.get("schedule", {})
    if recurrence["frequency"] == "Day":
        return True
    if recurrence["frequency"] == "Week":
        return NAMES[day.weekday()] in schedule.get("weekDays", [NAMES[first.weekday()]])
    month = [day.replace(day=n + 1) for n in range(calendar.monthrange(day.year, day.month)[1])]
    if not schedule:
        return day == month[: first.day][-1]
    if "monthDays" not in schedule and "monthlyOccurrences" not in schedule:
        return day.day == first.day
    alike = [each for each in month if each.weekday() == day.weekday()]
    by_number = any(pick(month, n) == day for n in schedule.get("monthDays", [day.day]))
    return by_number and any(
        each["day"] == NAMES[day.weekday()]
        and ("occurrence" not in each or pick(alike, each["occurrence"]) == day)
        for each in schedule.get("monthlyOccurrences", [{"day": NAMES[day.weekday()]}])
    )


def pick(days, number):
    return None if abs(number) > len(days) else days[number - 1 if number > 0 else number]


def clocks(schedule, start):
    if "hours" not in schedule and "minutes" not in schedule:
        return [start.time()]
    hours, minutes = schedule.get("hours", range(24)), schedule.get("minutes", [start.minute])
    return [time(hour, minute) for hour in hours for minute in minutes]


def firings(recurrence, until, zone, is_open, way):
    """When each occurrence is due by a calendar, and the occurrence."""
    if way == "count":
        numbers = recurrence["schedule"]["monthDays"]
        daily = recurrence | {"schedule": {"monthDays": list(range(1, 32))}}
        return [
            (each, each)
            for each in occurrences(daily, until)
            if is_counted(each.astimezone(zone).date(), numbers, is_open)
        ]
    start, found = datetime.fromisoformat(recurrence["startTime"]), []
    for each in occurrences(recurrence, until):
        local = each.astimezone(zone)
        day, clock = local.date(), local.time().replace(fold=0)
        if is_open(day):
            found.append((each, each))
        elif way != "skip":
            named = list(clocks(recurrence.get("schedule", {}), start))
            if recurrence["frequency"] != "Hour" and clock not in named:  # a gap has moved it
                clock = next(
                    c for c in named if datetime.combine(day, c, zone).astimezone(UTC) == each
                )
            while not is_open(day):
                day += timedelta(1 if way == "next" else -1)
            found.append((datetime.combine(day, clock, zone).astimezone(UTC), each))
    return sorted(found)


def is_counted(day, numbers, is_open):
    month = [day.replace(day=n + 1) for n in range(calendar.monthrange(day.year, day.month)[1])]
    return any(pick(list(filter(is_open, month)), number) == day for number in numbers)
