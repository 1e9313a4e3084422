"""Renaming tables, columns and constraints."""

from dataclasses import replace
from typing import TYPE_CHECKING

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import PART, Name, unquoted
from factory.connectors.databases.tsql import defining, objects
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.tables import schemas
from factory.connectors.databases.tsql.tables.layouts import Layout
from factory.connectors.databases.tsql.tables.stores import TableStore
from factory.connectors.databases.tsql.tables.work import Work
from factory.connectors.databases.tsql.words import Reader, words_of

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database


def statement(database: "Database", reader: Reader) -> Work:
    """Synapse's RENAME OBJECT."""
    reader.expect("RENAME OBJECT ::", "RENAME OBJECT")
    old = reader.name()
    reader.expect("TO")
    new = replace(old, name=reader.identifier())
    return Work(lambda: table(database, old, new), defines=True)


def rename(database: "Database", written: str, new: str, kind: str) -> None:
    """As sp_rename does. Without a kind, that follows from what has the name."""
    *parts, last = map(unquoted, PART.findall(written)[:-1] or [""])
    owner = database.catalog.find(Name.from_parts(parts)) if parts else None
    if owner and kind in ("", "COLUMN", "INDEX"):
        names = [each.name.lower() for each in owner.layout.columns]
        is_column = kind == "COLUMN" or (not kind and last.lower() in names)
        (_column if is_column else _constraint)(database, owner, last, new)
    elif kind not in ("", "OBJECT", "COLUMN", "INDEX"):
        raise Untranslatable(f"sp_rename of a {kind}")
    elif kind not in ("", "OBJECT") or not (found := objects.find(database, Name.parse(written))):
        raise failure(15248, f"sp_rename found nothing with the name '{written}'.")
    elif found.parent and found.constraint:
        _constraint(database, database.catalog.require(found.parent), last, new)
    else:
        table(database, found.name, replace(found.name, name=new))


def _family(database: "Database", store: TableStore) -> list[Layout]:
    """Its layout, and those that refer to it."""
    stores = (store, *(child for child, _ in database.catalog.references(store.layout.name)))
    return list({each.layout.name.key: each.layout for each in stores}.values())


def table(database: "Database", old: Name, new: Name) -> int:
    catalog = database.catalog
    if not (store := catalog.find(old)) or catalog.triggers(old):
        raise Untranslatable(f"renaming {old}, which is no table or has a trigger")
    if database.has_table(new) or database.definitions.routine(new):
        raise defining.taken(new)
    catalog.require_unbound(old)
    database.require_schema(new)
    schemas.keep(database, old)
    others = [each for each in _family(database, store) if each is not store.layout]
    for key in (each for layout in (store.layout, *others) for each in layout.constraints):
        key.parent = new if key.parent and key.parent.key == old.key else key.parent
    catalog.move(store, new)
    for layout in others:
        catalog.save(layout)
    return 0


def _column(database: "Database", store: TableStore, old: str, new: str) -> None:
    layout, session = store.layout, database.session
    column = layout.columns[layout.position(old)]
    texts = [c.computed for c in layout.columns] + [c.expression for c in layout.constraints]
    words = (word for text in texts for word in words_of(text) if word.kind in ("name", "quoted"))
    if layout.history or any(word.value.lower() == old.lower() for word in words):
        raise failure(15336, f"The column '{old}' cannot be renamed: something depends on it.")
    if any(each is not column and each.name.lower() == new.lower() for each in layout.columns):
        raise failure(15335, f"The table {layout.name} already has a column '{new}'.")

    def changed(names: list[str]) -> list[str]:
        return [new if name.lower() == old.lower() else name for name in names]

    family, names = _family(database, store), map(session.quote, (column.name, new))
    session.execute(f"ALTER TABLE {store.sql} RENAME COLUMN {' TO '.join(names)}")
    column.name = new
    for key in layout.constraints:
        key.columns, key.included = changed(key.columns), changed(key.included)
    for each in family:
        for key in each.constraints:
            if key.parent and key.parent.key == layout.name.key:
                key.parent_columns = changed(key.parent_columns)
        database.catalog.save(each)


def _constraint(database: "Database", store: TableStore, old: str, new: str) -> None:
    named = {each.name.lower(): each for each in store.layout.constraints}
    if old.lower() not in named:
        raise failure(15248, f"The table {store.layout.name} has nothing with the name '{old}'.")
    if new.lower() in named.keys() - {old.lower()}:
        raise defining.taken(Name("", new))
    named[old.lower()].name = new
    database.catalog.save(store.layout)
