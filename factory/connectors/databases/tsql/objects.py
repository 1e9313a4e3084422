"""The database's objects, as its system views and functions tell of them."""

import re
import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.queries import sources
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.tables.layouts import KEYS, ColumnLayout, Constraint
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import MAX, Type

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

TYPE_IDS = {
    "uniqueidentifier": 36, "date": 40, "time": 41, "datetime2": 42, "datetimeoffset": 43,
    "tinyint": 48, "smallint": 52, "int": 56, "smalldatetime": 58, "real": 59, "money": 60,
    "datetime": 61, "float": 62, "bit": 104, "decimal": 106, "smallmoney": 122, "bigint": 127,
    "varbinary": 165, "varchar": 167, "binary": 173, "char": 175, "timestamp": 189,
    "nvarchar": 231, "nchar": 239, "xml": 241,
}  # fmt: skip
_WIDTHS = {
    "bit": 1, "tinyint": 1, "smallint": 2, "int": 4, "bigint": 8, "real": 4, "float": 8,
    "smallmoney": 4, "money": 8, "date": 3, "smalldatetime": 4, "datetime": 8, "null": 4,
    "uniqueidentifier": 16,
}  # fmt: skip
_CONSTRAINTS = {
    "CHECK": "C",
    "DEFAULT": "D",
    "FOREIGN KEY": "F",
    "PRIMARY KEY": "PK",
    "UNIQUE": "UQ",
}


def id_of(key: str) -> int:
    """It follows from the name, so it needs no keeping."""
    return 1 if key.lower() == "dbo" else zlib.crc32(key.lower().encode()) >> 1


def width(kind: Type) -> int:
    """The bytes that a column takes, or -1 for MAX."""
    if kind.family in ("text", "binary") and kind.size != MAX:
        return kind.size * (1 + kind.is_unicode)
    if clock := {"time": 3, "datetime2": 6, "datetimeoffset": 8}.get(kind.name):
        return clock + (kind.scale > 2) + (kind.scale > 4)
    if kind.name == "decimal":
        return 5 + 4 * sum(kind.size > digits for digits in (9, 19, 28))
    return _WIDTHS.get(kind.name, -1)


@dataclass(frozen=True)
class Object:
    name: Name
    code: str  # its type
    parent: Name | None = None
    constraint: Constraint | None = None

    @property
    def id(self) -> int:
        return id_of(self.name.key)

    @property
    def schema(self) -> str:
        return self.name.schema or "dbo"


def every(database: "Database") -> list[Object]:
    found = [Object(name, code) for name, code in database.catalog.names()]
    for table in list(found):
        for n, each in enumerate(database.catalog.require(table.name).layout.constraints):
            if code := _CONSTRAINTS.get(each.kind):
                name = Name(table.name.schema, each.name or f"{code}__{table.name.name}__{n}")
                found.append(Object(name, code, table.name, each))
    for routine in database.definitions.routines():
        parent = routine.subject[0] if routine.kind == "TRIGGER" else None
        found += [Object(routine.name, routine.code, parent)] * (not routine.name.temporary)
    return found


def find(database: "Database", name: Name) -> Object | None:
    if routine := database.definitions.routine(name):
        return Object(routine.name, routine.code)
    if name.temporary:
        return Object(name, "U") if database.has_table(name) else None
    tables = (Object(each, code) for each, code in database.catalog.names() if each.key == name.key)
    return next(tables, None) or next((c for c in every(database) if c.name.key == name.key), None)


def columns(database: "Database", of: Object) -> list[ColumnLayout]:
    if of.code not in ("U", "V"):
        return []
    if store := database.catalog.find(of.name):
        return store.layout.columns
    fields = sources.named(Plan(database), of.name).fields
    return [ColumnLayout(each.name, each.value.type.plain) for each in fields]


def definition(database: "Database", of: Object) -> str | None:
    text = None if of.code in ("SN", "SO") else database.definitions.text(of.name)
    return text and storage.units(re.sub(r"(?i)^(CREATE\s+OR\s+)?ALTER", "CREATE", text))


def indexes(database: "Database", table: Object) -> list[tuple[int, Constraint | None]]:
    """By their ids: 1 is the clustered one, and 0 stands for a table that has none."""
    layout = database.catalog.require(table.name).layout
    listed = [each for each in layout.constraints if each.kind in (*KEYS, "INDEX")]
    keys = (each for each in listed if each.kind == "PRIMARY KEY" and each.is_clustered is None)
    clustered = next((each for each in listed if each.is_clustered), None) or next(keys, None)
    others = enumerate((each for each in listed if each is not clustered), 2)
    return [(int(bool(clustered)), clustered), *others]
