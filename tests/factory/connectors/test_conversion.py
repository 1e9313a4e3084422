import json

import pytest

from tests.support.lake import dataset, failed, text, typed


def attempt(lake, written, side, **settings):
    lake.write("in/a.csv", f'id,v\n1,\n2,"{written}"\n')
    translator = typed(v=side) | {"typeConversionSettings": settings}
    return lake.attempt_copy(text("in/a.csv"), dataset("Json", "out/a.json"), translator=translator)


@pytest.mark.parametrize(
    ("written", "side", "expected"),
    [
        (" 007 ", "Int32", 7),
        ("3.00", "Int64", 3),
        ("", "Int32", None),
        ("1.5e3", "Double", 1500),
        ("12345678901234567.123456789", "Decimal", "12345678901234567.123456789"),
        ("1.234,5", {"type": "Decimal", "culture": "de-DE"}, "1234.5"),
        ("1,234.5", {"type": "Double", "culture": "en-US"}, "1234.5"),
        ("TRUE", "Boolean", True),
        ("2027-03-01", "DateTime", "2027-03-01T00:00:00"),
        ("2027-03-01T10:00:00+02:00", "DateTime", "2027-03-01T08:00:00"),
        ("2027-03-01 10:00:00.1234567", "DateTime", "2027-03-01T10:00:00.1234567"),
        ("2027-03-01 10:00:00.0000000 +02:00", "DateTimeOffset", "2027-03-01T10:00:00+02:00"),
        ("1 Mar 2027", "Date", "2027-03-01"),
        ("01/02/2027", {"type": "Date", "format": "dd/MM/yyyy"}, "2027-02-01"),
        (
            "20270301101112.5",
            {"type": "DateTime", "format": "yyyyMMddHHmmss.f"},
            "2027-03-01T10:11:12.5",
        ),
        ("1/2/2027 3:04 PM", {"type": "DateTime", "culture": "en-US"}, "2027-01-02T15:04:00"),
        ("01.02.2027", {"type": "Date", "culture": "de-DE"}, "2027-02-01"),
        ("10:30", "TimeSpan", "10:30:00"),
    ],
)
def test_text_is_converted(lake, written, side, expected):
    assert attempt(lake, written, side).error is None
    rows = [json.loads(line, parse_float=str) for line in lake.read("out/a.json").splitlines()]
    assert rows == [{"v": None}, {"v": expected}]


@pytest.mark.parametrize(
    ("written", "side"),
    [
        ("abc", "Int32"),
        ("1.5", "Int32"),
        ("0x10", "Int32"),
        ("1_000", "Double"),
        ("3000000000", "Int32"),
        ("1,234", "Decimal"),
        ("1,5", {"type": "Decimal", "culture": "en-US"}),
        ("1.5", {"type": "Decimal", "culture": "de-DE"}),
        ("01/02/2027", "DateTime"),
        ("01/02/03", {"type": "Date", "culture": "en-US"}),
        ("2027-02-30", "Date"),
        ("maybe", "Boolean"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_not_guessed(lake, written, side):
    expected = f"a.csv, line 3, column 'v': \"{written}\" cannot be converted"
    assert expected in failed(attempt(lake, written, side))


def test_rounding_needs_truncation_to_be_allowed(lake):
    cents = {"type": "Decimal", "precision": 5, "scale": 2}
    assert "DECIMAL(5,2)" in failed(attempt(lake, "1.005", cents, allowDataTruncation=False))
    assert attempt(lake, "1.500", cents, allowDataTruncation=False).error is None


def test_the_sinks_format_and_culture_shape_its_text(lake):
    lake.write("in/a.csv", "t,n\n2027-03-01 09:05:00.25,1.5\n")
    when = {"name": "t", "format": "d MMM yyyy HH:mm:ss.fff"}
    mappings = [
        {"source": {"name": "t", "type": "DateTime"}, "sink": when},
        {"source": {"name": "n", "type": "Double"}, "sink": {"name": "n", "culture": "fr-FR"}},
    ]
    lake.copy(text("in/a.csv"), text("out/a.csv"), translator={"mappings": mappings})
    assert lake.read("out/a.csv") == 't,n\r\n"1 Mar 2027 09:05:00.250","1,5"\r\n'


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        ("three", ""),
        ("1.234,5", " For numbers such as 1.234,5 or 1,234.5, give the mapping a culture."),
    ],
)
def test_a_culture_is_suggested_only_where_it_might_help(lake, value, advice):
    lake.write("in/a.csv", f'n\n"{value}"\n')
    attempt = lake.attempt_copy(text("in/a.csv"), text("out/"), translator=typed(n="Double"))
    assert failed(attempt) == (
        f"in/a.csv, line 2, column 'n': \"{value}\" cannot be converted to Double.{advice}"
    )
