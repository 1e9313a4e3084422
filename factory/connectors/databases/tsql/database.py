"""The engine that runs T-SQL on SQLite, by SQL Server's rules."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from itertools import count, islice
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.session import BATCH_ROWS, Batch, Result
from factory.connectors.databases.tsql import system_procedures, system_views
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.queries import parsing, plans, windows
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Scope, Source, Target
from factory.connectors.databases.tsql.queries.values import Value
from factory.connectors.databases.tsql.state import Action, Expression, Frame, Rows, Slot
from factory.connectors.databases.tsql.statements import QUERIES, Simple
from factory.connectors.databases.tsql.tables import (
    altering,
    changes,
    creating,
    making,
    merging,
    renaming,
    results,
    schemas,
)
from factory.connectors.databases.tsql.tables.catalog import Catalog
from factory.connectors.databases.tsql.tables.counters import Counters
from factory.connectors.databases.tsql.tables.edits import editing
from factory.connectors.databases.tsql.tables.rules import with_fresh_columns
from factory.connectors.databases.tsql.tables.stores import MemoryStore, Store
from factory.connectors.databases.tsql.tables.work import Work
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import ANY
from factory.connectors.databases.tsql.words import Reader, Words, text_of
from factory.connectors.rows.base import Column
from factory.modules import import_modules

if TYPE_CHECKING:
    from factory.connectors.databases.backends.sandbox import TsqlOnSqlite

import_modules(
    "factory.connectors.databases.tsql.queries", "factory.connectors.databases.tsql.functions"
)

CHANGES = {
    "DELETE": changes.update,
    "INSERT": changes.insert,
    "MERGE": merging.merge,
    "UPDATE": changes.update,
}
DEFINITIONS = {
    **dict.fromkeys(("ALTER", "CREATE", "ROUTINE"), creating.create),
    **dict.fromkeys(("DISABLE", "ENABLE"), altering.switch_trigger),
    "DBCC": altering.reseed,
    "DROP": creating.drop,
    "RENAME": renaming.statement,
    "TRUNCATE": altering.truncate,
}
VARIABLE = Name("", "a table variable")


class Database(Engine):
    session: "TsqlOnSqlite"

    def __init__(self, session: "TsqlOnSqlite") -> None:
        super().__init__(session)
        self.catalog, self.counters = Catalog(self), Counters(self)
        self.is_checking = False  # whether statements are only compiled
        self._edits: Counter[str] = Counter()  # of each table
        self._version = None
        self._functions: WeakValueDictionary[int, Callable[..., Any]] = WeakValueDictionary()
        self._ids = count()
        connection: sqlite3.Connection = session.connection
        connection.create_function("tsql", -1, self._call, deterministic=True)
        connection.create_function("tsql_each", -1, self._call)
        connection.create_function("tsql_pack", -1, plans.pack, deterministic=True)
        connection.create_window_function("tsql_known", 2, windows.Known)  # type: ignore[arg-type]

    def register(self, function: Callable[..., Any]) -> int:
        self._functions[number := next(self._ids)] = function
        return number

    def _call(self, number: int, *cells: Any) -> Any:
        try:
            return self._functions[number](*cells)
        except BaseException as error:
            self.session.failure = error  # SQLite would only say that a function has failed
            raise

    def forget(self) -> None:
        super().forget()
        self.catalog.forget()

    def refresh(self) -> bool:
        """Whether another connection has written since this one last looked."""
        earlier, [[self._version]] = self._version, self.session.fetch("PRAGMA data_version")
        if earlier != self._version:
            self.forget()
        return bool(earlier != self._version)

    def rolled_back(self) -> None:
        self.forget()
        if self.counters.has_taken:
            with self.session.transaction():
                self.counters.save(after_rollback=True)
        if not self.session.depth:
            self.counters.settle()

    def ready_for(self, statement: Simple) -> nullcontext[None]:
        if not self.session.depth and not self.state.functions:
            self.counters.settle()
        if not self.state.functions:
            self.refresh()
        return nullcontext()

    @contextmanager
    def atomic(self, *, is_shared: bool = True) -> Iterator[None]:
        if is_shared:
            self.state.transactions.require_sound()
        try:
            # What only this connection sees need not wait for other writers.
            with self.session.transaction("" if is_shared else "BEGIN DEFERRED"):
                yield
                self.counters.save()
        except Exception:
            self.rolled_back()
            raise

    def _performed(self, compile_it: Callable[[], Work]) -> Action:
        work = compile_it()

        def act() -> int:
            work.before()
            if work.is_shared is None or self.state.functions:
                return work.run()
            with self.atomic(is_shared=work.is_shared):
                return (compile_it() if self.refresh() else work).run()

        return act

    def compile(self, statement: Simple) -> Work:
        reader, head = Reader(statement.words), statement.head
        if head in ("SELECT", "(", "WITH"):
            return results.select(self, statement.words)
        if head in CHANGES:
            commons = reader.until(QUERIES)
            reader.word()
            return CHANGES[head](self, commons, reader)
        if head not in DEFINITIONS or self.state.functions:
            raise Untranslatable(f"the statement {text_of(statement.words[:2])}")
        return DEFINITIONS[head](self, reader)

    def statement(self, statement: Simple) -> Action:
        return self._performed(lambda: self.compile(statement))

    def _evaluator(self, plan: Plan, value: Value) -> Callable[[], Any]:
        evaluate = plan.evaluator(value)

        def in_turn() -> Any:
            with self.atomic():
                self.refresh()
                return evaluate()

        return in_turn if plan.writes else evaluate

    def expression(self, words: Words) -> Expression:
        value = Scope(plan := Plan(self)).value(parsing.expression(words))
        evaluate = self._evaluator(plan, value)
        return lambda: Slot(value.type, evaluate())

    def condition(self, words: Words) -> Callable[[], bool]:
        value = Scope(plan := Plan(self)).condition(parsing.expression(words))
        evaluate = self._evaluator(plan, value)
        return lambda: bool(evaluate())

    def cursor(self, query: Words) -> tuple[Callable[[], list[list[Slot]]], Callable[[], object]]:
        relation = Scope(plan := Plan(self)).query(parsing.query(query))
        types = [each.value.type for each in relation.fields]
        return (
            lambda: [list(map(Slot, types, row)) for row in self.state.limited(relation.rows())],
            lambda: [self._edits[key] for key in plan.tables],
        )

    def changed(self, store: Store) -> None:
        self._edits[store.layout.name.key] += 1
        if any(column.type == ANY for column in store.layout.columns):
            self.prepared.clear()  # whose type was judged by its values

    def affected(self, rows: int) -> int:
        self.interpreter.outcome.records_affected += 0 if self.state.functions else rows
        return rows

    def send(self, result: Rows) -> int:
        """Gives the number of rows, whether or not the client has read them all."""
        numbers = count()
        rows = (row for row, _ in zip(self.state.limited(result.rows), numbers, strict=False))
        with closing(result.rows) if hasattr(result.rows, "close") else nullcontext():  # type: ignore[type-var]
            if self.state.receiver:
                self.state.receiver(Rows(result.names, result.types, rows))
            else:
                self.interpreter.outcome.on_result(_public(result, rows))
            for _ in rows:
                pass
        return next(numbers)

    def has_table(self, name: Name) -> bool:
        return self.catalog.find(name) is not None

    def no_table(self, name: Name) -> SqlError:
        return self.catalog.no_table(name)

    def table_source(self, plan: Plan, name: Name) -> Source | None:
        state, key = self.state, name.name.lower()
        if not name.schema and (key in state.frame.tables or key.startswith("@")):
            target = Target(lambda: state.frame.table(name.name))
        elif self.has_table(name):
            target = Target(lambda: self.catalog.require(name))
        else:
            return system_views.source(plan, name)
        store = target.store()
        plan.tables.add(store.layout.name.key)
        return with_fresh_columns(plan, store.layout, store.source(plan, target))

    def table_variable(self, columns: Words, rows: Name | None = None) -> MemoryStore:
        given = self.catalog.require(rows) if rows else None
        layout = (
            given.layout if given and not columns else making.layout_of(self, VARIABLE, columns)
        )
        store, wanted = MemoryStore(layout), layout.columns
        if given and len(given.layout.columns) != len(wanted):
            raise SqlError(
                f"The table type has {len(wanted)} columns, but {len(given.layout.columns)} came."
            )
        with editing(self, store) if given else nullcontext() as edit:
            for _, row in given.rows() if given and edit else ():
                cells = zip(given.layout.columns, row, wanted, strict=True)  # type: ignore[union-attr]
                edit.insert(dict(enumerate(Slot(a.type, cell).to(b.type) for a, cell, b in cells)))  # type: ignore[union-attr]
        return store

    def columns_of(self, columns: Words) -> list[Column]:
        layout = making.layout_of(self, VARIABLE, columns)
        return [storage.column_of(c.name, c.type, nullable=c.nullable) for c in layout.columns]

    def require_schema(self, of: Name) -> None:
        schemas.require(self, of)
        schemas.keep(self, of)

    def system_procedure(self, name: str) -> tuple[str, Callable[..., int]] | None:
        parameters, run = system_procedures.PROCEDURES.get(name, ("", None))
        return (parameters, partial(run, self)) if run else None

    def leave(self, frame: Frame) -> None:
        for store in map(self.catalog.find, frame.temporaries):
            if store and store.layout.depth > self.state.calls:
                self.catalog.drop(store)


def _public(result: Rows, rows: Iterator[list[Any]]) -> Result:
    """In the types that the rest of Headrace has."""
    types = [storage.column_of("", kind).type for kind in result.types]
    writers = [storage.publisher(kind) for kind in result.types]

    def batches() -> Iterator[Batch]:
        while batch := list(islice(rows, BATCH_ROWS)):
            yield [[write(cell) for write, cell in zip(writers, row, strict=True)] for row in batch]

    return Result(result.names, [*types], batches())
