"""A table's defaults, computed columns and conditions, compiled."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from factory.connectors.databases.tsql.queries import parsing
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Field, Row, Scope, Source, layer
from factory.connectors.databases.tsql.queries.values import UNSTEADY, Value, constant
from factory.connectors.databases.tsql.routines import Routine
from factory.connectors.databases.tsql.tables.layouts import KEYS, ColumnLayout, Constraint, Layout
from factory.connectors.databases.tsql.tables.stores import MemoryStore, Record, Store
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.words import words_of

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

OfRow = Callable[[Record], Any]


def fields_of(layout: Layout, table: str = "") -> list[Field]:
    return [
        Field(each.name, constant(each.type, None), table, is_hidden=each.is_hidden)
        for each in layout.columns
    ]


def computed_value(scope: Scope, column: ColumnLayout) -> Value:
    return scope.value(parsing.expression(words_of(column.computed)))


def with_fresh_columns(plan: Plan, layout: Layout, source: Source) -> Source:
    """A computed column is stored, unless it can change while its row does not."""
    fields = list(source.fields)
    for at, column in enumerate(layout.columns):
        if column.computed:
            value = computed_value(Scope(plan, source.fields), column)
            fields[at] = (
                replace(fields[at], value=value) if UNSTEADY in value.traits else fields[at]
            )
    if fields == source.fields:
        return source
    return layer(plan, fields, f"FROM {source}").open()


class Rules:
    def __init__(self, database: "Database", store: Store) -> None:
        self.database, self.store, self.layout = database, store, store.layout
        layout, self._row = store.layout, Row()
        self._scope = Scope(Plan(database), self._row.fields(fields_of(layout)))
        self._scope.plan.schema = layout.name.schema
        self.defaults = {
            at: self._native(c) for at, c in enumerate(layout.columns) if c.sqlite_default
        }
        for each in layout.enabled("DEFAULT"):
            [at] = layout.positions(each.columns)
            self.defaults[at] = self._default(each, at)
        self.computed = {
            at: self._of_row(computed_value(self._scope, each))
            for at, each in enumerate(layout.columns)
            if each.computed
        }
        self.checks = [(each, self.condition(each)) for each in layout.enabled("CHECK")]
        self.keys = [
            (each, layout.positions(each.columns), self.condition(each))
            for each in layout.enabled(*KEYS)
        ]

    @classmethod
    def of(cls, database: "Database", store: Store) -> "Rules":
        store.rules = store.rules or cls(database, store)
        return store.rules

    def _of_row(self, value: Value) -> OfRow:
        evaluate = self._scope.plan.evaluator(value)

        def of_row(row: Record) -> Any:
            earlier, self._row.values = self._row.values, row
            try:
                return evaluate()
            finally:
                self._row.values = earlier

        return of_row

    def _default(self, constraint: Constraint, at: int) -> OfRow:
        column, scope = self.layout.columns[at], Scope(self._scope.plan)
        value = scope.value(parsing.expression(words_of(constraint.expression)))
        return self._of_row(scope.convert(value, column.type, column=column.name))

    def _native(self, column: ColumnLayout) -> OfRow:
        decode, session = storage.decoder(column.type), self.database.session
        return lambda _: decode(session.fetch(f"SELECT {column.sqlite_default}")[0][0])

    def condition(self, constraint: Constraint) -> OfRow:
        if not constraint.expression:
            return lambda _: True
        node = parsing.expression(words_of(constraint.expression))
        return self._of_row(self._scope.condition(node))

    @cached_property
    def children(self) -> list[tuple[Store, Constraint]]:
        """The foreign keys that refer to it."""
        if isinstance(self.store, MemoryStore):
            return []
        return [
            pair
            for pair in self.database.catalog.references(self.layout.name)
            if pair[1].is_enabled
        ]

    @cached_property
    def triggers(self) -> list[Routine]:
        if isinstance(self.store, MemoryStore):
            return []
        found = self.database.catalog.triggers(self.layout.name)
        return [
            each for each in found if each.name.name.lower() not in self.layout.disabled_triggers
        ]
