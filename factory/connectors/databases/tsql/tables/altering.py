"""ALTER, TRUNCATE and reseeding."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.tables import making, reading, renaming, reshapes
from factory.connectors.databases.tsql.tables.layouts import KEYS, Constraint, Layout
from factory.connectors.databases.tsql.tables.work import Work
from factory.connectors.databases.tsql.types.base import BIGINT
from factory.connectors.databases.tsql.words import Reader, Words, items, text_of, words_of

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

_RULES = (*KEYS, "CHECK", "FOREIGN KEY")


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
        return Work(
            lambda: renaming.table(database, moved, replace(moved, schema=name.name)), defines=True
        )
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
    if reader.take("SWITCH TO"):
        return _switch_rows(database, table, reader)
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


def _switch_rows(database: "Database", table: Name, reader: Reader) -> Work:
    """It moves them as they are: no trigger fires, and no identity is counted."""
    name = reader.name()
    empties = reader.take("WITH ( TRUNCATE_TARGET = ON )")
    if not reader.is_done:
        raise Untranslatable(f"SWITCH with {text_of(reader.rest())[:40]}")

    def run() -> int:
        source, target = stores = [database.catalog.require(each) for each in (table, name)]
        shapes = [[(c.name.lower(), c.type, c.nullable) for c in s.layout.columns] for s in stores]
        rules = [{_rule(each) for each in s.layout.enabled(*_RULES)} for s in stores]
        if source is target or shapes[0] != shapes[1]:
            raise failure(4944, f"SWITCH failed: the columns of {table} and {name} differ.")
        if rules[1] - rules[0] or any(map(database.catalog.references, (table, name))):
            raise Untranslatable("SWITCH to a table with more rules, or under a foreign key")
        if not empties and any(target.rows()):
            raise failure(4905, f"SWITCH failed: the target table {name} must be empty.")
        listed = database.session.quoted([each.name for each in source.layout.columns])
        for sql in (
            f"DELETE FROM {target.sql}",
            f"INSERT INTO {target.sql} ({listed}) SELECT {listed} FROM {source.sql}",
            f"DELETE FROM {source.sql}",
        ):
            database.session.execute(sql)
        database.changed(source)
        database.changed(target)
        database.forget()
        return 0

    return Work(run)


def _rule(of: Constraint) -> tuple[object, ...]:
    condition = [word.value.lower() for word in words_of(of.expression)]
    return of.kind, of.parent and of.parent.key, *map(str.lower, of.columns), *condition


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
        elif any(
            name in map(str.lower, each.columns + each.included) for each in layout.constraints
        ):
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
        database.session.require_unreferenced(store.sql)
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
