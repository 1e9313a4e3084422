from itertools import islice

import pytest

from factory.definitions.siblings import Siblings
from factory.definitions.times import iso, parse_time
from tests.outside.material import cases
from tests.triggers.schedule.test_checks import problems
from triggers.kinds import read

SCHEDULES = cases("schedules")
REPORTED = [
    pytest.param(check["input"], check["expected"], id=case["id"])
    for case in cases("reported")
    if case["area"] == "schedule"
    for check in case["checks"]
]


def upcoming(recurrence, after, how_many):
    properties = {"type": "ScheduleTrigger", "typeProperties": {"recurrence": recurrence}}
    kind, typed = read({"properties": properties})
    firings = kind.upcoming(typed, parse_time(after), Siblings(lambda kind: []))
    return [iso(each.time) for each in islice(firings, how_many)]


@pytest.mark.parametrize("case", SCHEDULES, ids=lambda case: case["case"])
def test_documented_schedule(case):
    how_many = len(case["next"]) + case.get("thenNoMore", False)
    assert upcoming(case["recurrence"], case["after"], how_many) == case["next"]
    assert problems("error", **case["recurrence"]) == ""


@pytest.mark.parametrize(("given", "expected"), REPORTED)
def test_reported_schedule(given, expected):
    errors = problems("error", **given["recurrence"])
    assert bool(errors) == expected.get("error", False)
    assert all(word in errors for word in expected.get("message_mentions", []))
    warnings = problems("warning", **given["recurrence"])
    assert all(word in warnings for word in expected.get("warning_mentions", []))
    if times := expected.get("next_fires_utc"):
        how_many = len(times) + expected.get("no_more", False)
        assert upcoming(given["recurrence"], given["now"], how_many) == times
