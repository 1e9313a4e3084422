"""Times and timespans as ADF spells them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from factory.definitions.base import describe

EARLIEST = datetime.min.replace(tzinfo=UTC)
LATEST = datetime.max.replace(tzinfo=UTC)

_TIMESPAN = re.compile(
    r"(-)?(?:(\d{1,6})[.:])?(\d{1,4}):([0-5]?\d):([0-5]?\d(?:\.\d{1,7})?)", re.ASCII
)


def parse_timespan(text: object) -> timedelta:
    """Read `[-][d.]hh:mm:ss`, or raise ValueError."""
    match = _TIMESPAN.fullmatch(text.strip()) if isinstance(text, str) else None
    if not match:
        raise ValueError(
            f"must be a timespan such as 00:30:00 or 1.12:00:00 ([d.]hh:mm:ss), "
            f"not {describe(text)}"
        )
    sign, days, hours, minutes, seconds = match.groups()
    span = timedelta(int(days or 0), float(seconds), minutes=int(minutes), hours=int(hours))
    return -span if sign else span


def format_timespan(span: timedelta) -> str:
    sign, span = "-" * (span < timedelta(0)), abs(span)
    minutes, seconds = divmod(span.seconds, 60)
    days = f"{span.days}." if span.days else ""
    return f"{sign}{days}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def parse_local_time(text: object) -> datetime:
    """Read an ISO 8601 time, which stays naive when it names no offset, or raise ValueError."""
    try:
        if isinstance(text, str):
            return datetime.fromisoformat(text.strip().upper())
    except ValueError:
        pass
    raise ValueError(f"must be an ISO 8601 time such as 2025-03-31T08:00:00Z, not {describe(text)}")


def parse_time(text: object) -> datetime:
    """Read an ISO 8601 time into UTC, which a time without an offset is taken to be."""
    time = parse_local_time(text)
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError(f"must lie in the years 1 to 9999, not {describe(text)}") from None


def iso(time: datetime) -> str:
    text = time.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")
    return text.rstrip("0").removesuffix(".") + "Z"


def shift(time: datetime, span: timedelta) -> datetime:
    """`time + span`, stopping at the ends of the calendar."""
    try:
        return time + span
    except OverflowError:
        return LATEST if span > timedelta(0) else EARLIEST


def in_zone(time: datetime, zone: tzinfo) -> datetime:
    try:
        return time.astimezone(zone)
    except OverflowError:  # within hours of the year 1 or 10000
        return time
