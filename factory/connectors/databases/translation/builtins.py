"""Functions that SQL translated for SQLite calls.

None can go: views, defaults and checks that 0.1.0 stored in sandboxes call them by name.
"""

import fnmatch
import hashlib
import json
import math
import re
import sqlite3
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import uuid4

from dateutil.relativedelta import relativedelta

from factory.connectors.databases import types, values
from factory.connectors.databases.errors import BadData, SqlError, Untranslatable
from factory.connectors.databases.values import clock, number, stored, text
from factory.expressions import ExpressionError
from factory.expressions.dateformats import format_datetime

MAX_TEXT = 8 * 1024**2
# CONVERT's styles, as .NET formats.
STYLES = {
    8: "HH:mm:ss",
    12: "yyMMdd",
    20: "yyyy-MM-dd HH:mm:ss",
    21: "yyyy-MM-dd HH:mm:ss.fff",
    23: "yyyy-MM-dd",
    101: "MM/dd/yyyy",
    102: "yyyy.MM.dd",
    103: "dd/MM/yyyy",
    104: "dd.MM.yyyy",
    105: "dd-MM-yyyy",
    106: "dd MMM yyyy",
    108: "HH:mm:ss",
    110: "MM-dd-yyyy",
    111: "yyyy/MM/dd",
    112: "yyyyMMdd",
    120: "yyyy-MM-dd HH:mm:ss",
    121: "yyyy-MM-dd HH:mm:ss.fff",
    126: "yyyy-MM-ddTHH:mm:ss.FFF",
    127: "yyyy-MM-ddTHH:mm:ss.FFF",
}
DAY_FIRST_STYLES = (103, 104, 105)
DAY_FIRST = re.compile(r"(\d\d?)[-./](\d\d?)[-./](\d{4})")


def cast(value: Any, type_name: str, length: int | None, style: int | None) -> Any:
    if value is None:
        return None
    if style and type_name == "VARCHAR":
        if isinstance(value, bytes):
            value = "0x" * (style == 1) + value.hex().upper()
        elif style in STYLES:
            value = format_datetime(clock(value), STYLES[style])
        else:
            raise Untranslatable(f"CONVERT's style {style}")
    elif style in DAY_FIRST_STYLES and type_name in types.MOMENTS:
        value = DAY_FIRST.sub(r"\2/\1/\3", text(value))
    converted = values.convert(value, type_name)
    return converted[:length] if type_name == "VARCHAR" else converted


def try_cast(*arguments: Any) -> Any:
    try:
        return cast(*arguments)
    except (BadData, ValueError):
        return None


def assign(value: Any, type_name: str, length: int | None, column: str) -> Any:
    """A value on its way into a column, which SQLite would take whatever it is."""
    try:
        converted = values.convert(value, type_name)
    except BadData as error:
        raise BadData(f"Column '{column}': {error}") from None
    if length and isinstance(converted, str) and len(converted.rstrip(" ")) > length:
        raise BadData(f"Column '{column}' holds {length} characters, and would cut the text short.")
    return converted


def plus(left: Any, right: Any) -> Any:
    if isinstance(left, str) and isinstance(right, str):
        return left + right
    if isinstance(left, float) or isinstance(right, float):
        return float(number(left) + number(right))
    return values.EXACT.add(number(left), number(right))


