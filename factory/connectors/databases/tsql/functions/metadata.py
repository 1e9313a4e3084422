"""Functions that tell of the database and its objects."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import objects
from factory.connectors.databases.tsql.functions.registry import TEXT, Call, function
from factory.connectors.databases.tsql.queries import sources
from factory.connectors.databases.tsql.queries.scopes import Scope, Source, compiles
from factory.connectors.databases.tsql.queries.values import Value, apply, changing, constant
from factory.connectors.databases.tsql.tables import schemas
from factory.connectors.databases.tsql.types.base import (
    BOOLEAN,
    INT,
    LONG_TEXT,
    SYSNAME,
    Type,
    common,
)

_PROPERTIES = {"isprocedure": ("P",), "istable": ("U",), "isusertable": ("U",), "isview": ("V",)}
_OF_COLUMNS: dict[str, Callable[[int, Any], int]] = {
    "allowsnull": lambda _, column: column.nullable,
    "columnid": lambda number, _: number,
    "iscomputed": lambda _, column: bool(column.computed),
    "isidentity": lambda _, column: bool(column.identity),
}


def _asking(call: Call, kind: Type, ask: Any, *kinds: Type) -> Value:
    """Its answer can change from one statement to the next."""
    database = changing(INT, lambda: call.scope.database)
    return apply(kind, ask, database, *call.taking(*kinds))


@function("OBJECT_ID", 1, 2)
def _object_id(call: Call) -> Value:
    def find(database: Any, written: str, code: str = "") -> int | None:
        found = objects.find(database, database.in_scope(Name.parse(written)))
        return found.id if found and code.strip().upper() in ("", found.code) else None

    return _asking(call, INT, find, TEXT)


def _by_id(database: Any, number: int) -> objects.Object | None:
    return next((each for each in objects.every(database) if each.id == number), None)


@function("OBJECT_NAME OBJECT_SCHEMA_NAME", 1)
def _object_name(call: Call) -> Value:
    def name(database: Any, number: int) -> str | None:
        found = _by_id(database, number)
        return (found.schema if "SCHEMA" in call.name else found.name.name) if found else None

    return _asking(call, SYSNAME, name, INT)


@function("OBJECTPROPERTY", 2)
def _property(call: Call) -> Value:
    wanted = str(call.scope.constant(call.nodes[1], "a property")).lower()
    if wanted not in _PROPERTIES:
        raise Untranslatable(f"OBJECTPROPERTY's {wanted}")

    def has(database: Any, number: int, _: str) -> int | None:
        return (
            int(found.code in _PROPERTIES[wanted]) if (found := _by_id(database, number)) else None
        )

    return _asking(call, INT, has, INT, TEXT)


@function("SCHEMA_ID", 0, 1)
def _schema_id(call: Call) -> Value:
    def find(database: Any, name: str = "dbo") -> int | None:
        return objects.id_of(name) if name.lower() in schemas.every(database) else None

    return _asking(call, INT, find, TEXT)


@function("SCHEMA_NAME", 0, 1)
def _schema_name(call: Call) -> Value:
    def find(database: Any, number: int = 1) -> str | None:
        return next(
            (s for s in schemas.every(database).values() if objects.id_of(s) == number), None
        )

    return _asking(call, SYSNAME, find, INT)


@function("TYPE_ID", 1)
def _type_id(call: Call) -> Value:
    def find(database: Any, written: str) -> int | None:
        name = Name.parse(written)
        is_own = database.definitions.text(name, "type")
        return objects.id_of(name.key) if is_own else objects.TYPE_IDS.get(name.name.lower())

    return _asking(call, INT, find, TEXT)


@function("TYPE_NAME", 1)
def _type_name(call: Call) -> Value:
    names = {number: name for name, number in objects.TYPE_IDS.items()}
    return call.giving(SYSNAME, names.get, *call.taking(INT))


@function("COL_LENGTH", 2)
def _column_length(call: Call) -> Value:
    def length(database: Any, table: str, name: str) -> int | None:
        found = objects.find(database, Name.parse(table))
        columns = objects.columns(database, found) if found else []
        return next(
            (objects.width(c.type) for c in columns if c.name.lower() == name.lower()), None
        )

    return _asking(call, Type("smallint"), length, TEXT)


@function("COLUMNPROPERTY", 3)
def _column_property(call: Call) -> Value:
    wanted = str(call.scope.constant(call.nodes[2], "a property")).lower()
    if wanted not in _OF_COLUMNS:
        raise Untranslatable(f"COLUMNPROPERTY's {wanted}")

    def ask(database: Any, number: int, name: str, _: str) -> int | None:
        columns = objects.columns(database, found) if (found := _by_id(database, number)) else []
        named = ((n, c) for n, c in enumerate(columns, 1) if c.name.lower() == name.lower())
        return next((int(_OF_COLUMNS[wanted](*each)) for each in named), None)

    return _asking(call, INT, ask, INT, TEXT)


@function("OBJECT_DEFINITION", 1)
def _definition(call: Call) -> Value:
    def text(database: Any, number: int) -> str | None:
        found = _by_id(database, number)
        if found and found.code in ("C", "D"):
            raise Untranslatable("OBJECT_DEFINITION of a constraint")
        return objects.definition(database, found) if found else None

    return _asking(call, LONG_TEXT, text, INT)


@function("SQL_VARIANT_PROPERTY", 2)
def _type_property(call: Call) -> Value:
    value, wanted = call.values[0], str(call.scope.constant(call.nodes[1], "a property")).lower()
    kind = value.type.plain
    known: dict[str, Any] = {"basetype": kind.name, "maxlength": objects.width(kind)}
    if kind.family in ("decimal", "integer"):
        known |= dict(zip(("precision", "scale"), kind.digits, strict=True))
    # Its two names, numeric and decimal, are one type here.
    if wanted not in known or (kind.name == "decimal" and wanted in ("basetype", "maxlength")):
        raise Untranslatable(f"SQL_VARIANT_PROPERTY's {wanted} of a {kind.name}")
    return apply(SYSNAME if wanted == "basetype" else INT, lambda _: known[wanted], value)


@function("IDENT_CURRENT IDENT_INCR IDENT_SEED", 1)
def _identity(call: Call) -> Value:
    def number(database: Any, written: str) -> Decimal | None:
        store = database.catalog.find(Name.parse(written)) if written else None
        if not (store and store.layout.identity):
            return None
        seed, step = store.layout.identity.identity
        given = {"IDENT_SEED": seed, "IDENT_INCR": step}
        return Decimal(given.get(call.name, database.counters.identity_count(store)[0]))

    return _asking(call, Type("decimal", 38), number, TEXT)


@function("@@DBTS MIN_ACTIVE_ROWVERSION", 0)
def _row_version(call: Call) -> Value:
    counters, later = call.scope.database.counters, call.name != "@@DBTS"
    return changing(Type("binary", 8), lambda: (counters.last_row_version + later).to_bytes(8))


@function("@@PROCID", 0)
def _procedure_id(call: Call) -> Value:
    routine = call.scope.state.frame.routine
    return constant(INT, objects.id_of(routine.key) if routine else 0)


@function("DB_NAME", 0)
def _database_name(call: Call) -> Value:
    return constant(SYSNAME, call.scope.database.session.name)


@function("CURRENT_USER SESSION_USER USER USER_NAME", 0)
@function("ORIGINAL_LOGIN SUSER_NAME SUSER_SNAME SYSTEM_USER APP_NAME HOST_NAME @@SERVERNAME", 0)
def _user(call: Call) -> Value:
    is_user = call.name in ("CURRENT_USER", "SESSION_USER", "USER", "USER_NAME")
    return constant(SYSNAME, "dbo" if is_user else "headrace")


@function("UPDATE", 1)
def _is_updated(call: Call) -> Value:
    state, name = call.scope.state, call.nodes[0].name.lower()
    return changing(BOOLEAN, lambda: name in state.frame.updated)


@compiles("GENERATE_SERIES", among=sources.TABLE_FUNCTIONS)
def _series(scope: Scope, node: exp.Anonymous, name: Name) -> Source:
    given = scope.unified(list(map(scope.value, node.expressions)))
    kind = common(each.type for each in given).plain
    if kind.family != "integer" or len(given) not in (2, 3):
        raise Untranslatable("a GENERATE_SERIES that is not of two or three integers")

    def rows(*numbers: int) -> Any:
        if None in numbers:
            return []
        start, stop, step = (*numbers, 1 if numbers[0] <= numbers[1] else -1)[:3]
        if not step or (stop - start) // step > 2_000_000:
            raise Untranslatable("a GENERATE_SERIES of more than two million rows")
        return zip(range(start, stop + (1 if step > 0 else -1), step), strict=True)

    return sources.computed(scope.plan, [("value", kind)], rows, *given)
