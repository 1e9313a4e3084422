"""Identities, sequences and row versions. A number that was taken stays taken after a rollback."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from factory.connectors.databases.names import Name, unquoted
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.routines import Routine
from factory.connectors.databases.tsql.tables.stores import MemoryStore, Store, TableStore
from factory.connectors.databases.tsql.types.base import BIGINT, INTEGERS, Type, read_type
from factory.connectors.databases.tsql.words import Reader

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

# A counter's number, and whether that has been given out.
Count = tuple[int, bool]
ROW_VERSION = Name("", "@@dbts")


@dataclass
class Sequence:
    type: Type
    start: int
    step: int
    allowed: range
    cycles: bool


class Counters:
    def __init__(self, database: "Database") -> None:
        self.database, self.definitions = database, database.definitions
        # Since the last commit: each one's name, count and step, by its key.
        self._taken: dict[str, tuple[Name, Count, int]] = {}

    def _stored(self, name: Name) -> Count | None:
        text = self.definitions.text(name, "counter")
        return tuple(json.loads(text)) if text else None

    def count(self, name: Name) -> Count | None:
        return self._taken[name.key][1] if name.key in self._taken else self._stored(name)

    def reset(self, name: Name, count: Count | None = None) -> None:
        self._taken.pop(name.key, None)
        if count or self._stored(name):
            self.definitions.store(name, count and json.dumps(count), "counter")

    def save(self, *, after_rollback: bool = False) -> None:
        for name, count, step in self._taken.values():
            stored = self._stored(name)
            is_behind = after_rollback and stored and (count[0] - stored[0]) * step < 0
            if stored != count and not is_behind:
                self.definitions.store(name, json.dumps(count), "counter")

    def settle(self) -> None:
        self._taken.clear()

    @property
    def has_taken(self) -> bool:
        return bool(self._taken)

    def identity_count(self, store: Store) -> Count:
        column = store.layout.identity
        assert column
        assert column.identity
        if isinstance(store, MemoryStore):
            return store.counter or (column.identity[0], False)
        assert isinstance(store, TableStore)
        return (
            self.count(store.layout.name) or self._of_sqlite(store) or (column.identity[0], False)
        )

    def _of_sqlite(self, store: TableStore) -> Count | None:
        session = self.database.session
        found = session.has(Name("", "sqlite_sequence")) and session.fetch(
            "SELECT seq FROM sqlite_sequence WHERE name = ? COLLATE NOCASE", unquoted(store.sql)
        )
        return (found[0][0], True) if found else None

    def identity(self, store: Store, step: int, given: int | None) -> int:
        """The next one, or one that was given, which the count then goes on from."""
        last, is_used = self.identity_count(store)
        number = last + step * is_used if given is None else given
        count = (number, True) if (number - last) * step >= 0 else (last, is_used)
        if isinstance(store, MemoryStore):
            store.counter = count
        else:
            self._taken[store.layout.name.key] = (store.layout.name, count, step)
        return number

    @property
    def last_row_version(self) -> int:
        return (self.count(ROW_VERSION) or (2000,))[0]

    def row_version(self) -> bytes:
        number = self.last_row_version + 1
        self._taken[ROW_VERSION.key] = (ROW_VERSION, (number, True), 1)
        return number.to_bytes(8)

    def read_sequence(self, routine: Routine) -> Sequence:
        reader, kind, cycles, given = Reader(routine.words), BIGINT, False, {}
        while not reader.is_done:
            if reader.take("AS"):
                kind = read_type(reader, self.definitions.alias)
            elif word := reader.choice("START WITH", "INCREMENT BY", "MINVALUE", "MAXVALUE"):
                given[word] = reader.integer()
            elif not (cycle := reader.take("CYCLE")):
                word = reader.expect("NO MINVALUE", "NO MAXVALUE", "NO CYCLE", "NO CACHE", "CACHE")
                reader.at += word == "CACHE" and reader.kind == "number"
            else:
                cycles = cycle
        whole = INTEGERS.get(kind.name) or range(1 - 10**kind.size, 10**kind.size)
        allowed = range(given.get("MINVALUE", whole[0]), given.get("MAXVALUE", whole[-1]) + 1)
        step = given.get("INCREMENT BY", 1)
        return Sequence(kind, given.get("START WITH", allowed[-(step < 0)]), step, allowed, cycles)

    def sequence(self, name: Name) -> tuple[Type, Callable[[], Any]]:
        routine = self.definitions.routine(name)
        if not (routine and routine.kind == "SEQUENCE"):
            raise failure(208, f"There is no sequence {name}.")
        rules = self.read_sequence(routine)

        def advance() -> Any:
            last, is_used = self.count(name) or (rules.start, False)
            if (number := last + rules.step * is_used) not in rules.allowed:
                if not rules.cycles:
                    raise failure(11728, f"The sequence {name} has reached its last value.")
                number = rules.allowed[-(rules.step < 0)]
            self._taken[name.key] = (name, (number, True), rules.step)
            return Decimal(number) if rules.type.name == "decimal" else number

        return rules.type, advance
