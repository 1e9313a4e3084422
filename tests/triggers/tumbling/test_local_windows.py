from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from dateutil.relativedelta import relativedelta
from hypothesis import given, settings
from hypothesis import strategies as st

from factory.catalog.history.undo import undo
from factory.definitions.times import iso, parse_time
from factory.errors import Refused
from tests.triggers.support import load
from tests.triggers.tumbling.documents import on, on_itself, tumbling
from triggers import lifecycle
from triggers.kinds import kind_of
from triggers.tumbling import definition, stored
from triggers.tumbling.definition import Dependency
from triggers.tumbling.dependencies import needs
from triggers.tumbling.series import Series

DAY = timedelta(days=1)


@pytest.fixture
def days(rig):
    def days(start, zone="Europe/Amsterdam", started=True, **more):
        options = {"days": {"timeZone": zone, "started": started}}
        rule = {"interval": 24, "startTime": start, "maxConcurrency": 5} | more
        load(rig.factory, {"triggers": options}, trigger={"days": tumbling(**rule)})
        return rig.trigger("days")

    return days


def reach(rig, time):
    rig.clock.move_to(parse_time(time))
    rig.settle()


def bounds(rig):
    return [(run.parameters["from"][5:16], run.parameters["to"][5:16]) for run in rig.runs("days")]


@pytest.mark.parametrize(
    ("start", "end", "hours"),
    [
        ("2027-03-27T23:00Z", "2027-03-28T22:00Z", 23),
        ("2027-10-30T22:00Z", "2027-10-31T23:00Z", 25),
    ],
)
def test_example_9_days_wait_for_just_their_hours(rig, days, start, end, hours):
    reach(rig, end)
    rig.start("hourly", startTime=start, maxConcurrency=50)
    trigger = days(start, dependsOn=[on("hourly")])
    assert len(needs.of(trigger, 0)[0].numbers) == hours
    rig.end("hourly", *range(hours - 1))
    assert not bounds(rig)
    rig.end("hourly")
    assert bounds(rig) == [(start[5:16], end[5:16])]


def test_example_10_a_day_without_a_midnight(rig, days):
    days("2027-09-04T04:00Z", "America/Santiago")
    reach(rig, "2027-09-07T03:00Z")
    assert bounds(rig) == [
        ("09-04T04:00", "09-05T04:00"),
        ("09-05T04:00", "09-06T03:00"),
        ("09-06T03:00", "09-07T03:00"),
    ]


def test_months_begin_at_local_midnight(rig, days):
    days("2027-03-01T00:00:00+01:00", frequency="Month", interval=1)
    reach(rig, "2027-05-01")
    assert bounds(rig) == [("02-28T23:00", "03-31T22:00"), ("03-31T22:00", "04-30T22:00")]


def test_a_day_that_a_zone_left_out_has_no_window(rig, days):
    reach(rig, "2011-12-31T10:00Z")
    days("2011-12-29T10:00Z", "Pacific/Apia")
    rig.settle()
    assert bounds(rig) == [("12-29T10:00", "12-30T10:00"), ("12-30T10:00", "12-31T10:00")]


def test_a_window_that_has_run_keeps_its_bounds_when_the_zones_rules_change(rig, days, monkeypatch):
    days("2027-05-31T22:00Z")
    reach(rig, "2027-06-02T22:00Z")
    rig.end("days")
    monkeypatch.setattr(definition, "find_zone", lambda name: ZoneInfo("Etc/GMT-1"))
    stored._in_zone.cache_clear()
    lifecycle.rerun(rig.trigger_run("days", 1))
    reach(rig, "2027-06-03T23:00Z")
    assert bounds(rig)[1:] == [
        *[("06-01T22:00", "06-02T22:00")] * 2,
        ("06-02T22:00", "06-03T23:00"),
    ]


def test_the_zone_is_fixed_at_the_first_start(rig, days):
    days("2027-05-31T22:00Z", "Asia/Tokyo", started=False)
    days("2027-05-31T22:00Z")
    for zone in ("Europe/London", None):
        with pytest.raises(Refused, match="timeZone cannot change from Europe/Amsterdam"):
            days("2027-05-31T22:00Z", zone)


def test_the_load_that_began_it_can_be_undone(rig, days):
    days("2027-05-31T22:00Z")
    undo(rig.factory)
    assert not rig.factory.triggers.exists()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"interval": 12}, "only for windows of months, or of 24 hours"),
        ({"zone": "Europe/Atlantis"}, "is unknown"),
        ({"startTime": "2027-06-01T00:00:00"}, "needs a Z or an offset in startTime"),
    ],
)
def test_mistakes(days, more, message):
    with pytest.raises(Refused, match=message):
        days("2027-06-01T00:00Z", **more)


def test_skipping_the_past_does_not_start_after_a_gap(rig, days):
    trigger = days("2027-09-01T04:00Z", "America/Santiago", started=False)
    document = kind_of(trigger.type).without_past(trigger, parse_time("2027-09-05T12:00Z"))
    assert document["properties"]["typeProperties"]["startTime"] == "2027-09-04T04:00:00Z"


ZONES = [
    "Europe/Amsterdam",
    "America/Santiago",
    "Asia/Kolkata",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "America/Nuuk",
    "America/Havana",
]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.sampled_from(ZONES).map(ZoneInfo),
    st.sampled_from([datetime(2011, 9, 1), datetime(2027, 1, 25), datetime(2027, 8, 25)]),  # noqa: DTZ001
    st.integers(0, 12),
    st.sampled_from([0, 30, 120, 150, 720, 1410]),
    st.sampled_from([(1, 0), (1, 0), (2, 0), (7, 0), (0, 1), (0, 3)]),
    st.integers(-3, 1),
    st.integers(1, 3),
)
def test_against_brute_force(zone, base, day, minute, unit, offset, size):
    start = (base + timedelta(day, minutes=minute)).replace(tzinfo=zone).astimezone(UTC)
    first = start.astimezone(zone).replace(tzinfo=None)
    walls = {}  # by boundary. Of two that fall together, the later has the window.
    for k in range(130 if unit[0] else 14):
        wall = first + relativedelta(days=k * unit[0], months=k * unit[1])
        walls[wall.replace(tzinfo=zone).astimezone(UTC)] = wall
    edges, series = sorted(walls), Series(start, unit[0] * DAY, unit[1], zone=zone)
    hourly = Series(start - 30 * DAY - timedelta(minutes=start.minute), timedelta(hours=1))
    wanted = Dependency.model_validate(
        on("h", offset=f"{offset}.00:00:00", size=f"{size}.00:00:00")
    )
    for each in (series, replace(series, pins=series.pinned(len(edges) // 2))):
        for number, edge in enumerate(edges[:-1]):
            assert each.boundary(number) == edge, iso(edge)
            assert (
                each.number_at(edge)
                == each.number_at(edges[number + 1] - timedelta(seconds=1))
                == number
            )
            low, high = (
                (walls[edge] + n * DAY).replace(tzinfo=zone).astimezone(UTC)
                for n in (offset, offset + size)
            )
            assert wanted.needs(each, number, hourly) == hourly.overlapping(low, high)


def test_a_day_back_is_the_window_before():
    series = Series(parse_time("2027-03-25T23:00Z"), DAY, zone=ZoneInfo("Europe/Amsterdam"))
    before = Dependency.model_validate(on_itself("-1.00:00:00"))
    assert [before.needs(series, n, series) for n in range(1, 6)] == [
        range(n, n + 1) for n in range(5)
    ]
