"""One statement's changes to a table, with all that the table's rules add to them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from factory.connectors.databases.errors import timed_out
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.state import Frame, Slot
from factory.connectors.databases.tsql.tables import integrity
from factory.connectors.databases.tsql.tables.layouts import ColumnLayout
from factory.connectors.databases.tsql.tables.rules import Rules
from factory.connectors.databases.tsql.tables.stores import MemoryStore, Record, Store
from factory.connectors.databases.tsql.types import moments
from factory.connectors.databases.tsql.types.base import BIGINT
from factory.connectors.databases.tsql.types.moments import Moment

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

DEFAULT = object()  # in place of a value


class Change(NamedTuple):
    row_id: int
    old: Record | None
    new: Record | None

    @property
    def action(self) -> str:
        return "UPDATE" if self.old and self.new else "INSERT" if self.new else "DELETE"


class Edit:
    def __init__(self, database: "Database", store: Store) -> None:
        self.database, self.store, self.layout = database, store, store.layout
        self.rules = Rules.of(database, store)
        self.changes: list[Change] = []
        self.updated: set[int] = set()  # the columns that are set

    def completed(self, given: Mapping[int, Any], *, keeps_generated: bool = False) -> list[Any]:
        """A new row."""
        row = [self._value(at, given.get(at, DEFAULT)) for at in range(len(self.layout.columns))]
        for at, column in enumerate(self.layout.columns):
            if column.identity and not (keeps_generated and row[at] is not None):
                row[at] = self._identity(column, row[at])
        self._complete(row, keeps_generated=keeps_generated)
        return row

    def insert(self, given: Mapping[int, Any]) -> Change | None:
        row = self.completed(given)
        return None if integrity.is_ignored(self, row) else self._put(None, None, row)

    def update(self, row_id: int, given: Mapping[int, Any]) -> Change | None:
        old = self.store.get(row_id)
        assert old
        row = [self._value(at, given[at]) if at in given else cell for at, cell in enumerate(old)]
        self.updated.update(given)
        self._complete(row)
        return self._put(row_id, old, row)

    def delete(self, row_id: int) -> Change | None:
        return self._put(row_id, old, None) if (old := self.store.get(row_id)) else None

    def _value(self, at: int, value: Any) -> Any:
        if value is not DEFAULT:
            return value
        return self.rules.defaults[at](()) if at in self.rules.defaults else None

    def _identity(self, column: ColumnLayout, given: Any) -> Any:
        assert column.identity
        database, given = self.database, None if given is None else int(given)
        number = database.counters.identity(self.store, column.identity[1], given)
        database.state.identity = database.state.frame.identity = number
        return Slot(BIGINT, number).to(column.type)

    def _complete(self, row: list[Any], *, keeps_generated: bool = False) -> None:
        for at, column in enumerate(self.layout.columns):
            if keeps_generated and row[at] is not None:
                continue
            if column.type.name == "rowversion":
                row[at] = self.database.counters.row_version()
            elif column.period:
                row[at] = self._moment(column, is_now=column.period == "START")
        for at, compute in self.rules.computed.items():
            row[at] = compute(row)

    def _moment(self, column: ColumnLayout, *, is_now: bool) -> Moment:
        moment = Moment.of(self.database.state.now) if is_now else Moment(moments.END - 1)
        return Moment(moment.ticks - moment.ticks % 10 ** (7 - column.type.scale))

    def _put(self, row_id: int | None, old: Record | None, new: Record | None) -> Change:
        if not len(self.changes) % 1000 and self.database.session.is_overdue():
            raise timed_out()
        if new:
            integrity.check_nulls(self.layout, new)
        self.changes.append(change := Change(self.store.put(row_id, old, new), old, new))
        return change

    def finish(self, actions: set[str]) -> None:
        """Rules are checked once all rows have changed, so that keys can be shifted."""
        database = self.database
        database.changed(self.store)
        integrity.check(self, self.changes, self.layout.constraints)
        self._keep_history()
        integrity.pass_on(self, lambda store: Edit(database, store))
        for action in ("INSERT", "UPDATE", "DELETE"):
            if action in actions:
                self._fire(action)

    def _keep_history(self) -> None:
        if not self.layout.history:
            return
        history = Edit(self.database, self.database.catalog.require(self.layout.history))
        for old in (change.old for change in self.changes if change.old):
            cells = (
                self._moment(column, is_now=True) if column.period == "END" else cell
                for column, cell in zip(self.layout.columns, old, strict=True)
            )
            history.insert(dict(enumerate(cells)))
        history.finish(set())

    def _fire(self, action: str) -> None:
        """A trigger fires once for a statement, even one that changes no rows."""
        state, columns = self.database.state, self.layout.columns
        for trigger in self.rules.triggers:
            if action not in trigger.subject[1] or state.triggers[-1:] == [trigger.name.key]:
                continue
            updated = {"INSERT": range(len(columns)), "UPDATE": self.updated}.get(action, ())
            frame = Frame(
                routine=replace(trigger.name, schema=self.layout.name.schema), owner=trigger
            )
            frame.updated = frozenset(columns[at].name.lower() for at in updated)
            own = [change for change in self.changes if change.action == action]
            frame.tables = {
                "inserted": self._copy([each.new for each in own]),
                "deleted": self._copy([each.old for each in own]),
            }
            state.row_count = len(self.changes)
            state.triggers.append(trigger.name.key)
            try:
                self.database.interpreter.enter(trigger.body, frame)
            finally:
                state.triggers.pop()

    def _copy(self, rows: list[Record | None]) -> Store:
        columns = [replace(each, computed="") for each in self.layout.columns]
        store = MemoryStore(replace(self.layout, columns=columns))
        for row in filter(None, rows):
            store.put(None, None, row)
        return store


@contextmanager
def editing(database: "Database", store: Store, *actions: str) -> Iterator[Edit]:
    """Inside a statement's transaction. That does not cover a table variable, so this does."""
    is_variable = isinstance(store, MemoryStore)
    if database.state.functions and not is_variable:
        raise failure(443, "A function cannot change a table.")
    edit = Edit(database, store)
    try:
        yield edit
        edit.finish(set(actions))
    except BaseException:
        for change in reversed(edit.changes) if is_variable else ():
            store.put(change.row_id, change.new, change.old)
        raise
