"""Calendars against a brute-force oracle."""

from datetime import UTC, date, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import holidays
from hypothesis import given, settings
from hypothesis import strategies as st

from factory.definitions.siblings import Siblings
from tests.triggers.schedule import oracle
from triggers import kinds
from triggers.schedule.recurrence.plans import due_between, rule_of

ZONES = [
    "Europe/London",
    "America/Santiago",
    "Asia/Kolkata",
    "Australia/Lord_Howe",
    "America/Havana",
]
DATES = st.dates(date(2027, 1, 1), date(2028, 3, 1))
SCHEDULES = st.one_of(
    st.fixed_dictionaries({"frequency": st.just("Hour"), "interval": st.integers(5, 40)}),
    st.fixed_dictionaries(
        {
            "frequency": st.sampled_from(["Day", "Week"]),
            "interval": st.integers(1, 3),
            "schedule": st.fixed_dictionaries(
                {"hours": st.lists(st.sampled_from([0, 1, 2, 12, 23]), min_size=1, max_size=2)}
            ),
        }
    ),
    st.fixed_dictionaries(
        {
            "frequency": st.just("Month"),
            "interval": st.integers(1, 2),
            "schedule": st.fixed_dictionaries(
                {"monthDays": st.lists(st.integers(-23, 23).filter(bool), min_size=1, max_size=3)}
            ),
        }
    ),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    SCHEDULES,
    st.sampled_from(ZONES),
    st.sampled_from(["NL", "SA", "HU"]),
    st.lists(DATES, max_size=30),
    st.lists(DATES, max_size=30),
    st.sampled_from(["skip", "next", "previous", "count"]),
    DATES,
)
def test_against_brute_force(recurrence, zone, country, closed, opened, way, day):
    recurrence = recurrence | {"timeZone": zone, "startTime": "2027-01-03T03:30:00"}
    way = "skip" if way == "count" and recurrence["frequency"] != "Month" else way
    known = holidays.country_holidays(country)
    first = datetime.combine(day, datetime.min.time(), UTC) + timedelta(hours=5)
    last = first + timedelta(days=70)

    def is_open(day):
        return day in opened or (day not in closed and known.is_working_day(day))

    every = oracle.firings(recurrence, last + timedelta(days=30), ZoneInfo(zone), is_open, way)
    expected = [(due, time) for due, time in every if first <= due <= last]

    calendar = {
        "country": country,
        "closed": list(map(str, closed)),
        "open": list(map(str, opened)),
    }
    options = {"countWorkingDays": True} if way == "count" else {"onClosedDay": way}
    properties = {"type": "ScheduleTrigger", "typeProperties": {"recurrence": recurrence}}
    typed = kinds.read({"properties": properties}, {"calendar": "c", **options})[1]
    plan = typed.plan(first, Siblings(lambda kind: [("c", calendar)]))
    rule, (narrowed, low, high) = rule_of(plan), due_between(plan, first, last)
    assert list(takewhile(lambda each: each[0] <= last, rule.firings(first))) == expected
    assert list(rule_of(narrowed).between(low, high)) == sorted(time for _, time in expected)
    assert rule.last_due(first, last) == (expected[-1][0] if expected else None)
