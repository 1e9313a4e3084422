""".NET's standard and custom date formats."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from .cultures import ENGLISH, Culture
from .errors import ExpressionError
from .timestamps import Timestamp

MAX_FORMAT_LENGTH = 1000

# Standard formats that are the same in every locale.
_INVARIANT = {
    "o": "yyyy-MM-ddTHH:mm:ss.fffffffK",
    "O": "yyyy-MM-ddTHH:mm:ss.fffffffK",
    "s": "yyyy-MM-ddTHH:mm:ss",
    "u": "yyyy-MM-dd HH:mm:ssZ",
    "r": "ddd, dd MMM yyyy HH:mm:ss 'GMT'",
    "R": "ddd, dd MMM yyyy HH:mm:ss 'GMT'",
}
# Standard formats made of other ones.
_COMPOSED = {"": "dT", "f": "Dt", "F": "DT", "g": "dt", "G": "dT", "U": "DT", "M": "m", "Y": "y"}

_TOKEN = re.compile(
    r"""%(?P<lone>[^%'"\\])
    | (?P<field>(?P<letter>[dfFghHmMstyz])(?P=letter)*+|[K/:])
    | (?P<quote>['"])(?P<quoted>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)
    | \\(?P<escaped>.)
    | (?P<plain>[^%'"\\])""",
    re.VERBOSE | re.DOTALL,
)


class Field(NamedTuple):
    letter: str
    width: int


def format_timestamp(timestamp: Timestamp, format: str = "o", culture: Culture = ENGLISH) -> str:
    if format == "o":  # nearly every call
        return f"{timestamp.clock.isoformat()}.{timestamp.fraction:07}{timestamp.suffix}"
    if format in _INVARIANT:
        culture = ENGLISH
    parts = read_format(format, culture)
    if culture is not ENGLISH and (Field("d", 1) in parts or Field("d", 2) in parts):
        culture = culture._replace(
            months=culture.genitive_months, short_months=culture.short_genitive_months
        )
    text = ""
    for part in parts:
        if isinstance(part, str):
            text += part
        elif written := _FIELDS[part.letter](timestamp, part.width, culture):
            text += written
        elif part.letter == "F":
            text = text.removesuffix(".")
    return text


def format_datetime(moment: datetime, format: str = "o") -> str:
    """Write a datetime in a .NET format. One that has a zone is written in UTC."""
    return format_timestamp(Timestamp.of(moment), format)


def read_format(format: str, culture: Culture = ENGLISH) -> tuple[str | Field, ...]:
    """A standard or custom format as its fields and the literal text between them."""
    if len(format) > MAX_FORMAT_LENGTH:
        raise ExpressionError(f"A date format has at most {MAX_FORMAT_LENGTH:,} characters.")
    if len(format) > 1:
        return _read_custom(format)
    if format in _INVARIANT:
        return _read_custom(_INVARIANT[format])
    if format not in _COMPOSED and format not in culture.patterns:
        raise ExpressionError(
            "A date format of one character must be a standard one, such as 'o' or 'D'. "
            "Put % before a lone custom specifier, as in '%h'.",
            found=format,
        )
    letters = _COMPOSED.get(format, format)
    return _read_custom(" ".join(culture.patterns[letter] for letter in letters))


@lru_cache(maxsize=256)
def _read_custom(format: str) -> tuple[str | Field, ...]:
    parts: list[str | Field] = []
    position = 0
    while position < len(format):
        token = _TOKEN.match(format, position)
        if token is None:
            reason = "The date format has an unclosed quote, or a \\ or % with nothing to apply to."
            raise ExpressionError(reason, found=format)
        position = token.end()
        run = token["field"] or token["lone"]
        if run and run[0] in "fF" and len(run) > 7:
            raise ExpressionError("A date format has at most 7 fraction digits.", found=format)
        if run and run[0] in _FIELDS:
            parts.append(Field(run[0], len(run)))
        else:
            quoted = re.sub(r"(?s)\\(.)", r"\1", token["quoted"] or "")
            parts.append(run or token["escaped"] or token["plain"] or quoted)
    return tuple(parts)


def _number(value: int, width: int) -> str:
    return str(value).zfill(min(width, 2))


def _named(value: int, width: int, short_name: str, name: str) -> str:
    return _number(value, width) if width < 3 else short_name if width == 3 else name


def _year(time: Timestamp, width: int, culture: Culture) -> str:
    return str(time.clock.year if width > 2 else time.clock.year % 100).zfill(width)


def _month(time: Timestamp, width: int, culture: Culture) -> str:
    month = time.clock.month
    return _named(month, width, culture.short_months[month - 1], culture.months[month - 1])


def _day(time: Timestamp, width: int, culture: Culture) -> str:
    weekday = time.clock.weekday()
    return _named(time.clock.day, width, culture.short_days[weekday], culture.days[weekday])


def _half(time: Timestamp, width: int, culture: Culture) -> str:
    return culture.halves[time.clock.hour // 12][: 1 if width == 1 else None]


_FIELDS: dict[str, Callable[[Timestamp, int, Culture], str]] = {
    "y": _year,
    "M": _month,
    "d": _day,
    "t": _half,
    "H": lambda time, width, _: _number(time.clock.hour, width),
    "h": lambda time, width, _: _number(time.clock.hour % 12 or 12, width),
    "m": lambda time, width, _: _number(time.clock.minute, width),
    "s": lambda time, width, _: _number(time.clock.second, width),
    "f": lambda time, width, _: f"{time.fraction:07}"[:width],
    "F": lambda time, width, _: f"{time.fraction:07}"[:width].rstrip("0"),
    "K": lambda time, width, _: time.suffix,
    # As in Azure, whose machines run on UTC, even after a zone conversion.
    "z": lambda time, width, _: {1: "+0", 2: "+00"}.get(width, "+00:00"),
    "g": lambda time, width, culture: culture.era,
    "/": lambda time, width, culture: culture.date_separator,
    ":": lambda time, width, culture: culture.time_separator,
}
