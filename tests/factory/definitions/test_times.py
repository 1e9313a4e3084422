from datetime import UTC, datetime, timedelta

import pytest

from factory.definitions.times import format_timespan, iso, parse_time, parse_timespan


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("00:00:30", 30),
        ("7.00:00:00", 604_800),
        ("0.1:00:00", 3600),
        ("1:00:00", 3600),
        ("24:00:00", 86_400),
        ("-0.00:15:00", -900),
    ],
)
def test_timespans_are_read_as_people_write_them(text, seconds):
    span = parse_timespan(text)
    assert span == timedelta(seconds=seconds)
    assert parse_timespan(format_timespan(span)) == span


@pytest.mark.parametrize("text", ["", "10", "10:00", "00:60:00", "PT1H", 5, None])
def test_a_bad_timespan_is_told_the_right_form(text):
    with pytest.raises(ValueError, match="hh:mm:ss"):
        parse_timespan(text)


@pytest.mark.parametrize(
    "text", ["2027-03-01T08:00:00.0000000Z", "2027-03-01T00:00:00-08:00", "2027-03-01 08:00"]
)
def test_times_come_out_in_utc(text):
    assert iso(parse_time(text)) == "2027-03-01T08:00:00Z"


@pytest.mark.parametrize("text", ["01/02/2027", "0001-01-01T00:00:00+05:00", 20270101])
def test_a_bad_time_is_a_value_error(text):
    with pytest.raises(ValueError, match="must"):
        parse_time(text)


def test_iso_keeps_a_fraction_without_its_trailing_zeros():
    assert iso(datetime(2027, 1, 1, 0, 0, 10, 120_000, UTC)) == "2027-01-01T00:00:10.12Z"
