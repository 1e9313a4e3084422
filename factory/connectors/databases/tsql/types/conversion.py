"""CAST, CONVERT, and the conversions that SQL Server makes unasked.

A value is an int, a Decimal at its scale, a float, a Moment, bytes, or a str. Text is in UTF-16
units, as SQL Server counts it, and a GUID is in lower case.
"""

import math
import re
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NamedTuple
from uuid import UUID

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure, overflow
from factory.connectors.databases.tsql.types import code_pages, date_text, moments, storage
from factory.connectors.databases.tsql.types.base import MAX, NUMBERS, Type
from factory.connectors.databases.tsql.types.moments import BASE, DAY, Moment
from factory.connectors.databases.tsql.types.numbers import MONEY_BITS, fit_number
from factory.connectors.databases.tsql.types.storage import Convert, same
from factory.connectors.databases.values import EXACT
from factory.definitions.base import describe

_PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_SPELLINGS = {
    "integer": re.compile(r"[-+]? *[0-9]{0,400}"),
    "decimal": re.compile(_PLAIN),
    "money": re.compile(r"[-+]?[0-9]*\.?[0-9]*"),
    "float": re.compile(rf"(?:{_PLAIN}(?:[eEdD][-+]?[0-9]+)?)?"),
}
_GUID = re.compile(r"\{?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.IGNORECASE)
_WIDTHS = {"bigint": 8, "int": 4, "smallint": 2, "tinyint": 1, "bit": 1}


class How(NamedTuple):
    is_explicit: bool = False
    style: int | None = None
    order: str = "mdy"  # SET DATEFORMAT
    column: str = ""  # that it goes into, where text is not cut short without an error
    cuts: bool = False  # even there, under SET ANSI_WARNINGS OFF


@lru_cache(maxsize=2048)
def converter(source: Type, target: Type, how: How = How()) -> Convert:  # noqa: B008
    """For values that are not null. Raises at once if the types do not go together."""
    if source.name == "null" or (source == target and not how.style):
        return same
    if target.name == "any":
        return storage.encoder(source)
    _check(source, target, how)
    if target.family in NUMBERS:
        return _to_number(source, target)
    if target.family == "moment":
        return _to_moment(source, target, how)
    if target.family == "text":
        write, fit = (
            _writer(source, target, how.style),
            _fitter(source, target, how.column * (not how.cuts)),
        )
        if source.family in ("text", "xml") and code_pages.narrows(source, target):
            return lambda value: fit(code_pages.narrowed(value, how.column))
        return lambda value: fit(write(value))
    if target.family == "binary":
        return _to_binary(source, target, how)
    if target.family == "guid":
        return _read_guid if source.family == "text" else _guid_of_bytes
    if (target.family, source.family) == ("xml", "text"):
        return same
    raise _unsupported(source, target)


def _unsupported(source: Type, target: Type) -> Untranslatable:
    return Untranslatable(f"a conversion from {source.name} to {target.name}")


def _check(source: Type, target: Type, how: How) -> None:
    names, families = {source.name, target.name}, {source.family, target.family}
    if families & {"opaque", "any"}:
        raise _unsupported(source, target)
    counts_days = bool(names & moments.RANGES.keys())
    clashes = (
        names == {"date", "time"}
        or ("moment" in families and bool(families & set(NUMBERS)) and not counts_days)
        or (bool(families & {"guid", "xml"}) and not families & {"text", "binary"})
        or "boolean" in families
    )
    if clashes:
        raise failure(206, f"Operand type clash: {source.name} is incompatible with {target.name}.")
    must_be_asked = (
        (source.family == "moment" and target.family in NUMBERS)
        or (source.family in ("text", "moment") and target.family == "binary")
        or (source.family, target.family) == ("xml", "text")
    )
    if must_be_asked and not how.is_explicit:
        raise failure(
            257,
            f"Implicit conversion from data type {source.name} to {target.name} is not allowed. "
            "Use the CONVERT function to run this query.",
        )


def _to_number(source: Type, target: Type) -> Convert:
    fit, is_whole = fit_number(target), target.family == "integer" and target.name != "bit"
    if source.family == "text":
        return lambda value: fit(_read_number(value, source, target))
    if source.family == "binary":
        if target.family != "integer":
            raise _unsupported(source, target)
        width = _WIDTHS[target.name]
        return lambda value: fit(
            int.from_bytes(value[-width:].rjust(width, b"\0"), signed=width > 1)
        )
    # Money and days are rounded to a whole number, and all else is cut.
    nearest = EXACT.to_integral_value if is_whole else same
    if source.family == "moment":
        return lambda value: fit(nearest(EXACT.divide(value.ticks - BASE, DAY)))
    return (lambda value: fit(nearest(value))) if source.name in MONEY_BITS else fit


def _read_number(value: str, source: Type, target: Type) -> Any:
    written, spelling = value.strip(" "), target.family
    if target.name == "bit" and written.lower() in ("true", "false"):
        return written.lower() == "true"
    if target.name in MONEY_BITS:
        written, spelling = re.sub(r"^([-+]?)[$£€¥] *", r"\1", written).replace(",", ""), "money"
    if not _SPELLINGS[spelling].fullmatch(written):
        raise failure(
            {"integer": 245, "money": 235}.get(spelling, 8114),
            f"Conversion failed when converting the {source.name} value '{value[:100]}' to "
            f"data type {target.name}.",
        )
    written = written.replace(" ", "") if re.search("[0-9]", written) else "0"
    return float(written.lower().replace("d", "e")) if spelling == "float" else Decimal(written)


def _to_moment(source: Type, target: Type, how: How) -> Convert:
    if source.family == "text":
        if how.style is not None and how.style not in date_text.STYLES:
            raise Untranslatable(f"CONVERT's style {how.style}")
        return lambda value: date_text.read(value, target, how.order, how.style)
    if source.family in NUMBERS:
        return lambda value: moments.fitted(Moment(BASE + _ticks_in(value)), target)
    if source.family != "moment":
        raise _unsupported(source, target)
    in_utc = how.style == 1 and target.name != "datetimeoffset"
    return lambda value: moments.fitted(value.at(0) if in_utc else value, target)


def _ticks_in(days: Any) -> int:
    """A part of a day is cut to 300ths of a second."""
    parts = EXACT.multiply(Decimal(repr(days) if isinstance(days, float) else days), 86400 * 300)
    return math.floor(parts) * moments.SECOND // 300


def _writer(source: Type, target: Type, style: int | None) -> Convert:
    if source.family == "moment" and (style is None or style in date_text.STYLES):
        return lambda value: date_text.write(value, source, style)
    if source.family == "binary" and style in (None, 0, 1, 2):
        if not style:
            return lambda value: code_pages.decoded(value, target)
        even = target.size - target.size % 2
        return lambda value: ("0x" * (style == 1) + value.hex().upper())[:even]
    if source.name in MONEY_BITS:
        places, commas = (4 if style in (2, 126) else 2), "," * (style not in (None, 0, 2, 126))
        return lambda value: f"{EXACT.quantize(value, Decimal(1).scaleb(-places)):{commas}f}"
    if source.family == "float" and (style or 0) in (0, 1, 2, 3):
        layout = (".6g", ".7e", ".15e", ".16e")[style or 0]
        return lambda value: re.sub(r"(e[-+])(\d\d)$", r"\g<1>0\2", format(value + 0, layout))
    writers: dict[str, Convert] = {"decimal": "{:f}".format, "guid": str.upper, "integer": str}
    if source.family in ("moment", "binary", "float"):
        raise Untranslatable(f"CONVERT's style {style}")
    return writers.get(source.family, same)


def _fitter(source: Type, target: Type, column: str) -> Convert:
    size, is_padded = target.size, "var" not in target.name

    def fit(text: str) -> str:
        if len(text) > size:
            if source.name in ("int", "smallint", "tinyint") and not target.is_unicode:
                text = "*"
            elif source.family in (*NUMBERS, "guid"):
                raise overflow(target)
            elif column and text[size:].strip(" "):
                raise _truncated(column, target)
        return text[:size].ljust(size) if is_padded else text[:size]

    return same if size == MAX else fit


def _truncated(column: str, target: Type) -> Exception:
    return failure(
        2628, f"String or binary data would be truncated in column '{column}', which is {target}."
    )


def _to_binary(source: Type, target: Type, how: How) -> Convert:
    size, is_padded = target.size, target.name != "varbinary"
    if source.family == "integer":
        width = _WIDTHS[source.name]
        padded = size if is_padded else 0
        return lambda value: value.to_bytes(width, signed=width > 1)[-size:].rjust(padded, b"\0")
    makers: dict[str, Convert] = {
        "binary": same,
        "guid": lambda value: UUID(value).bytes_le,
        "text": partial(_read_hex, how.style)
        if how.style
        else partial(code_pages.encoded, kind=source),
    }
    if source.family not in makers:
        raise _unsupported(source, target)

    def fit(value: Any) -> bytes:
        data: bytes = makers[source.family](value)
        if how.column and not how.cuts and data[size:].strip(b"\0"):
            raise _truncated(how.column, target)
        return data[:size].ljust(size, b"\0") if is_padded else data[:size]

    return fit


def _read_hex(style: int, text: str) -> bytes:
    if not re.fullmatch(f"{'0[xX]' * (style == 1)}(?:[0-9a-fA-F]{{2}})*", text):
        raise failure(8114, f"Error converting {describe(text)} to varbinary.")
    return bytes.fromhex(text[2 * (style == 1) :])


def _read_guid(text: str) -> str:
    if found := _GUID.match(text):
        return found[1].lower()
    raise failure(8169, f"Conversion failed when converting {describe(text)} to uniqueidentifier.")


def _guid_of_bytes(data: bytes) -> str:
    return str(UUID(bytes_le=data[:16].ljust(16, b"\0")))
