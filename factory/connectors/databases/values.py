"""Single values: converting them as SQL Server would, and showing them as JSON."""

import math
import re
from base64 import b64encode
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any
from uuid import UUID

from factory.connectors.databases import types
from factory.connectors.databases.errors import BadData
from factory.definitions.base import describe
from factory.definitions.times import format_timespan, iso

EXACT = Context(prec=100, rounding=ROUND_HALF_UP)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
SLASHED = re.compile(r"(\d{4})/(\d\d)/(\d\d)")
US_DATE = re.compile(r"(\d\d?)/(\d\d?)/(\d{4})")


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
            written = str(moment(value) if isinstance(value, datetime) else value)
            return written.rstrip("0") if "." in written else written
        case timedelta():
            return format_timespan(value)
    return str(value)


def number(value: Any) -> Decimal:
    written = text(value).strip()
    if not NUMBER.fullmatch(written):
        raise BadData(f"{describe(value)} is not a number.")
    return Decimal(written)


def moment(value: Any) -> datetime:
    """A time without a zone. One that has an offset is moved to UTC."""
    if isinstance(value, int | float):
        return datetime.fromisoformat("1900-01-01") + timedelta(days=value)
    if not isinstance(value, datetime):
        written = str(value).strip().upper()
        if "/" in written:
            written = SLASHED.sub(r"\1-\2-\3", written)
            written = US_DATE.sub(lambda d: f"{d[3]}-{d[1]:0>2}-{d[2]:0>2}", written)
        value = datetime.fromisoformat(written)
    found: datetime = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    return found


def json_value(value: Any) -> Any:
    match value:
        case Decimal() if value.is_finite():
            if value == value.to_integral_value():
                return int(value)
            return float(value) if Decimal(repr(float(value))) == value else text(value)
        case float() if not math.isfinite(value):
            return str(value)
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


def _time(value: Any) -> time:
    written = str(value).strip()
    return time.fromisoformat(written) if written[2:3] == ":" else moment(value).time()


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "BLOB": lambda value: value if isinstance(value, bytes) else text(value).encode(),
    "BOOLEAN": _boolean,
    "DATE": lambda value: moment(value).date(),
    "DOUBLE": lambda value: value if isinstance(value, float) else float(number(value)),
    "TIME": _time,
    "TIMESTAMP": moment,
    "TIMESTAMPTZ": lambda value: moment(value).replace(tzinfo=UTC),
    "UUID": lambda value: str(UUID(str(value))),
}
