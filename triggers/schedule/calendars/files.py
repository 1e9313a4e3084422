"""Reads the days that an iCalendar or CSV file lists."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import zip_longest
from typing import Any

from dateutil import parser

from factory.definitions.base import describe
from factory.errors import Refused
from triggers.schedule.calendars.definition import LONGEST_NAME, MOST_DAYS, Day, read_day
from triggers.schedule.recurrence.days import WeekDay

MOST_BYTES = 2 * 1024 * 1024
MOST_RECURRING = 200
YEARS_AHEAD = 30  # to which an event that recurs for ever is followed
_MIDNIGHT = r"(?:[ T]0?0:00(?::00(?:\.0+)?)?Z?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})([-/.]?)(\d\d|(?<=[-/.])\d)\2(\d\d?){_MIDNIGHT}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}){_MIDNIGHT}")
_IN_WORDS = re.compile(r"(\w+,? )?(\d\d?\w*[ -][a-z]+|[a-z]+\.? \d\d?\w*),?[ -]\d{4}", re.I)
_LIKE_A_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+")
# Which no title is: "24/12", "1 janvier", "Jan 1", or a spreadsheet's number for a day.
_LIKE_A_DAY = re.compile(
    r"\b\d\d?[-/.]\d\d?\b|(?<![\d/])\d\d?[a-z]{0,2}\W+[^\W\d]{3}|[^\W\d]{3}\W+\d\d?\b|^\d{5}$"
)
_MARKS = {"", "0", "1", "true", "false", "yes", "no", "y", "n", "open", "closed"}


def read(name: str, data: bytes, today: date) -> list[Day]:
    """In order, each once."""
    try:
        if len(data) > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES // 1024 // 1024} MB")
        text, found = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read(), dict[date, Day]()
        is_ical = text.lstrip().upper().startswith("BEGIN:VCALENDAR")
        for day, label in _of_ical(text, today) if is_ical else _of_csv(text):
            label = "".join(filter(str.isprintable, " ".join(label.split())))
            found.setdefault(day, read_day(str(day))._replace(name=label[:LONGEST_NAME].strip()))
            if len(found) > MOST_DAYS:
                raise ValueError(f"it lists more than {MOST_DAYS:,} days")
        if not found:
            raise ValueError("it lists no date, such as 2027-12-24")
    except UnicodeDecodeError:
        raise Refused(f"{name} is not UTF-8 text. Save it as CSV UTF-8, or as .ics.") from None
    except (ValueError, csv.Error) as error:
        raise Refused(f"{name} cannot be imported: {error}.") from None
    return sorted(found.values())


def _of_ical(text: str, today: date) -> Iterator[tuple[date, str]]:
    import icalendar
    import recurring_ical_events

    calendar: Any = icalendar.Calendar.from_ical(text.strip())
    events = calendar.walk("VEVENT")
    starts: dict[tuple[str, ...], date] = {}
    for event in events:
        _check_event(event)
        same = tuple(str(event.get(each)) for each in ("UID", "SEQUENCE", "RECURRENCE-ID"))
        if "UID" in event and starts.setdefault(same, event.start) != event.start:
            raise ValueError(f"two events have the UID {describe(same[0])}")
    recurring = {each.get("UID") for each in events if "RRULE" in each}
    if len(recurring) > MOST_RECURRING or len(events) > 2 * MOST_DAYS:
        raise ValueError(f"it has over {2 * MOST_DAYS:,} events, or {MOST_RECURRING} that recur")
    # The past of an event that recurs would only use up the list.
    followed = range(today.year - 1, today.year + YEARS_AHEAD + 1)
    single = {read_day(str(_day(each.start))).date.year for each in events if "RRULE" not in each}
    query: Any = recurring_ical_events.of(calendar)
    for year in sorted({*followed, *single}):
        for event in query.between(date(year, 1, 1), date(year + 1, 1, 1)):
            is_wanted = year in followed or event.get("UID") not in recurring
            if is_wanted and str(event.get("STATUS", "")).upper() != "CANCELLED":
                start = _day(event.start)
                for number in range(max((_day(event.end) - start).days, 1)):
                    yield start + timedelta(number), str(event.get("SUMMARY", ""))


def _check_event(event: Any) -> None:
    named = f"the event {describe(str(event.get('SUMMARY', '')))}"
    if event.errors or "DTSTART" not in event:
        raise ValueError(f"{named} lacks its start, or has a value that cannot be read")
    if any(
        isinstance(each, datetime) and each.time() != time() for each in (event.start, event.end)
    ):
        raise ValueError(f"{named} does not last whole days, so it may not close its day")
    if re.search(r"FREQ=(HOUR|MINUTE|SECOND)LY", event.to_ical().decode().upper()):
        raise ValueError(f"{named} recurs within a day")


def _day(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def _of_csv(text: str) -> Iterator[tuple[date, str]]:
    tables = [list(csv.reader(io.StringIO(text, newline=""), delimiter=each)) for each in "\t;|,"]
    rows = max(tables, key=lambda t: (sum(any(map(_is_date, r)) for r in t), sum(map(len, t))))
    listed: list[tuple[int, str, str]] = []
    for number, row in enumerate(rows, 1):
        if found := _in_row(number, row, may_be_title=not listed):
            listed.append((number, *found))
    _refuse_marks([rows[number - 1] for number, _, _ in listed])
    day_first = _is_day_first([text for _, text, _ in listed])
    for number, written, label in listed:
        try:
            yield _date(written, day_first), label
        except (ValueError, OverflowError):
            raise ValueError(f"row {number} has {describe(written)}, which is no date") from None


def _in_row(number: int, row: list[str], *, may_be_title: bool) -> tuple[str, str] | None:
    """Its date and its name."""
    cells = [cell.strip() for cell in row if cell.strip()]
    dates = [cell for cell in cells if _is_date(cell)]
    others = [cell for cell in cells if cell not in dates and WeekDay._missing_(cell) is None]
    if any(_LIKE_A_DATE.search(cell.partition("\n")[2]) for cell in cells):
        raise ValueError(f"row {number} has a quote that is not closed")
    if dates and (len(set(dates)) > 1 or any(map(_LIKE_A_DATE.fullmatch, others))):
        raise ValueError(f"row {number} has several dates. Give each day a row of its own")
    if dates:
        return dates[0], next((each for each in others if not each.isdecimal()), "")
    if cells and (not may_be_title or any(map(_LIKE_A_DAY.search, cells))):
        raise ValueError(f"row {number} has no date such as 2027-12-24, but {describe(cells[0])}")
    return None


def _refuse_marks(rows: list[list[str]]) -> None:
    for number, column in enumerate(zip_longest(*rows, fillvalue=""), 1):
        values = {cell.strip().casefold() for cell in column}
        if len(values - {""}) > 1 and values <= _MARKS:
            raise ValueError(f"column {number} seems to say which days count. List only those")


def _is_date(cell: str) -> bool:
    if _YEAR_FIRST.fullmatch(cell.strip()) or _YEAR_LAST.fullmatch(cell.strip()):
        return True
    words = re.findall(r"[a-z]+", cell, re.I) if _IN_WORDS.fullmatch(cell.strip()) else []
    return any(map(parser.parserinfo().month, words))


def _is_day_first(dates: list[str]) -> bool:
    found = [each for each in map(_YEAR_LAST.fullmatch, dates) if each]
    orders = {int(each[1]) > 12 for each in found if max(int(each[1]), int(each[3])) > 12}
    doubtful = [each[0] for each in found if int(each[1]) != int(each[3])]
    if len(orders) != 1 and doubtful:
        raise ValueError(
            f"it does not show whether the day or the month comes first in {doubtful[0]}. "
            "Write dates as 2027-12-24"
        )
    return True in orders


def _date(written: str, day_first: bool) -> date:
    if found := _YEAR_FIRST.fullmatch(written):
        return date(int(found[1]), int(found[3]), int(found[4]))
    if found := _YEAR_LAST.fullmatch(written):
        day, month = (found[1], found[3]) if day_first else (found[3], found[1])
        return date(int(found[4]), int(month), int(day))
    return parser.parse(written).date()
