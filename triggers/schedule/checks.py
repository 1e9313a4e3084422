"""What a well-formed recurrence can still get wrong, here or in Azure."""

import json
from collections.abc import Iterator
from datetime import datetime
from difflib import get_close_matches

from pydantic import ValidationError

from factory.definitions.base import Model, Problem, describe, warning
from factory.definitions.siblings import Siblings
from factory.definitions.times import parse_local_time
from factory.expressions.zones import find_zone, is_windows_zone
from triggers.schedule.calendars.days import working_days
from triggers.schedule.calendars.definition import KIND as CALENDAR
from triggers.schedule.definition import Recurrence, ScheduleProperties
from triggers.schedule.recurrence.plans import rule_of
from triggers.schedule.recurrence.rules import DAWN

PATH = "properties.typeProperties.recurrence"
_REFUSED_IN_AZURE = "Azure refuses to start such a trigger (InvalidWorkflowTriggerRecurrence)"


def problems(recurrence: Recurrence, now: datetime) -> Iterator[Problem]:
    yield from _lifetime(recurrence, now)
    yield from _times(recurrence)
    yield from _extensions(recurrence)
    yield from _unknown_keys(PATH, recurrence)
    yield from _unknown_keys(f"{PATH}.schedule", recurrence.schedule)


def of_settings(typed: ScheduleProperties, siblings: Siblings, now: datetime) -> Iterator[Problem]:
    if found := list(mismatches(typed, siblings)):
        yield from found
    elif typed.settings.calendar and any(typed.recurrence.rule(now).between(DAWN)):
        plan = typed.plan(now, siblings)
        if not any(rule_of(plan).between(DAWN)):
            yield Problem("calendar", "would leave no occurrence, so the trigger would never fire")


def mismatches(typed: ScheduleProperties, siblings: Siblings) -> Iterator[Problem]:
    """What keeps a plan from being made of it."""
    settings, schedule = typed.settings, typed.recurrence.schedule
    if not settings.calendar:
        if settings.on_closed_day or settings.count_working_days:
            yield Problem("calendar", "is required, to say which days are working days")
        return
    if (calendar := siblings.get(CALENDAR, settings.calendar.strip())) is None:
        known = ", ".join(sorted(name for name, _ in siblings.all(CALENDAR))) or "none"
        yield Problem(
            "calendar", f"there is no calendar {describe(settings.calendar)}; known: {known}"
        )
    else:
        try:
            working_days(json.dumps(calendar))
        except ValidationError:
            yield Problem("calendar", f"the calendar {describe(settings.calendar)} has errors")
    if settings.count_working_days and settings.on_closed_day:
        yield Problem("onClosedDay", "cannot go with countWorkingDays, which picks no closed day")
    if settings.count_working_days and (schedule.monthly_occurrences or not schedule.month_days):
        yield Problem(
            "countWorkingDays", "needs a monthly schedule with monthDays, and no monthlyOccurrences"
        )


def _lifetime(recurrence: Recurrence, now: datetime) -> Iterator[Problem]:
    rule, end = recurrence.rule(now), recurrence.end_time
    if end and recurrence.start_time and rule.end < rule.start:
        yield Problem(f"{PATH}.endTime", "must not be before startTime: it would never fire")
    elif (recurrence.start_time or not end) and not any(rule.between(DAWN)):
        span = "between startTime and endTime" if end else "in any month that the interval reaches"
        yield Problem(PATH, f"would never fire: no time {span} fits the schedule")
    elif end and recurrence.local(end) < now:
        yield warning(f"{PATH}.endTime", "has passed, so the trigger cannot be started")


def _times(recurrence: Recurrence) -> Iterator[Problem]:
    in_utc = recurrence.time_zone.strip().upper() == "UTC"
    if not recurrence.start_time:
        yield warning(f"{PATH}.startTime", "is absent, so the time of creation is used")
    for name, text in (("startTime", recurrence.start_time), ("endTime", recurrence.end_time)):
        if text and in_utc and not parse_local_time(text).tzinfo:
            yield warning(f"{PATH}.{name}", f"is read as UTC, but lacks a Z: {_REFUSED_IN_AZURE}")
        elif text and text.endswith("Z") and find_zone(recurrence.time_zone).key != "Etc/UTC":
            what = "the whole recurrence" if name == "startTime" else "it"
            yield warning(
                f"{PATH}.{name}",
                f"ends in Z, so {what} is in UTC and not in {recurrence.time_zone}. "
                "Remove the Z for local time; with it, Azure may refuse to start the trigger",
            )


def _extensions(recurrence: Recurrence) -> Iterator[Problem]:
    if not is_windows_zone(recurrence.time_zone):
        yield warning(f"{PATH}.timeZone", "is an IANA name, and Azure knows only Windows names")
    if recurrence.count:
        yield warning(f"{PATH}.count", "works here, but not in Azure, which needs an endTime")
    if recurrence.adverb:
        yield warning(f"{PATH}.frequency", f"must be spelled '{recurrence.frequency}' in Azure")
    for name in ("minute", "hour"):
        if name in recurrence.schedule.given:
            yield warning(f"{PATH}.schedule.{name}", f"must be spelled '{name}s' in Azure")


def _unknown_keys(path: str, model: Model) -> Iterator[Problem]:
    # A misspelled key would otherwise change, without a word, when the trigger fires.
    known = [field.alias or name for name, field in type(model).model_fields.items()]
    for key in model.model_extra or ():
        hint = "".join(
            f" Did you mean '{close}'?" for close in get_close_matches(key[:50], known, 1)
        )
        yield warning(f"{path}.{key}", f"is not known, and has no effect.{hint}")
