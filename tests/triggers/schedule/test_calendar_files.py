import json
from datetime import date
from io import StringIO

import pytest
from django.core.management import call_command

from factory.errors import Refused
from triggers.schedule.calendars import files

DAYS = ["2027-01-02 Stocktaking", "2027-12-24 Christmas Eve"]
UNREAD = ["24-31 December 2027", "1 janvier 2027", "Jan 1", "46389,New Year"]


def read(text):
    return list(map(str, files.read("days", text.encode(), date(2027, 6, 1))))


def ical(*events):
    bodies = [f"BEGIN:VEVENT|UID:{n}|{each}|END:VEVENT|" for n, each in enumerate(events)]
    return f"BEGIN:VCALENDAR|VERSION:2.0|{''.join(bodies)}END:VCALENDAR|".replace("|", "\r\n")


@pytest.mark.parametrize(
    "text",
    [
        "date,name\n2027-01-02,Stocktaking\n2027-12-24,Christmas Eve\n",
        "\ufeff2027/28\r\n\r\nNAME;DAY\r\nChristmas Eve;24.12.2027\r\n;\r\nStocktaking;2.1.2027",
        "1/2/2027\tSaturday\tStocktaking\n12/24/2027\tFriday\tChristmas Eve",
        '"January 2, 2027",Stocktaking\n24-Dec-2027,Christmas Eve',
        "1, 2027/01/02 00:00:00, Stocktaking\n2, 20271224, Christmas Eve",
        "\ufeff"
        + ical(
            "DTSTART;VALUE=DATE:20270102|SUMMARY:Stocktaking",
            "DTSTART:20271224T000000|DTEND:20271225T000000|SUMMARY:Christmas Eve",
        ),
    ],
)
def test_spellings(text):
    assert read(text) == DAYS


def test_events_span_recur_and_are_cancelled():
    days = read(
        ical(
            "DTSTART;VALUE=DATE:20200803|DTEND;VALUE=DATE:20200805",
            "DTSTART;VALUE=DATE:19991224|RRULE:FREQ=YEARLY|EXDATE;VALUE=DATE:20271224",
            "DTSTART;VALUE=DATE:20270301|STATUS:CANCELLED",
        )
    )
    assert days[:4] == ["2020-08-03", "2020-08-04", "2026-12-24", "2028-12-24"]
    assert days[-1] == "2057-12-24"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2027\n03/04/2027", "whether the day or the month comes first in 01/02/2027"),
        ("13/02/2027\n02/13/2027", "whether the day or the month"),
        ("2027-01-02\n2027-02-30", 'row 2 has "2027-02-30", which is no date'),
        ("24/12/27,Eve\n2027-01-02", "row 1 has no date"),
        ("2027-01-02\nEaster", "row 2 has no date"),
        ("from,to\n2027-01-02,2027-01-09", "row 2 has several dates"),
        *((f"Day\n{day}\n2027-01-02", "row 2 has no date") for day in UNREAD),
        ('24/12/2027,"Eve\n27/12/2027,Shut', "row 1 has a quote that is not closed"),
        ("24/12/2027,31/12/27,Shut", "row 1 has several dates"),
        ("date,works\n2027-01-02,0\n2027-01-03,1", "column 2 seems to say which days count"),
        (ical("DTSTART:20270102", "DTSTART:20270103").replace("UID:1", "UID:0"), "two events have"),
        ("date,name", "lists no date"),
        (ical("DTSTART:20270102T090000Z|SUMMARY:Meeting"), '"Meeting" does not last whole days'),
        (ical("DTSTART;VALUE=DATE:20270102|RRULE:FREQ=DAILY"), "more than 2,000 days"),
        (ical("DTSTART;VALUE=DATE:20270102|RRULE:FREQ=SECONDLY"), "recurs within a day"),
        (ical("DTSTART:soon"), "cannot be imported"),
        ("BEGIN:VCALENDAR\nBEGIN:VEVENT\n", "cannot be imported"),
    ],
)
def test_what_is_unclear_is_refused(text, cause):
    with pytest.raises(Refused, match=cause):
        read(text)


def test_the_command_prints_or_adds(factory, tmp_path):
    (file := tmp_path / "days.csv").write_text("2027-12-24,Christmas Eve\n2027-01-02,Stocktaking")
    call_command("import-calendar", file, stdout=(said := StringIO()))
    assert json.loads(said.getvalue()) == {"closed": DAYS}
    for _ in range(2):
        call_command("import-calendar", file, factory="shop", calendar="office", stdout=said)
    assert factory.calendars.get().document == {"closed": DAYS}
