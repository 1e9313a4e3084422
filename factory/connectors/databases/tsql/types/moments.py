"""Dates and times, to the tick of 100 nanoseconds."""

from datetime import date, datetime, timedelta
from typing import NamedTuple, Self

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.types.base import Type

SECOND = 10**7
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND


def day_ticks(year: int, month: int, day: int) -> int:
    return (date(year, month, day).toordinal() - 1) * DAY


BASE = day_ticks(1900, 1, 1)  # day 0 of a datetime, and the day of a time
END = day_ticks(9999, 12, 31) + DAY
RANGES = {
    "datetime": range(day_ticks(1753, 1, 1), END),
    "smalldatetime": range(BASE, day_ticks(2079, 6, 7)),
}


class Moment(NamedTuple):
    ticks: int  # on its own clock, since the year 1
    offset: int = 0  # in minutes

    @classmethod
    def of(cls, clock: datetime, fraction: int | None = None) -> Self:
        seconds = clock.hour * 3600 + clock.minute * 60 + clock.second
        fraction = clock.microsecond * 10 if fraction is None else fraction
        offset = (clock.utcoffset() or timedelta()) // timedelta(minutes=1)
        return cls((clock.toordinal() - 1) * DAY + seconds * SECOND + fraction, offset)

    @property
    def clock(self) -> datetime:
        """In whole seconds."""
        return datetime.min + timedelta(seconds=self.ticks // SECOND)  # noqa: DTZ901

    @property
    def fraction(self) -> int:
        return self.ticks % SECOND

    @property
    def instant(self) -> int:
        return self.ticks - self.offset * MINUTE

    @property
    def zone(self) -> str:
        hours, minutes = divmod(abs(self.offset), 60)
        return f"{'-' if self.offset < 0 else '+'}{hours:02}:{minutes:02}"

    def at(self, offset: int) -> "Moment":
        return Moment(self.instant + offset * MINUTE, offset)


def rounded(ticks: int, step: int) -> int:
    return (ticks + step // 2) // step * step


def fitted(moment: Moment, target: Type) -> Moment:
    """As a type holds it. A datetime counts in 300ths of a second."""
    ticks = moment.ticks
    if target.name == "date":
        ticks -= ticks % DAY
    elif target.name in RANGES:
        ticks = ((ticks * 300 + SECOND // 2) // SECOND * SECOND + 150) // 300
        ticks = rounded(ticks, MINUTE) if target.name == "smalldatetime" else ticks
    else:
        step = 10 ** (7 - target.scale)
        ticks = rounded(ticks, step)
        ticks -= step * (ticks == END and moment.ticks < END)
    if target.name == "time":
        return Moment(BASE + ticks % DAY)
    if ticks not in RANGES.get(target.name, range(END)):
        raise failure(242, f"The conversion to {target.name} resulted in an out-of-range value.")
    return Moment(ticks, moment.offset if target.name == "datetimeoffset" else 0)


def shown(moment: Moment, kind: Type) -> Moment:
    """A datetime shows milliseconds: .003 for its 1/300."""
    return Moment(rounded(moment.ticks, 10_000)) if kind.name == "datetime" else moment


def iso(moment: Moment, kind: Type, digits: int | None = None, middle: str = " ") -> str:
    """With that many digits of a second. Without `digits`, with those that are not zeros."""
    moment = shown(moment, kind)
    day, clock = moment.clock.isoformat().split("T")
    fraction = f"{moment.fraction:07}"
    fraction = fraction.rstrip("0") if digits is None else fraction[:digits]
    clock += f".{fraction}" if fraction else ""
    return {"date": day, "time": clock}.get(kind.name) or f"{day}{middle}{clock}"
