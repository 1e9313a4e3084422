"""ALTER, TRUNCATE, renaming and reseeding."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import defining
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.tables import making, reading, reshapes
from factory.connectors.databases.tsql.tables.layouts import Layout
from factory.connectors.databases.tsql.tables.work import Work
from factory.connectors.databases.tsql.types.base import BIGINT
from factory.connectors.databases.tsql.words import Reader, Words, items, text_of, words_of

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database


def reshaping(
    database: "Database", table: Name, change: Callable[[Layout], None], **options: bool
) -> Work:
    def run() -> int:
        store = database.catalog.require(table)
        change(layout := deepcopy(store.layout))
        making.type_computed(database, layout)
        making.settle_references(database, layout)
        reshapes.reshape(database, store, layout, **options)
        return 0

    return Work(run, is_shared=not table.temporary, defines=True)


def alter(database: "Database", reader: Reader) -> Work:
    kind = reader.word().key
    if kind == "TABLE":
        return _table(database, reader)
    if kind == "INDEX":
        return _index(database, reader)
    name = reader.name()
    if kind == "SCHEMA" and reader.take("TRANSFER"):
        reader.take("OBJECT ::")
        moved = reader.name()
        return Work(lambda: rename(database, moved, replace(moved, schema=name.name)))
    if kind == "SEQUENCE" and reader.take("RESTART"):
        count = (reader.integer(), False) if reader.take("WITH") else None
        if reader.is_done:
            database.counters.sequence(name)
            return Work(lambda: database.counters.reset(name, count) or 0)  # type: ignore[func-returns-value]
    raise Untranslatable(f"this ALTER {kind}")


def _index(database: "Database", reader: Reader) -> Work:
    name = reader.identifier().lower()
    reader.expect("ON")
    table, action = reader.name(), reader.word().key

    def switch(layout: Layout) -> None:
        for each in layout.constraints:
            if "INDEX" in each.kind and name in ("all", each.name.lower()):
                each.is_enabled = action != "DISABLE"

    return (
        reshaping(database, table, switch)
        if action in ("DISABLE", "REBUILD")
        else Work(lambda: 0, None)
    )


def _table(database: "Database", reader: Reader) -> Work:
    table, checking = reader.name(), reader.choice("WITH CHECK", "WITH NOCHECK")
    action = reader.choice(*_CHANGES)
    if not action:
        raise Untranslatable(f"ALTER TABLE with {text_of(reader.rest())[:40]}")
    words = reader.rest()
    return reshaping(
        database,
        table,
        lambda layout: _CHANGES[action](database, layout, action, words),
        checks_rows=checking == "WITH CHECK" or (not checking and action != "CHECK CONSTRAINT"),
        fills_nulls="WITH VALUES" in " ".join(word.key for word in words),
    )


def _add(database: "Database", layout: Layout, action: str, words: Words) -> None:
    reading.read_parts(database.definitions, layout, words)
    defaults = [each.columns[0].lower() for each in layout.constraints if each.kind == "DEFAULT"]
    names = [each.name.lower() for each in layout.constraints if each.name]
    if len(set(defaults)) < len(defaults) or len(set(names)) < len(names):
        raise failure(2714, f"The table {layout.name} already has such a constraint.")


def _alter_column(database: "Database", layout: Layout, action: str, words: Words) -> None:
    reader = Reader(words)
    column = reading.read_column(database.definitions, reader)
    while reading.read_option(reader, column):
        pass
    reader.end()
    old = layout.columns[layout.position(column.name)]
    old.type, old.nullable = column.type, column.nullable and not old.identity


def _drop(database: "Database", layout: Layout, action: str, words: Words) -> None:
    kind, must_exist = "CONSTRAINT", True
    for reader in map(Reader, items(words)):
        kind = reader.choice("COLUMN", "CONSTRAINT") or kind
        must_exist &= not reader.take("IF EXISTS")
        name = reader.identifier().lower()
        if kind == "CONSTRAINT":
            drop_constraint(layout, name, must_exist=must_exist)
        elif any(name in map(str.lower, each.columns) for each in layout.constraints):
            raise failure(5074, f"A constraint or an index depends on the column '{name}'.")
        elif must_exist or any(each.name.lower() == name for each in layout.columns):
            del layout.columns[layout.position(name)]


def drop_constraint(layout: Layout, name: str, *, must_exist: bool) -> None:
    kept = [each for each in layout.constraints if each.name.lower() != name.lower()]
    if must_exist and kept == layout.constraints:
        raise failure(3728, f"The table {layout.name} has no constraint or index '{name}'.")
    layout.constraints = kept


def _switch(database: "Database", layout: Layout, action: str, words: Words) -> None:
    names = {Reader(each).name().name.lower() for each in items(words)}
    if action.endswith("TRIGGER"):
        every = {each.name.name.lower() for each in database.catalog.triggers(layout.name)}
        names = every if "all" in names else names
        change = set.union if action.startswith("DISABLE") else set.difference
        layout.disabled_triggers = sorted(change(set(layout.disabled_triggers), names))
    for each in layout.constraints if action.endswith("CONSTRAINT") else ():
        if each.kind in ("CHECK", "FOREIGN KEY") and names & {"all", each.name.lower()}:
            each.is_enabled = action.startswith("CHECK")


def _set(database: "Database", layout: Layout, action: str, words: Words) -> None:
    if any(word.key == "SYSTEM_VERSIONING" for word in words):
        layout.history = reading.history_of(layout.name, Reader(words).bracketed())


_CHANGES = {
    "ADD": _add,
    "ALTER COLUMN": _alter_column,
    "DROP": _drop,
    **dict.fromkeys(("CHECK CONSTRAINT", "NOCHECK CONSTRAINT"), _switch),
    **dict.fromkeys(("DISABLE TRIGGER", "ENABLE TRIGGER"), _switch),
    **dict.fromkeys(("REBUILD", "SET"), _set),
}


def switch_trigger(database: "Database", reader: Reader) -> Work:
    action, names = reader.expect("DISABLE TRIGGER", "ENABLE TRIGGER"), reader.until({"ON"})
    reader.expect("ON")
    return reshaping(
        database, reader.name(), lambda layout: _switch(database, layout, action, names)
    )


def truncate(database: "Database", reader: Reader) -> Work:
    reader.expect("TRUNCATE TABLE")
    store = database.catalog.require(reader.name())
    name = store.layout.name
    reader.end()

    def run() -> int:
        if any(child.layout.name.key != name.key for child, _ in database.catalog.references(name)):
            raise failure(4712, f"Cannot truncate {name}: a FOREIGN KEY constraint refers to it.")
        if store.layout.history:
            raise failure(13545, f"Cannot truncate {name} while its SYSTEM_VERSIONING is ON.")
        database.session.execute(f"DELETE FROM {store.sql}")
        if (column := store.layout.identity) and column.identity:
            database.counters.reset(name, (column.identity[0], False))
        database.changed(store)
        database.forget()
        return 0

    return Work(run, is_shared=not name.temporary)


def reseed(database: "Database", reader: Reader) -> Work:
    if not reader.take("DBCC CHECKIDENT"):
        raise Untranslatable(f"DBCC {text_of(reader.words[1:2])}")
    written, *rest = items(reader.bracketed())
    if len(rest) != 2 or not Reader(rest[0]).take("RESEED"):
        raise Untranslatable("DBCC CHECKIDENT without a new seed")
    seed, is_text = database.expression(rest[1]), written[0].kind in ("string", "variable")
    table = database.expression(written) if is_text else None

    def run() -> int:
        store = database.catalog.require(
            Reader(words_of(table().text) if table else written).name()
        )
        if not store.layout.identity:
            raise failure(7997, f"'{store.layout.name}' does not contain an identity column.")
        is_used = database.counters.identity_count(store)[1]
        database.counters.reset(store.layout.name, (seed().to(BIGINT), is_used))
        return 0

    return Work(run)


def rename_object(database: "Database", reader: Reader) -> Work:
    reader.expect("RENAME OBJECT ::", "RENAME OBJECT")
    old = reader.name()
    reader.expect("TO")
    new = replace(old, name=reader.identifier())
    return Work(lambda: rename(database, old, new))


def rename(database: "Database", old: Name, new: Name) -> int:
    catalog, session = database.catalog, database.session
    if not (store := catalog.find(old)) or catalog.triggers(old):
        raise Untranslatable(f"renaming {old}, which is no table or has a trigger")
    if database.has_table(new) or database.definitions.routine(new):
        raise defining.taken(new)
    layouts = {
        each.layout.name.key: each.layout
        for each in (store, *(c for c, _ in catalog.references(old)))
    }
    for key in (each for layout in layouts.values() for each in layout.constraints):
        key.parent = new if key.parent and key.parent.key == old.key else key.parent
    catalog.drop_indexes(store)
    session.execute(f"ALTER TABLE {store.sql} RENAME TO {session.place(new)}")
    database.counters.reset(new, database.counters.count(old))
    database.counters.reset(old)
    database.definitions.store(old, None, "table")
    store.layout.name = new
    for layout in layouts.values():
        catalog.save(layout)
    return 0
