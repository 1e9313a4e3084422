"""Timestamps with .NET's seven fraction digits, read from the spellings that .NET reads."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from .cultures import ENGLISH
from .errors import ExpressionError
from .text import WHITE_SPACE

TICKS_PER_SECOND = 10_000_000
_LONGEST = 200

_CLOCK = re.compile(
    r"""(?:^|[\s,]|(?<=\d)t)
    (?P<hour>\d\d?)
    (?: :(?P<minute>\d\d?) (?: :(?P<second>\d\d?) (?:[.,](?P<fraction>\d+))? )? | (?=\s*[ap]m) )
    \s*(?P<half>[ap]m)?
    (?:\s*(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?
    (?=\s|z|gmt|$)""",
    re.VERBOSE | re.ASCII,
)
_DATE_WITH_OFFSET = re.compile(r"^(\d{4}-\d\d-\d\d)(?=[+-]\d\d:\d\d$)")
_UTC = re.compile(r"(?<![a-z])(z|gmt)$")
_DATE = re.compile(r"(?:(?:[a-z]++|[0-9]{1,4}+(?![0-9]))[-/.,]?+[\s,]*+)*+")
_MONTHS = {
    name.lower(): index % 12 + 1
    for index, name in enumerate((*ENGLISH.months, *ENGLISH.short_months))
}
_WEEKDAYS = {
    name.lower(): index % 7 for index, name in enumerate((*ENGLISH.days, *ENGLISH.short_days))
}


class Timestamp(NamedTuple):
    clock: datetime  # naive, and in whole seconds
    fraction: int = 0  # in ticks of 100 ns
    suffix: str = ""  # "Z", "+00:00" if it was given with an offset, or nothing if unzoned

    @classmethod
    def of(cls, moment: datetime) -> "Timestamp":
        if moment.tzinfo:
            moment = moment.astimezone(UTC)
        clock = moment.replace(microsecond=0, tzinfo=None)
        return cls(clock, moment.microsecond * 10, "Z" if moment.tzinfo else "")

    @property
    def ticks(self) -> int:
        seconds = (self.clock - datetime.min) // timedelta(seconds=1)  # noqa: DTZ901
        return seconds * TICKS_PER_SECOND + self.fraction

    def plus_seconds(self, seconds: float) -> "Timestamp":
        try:
            return Timestamp(self.clock + timedelta(seconds=seconds), self.fraction, self.suffix)
        except OverflowError:
            raise _out_of_range() from None

    def plus_months(self, months: int) -> "Timestamp":
        year, month = divmod(self.clock.year * 12 + self.clock.month - 1 + months, 12)
        if not 1 <= year <= 9999:
            raise _out_of_range()
        day = min(self.clock.day, calendar.monthrange(year, month + 1)[1])
        return self._replace(clock=self.clock.replace(year=year, month=month + 1, day=day))


def parse_timestamp(text: str) -> Timestamp:
    try:
        if len(text) > _LONGEST:
            raise ValueError(text)
        return _parse(text.strip(WHITE_SPACE).lower(), datetime.now(UTC).date())
    except (ValueError, KeyError):
        raise ExpressionError(
            "The text is not a timestamp. Write it as 2018-03-15T13:05:09Z; "
            "a date with slashes has its month first.",
            found=text,
        ) from None


@lru_cache(maxsize=256)
def _parse(text: str, today: date) -> Timestamp:
    text, in_utc = _UTC.subn("", text.replace("\u202f", " ").replace("\xa0", " "))
    suffix = "Z" if in_utc else ""
    text = _DATE_WITH_OFFSET.sub(r"\1t00:00", text)
    time = _CLOCK.search(text)
    if time is None:
        return Timestamp(_date(text, today), 0, suffix)
    day = _date(f"{text[: time.start()]} {text[time.end() :]}".strip() or str(today), today)
    clock = day.replace(
        hour=_hour(int(time["hour"]), time["half"]),
        minute=int(time["minute"] or 0),
        second=int(time["second"] or 0),
    )
    rounded = (int((time["fraction"] or "")[:8].ljust(8, "0")) + 5) // 10
    carry, fraction = divmod(rounded, TICKS_PER_SECOND)
    if not time["sign"]:
        return Timestamp(clock, fraction, suffix).plus_seconds(carry)
    minutes = int(time["hours"]) * 60 + int(time["minutes"] or 0)
    if in_utc or minutes > 14 * 60:
        raise ValueError(text)
    offset = minutes * (60 if time["sign"] == "+" else -60)
    return Timestamp(clock, fraction, "+00:00").plus_seconds(carry - offset)


def _hour(hour: int, half: str | None) -> int:
    if half == "am" and hour > 12:
        raise ValueError(hour)
    return hour % 12 + (12 if half == "pm" else 0) if half and hour <= 12 else hour


def _date(text: str, today: date) -> datetime:
    text = text.strip()
    if not _DATE.fullmatch(text):
        raise ValueError(text)
    words = re.findall("[a-z]+", text)
    months = [_MONTHS[word] for word in words if word not in _WEEKDAYS]
    year, month, day = _order(re.findall("[0-9]+", text), months, str(today.year))
    # Two digits stand for 1950 to 2049.
    full_year = int(year) if len(year) > 2 else (int(year) + 50) % 100 + 1950
    midnight = datetime(full_year, int(month), int(day))  # noqa: DTZ001
    if any(_WEEKDAYS[word] != midnight.weekday() for word in words if word in _WEEKDAYS):
        raise ValueError(text)
    return midnight


def _order(
    numbers: list[str], months: list[int], this_year: str
) -> tuple[str, str | int, str | int]:
    """Year, month and day. The month comes before the day, and the year first only if long."""
    year_first = bool(numbers) and len(numbers[0]) > 2
    match (numbers[1:] + numbers[:1] if year_first else numbers), months:
        case [month, day, year], []:
            return year, month, day
        case [day, year], [named_month]:
            return year, named_month, day
        case [month, year], [] if len(year) > 2:
            return year, month, 1
        case [year], [named_month] if len(year) > 2:
            return year, named_month, 1
        case [month, day], []:
            return this_year, month, day
        case [day], [named_month]:
            return this_year, named_month, day
    raise ValueError(numbers)


def _out_of_range() -> ExpressionError:
    return ExpressionError("The time would fall outside the years 1 to 9999.")
