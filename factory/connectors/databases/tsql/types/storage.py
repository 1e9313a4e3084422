"""Values as SQLite holds them, which is also how a Copy and any other client write them."""

import re
import struct
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from factory.connectors.databases import types, values
from factory.connectors.databases.errors import BadData
from factory.connectors.databases.tsql.types import collation, moments
from factory.connectors.databases.tsql.types.base import (
    ANY,
    BIGINT,
    BIT,
    DATE,
    DATETIME2,
    DATETIMEOFFSET,
    FLOAT,
    GUID,
    INT,
    LONG_BINARY,
    LONG_TEXT,
    MAX,
    MAX_PRECISION,
    TIME,
    Type,
)
from factory.connectors.databases.tsql.types.moments import Moment
from factory.connectors.databases.tsql.types.numbers import fit_number
from factory.connectors.rows.base import Column
from factory.definitions.base import describe

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_FRACTION = re.compile(r"\.(\d+)")
_OF_COLUMNS = {
    "BIGINT": BIGINT,
    "BLOB": LONG_BINARY,
    "BOOLEAN": BIT,
    "DATE": DATE,
    "DOUBLE": FLOAT,
    "FLOAT": Type("real"),
    "INTEGER": INT,
    "SMALLINT": Type("smallint"),
    "TIME": Type("time", 0, 6),
    "TIMESTAMP": Type("datetime2", 0, 6),
    "TIMESTAMPTZ": DATETIMEOFFSET,
    "UTINYINT": Type("tinyint"),
    "UUID": GUID,
    types.ANY_DECIMAL: ANY,
    types.DATETIME2: DATETIME2,
    types.DATETIMEOFFSET: DATETIMEOFFSET,
    types.TIME7: TIME,
    types.UNDECLARED: ANY,
}
Convert = Callable[[Any], Any]


def same(value: Any) -> Any:
    return value


def units(text: str) -> str:
    """In UTF-16 units, where an emoji is two."""
    if text.isascii():
        return text
    return _ASTRAL.sub(lambda it: "%c%c" % struct.unpack("<2H", it[0].encode("utf-16-le")), text)  # noqa: UP031


def characters(text: str) -> str:
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


@lru_cache(maxsize=512)
def encoder(kind: Type) -> Convert:
    def moment(value: Moment) -> str:
        return moments.iso(value, kind) + f" {value.zone}" * bool(value.offset)

    encoders: dict[str, Convert] = {"decimal": values.stored, "moment": moment, "text": characters}
    encode = encoders.get(kind.family, characters if kind.name == "xml" else None)
    return (lambda value: None if value is None else encode(value)) if encode else same


@lru_cache(maxsize=512)
def decoder(kind: Type) -> Convert:
    """It refuses what another program has stored against the column's type."""
    decoders: dict[str, Convert] = {
        "binary": lambda cell: values.convert(cell, "BLOB"),
        "decimal": _decimal_reader(kind),
        "float": fit_number(kind if kind.family == "float" else FLOAT),
        "guid": lambda cell: values.convert(cell, "UUID"),
        "integer": lambda cell: cell if type(cell) is int else _integer(cell),
        "moment": lambda cell: _moment(cell, kind),
        "text": lambda cell: units(cell if type(cell) is str else values.text(cell)),
    }
    if not (read := decoders.get("text" if kind.name == "xml" else kind.family)):
        return same

    def decode(cell: Any) -> Any:
        try:
            return None if cell is None else read(cell)
        except (ValueError, TypeError):
            raise BadData(f"A column of type {kind} holds {describe(cell)}.") from None

    return decode


def _decimal_reader(kind: Type) -> Convert:
    step = Decimal(1).scaleb(-kind.scale)
    return lambda cell: values.EXACT.quantize(values.number(cell), step)


def _integer(cell: Any) -> int:
    return int({"true": 1, "false": 0}.get(str(cell).lower(), values.text(cell)))


@lru_cache(maxsize=4096)
def _moment(cell: Any, kind: Type) -> Moment:
    text = f"1900-01-01 {cell}" if kind.name == "time" and str(cell)[2:3] == ":" else str(cell)
    digits = found[1] if (found := _FRACTION.search(text)) else ""
    clock = datetime.fromisoformat(text.replace(" +", "+").replace(" -", "-"))
    moment = Moment.of(clock, int(digits[:7].ljust(7, "0")))
    return moments.fitted(moment if kind.name in ("datetimeoffset", "date") else moment.at(0), kind)


def publisher(kind: Type) -> Convert:
    """Gives a value as the rest of Headrace has it, for the type of `column_of`."""
    encode, type_name = encoder(kind), column_of("", kind).type
    if kind.family == "moment" or kind.name == "bit":
        return lambda value: values.convert(encode(value), type_name)
    if kind.name == "real":
        return _shortest
    return same if kind.family == "decimal" else encode


def _shortest(real: float | None) -> float | None:
    """The fewest digits that give it."""
    fit = fit_number(Type("real"))
    written = (float(f"{real:.{count}g}") for count in range(6, 10))
    return real and next(
        (it for it in written if abs(it) <= 3.4028235e38 and fit(it) == real), real
    )


def key_of(kind: Type) -> Callable[[Any], Any]:
    """Gives what SQLite and Python both compare and sort as SQL Server does the values."""
    keys: dict[str, Convert] = {
        "binary": lambda value: value.rstrip(b"\0"),
        "guid": _guid_key,
        "moment": lambda value: value.instant,
    }
    if kind.family == "text":
        return collation.sorter(kind)
    if kind.family != "decimal":
        return keys.get(kind.family, same)
    if kind.size <= 18 or kind.name == "money":
        return lambda value: int(values.EXACT.scaleb(value, kind.scale))
    shift = 2 * 10**kind.size
    return lambda value: str(int(values.EXACT.scaleb(value, kind.scale)) + shift)


def _guid_key(guid: str) -> str:
    """The last group counts most, and the first three are read from their ends."""
    *first, fourth, last = guid.split("-")
    return last + fourth + bytes.fromhex("".join(first))[::-1].hex()


def column_of(name: str, kind: Type, *, nullable: bool = True) -> Column:
    """As the rest of Headrace describes it."""
    if kind.name == "any":
        return Column(name, types.UNDECLARED, nullable)
    if kind.name == "decimal" and kind.size > MAX_PRECISION:
        return Column(name, types.ANY_DECIMAL, nullable)
    return types.declared_column(name, str(kind.plain), "tsql", nullable=nullable)


def type_of(column: Column) -> Type:
    if size := types.decimal_size(portable := types.portable(column.type)):
        return Type("decimal", *size)
    if portable not in _OF_COLUMNS:
        return Type("nvarchar", column.length or MAX) if column.length else LONG_TEXT
    kind = _OF_COLUMNS[portable]
    return kind if column.digits is None else Type(kind.name, 0, min(column.digits, 7))


def type_of_value(value: Any) -> Type:
    """Of one that nothing declares."""
    if isinstance(value, Decimal):
        scale = max(-int(value.as_tuple().exponent), 0)
        return Type("decimal", max(value.adjusted() + 1, 0) + scale or 1, scale)
    known = {bool: BIT, bytes: LONG_BINARY, float: FLOAT, int: BIGINT, type(None): Type("null")}
    return known.get(type(value), LONG_TEXT)
