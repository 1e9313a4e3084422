import re
from datetime import UTC, datetime

import pytest
import time_machine

from factory.expressions import ExpressionError, Scope, evaluate
from factory.expressions.dateformats import format_datetime
from factory.expressions.strptime import to_strptime
from factory.expressions.zones import find_zone, windows_zones

MOMENT = "2021-07-04T09:08:07.0650000Z"


def call(name, *arguments):
    listed = ", ".join(f"item()[{index}]" for index in range(len(arguments)))
    return evaluate(f"@{name}({listed})", Scope(item=list(arguments)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2021-07", "2021-07-01T00:00:00.0000000"),
        (" 2021-07-04 9:08 ", "2021-07-04T09:08:00.0000000"),
        ("7/4/21 12:30 AM", "2021-07-04T00:30:00.0000000"),
        ("4-Jul-2021 5pm", "2021-07-04T17:00:00.0000000"),
        ("2021-07-04+02:00", "2021-07-03T22:00:00.0000000+00:00"),
        ("July 2021", "2021-07-01T00:00:00.0000000"),
        ("Sunday, July 4, 2021 9:08:07 PM", "2021-07-04T21:08:07.0000000"),
        ("2021-12-31T23:59:59.99999995Z", "2022-01-01T00:00:00.0000000Z"),
        ("2021-07-04T23:00:00-0530", "2021-07-05T04:30:00.0000000+00:00"),
    ],
)
def test_it_reads(text, expected):
    assert call("formatDateTime", text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "20210704",
        "31/07/2021",
        "2021-02-29",
        "2021-07-04T25:00",
        "Monday, July 4, 2021",
        "soon",
    ],
)
def test_it_does_not_guess(text):
    with pytest.raises(ExpressionError, match="not a timestamp"):
        call("formatDateTime", text)


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("O", MOMENT),
        ("d", "7/4/2021"),
        ("t", "9:08 AM"),
        ("R", "Sun, 04 Jul 2021 09:08:07 GMT"),
        ("%h", "9"),
        ("yyyy/MM/dd/HH", "2021/07/04/09"),
        ("ss.FFFFK z zz zzz", "07.065Z +0 +00 +00:00"),
        ("ss.F", "07"),
        ("'day \\'d' \\d d", "day 'd d 4"),
        ("YYYY-DD", "YYYY-DD"),
    ],
)
def test_it_writes(format, expected):
    assert call("formatDateTime", MOMENT, format) == expected


@pytest.mark.parametrize("format", ["K", "ffffffff", "'open", "d\\", "d%", "%%"])
def test_it_refuses_a_bad_format(format):
    with pytest.raises(ExpressionError, match="date format"):
        call("formatDateTime", MOMENT, format)


@pytest.mark.parametrize(
    ("locale", "format", "expected"),
    [
        ("de-DE", "D", "Sonntag, 4. Juli 2021"),
        ("de-de", "dd/MM/yyyy", "04.07.2021"),
        ("es-ES", "D", "domingo, 4 de julio de 2021"),
        ("en-GB", "g", "04/07/2021 09:08"),
        ("pl-PL", "d MMMM", "4 lipca"),
        ("pl-PL", "MMMM yyyy", "lipiec 2021"),
        ("fr-FR", "r", "Sun, 04 Jul 2021 09:08:07 GMT"),
    ],
)
def test_it_writes_in_a_locale(locale, format, expected):
    assert call("formatDateTime", MOMENT, format, locale) == expected


def test_it_shifts_and_converts():
    assert call("addToTime", "2020-02-29", 1, "YEAR", "s") == "2021-02-28T00:00:00"
    assert call("startOfMonth", "2021-07-01T01:00+02:00") == "2021-06-01T00:00:00.0000000+00:00"
    assert call("ticks", "1970-01-01T00:00:00.0000001Z") == 621355968000000001
    assert call("dayOfWeek", MOMENT) == 0
    assert call("convertFromUtc", MOMENT, "india standard time") == "2021-07-04T14:38:07.0650000"
    assert call("convertFromUtc", "2021-07-04", "Europe/Oslo", "HH:mm zzz") == "02:00 +00:00"
    assert call("convertToUtc", MOMENT, "UTC") == MOMENT


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("addSeconds", MOMENT, 53), "2021-07-04T09:09:00.0650000Z"),
        (("addMinutes", MOMENT, -9), "2021-07-04T08:59:07.0650000Z"),
        (("addHours", MOMENT, 15, "s"), "2021-07-05T00:08:07"),
        (("addDays", MOMENT, -4, "s"), "2021-06-30T09:08:07"),
        (("subtractFromTime", MOMENT, 7, "Month", "s"), "2020-12-04T09:08:07"),
        (("startOfHour", MOMENT), "2021-07-04T09:00:00.0000000Z"),
        (("startOfDay", MOMENT), "2021-07-04T00:00:00.0000000Z"),
        (("dayOfMonth", MOMENT), 4),
        (("dayOfYear", MOMENT), 185),
        (
            ("convertToUtc", "2021-07-04T12:00", "Romance Standard Time", "u"),
            "2021-07-04 10:00:00Z",
        ),
        (
            ("convertTimeZone", "2021-01-04T12:00", "Tokyo Standard Time", "Europe/Oslo", "s"),
            "2021-01-04T04:00:00",
        ),
    ],
)
def test_it_gives(arguments, expected):
    assert call(*arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("convertToUtc", "2021-03-28T02:30", "Romance Standard Time"), "never happens"),
        (("convertToUtc", "2021-10-31T02:30", "Romance Standard Time"), "happens twice"),
        (("convertFromUtc", MOMENT, "Tokio Standard Time"), "'Tokyo Standard Time'?"),
        (("convertFromUtc", MOMENT, "../UTC"), "unknown"),
        (("convertFromUtc", "9999-12-31T23:00Z", "Tokyo Standard Time"), "years 1 to 9999"),
        (("convertToUtc", MOMENT, "Tokyo Standard Time"), "takes a local time"),
        (("addToTime", MOMENT, 1, "Fortnight"), "The unit of time is"),
        (("addDays", MOMENT, 2**62), "years 1 to 9999"),
        (("addToTime", MOMENT, -3000, "Year"), "years 1 to 9999"),
        (("formatDateTime", MOMENT, "D", "xx-YY"), "locale is unknown"),
    ],
)
def test_it_refuses(arguments, message):
    with pytest.raises(ExpressionError, match=re.escape(message)):
        call(*arguments)


def test_it_reads_the_clock():
    with time_machine.travel(datetime(2021, 7, 4, 9, 8, 7, tzinfo=UTC), tick=False):
        assert call("utcNow") == "2021-07-04T09:08:07.0000000Z"
        assert call("formatDateTime", "1:05 PM", "s") == "2021-07-04T13:05:00"
        assert call("formatDateTime", "March 15", "s") == "2021-03-15T00:00:00"
        assert call("getPastTime", 1, "Week", "d") == "6/27/2021"
        assert call("getFutureTime", 2, "Hour", "s") == "2021-07-04T11:08:07"


def test_every_windows_zone_loads():
    assert len({find_zone(name.upper()) for name in windows_zones()}) > 130


@pytest.mark.parametrize("format", ["dd/MM/yyyy HH:mm:ss.fff", "F", "u", "yyMMdd'%'h:m:s tt zzz"])
def test_strptime_reads_what_a_format_writes(format):
    moment = datetime(2021, 7, 4, 19, 8, 7, tzinfo=UTC)
    text = format_datetime(moment, format)
    assert datetime.strptime(text, to_strptime(format)).replace(tzinfo=UTC) == moment
