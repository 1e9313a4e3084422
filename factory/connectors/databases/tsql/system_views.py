"""The main columns of the views in sys and INFORMATION_SCHEMA that scripts read."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import objects
from factory.connectors.databases.tsql.objects import Object, id_of
from factory.connectors.databases.tsql.queries import sources
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Source
from factory.connectors.databases.tsql.tables import schemas
from factory.connectors.databases.tsql.tables.layouts import KEYS, ColumnLayout, Constraint
from factory.connectors.databases.tsql.tables.rules import Rules
from factory.connectors.databases.tsql.types.base import (
    BIGINT,
    BIT,
    INT,
    LONG_TEXT,
    MAX,
    SYSNAME,
    Type,
)

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

Reader = Callable[["Database"], Iterable[tuple[Any, ...]]]
# By the mark after a column.
_TYPES = {"#": INT, "+": BIGINT, "?": BIT, "%": Type("char", 2), "*": LONG_TEXT}
_DESCRIPTIONS = {
    "C": "CHECK_CONSTRAINT", "D": "DEFAULT_CONSTRAINT", "F": "FOREIGN_KEY_CONSTRAINT",
    "FN": "SQL_SCALAR_FUNCTION", "IF": "SQL_INLINE_TABLE_VALUED_FUNCTION", "SN": "SYNONYM",
    "P": "SQL_STORED_PROCEDURE", "PK": "PRIMARY_KEY_CONSTRAINT", "SO": "SEQUENCE_OBJECT",
    "TF": "SQL_TABLE_VALUED_FUNCTION", "TR": "SQL_TRIGGER", "U": "USER_TABLE",
    "UQ": "UNIQUE_CONSTRAINT", "V": "VIEW",
}  # fmt: skip


def _of(database: "Database", *codes: str) -> list[Object]:
    return [each for each in objects.every(database) if each.code in (codes or _DESCRIPTIONS)]


def _objects(*codes: str) -> tuple[str, Reader]:
    return (
        "name object_id# schema_id# parent_object_id# type% type_desc is_ms_shipped?",
        lambda database: (
            (
                *(each.name.name, each.id, id_of(each.schema)),
                *(id_of(each.parent.key) if each.parent else 0, each.code.ljust(2)),
                *(_DESCRIPTIONS[each.code], 0),
            )
            for each in _of(database, *codes)
        ),
    )


def _columns(database: "Database") -> Iterator[tuple[Object, int, ColumnLayout, str]]:
    for each in _of(database, "U", "V"):
        for number, column in enumerate(objects.columns(database, each), 1):
            yield each, number, column, column.type.name.replace("rowversion", "timestamp")


def _system_columns(database: "Database") -> Iterator[tuple[Any, ...]]:
    for of, number, column, name in _columns(database):
        kind, type_id = column.type, objects.TYPE_IDS.get(name)
        precision = kind.digits[0] if kind.family in ("decimal", "integer") else 0
        flags = (column.nullable, bool(column.identity), bool(column.computed))
        yield (
            column.name,
            of.id,
            number,
            type_id,
            type_id,
            objects.width(kind),
            precision,
            kind.scale,
            *flags,
        )


def _standard_columns(database: "Database") -> Iterator[tuple[Any, ...]]:
    for of, number, column, name in _columns(database):
        kind = column.type
        length = (
            (-1 if kind.size == MAX else kind.size) if kind.family in ("text", "binary") else None
        )
        is_exact = kind.family in ("decimal", "integer") and name != "bit"
        digits = kind.digits if is_exact else ({"float": 53, "real": 24}.get(name), None)
        place = (database.session.name, of.schema, of.name.name, column.name, number)
        fraction = kind.scale if kind.family == "moment" else None
        yield *place, "YES" if column.nullable else "NO", name, length, *digits, fraction


def _every_index(database: "Database") -> Iterator[tuple[Object, int, Constraint | None]]:
    for table in _of(database, "U"):
        yield from ((table, *each) for each in objects.indexes(database, table))


def _indexes(database: "Database") -> Iterator[tuple[Any, ...]]:
    for table, number, index in _every_index(database):
        name, kind = (index.name, index.kind) if index else ("", "")
        flags = (kind in KEYS, kind == "PRIMARY KEY", kind == "UNIQUE")
        yield name or None, table.id, number, *flags, bool(index and not index.is_enabled)


def _index_columns(database: "Database") -> Iterator[tuple[Any, ...]]:
    for table, number, index in _every_index(database):
        layout = database.catalog.require(table.name).layout
        keys, more = (index.columns, index.included) if index else ([], [])
        for n, at in enumerate(layout.positions([*keys, *more]), 1):
            yield table.id, number, n, at + 1, n * (n <= len(keys)), n > len(keys)


def _partitions(database: "Database") -> Iterator[tuple[Any, ...]]:
    for table, number, index in _every_index(database):
        store = database.catalog.require(table.name)
        if index and index.expression:
            takes = Rules.of(database, store).condition(index)
            rows = sum(bool(takes(row)) for _, row in store.rows())
        else:
            [[rows]] = database.session.fetch(f"SELECT count(*) FROM {store.sql}")
        yield table.id, number, 1, rows


def _reference_columns(database: "Database") -> Iterator[tuple[Any, ...]]:
    for each in _of(database, "F"):
        if (key := each.constraint) and key.parent and each.parent:
            own = database.catalog.require(each.parent).layout.positions(key.columns)
            theirs = database.catalog.require(key.parent).layout.positions(key.parent_columns)
            for n, (a, b) in enumerate(zip(own, theirs, strict=True), 1):
                yield each.id, n, id_of(each.parent.key), a + 1, id_of(key.parent.key), b + 1


def _references(database: "Database") -> Iterator[tuple[Any, ...]]:
    for row, each in zip(_objects("F")[1](database), _of(database, "F"), strict=True):
        if (key := each.constraint) and key.parent:
            yield *row, id_of(key.parent.key), not key.is_enabled


def _types(database: "Database") -> Iterator[tuple[Any, ...]]:
    yield from ((name, number, number, 0, 0) for name, number in objects.TYPE_IDS.items())
    for key, text in database.definitions.texts.items():
        if ".type:" in key:
            yield key.partition(":")[2], None, id_of(key.replace("type:", "", 1)), 1, text[0] == "("


def _named(*codes: str, **more: str) -> Reader:
    return lambda database: (
        (database.session.name, each.schema, each.name.name, *filter(None, [more.get(each.code)]))
        for each in _of(database, *codes, *more)
    )


def _key_columns(database: "Database") -> Iterator[tuple[Any, ...]]:
    for each in _of(database, "F", "PK", "UQ"):
        assert each.constraint
        assert each.parent
        for number, column in enumerate(each.constraint.columns, 1):
            yield each.schema, each.name.name, each.schema, each.parent.name, column, number


_CONSTRAINT = "CONSTRAINT_SCHEMA CONSTRAINT_NAME TABLE_SCHEMA TABLE_NAME"
_TABLE = "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME"
_COLUMNS = (
    "name object_id# column_id# system_type_id# user_type_id# max_length# precision# scale# "
    "is_nullable? is_identity? is_computed?",
    _system_columns,
)
VIEWS: dict[str, tuple[str, Reader]] = {
    "information_schema.columns": (
        f"{_TABLE} COLUMN_NAME ORDINAL_POSITION# IS_NULLABLE DATA_TYPE CHARACTER_MAXIMUM_LENGTH# "
        "NUMERIC_PRECISION# NUMERIC_SCALE# DATETIME_PRECISION#",
        _standard_columns,
    ),
    "information_schema.key_column_usage": (
        f"{_CONSTRAINT} COLUMN_NAME ORDINAL_POSITION#",
        _key_columns,
    ),
    "information_schema.routines": (
        "ROUTINE_CATALOG ROUTINE_SCHEMA ROUTINE_NAME ROUTINE_TYPE",
        _named(P="PROCEDURE", FN="FUNCTION", IF="FUNCTION", TF="FUNCTION"),
    ),
    "information_schema.schemata": (
        "SCHEMA_NAME",
        lambda it: zip(schemas.every(it).values(), strict=True),
    ),
    "information_schema.table_constraints": (
        f"{_CONSTRAINT} CONSTRAINT_TYPE",
        lambda database: (
            (each.schema, each.name.name, each.schema, each.parent.name, each.constraint.kind)
            for each in _of(database, "C", "F", "PK", "UQ")
            if each.parent and each.constraint
        ),
    ),
    "information_schema.tables": (f"{_TABLE} TABLE_TYPE", _named(U="BASE TABLE", V="VIEW")),
    "information_schema.views": (_TABLE, _named("V")),
    "sys.all_columns": _COLUMNS,
    "sys.all_objects": _objects(),
    "sys.check_constraints": _objects("C"),
    "sys.columns": _COLUMNS,
    "sys.default_constraints": _objects("D"),
    "sys.dm_db_partition_stats": ("object_id# index_id# partition_number# row_count+", _partitions),
    "sys.foreign_key_columns": (
        "constraint_object_id# constraint_column_id# parent_object_id# parent_column_id# "
        "referenced_object_id# referenced_column_id#",
        _reference_columns,
    ),
    "sys.foreign_keys": (f"{_objects()[0]} referenced_object_id# is_disabled?", _references),
    "sys.identity_columns": (_COLUMNS[0], lambda it: (r for r in _system_columns(it) if r[-2])),
    "sys.index_columns": (
        "object_id# index_id# index_column_id# column_id# key_ordinal# is_included_column?",
        _index_columns,
    ),
    "sys.indexes": (
        "name object_id# index_id# is_unique? is_primary_key? is_unique_constraint? is_disabled?",
        _indexes,
    ),
    "sys.partitions": ("object_id# index_id# partition_number# rows+", _partitions),
    "sys.key_constraints": _objects("PK", "UQ"),
    "sys.objects": _objects(),
    "sys.procedures": _objects("P"),
    "sys.schemas": (
        "name schema_id#",
        lambda it: ((s, id_of(s)) for s in schemas.every(it).values()),
    ),
    "sys.sequences": _objects("SO"),
    "sys.sql_modules": (
        "object_id# definition*",
        lambda it: (
            (each.id, objects.definition(it, each))
            for each in _of(it, "FN", "IF", "P", "TF", "TR", "V")
        ),
    ),
    "sys.synonyms": _objects("SN"),
    "sys.tables": _objects("U"),
    "sys.triggers": _objects("TR"),
    "sys.types": ("name system_type_id# user_type_id# is_user_defined? is_table_type?", _types),
    "sys.views": _objects("V"),
}


def source(plan: Plan, name: Name) -> Source | None:
    if name.schema.lower() not in ("sys", "information_schema"):
        return None
    if name.key not in VIEWS:
        raise Untranslatable(f"the system view {name}")
    plan.database.session.require_own(name)
    listed, read = VIEWS[name.key]
    columns = [
        (each.rstrip("".join(_TYPES)), _TYPES.get(each[-1], SYSNAME)) for each in listed.split()
    ]
    return sources.computed(plan, columns, lambda: read(plan.database))
