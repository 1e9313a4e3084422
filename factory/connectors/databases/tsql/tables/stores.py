"""Where a table's rows are: in SQLite, or in memory for a table variable."""

import json
import operator
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from factory.connectors.databases import values
from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import unquoted
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Field, Source, Target
from factory.connectors.databases.tsql.queries.values import Value, apply, changing, leaf
from factory.connectors.databases.tsql.tables.layouts import ColumnLayout, Layout
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import ANY, BIGINT, FLOAT, NULL, Type

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database
    from factory.connectors.databases.tsql.tables.rules import Rules

Positions = tuple[int, ...]
Record = Sequence[Any]


class Store(ABC):
    rules: "Rules | None" = None  # compiled when they are first needed

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._keys = [storage.key_of(each.type) for each in layout.columns]
        self._indexes: dict[Positions, dict[tuple[Any, ...], list[int]]] = {}

    @abstractmethod
    def rows(self) -> Iterator[tuple[int, Record]]: ...

    @abstractmethod
    def get(self, row_id: int) -> Record | None: ...

    @abstractmethod
    def _write(self, row_id: int | None, row: Record | None) -> int: ...

    @abstractmethod
    def source(self, plan: Plan, target: Target) -> Source: ...

    def put(self, row_id: int | None, old: Record | None, new: Record | None) -> int:
        """Adds, changes or removes a row."""
        row_id = self._write(row_id, new)
        for positions, index in self._indexes.items():
            if old:
                index[self.key(positions, old)].remove(row_id)
            if new:
                index[self.key(positions, new)].append(row_id)
        return row_id

    def key(self, positions: Positions, row: Record) -> tuple[Any, ...]:
        return self.key_of(positions, [row[at] for at in positions])

    def key_of(self, positions: Positions, given: Record) -> tuple[Any, ...]:
        pairs = zip(positions, given, strict=True)
        return tuple(None if value is None else self._keys[at](value) for at, value in pairs)

    def matching(self, positions: Positions, given: Record) -> list[int]:
        """The rows with these values in these columns, where null matches null."""
        if positions not in self._indexes:
            index = defaultdict(list)
            for row_id, row in self.rows():
                index[self.key(positions, row)].append(row_id)
            self._indexes[positions] = index
        return list(self._indexes[positions].get(self.key_of(positions, given), ()))

    def _fields(self, cells: list[Value], row_id: Value, plan: Plan, target: Target) -> list[Field]:
        fields = [
            Field(column.name, value, "", target, column.name, column.is_hidden)
            for column, value in zip(self.layout.columns, cells, strict=True)
        ]
        return fields + [Field("", row_id, "", target, is_hidden=True)] * plan.tracks_rows


