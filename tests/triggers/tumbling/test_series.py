from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factory.definitions.times import LATEST, iso, parse_time
from triggers.tumbling.definition import Dependency, DependencyType, Tumbling
from triggers.tumbling.text import sentence


def rule(frequency="Hour", interval=1, start="2027-06-01T00:00:00Z", **more):
    given = {"frequency": frequency, "interval": interval, "startTime": start, "maxConcurrency": 1}
    return Tumbling.model_validate(given | more)


def test_months_count_from_the_first_window_and_clamp():
    series = rule("Month", start="2027-12-31T06:00:00Z").series
    days = [iso(series.boundary(number))[:10] for number in range(5)]
    assert days == ["2027-12-31", "2028-01-31", "2028-02-29", "2028-03-31", "2028-04-30"]


def test_a_window_is_due_at_its_end_plus_the_delay():
    series = rule(start="2027-06-01T10:10:10Z", delay="00:20:00").series
    assert series.due_by(parse_time("2027-06-01T11:30:09Z")) == 0
    assert series.due_by(parse_time("2027-06-01T11:30:10Z")) == 1
    assert iso(series.boundary(1)) == "2027-06-01T11:10:10Z"


def test_the_end_time_leaves_no_partial_window():
    assert rule(endTime="2027-06-01T02:59:59Z").series.due_by(LATEST) == 2
    assert rule(endTime="2027-06-01T03:00:00Z").series.due_by(LATEST) == 3


@pytest.mark.parametrize("frequency", ["Minute", "Hour", "Month"])
def test_the_ends_of_the_calendar_do_not_overflow(frequency):
    series = rule(frequency, 2**31 - 1, "9000-01-01T00:00:00Z", delay="999999.00:00:00").series
    assert (series.total, series.due_at(0)) == (0, LATEST)
    assert series.due_by(parse_time("2027-01-01")) == 0


TIMES = st.datetimes(datetime(2026, 1, 1), datetime(2029, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
SIZES = st.sampled_from([("Minute", 9001), ("Hour", 168), ("Month", 1), ("Month", 5)])


@settings(derandomize=True, deadline=None)
@given(SIZES, TIMES, TIMES, TIMES)
def test_arithmetic_agrees_with_walking_through_the_windows(size, start, first, last):
    series = rule(*size, iso(start)).series
    windows = list(enumerate(map(series.bounds, range(180))))
    assert series.due_by(last) == sum(end <= last for _, (_, end) in windows)
    assert list(series.overlapping(first, last)) == [
        number for number, (begin, end) in windows if max(begin, first) < min(end, last)
    ]


@pytest.mark.parametrize(
    ("hours", "number", "upstream_hours", "given", "needed"),
    [
        (1, 10, 1, {}, range(10, 11)),
        (1, 10, 1, {"offset": "-01:00:00", "size": "02:00:00"}, range(9, 11)),
        (1, 10, 1, {"offset": "00:30:00"}, range(10, 12)),
        (24, 1, 1, {}, range(24, 48)),
        (1, 30, 24, {}, range(1, 2)),
        (24, 9, 24, {"offset": "-6.00:00:00", "size": "7.00:00:00"}, range(3, 10)),
        (24, 1, 24, {"offset": "-6.00:00:00", "size": "7.00:00:00"}, range(2)),
        (1, 0, 1, {"offset": "-999999.00:00:00"}, range(0)),
    ],
)
def test_what_a_window_needs(hours, number, upstream_hours, given, needed):
    dependency = Dependency.model_validate({"type": DependencyType.TRIGGER, **given})
    own, upstream = rule(interval=hours).series, rule(interval=upstream_hours).series
    assert dependency.needs(own, number, upstream) == needed


def test_a_month_needs_its_real_length_and_never_itself():
    months, days = rule("Month").series, rule(interval=24).series
    on_days = Dependency(type=DependencyType.TRIGGER)
    assert [len(on_days.needs(months, number, days)) for number in range(2)] == [30, 31]
    on_itself = Dependency(type=DependencyType.SELF, offset="-28.00:00:00")
    assert on_itself.needs(months, 1, months) == range(1)
    assert on_itself.offset == timedelta(days=-28)


def test_the_rule_as_a_sentence():
    assert sentence(rule()) == "A window every hour from 1 June 2027 00:00 UTC, one at a time"
    needs = {"type": DependencyType.TRIGGER, "referenceTrigger": {"referenceName": "hourly"}}
    daily = rule(interval=24, delay="01:30:00", maxConcurrency=4, dependsOn=[needs])
    assert sentence(daily) == (
        "A window every 24 hours from 1 June 2027 00:00 UTC, due 1 hour 30 minutes after it ends, "
        "up to 4 at a time, after 'hourly' for the same period"
    )
