"""The tables of a database, and making SQLite's agree with their layouts."""

import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from factory.connectors.databases.errors import SqlError
from factory.connectors.databases.names import Name, unquoted
from factory.connectors.databases.tsql import definitions
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.routines import Routine
from factory.connectors.databases.tsql.tables.layouts import ColumnLayout, Constraint, Layout
from factory.connectors.databases.tsql.tables.stores import TableStore
from factory.connectors.databases.tsql.types import storage

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

INDEXED = ("FOREIGN KEY", "INDEX", "PRIMARY KEY", "UNIQUE", "UNIQUE INDEX")


class Catalog:
    def __init__(self, database: "Database") -> None:
        self.database, self.session = database, database.session
        self.definitions = database.definitions
        self._stores: dict[str, TableStore | None] = {}

    def forget(self) -> None:
        self._stores.clear()

    def find(self, name: Name) -> TableStore | None:
        self.session.require_own(name)
        if not self._stores.get(name.key):  # a Copy may have made it since
            self._stores[name.key] = self._open(replace(name, database=""))
        return self._stores[name.key]

    def _open(self, name: Name) -> TableStore | None:
        if not (table := self.session.stored_table(name)):
            return None
        text = self.definitions.text(name, "table")
        layout = Layout.read(text) if text else None
        # Another client may have changed it.
        if not layout or {c.name for c in layout.columns} != {c.name for c in table.columns}:
            query = "SELECT name, dflt_value FROM pragma_table_info(?)"
            layout = Layout.of(name, table, dict(self.session.fetch(query, unquoted(table.sql))))
        return TableStore(self.database, layout, table.sql)

    def require(self, name: Name) -> TableStore:
        if store := self.find(self.definitions.meant(name)):
            return store
        raise self.no_table(name)

    def no_table(self, name: Name) -> SqlError:
        return failure(
            208,
            f"There is no table {name} in {self.session.label}. Create it with `headrace sql`, a "
            "Script activity, or a Copy whose sink has tableOption autoCreate.",
        )

    def names(self) -> list[tuple[Name, str]]:
        """Of SQLite's tables and views, each with its type in sys.objects."""
        rows = self.session.fetch(
            "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') "
            "AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' AND name <> ? ORDER BY rowid",
            str(definitions.TABLE),
        )
        return [
            (
                Name(*(name.split(".", 1) if "." in name else ("", name))),
                "V" if kind == "view" else "U",
            )
            for name, kind in rows
        ]

    def references(self, parent: Name) -> list[tuple[TableStore, Constraint]]:
        texts = self.definitions.texts
        likely = (text for key, text in texts.items() if ".table:" in key and "FOREIGN KEY" in text)
        wanted = json.dumps(parent.name, ensure_ascii=False).lower()
        stores = [self.find(Layout.read(text).name) for text in likely if wanted in text.lower()]
        return [
            (store, each)
            for store in filter(None, stores)
            for each in store.layout.constraints
            if each.parent and each.parent.key == parent.key
        ]

    def triggers(self, table: Name) -> list[Routine]:
        found = self.definitions.routines("TRIGGER")
        return [each for each in found if each.subject[0].key == table.key]

    def require_unbound(self, table: Name) -> None:
        wanted = re.compile(rf"(^| ){re.escape(table.key.replace('.', ' . ', 1))}( |$)")
        for each in self.definitions.routines():
            is_bound = any(word.key == "SCHEMABINDING" for word in each.heading)
            if is_bound and wanted.search(" ".join(word.value.lower() for word in each.words)):
                raise failure(3729, f"{each.name} is bound to {table} by SCHEMABINDING.")

    def declared(self, column: ColumnLayout) -> str:
        declared = self.session.declare(storage.column_of(column.name, column.type))
        return f"{self.session.quote(column.name)} {declared}"

    def create(self, layout: Layout) -> None:
        # Another client cannot count an identity, so it is stopped from leaving that empty.
        columns = ", ".join(
            self.declared(c) + " NOT NULL" * bool(c.identity) for c in layout.columns
        )
        name = layout.name
        self.session.execute(
            f"CREATE {'TEMPORARY ' * name.temporary}TABLE {self.session.place(name)} ({columns})"
        )
        self.database.counters.reset(name)
        self.save(layout)
        if name.temporary:
            self.database.state.frame.temporaries.append(name)

    def save(self, layout: Layout) -> TableStore:
        self.definitions.store(layout.name, layout.write(), "table")
        self.database.forget()
        store = self.require(layout.name)
        self.drop_indexes(store)
        keys = (
            each.columns for each in layout.constraints if each.kind in INDEXED and each.columns
        )
        for n, positions in enumerate(
            filter(store.is_indexed, dict.fromkeys(map(layout.positions, keys)))
        ):
            listed = self.session.quoted([layout.columns[at].name for at in positions])
            index = self.session.quote(f"headrace:{layout.name.key}:{n}")
            self.session.execute(f"CREATE INDEX {index} ON {store.sql} ({listed})")
        return store

    def drop_indexes(self, store: TableStore) -> None:
        master = "sqlite_temp_master" if store.layout.name.temporary else "sqlite_master"
        query = f"SELECT name FROM {master} WHERE tbl_name = ? COLLATE NOCASE AND name LIKE ?"
        for (index,) in self.session.fetch(query, unquoted(store.sql), "headrace:%"):
            self.session.execute(f"DROP INDEX {self.session.quote(index)}")

    def drop(self, store: TableStore, kind: str = "TABLE") -> None:
        name = store.layout.name
        self.session.execute(f"DROP {kind} {store.sql}")
        for trigger in self.triggers(name):
            self.definitions.store(trigger.name, None)
        self.definitions.store(name, None, "table")
        self.database.counters.reset(name)
        self.database.forget()
        self._reveal(name)

    def move(self, store: TableStore, new: Name) -> None:
        old, counters = store.layout.name, self.database.counters
        self.drop_indexes(store)
        self.session.execute(f"ALTER TABLE {store.sql} RENAME TO {self.session.place(new)}")
        counters.reset(new, counters.count(old))
        counters.reset(old)
        self.definitions.store(old, None, "table")
        self.save(replace(store.layout, name=new))

    def hide(self, store: TableStore) -> None:
        """A caller's #table, until its namesake is dropped."""
        if earlier := self.find(hidden := _hidden(store.layout.name)):
            self.hide(earlier)
        self.move(store, hidden)

    def _reveal(self, name: Name) -> None:
        if store := name.temporary and self.find(_hidden(name)):
            self.move(store, name)
            self._reveal(_hidden(name))


def _hidden(name: Name) -> Name:
    return replace(name, name=f"{name.name} of the caller")