def divide(left: Any, right: Any, fractional: int) -> Any:
    dividend, divisor = number(left), number(right)
    if not divisor:
        raise SqlError("Divide by zero error encountered.")
    if fractional or not (isinstance(left, int) and isinstance(right, int)):
        return float(dividend / divisor)
    return int(dividend // divisor)  # Decimal rounds towards zero, as SQL Server does


def dateadd(unit: str, amount: Any, value: Any) -> Any:
    moved = clock(value) + relativedelta(**{f"{unit}s": int(amount)})  # type: ignore[arg-type]
    # What a datetime lacks: the seventh digit, and the offset.
    rest = re.search(r"(?:\.\d{6}(\d+))?( [-+]\d\d:\d\d)?$", text(value))
    assert rest
    written = moved.isoformat(" ", "microseconds") + "".join(rest.groups(""))
    return values.convert(written, types.DATETIMEOFFSET)


def datepart(unit: str, value: Any) -> int:
    when = clock(value)
    new_year = when.replace(month=1, day=1)
    day_of_year = (when - new_year).days + 1
    computed = {
        "days": when.toordinal(),
        "dayofyear": day_of_year,
        "iso_week": when.isocalendar().week,
        "millisecond": when.microsecond // 1000,
        "quarter": (when.month + 2) // 3,
        "week": (day_of_year + new_year.isoweekday() % 7 + 6) // 7,
        "weekday": when.isoweekday() % 7 + 1,
    }
    return computed[unit] if unit in computed else int(getattr(when, unit))


def datename(unit: str, value: Any) -> str:
    named = {"month": "MMMM", "weekday": "dddd"}
    return (
        format_datetime(clock(value), named[unit]) if unit in named else str(datepart(unit, value))
    )


def eomonth(value: Any, months: int = 0) -> date:
    return clock(value).date().replace(day=1) + relativedelta(months=months + 1) - timedelta(1)


def format_(value: Any, pattern: str) -> str:
    if isinstance(value, str):
        return format_datetime(clock(value), pattern)
    digits = int(pattern[1:] or 2) if pattern[1:].isdecimal() or len(pattern) == 1 else None
    if pattern.strip("0") == "":
        return f"{round_(value, 0):0{len(pattern)}f}"
    if digits is not None and digits < 40 and pattern[0] in "NnFf":
        return f"{round_(value, digits):{',' * (pattern[0] in 'Nn')}f}"
    raise Untranslatable(f"FORMAT with the number format '{pattern}'")


def round_(value: Any, digits: int = 0, truncate: int = 0) -> Decimal:
    rounding = "ROUND_DOWN" if truncate else "ROUND_HALF_UP"
    return number(value).quantize(Decimal(1).scaleb(-digits), rounding, values.EXACT)


def stuff(value: Any, start: int, length: int, insert: Any) -> str | None:
    whole = text(value)
    if not 0 < start <= len(whole) or length < 0:
        return None
    return whole[: start - 1] + text(insert) + whole[start - 1 + length :]


def replicate(value: Any, times: int) -> str | None:
    if len(text(value)) * times > MAX_TEXT:
        raise BadData("REPLICATE would give more than 8 MB.")
    return text(value) * times if times >= 0 else None


def left(value: Any, count: int) -> str:
    if count < 0:
        raise BadData("LEFT and RIGHT cannot take a negative length.")
    return text(value)[:count]


def hashbytes(algorithm: str, value: Any) -> bytes:
    name = {"sha": "sha1"}.get(algorithm.lower(), algorithm.lower().replace("sha2_", "sha"))
    return hashlib.new(name, value if isinstance(value, bytes) else text(value).encode()).digest()


def like(value: Any, pattern: Any) -> bool:
    """With [a-c] and [^a-c], which only SQL Server's LIKE has."""
    marks = {"%": "*", "_": "?", "*": "[*]", "?": "[?]"}
    glob = re.sub(
        r"\[.+?\]|[%_*?]",
        lambda part: marks.get(part[0]) or part[0].replace("[^", "[!", 1),
        text(pattern).lower(),
    )
    return fnmatch.fnmatchcase(text(value).lower(), glob)


def patindex(pattern: Any, value: Any) -> int:
    whole, rest = text(value), text(pattern).lstrip("%")
    starts = range(len(whole) if text(pattern).startswith("%") else 1)
    return next((at + 1 for at in starts if like(whole[at:], rest)), 0)


def _joined(separator: Any, parts: tuple[Any, ...]) -> str:
    return text(separator or "").join(text(part) for part in parts if part is not None)


# These give NULL when any argument is NULL.
STRICT: dict[str, Callable[..., Any]] = {
    "ascii": lambda value: ord(text(value)[0]) if text(value) else None,
    "ceiling": lambda value: math.ceil(number(value)),
    "charindex": lambda part, whole, at=1: (
        text(whole).lower().find(text(part).lower(), max(at - 1, 0)) + 1
    ),
    "datefromparts": date,
    "datename": datename,
    "eomonth": eomonth,
    "floor": lambda value: math.floor(number(value)),
    "format": format_,
    "hashbytes": hashbytes,
    "len": lambda value: len(text(value).rstrip(" ")),
    "lower": lambda value: text(value).lower(),
    "nchar": chr,
    "patindex": patindex,
    "quotename": lambda name: "[" + text(name).replace("]", "]]") + "]",
    "replicate": replicate,
    "reverse": lambda value: text(value)[::-1],
    "round": round_,
    "space": lambda count: replicate(" ", count),
    "stuff": stuff,
    "translate": lambda value, old, new: text(value).translate(str.maketrans(old, new)),
    "upper": lambda value: text(value).upper(),
    "tsql_clock": lambda value: re.sub(r" [-+]\d\d:\d\d$", "", text(value)),
    "tsql_dateadd": dateadd,
    "tsql_datepart": datepart,
    "tsql_divide": divide,
    "tsql_left": left,
    "tsql_like": like,
    "tsql_plus": plus,
    "tsql_right": lambda value, count: left(text(value)[::-1], count)[::-1],
    "tsql_split": lambda value, separator: json.dumps(text(value).split(separator)),
}
LENIENT: dict[str, Callable[..., Any]] = {
    "choose": lambda at, *choices: choices[at - 1] if 0 < (at or 0) <= len(choices) else None,
    "concat": lambda *parts: _joined("", parts),
    "concat_ws": lambda separator, *parts: _joined(separator, parts),
    "isdate": lambda value: try_cast(text(value), "TIMESTAMP", None, None) is not None,
    "isnumeric": lambda value: try_cast(value, "DOUBLE", None, None) is not None,
    "newid": lambda: str(uuid4()),
    "tsql_assign": assign,
    "tsql_cast": cast,
    "tsql_try_cast": try_cast,
}


class OrderedJoin:
    """STRING_AGG ... WITHIN GROUP. After the separator come pairs: a key, and if it descends."""

    def __init__(self) -> None:
        self.rows: list[tuple[Any, ...]] = []

    def step(self, *row: Any) -> None:
        if row[0] is not None:
            self.rows.append(row)

    def finalize(self) -> str | None:
        if not self.rows:
            return None
        for at in reversed(range(2, len(self.rows[0]), 2)):
            self.rows.sort(key=partial(_sort_key, at), reverse=bool(self.rows[0][at + 1]))
        return _joined(self.rows[0][1], tuple(row[0] for row in self.rows))


def _sort_key(position: int, row: tuple[Any, ...]) -> tuple[int, Any]:
    value = row[position]
    if isinstance(value, str):
        return 2, value.lower()
    return (0, 0) if value is None else (1, number(value))


def install(connection: sqlite3.Connection, on_failure: Callable[[BaseException], None]) -> None:
    for name, function in (STRICT | LENIENT).items():
        wrapped = _wrapped(name, function, on_failure)
        connection.create_function(name, -1, wrapped, deterministic=name != "newid")
    connection.create_collation("instant", _compare_instants)
    connection.create_aggregate("tsql_string_agg", -1, OrderedJoin)  # type: ignore[arg-type]


def _compare_instants(*pair: str) -> int:
    one, other = (text(try_cast(each, types.DATETIME2, None, None) or each) for each in pair)
    return (one > other) - (one < other)


def _wrapped(
    name: str, function: Callable[..., Any], on_failure: Callable[[BaseException], None]
) -> Callable[..., Any]:
    strict = name in STRICT

    def call(*arguments: Any) -> Any:
        try:
            return None if strict and None in arguments else stored(function(*arguments))
        except (ValueError, TypeError, ArithmeticError, AttributeError, ExpressionError) as error:
            on_failure(BadData(f"{name.removeprefix('tsql_').upper()} failed: {error}"))
            raise
        except BaseException as error:
            on_failure(error)
            raise

    return call