class MemoryStore(Store):
    """No transaction undoes a change to it."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._rows: dict[int, Record] = {}
        self._last = 0
        self.counter: tuple[int, bool] | None = None

    def rows(self) -> Iterator[tuple[int, Record]]:
        return iter(self._rows.items())

    def get(self, row_id: int) -> Record | None:
        return self._rows.get(row_id)

    def _write(self, row_id: int | None, row: Record | None) -> int:
        if row_id is None:
            row_id = self._last = self._last + 1
        if row is None:
            del self._rows[row_id]
        else:
            self._rows[row_id] = row
        return row_id

    def source(self, plan: Plan, target: Target) -> Source:
        """Each call of a procedure has its own, so the target says which is meant."""

        def own() -> dict[int, Record]:
            return target.store()._rows  # type: ignore[attr-defined, no-any-return]

        alias = plan.name("s")
        row_id = leaf(BIGINT, f"{alias}.value")
        cells = [
            apply(column.type.of_column, lambda key, at=at: own()[key][at], row_id)
            for at, column in enumerate(self.layout.columns)
        ]
        ids = plan.emit(changing(ANY, lambda: json.dumps(list(own()))))
        return Source(f"json_each({ids})", alias, self._fields(cells, row_id, plan, target))


class TableStore(Store):
    def __init__(self, database: "Database", layout: Layout, sql: str) -> None:
        super().__init__(layout)
        self.session, self.sql = database.session, sql
        self._columns = [self.session.quote(each.name) for each in layout.columns]
        self._listed = ", ".join(self._columns)
        self._encoders = [storage.encoder(each.type) for each in layout.columns]
        self._decoders = [storage.decoder(each.type) for each in layout.columns]

    def _read(self, rest: str, *parameters: Any) -> Iterator[tuple[int, Record]]:
        with self.session.explained():
            sql = f"SELECT _rowid_, {self._listed} FROM {self.sql} {rest}"
            for row_id, *cells in self.session.connection.execute(sql, parameters):
                yield row_id, list(map(operator.call, self._decoders, cells))

    def rows(self) -> Iterator[tuple[int, Record]]:
        return self._read("")

    def get(self, row_id: int) -> Record | None:
        return dict(self._read("WHERE _rowid_ = ?", row_id)).get(row_id)

    @cached_property
    def _statements(self) -> tuple[str, str, str]:
        marks = ", ".join("?" * len(self._columns))
        return (
            f"INSERT INTO {self.sql} ({self._listed}) VALUES ({marks})",
            f"UPDATE {self.sql} SET ({self._listed}) = ({marks}) WHERE _rowid_ = ?",
            f"DELETE FROM {self.sql} WHERE _rowid_ = ?",
        )

    def _write(self, row_id: int | None, row: Record | None) -> int:
        cells = list(map(operator.call, self._encoders, row or ()))
        sql = self._statements[0 if row_id is None else 1 if row else 2]
        try:
            cursor = self.session.connection.execute(
                sql, cells if row_id is None else [*cells, row_id]
            )
        except self.session.driver.Error as error:
            raise self.session.explain(error) from None
        return int(cursor.lastrowid) if row_id is None else row_id

    def is_indexed(self, positions: Positions) -> bool:
        """Whether SQLite finds the same rows equal, so that its own index can serve."""
        return all(self.layout.columns[at].type.family == "integer" for at in positions)

    def matching(self, positions: Positions, given: Record) -> list[int]:
        if not self.is_indexed(positions):
            return super().matching(positions, given)
        where = " AND ".join(f"{self._columns[at]} IS ?" for at in positions)
        found = self.session.connection.execute(
            f"SELECT _rowid_ FROM {self.sql} WHERE {where}", given
        )
        return [row_id for (row_id,) in found]

    def source(self, plan: Plan, target: Target) -> Source:
        alias = plan.name("s")
        cells = [self._cell(each, alias) for each in self.layout.columns]
        fields = self._fields(cells, leaf(BIGINT, f"{alias}._rowid_"), plan, target)
        return Source(self.sql, alias, fields, is_table=True)

    def _cell(self, column: ColumnLayout, alias: str) -> Value:
        kind = self._judged(column) if column.type == ANY else column.type.of_column
        value = leaf(kind, f"{alias}.{self.session.quote(column.name)}")
        # Other clients spell times and decimals in other ways, so these are always read here.
        return value if kind.family in ("integer", "text", "binary") else replace(value, sql="")

    def _judged(self, column: ColumnLayout) -> Type:
        """One that declares no type, or no size, has that of the values that it holds."""
        name = self.session.quote(column.name)
        held = [
            cell
            for (cell,) in self.session.fetch(
                f"SELECT DISTINCT {name} FROM {self.sql} WHERE {name} NOTNULL"
            )
        ]
        declared = self.session.fetch(
            "SELECT type FROM pragma_table_info(?) WHERE name = ?",
            unquoted(self.sql),
            column.name,
        )
        if declared[0][0]:
            sizes = [storage.type_of_value(values.number(cell)).digits for cell in (0, *held)]
            scale = max(scale for _, scale in sizes)
            return Type("decimal", max(size - own for size, own in sizes) + scale, scale)
        kinds = {storage.type_of_value(cell) for cell in held}
        if len(kinds) > 1 and kinds != {BIGINT, FLOAT}:
            raise Untranslatable(f"the column {column.name}, which has no type and holds several")
        return FLOAT if len(kinds) > 1 else kinds.pop() if kinds else NULL
