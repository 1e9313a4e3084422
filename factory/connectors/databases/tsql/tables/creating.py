"""CREATE and DROP of tables, indexes, views and the rest."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import defining, routines
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.functions.defined import inline
from factory.connectors.databases.tsql.queries import ordering, parsing, sources
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.tables import (
    altering,
    making,
    reading,
    reshapes,
    results,
    schemas,
)
from factory.connectors.databases.tsql.tables.layouts import Constraint, Layout
from factory.connectors.databases.tsql.tables.work import Work
from factory.connectors.databases.tsql.words import Reader, Words, items, text_of

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

ROUTINES = ("FUNCTION", "SEQUENCE", "SYNONYM", "TRIGGER", "VIEW")
# Only an external table would use them.
_UNUSED = ("EXTERNAL DATA SOURCE", "EXTERNAL FILE FORMAT")


def create(database: "Database", reader: Reader) -> Work:
    change = reader.expect("CREATE OR ALTER", "CREATE", "ALTER")
    if reader.choice(*_UNUSED):
        return Work(lambda: 0, is_shared=False)
    if reader.peek() in ROUTINES and (change, reader.peek()) != ("ALTER", "SEQUENCE"):
        return _routine(database, reader.words)
    if change == "ALTER":
        return altering.alter(database, reader)
    if reader.take("TABLE"):
        return _table(database, reader)
    if reader.take("SCHEMA"):
        schema = reader.identifier()
        if reader.take("AUTHORIZATION"):
            reader.identifier()
        reader.end()
        return Work(lambda: schemas.create(database, schema), defines=True)
    options = {word.key for word in reader.until({"INDEX", "("})}
    if options - {"CLUSTERED", "COLUMNSTORE", "NONCLUSTERED", "UNIQUE"} or not reader.take("INDEX"):
        raise Untranslatable(" ".join(word.text.upper() for word in reader.words[:3] if word.key))
    return _index(database, reader, options)


def _routine(database: "Database", words: Words) -> Work:
    routine, store = routines.read(text_of(words)), defining.create(database, words)
    if routine.kind == "TRIGGER":
        table, when = routine.subject
        if "INSTEAD" in when or not when & {"INSERT", "UPDATE", "DELETE"}:
            raise Untranslatable("a trigger that is not AFTER a change of rows")

    def run() -> int:
        fix_columns(database, routine)
        if routine.kind == "TRIGGER":
            database.catalog.require(table)
        elif routine.kind == "SEQUENCE":
            database.counters.read_sequence(routine)
        elif routine.kind == "VIEW":
            ordering.require_purpose(parsing.query(routine.words))
            if words[1].key != "VIEW" or words[0].key == "ALTER" or database.redefined is not None:
                _adopt_view(database, routine.name, text_of(words))
        return store() or 0

    return Work(run, is_shared=not routine.name.temporary)


def fix_columns(database: "Database", routine: routines.Routine) -> None:
    """A view or an inline function keeps the columns that its * stands for now."""
    if not routine.is_query:
        return
    database.definitions.store(routine.name, None, "columns")
    relation = (sources.view if routine.code == "V" else inline)(Plan(database), routine)
    names = [each.name.lower() for each in relation.visible]
    database.definitions.store(routine.name, json.dumps(names), "columns")
    database.forget()


def _is_sqlite_view(database: "Database", name: Name) -> bool:
    return any(kind == "V" and each.key == name.key for each, kind in database.catalog.names())


def _adopt_view(database: "Database", name: Name, text: str) -> None:
    if _is_sqlite_view(database, name):
        database.catalog.drop(database.catalog.require(name), "VIEW")
        database.definitions.store(name, text)


def _table(database: "Database", reader: Reader) -> Work:
    name = reader.name()
    database.session.require_own(name)
    name = replace(name, database="")
    parts = reader.bracketed() if reader.peek() == "(" else ()
    history = reading.history_of(name, reading.read_storage(reader))
    if not parts and reader.take("AS"):  # Synapse's way
        return results.select_into(database, reader.rest(), name)
    reader.end()

    def run() -> int:
        layout = making.layout_of(database, name, parts)
        layout.history = history
        if database.may_redefine(name) and (old := database.catalog.find(name)):
            reshapes.converge(database, old, layout)
        else:
            making.make(database, layout)
        return 0

    return Work(run, is_shared=not name.temporary, defines=True)


def _index(database: "Database", reader: Reader, options: set[str]) -> Work:
    index = Constraint("UNIQUE INDEX" if "UNIQUE" in options else "INDEX", reader.identifier())
    reader.expect("ON")
    table = reader.name()
    reading.read_index(reader, index)
    index.is_clustered = "CLUSTERED" in options
    reader.end()

    def add(layout: Layout) -> None:
        if any(each.name.lower() == index.name.lower() for each in layout.constraints):
            raise failure(1913, f"An index named '{index.name}' already exists on {table}.")
        layout.constraints.append(index)

    routine = database.definitions.routine(table)
    if routine and routine.kind == "VIEW":  # which only makes it faster
        return Work(lambda: 0, is_shared=False)
    return altering.reshaping(database, table, add)


def drop(database: "Database", reader: Reader) -> Work:
    reader.expect("DROP")
    kind = reader.choice("TABLE", "INDEX", "SCHEMA", *ROUTINES, *_UNUSED)
    if not kind:
        raise Untranslatable(f"DROP {reader.word().text}")
    if kind == "INDEX":
        return _drop_index(database, reader)
    start = reader.at
    names, must_exist = defining.dropped(reader)
    reader.at = start
    others: Callable[[], object] = defining.drop(database, kind, reader)

    def run() -> int:
        for name in names:
            if kind == "SCHEMA":
                schemas.drop(database, name.name, must_exist=must_exist)
            elif kind == "TABLE":
                _drop_table(database, name, must_exist=must_exist)
            elif kind == "VIEW":
                _adopt_view(database, name, f"CREATE VIEW {name.bracketed} AS SELECT 1")
        if kind in ROUTINES:
            others()
        return 0

    return Work(run, is_shared=not all(name.temporary for name in names), defines=True)


def _drop_table(database: "Database", name: Name, *, must_exist: bool) -> None:
    if not (store := database.catalog.find(name)):
        if must_exist:
            raise defining.not_dropped("table", name)
        return
    if any(child is not store for child, _ in database.catalog.references(name)):
        raise failure(3726, f"Could not drop {name}: a FOREIGN KEY constraint refers to it.")
    database.catalog.require_unbound(name)
    if store.layout.history:
        raise failure(13552, f"Could not drop {name} while its SYSTEM_VERSIONING is ON.")
    database.session.require_unreferenced(store.sql)
    schemas.keep(database, name)
    database.catalog.drop(store)


def _drop_index(database: "Database", reader: Reader) -> Work:
    must_exist = not reader.take("IF EXISTS")
    if len(items(reader.words)) > 1:
        raise Untranslatable("a DROP of several indexes")
    written = reader.name()
    table = reader.name() if reader.take("ON") else Name(written.database, written.schema)
    if not must_exist and not database.catalog.find(table):
        return Work(lambda: 0, is_shared=False)
    return altering.reshaping(
        database,
        table,
        lambda layout: altering.drop_constraint(layout, written.name, must_exist=must_exist),
    )
