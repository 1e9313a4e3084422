"""Single values: converting them as SQL Server would, and showing them as JSON."""

import math
import re
from base64 import b64encode
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any
from uuid import UUID

from factory.connectors.databases import types
from factory.connectors.databases.errors import BadData
from factory.connectors.rows.types import DURATION
from factory.definitions.base import describe
from factory.definitions.times import iso

EXACT = Context(prec=100, rounding=ROUND_HALF_UP)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
SLASHED = re.compile(r"(\d{4})/(\d\d)/(\d\d)")
US_DATE = re.compile(r"(\d\d?)/(\d\d?)/(\d{4})")
SEVENTH_DIGIT = re.compile(r":\d\d\.\d{6}(\d{0,2}[1-9])")


class Ticks(str):
    """A time with a seventh digit, which Python's own types lack, as `text` would write it."""


def convert(value: Any, type_name: str) -> Any:
    if value is None:
        return None
    try:
        if type_name in types.INTEGERS:
            return _integer(value, types.INTEGERS[type_name])
        if type_name.startswith("DECIMAL"):
            return _decimal(value, types.decimal_size(type_name))
        converter: Callable[[Any], Any] = _CONVERTERS.get(type_name) or text
        return converter(value)
    except (ValueError, TypeError, ArithmeticError):
        raise BadData(f"{describe(value)} cannot be converted to {type_name}.") from None


def text(value: Any) -> str:
    match value:
        case bool():
            return str(int(value))
        case bytes():
            return value.decode(errors="replace")
        case Decimal():
            return format(value, "f")
        case float():
            return format(value, f".{types.FLOAT_DIGITS}g")
        case datetime() | time():
            clock = str(value.replace(tzinfo=None))
            offset = value.isoformat()[-6:] if value.utcoffset() else ""
            return f"{clock.rstrip('0') if '.' in clock else clock} {offset}".strip()
        case timedelta():
            hours, rest = divmod(abs(value), timedelta(hours=1))
            minutes = text((datetime.min + rest).time())[2:]  # noqa: DTZ901
            return f"{'-' * (value < timedelta())}{hours:02}{minutes}"
    return str(value)


def number(value: Any) -> Decimal:
    written = text(value).strip()
    if not NUMBER.fullmatch(written):
        raise BadData(f"{describe(value)} is not a number.")
    return Decimal(written)


def stored(value: Any) -> Any:
    """In the form that SQLite keeps."""
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise BadData(f"{value} is not a number.")
        if value == int(value) and int(value) in types.INTEGERS["BIGINT"]:
            return int(value)
        short = EXACT.normalize(value)
        # A numeric column would round longer digits, even given as text. It leaves bytes alone.
        fits = len(short.as_tuple().digits) <= types.FLOAT_DIGITS
        return float(value) if fits else text(short).encode()
    return text(value) if isinstance(value, date | time) else value


def moment(value: Any) -> datetime:
    """A time without a zone. One that has an offset is moved to UTC."""
    found = _as_written(value)
    return found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found


def clock(value: Any) -> datetime:
    """A time without a zone, as a clock at its offset showed it."""
    return _as_written(value).replace(tzinfo=None)


def _as_written(value: Any) -> datetime:
    if isinstance(value, int | float):
        return datetime.fromisoformat("1900-01-01") + timedelta(days=value)
    if isinstance(value, datetime):
        return value
    written = re.sub(r" (?=[-+]\d\d:\d\d$)", "", str(value).strip().upper())
    if "/" in written:
        written = SLASHED.sub(r"\1-\2-\3", written)
        written = US_DATE.sub(lambda d: f"{d[3]}-{d[1]:0>2}-{d[2]:0>2}", written)
    return datetime.fromisoformat(written)


def _with_offset(value: Any) -> datetime:
    found = _as_written(value)
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def _with_ticks(coarse: Callable[[Any], datetime | time], value: Any) -> Any:
    found = coarse(value)
    if not (isinstance(value, str) and (seventh := SEVENTH_DIGIT.search(value))):
        return found
    whole = text(found.replace(microsecond=0))
    return Ticks(re.sub(r"(?<=\d\d:\d\d:\d\d)", f".{found.microsecond:06}{seventh[1]}", whole))


def json_value(value: Any) -> Any:
    match value:
        case Decimal() if value.is_finite():
            if value == value.to_integral_value():
                return int(value)
            return float(value) if Decimal(repr(float(value))) == value else text(value)
        case float() if not math.isfinite(value):
            return str(value)
        case Ticks() | datetime() if "-" in (written := text(value)):
            day, time_of_day, *offset = written.split()
            return f"{day}T{time_of_day}{offset[0] if offset else 'Z'}"
        case None | bool() | int() | float() | str():
            return value
        case date():
            return iso(moment(value).replace(tzinfo=UTC))
        case bytes():
            return b64encode(value).decode()
    return text(value)


def _integer(value: Any, allowed: range) -> int:
    if isinstance(value, str) and not re.fullmatch(r"\s*[-+]?[0-9]+\s*", value):
        raise ValueError
    whole = int(Decimal(value.decode()) if isinstance(value, bytes) else value)
    if whole not in allowed:
        raise OverflowError
    return whole


def _decimal(value: Any, size: tuple[int, int] | None) -> Decimal:
    amount = number(value)
    if size is None:
        return amount
    precision, scale = size
    amount = EXACT.quantize(amount, Decimal(1).scaleb(-scale))
    if amount.copy_abs() >= 10 ** (precision - scale):
        raise OverflowError
    return amount


def _boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    return word == "true" if word in ("true", "false") else bool(number(value))


def _float(value: Any) -> float:
    return value if isinstance(value, float) else float(number(value))


def _time(value: Any) -> time:
    written = str(value).strip()
    return time.fromisoformat(written) if written[2:3] == ":" else clock(value).time()


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "BLOB": lambda value: value if isinstance(value, bytes) else text(value).encode(),
    "BOOLEAN": _boolean,
    "DATE": lambda value: clock(value).date(),
    "DOUBLE": _float,
    "FLOAT": _float,
    "TIME": _time,
    "TIMESTAMP": moment,
    "TIMESTAMPTZ": lambda value: moment(value).replace(tzinfo=UTC),
    types.DATETIME2: partial(_with_ticks, moment),
    types.DATETIMEOFFSET: partial(_with_ticks, _with_offset),
    types.TIME7: partial(_with_ticks, _time),
    DURATION: lambda value: value if isinstance(value, timedelta) else _time(value),
    "UUID": lambda value: str(UUID(str(value))),
}
