"""OUTPUT."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import lists, parsing
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Field, Row, Scope
from factory.connectors.databases.tsql.queries.values import Cells, Value, constant
from factory.connectors.databases.tsql.state import Rows
from factory.connectors.databases.tsql.tables.edits import Change, editing
from factory.connectors.databases.tsql.tables.rules import Rules, fields_of
from factory.connectors.databases.tsql.tables.targets import Subject, read_name
from factory.connectors.databases.tsql.types.base import Type
from factory.connectors.databases.tsql.words import Reader, Words, joined

ENDS = {
    "DEFAULT",
    "EXEC",
    "EXECUTE",
    "FROM",
    "INTO",
    "OPTION",
    "OUTPUT",
    "SELECT",
    "VALUES",
    "WHERE",
}
Clause = tuple[Words, Words, list[str]]  # what is output, and any table and columns that take it


def read(reader: Reader) -> list[Clause]:
    found = []
    while reader.take("OUTPUT"):
        listed, name = reader.until(ENDS), read_name(reader) if reader.take("INTO") else ()
        has_columns = name and reader.peek() == "(" and reader.peek(1) != "SELECT"
        found.append((listed, name, reader.names() if has_columns else []))
    return found


class Output:
    def __init__(self, scope: Scope, subject: Subject, clause: Clause, actions: set[str]) -> None:
        listed, name, columns = clause
        self.database, self._row, layout = scope.database, Row(), subject.layout
        self.send: Callable[[Rows], object] = self.database.send
        self._width = len(layout.columns)
        own = self._row.fields(
            [Field("$action", constant(Type("nvarchar", 10), None), is_hidden=True)]
        )
        for n, (table, absent) in enumerate((("inserted", "DELETE"), ("deleted", "INSERT"))):
            if actions != {absent}:
                own += self._row.fields(fields_of(layout, table), 1 + n * self._width)
        others = [each for each in scope.fields if each.target is not subject.target]
        scope = replace(scope, fields=[*own, *others])
        self.fields = lists.fields_of(scope, parsing.query(joined("SELECT", listed)).expressions)
        self.values: list[Value] = [each.value for each in self.fields]
        self.into = Subject.named(Plan(scope.database), (), name, columns) if name else None
        if self.into:
            self._positions = self.into.inserted(columns)
            self.into.require_count(self._positions, len(self.values))
            self.values = [
                self.into.fitted(scope, *pair)
                for pair in zip(self._positions, self.values, strict=True)
            ]
        elif any(
            t.subject[1] & actions for t in Rules.of(self.database, subject.target.store()).triggers
        ):
            raise failure(334, f"{layout.name} has a trigger, so OUTPUT needs INTO.")

    def row(self, change: Change, cells: Cells) -> list[Any]:
        nulls = [None] * self._width
        self._row.values = [change.action, *(change.new or nulls), *(change.old or nulls)]
        return [value.compute(cells) for value in self.values]

    def deliver(self, rows: list[list[Any]]) -> None:
        if not self.into:
            names, types = [f.name for f in self.fields], [f.value.type for f in self.fields]
            self.send(Rows(names, types, iter(rows)))
            return
        with editing(self.database, self.into.target.store(), "INSERT") as edit:
            for row in rows:
                edit.insert(dict(zip(self._positions, row, strict=True)))
