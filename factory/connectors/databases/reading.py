"""A query's rows into a workspace, a batch at a time."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from factory.connectors import options
from factory.connectors.databases import scripts, types, values
from factory.connectors.databases.errors import SqlError
from factory.connectors.databases.names import Name
from factory.connectors.databases.results import typed
from factory.connectors.databases.session import Batch, Result, ScriptOutput, Session
from factory.connectors.databases.sources import query_of
from factory.connectors.resolve import Dataset
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import Json, member

# By the names of the Python types that a column's values turned out to have.
NATURAL = {
    ("bool",): "BOOLEAN",
    ("bytes",): "BLOB",
    ("date",): "DATE",
    ("date", "datetime"): "TIMESTAMP",
    ("datetime",): "TIMESTAMP",
    ("Decimal",): types.ANY_DECIMAL,
    ("Decimal", "int"): types.ANY_DECIMAL,
    ("float",): "DOUBLE",
    ("float", "int"): "DOUBLE",
    ("int",): "BIGINT",
    ("time",): "TIME",
    ("UUID",): "UUID",
}


def read(
    session: Session, dataset: Dataset, settings: Json, workspace: Workspace, limit: int | None
) -> Rows:
    query = query_of(settings)
    procedure = options.text(settings, "sqlReaderStoredProcedureName")
    found: list[Rows] = []

    def on_result(result: Result, origin: str = procedure or "the query") -> None:
        if found:
            workspace.warn("The SQL gave several result sets. Only the first was read.")
        else:
            found.append(_Spool(result, workspace).rows(origin, limit))

    if query:
        scripts.run(session, query, [], ScriptOutput(on_result))
    elif procedure:
        parameters = scripts.read_parameters(
            dataset.service.resolver.reveal(member(settings, "storedProcedureParameters"))
        )
        scripts.call(
            session, procedure, {p.name: p.variable for p in parameters}, ScriptOutput(on_result)
        )
    else:
        name = Name.of(dataset)
        table = session.require(name)
        session.run(
            session.select_all(table, limit),
            ScriptOutput(
                lambda result: on_result(typed(session, result, table.columns), f"the table {name}")
            ),
        )
    if not found:
        raise SqlError(
            "The SQL ran, but gave no result set. End it with a SELECT, or use a Script activity.",
            "SqlNoResult",
        )
    return found[0]


class _Spool:
    """Writes values down as text, and settles each column's type once it has seen them all."""

    def __init__(self, result: Result, workspace: Workspace) -> None:
        self.result = result
        self.workspace = workspace
        self.seen: list[set[type]] = [set() for _ in result.names]

    def rows(self, origin: str, limit: int | None) -> Rows:
        names = unique(self.result.names)
        text = self.workspace.spool([Column(name) for name in names], self._batches(limit), origin)
        chosen = self._verified(text, [self._type(text, n) for n in range(len(names))])
        cells = ", ".join(f"{_cast(n, type_name)} AS c{n}" for n, type_name in enumerate(chosen))
        columns = list(map(Column, names, chosen))
        return replace(text, query=f"SELECT {cells} FROM ({text.query})", columns=columns)

    def _batches(self, limit: int | None) -> Iterator[Batch]:
        for batch in self.result.batches:
            columns: list[Any] = list(zip(*batch[:limit], strict=True))
            for position, cells in enumerate(columns):
                kinds = set(map(type, cells)) - {type(None)}
                self.seen[position] |= kinds
                if {kind.__name__ for kind in kinds} & {"Decimal", "timedelta"}:
                    columns[position] = [
                        cell if cell is None else values.text(cell) for cell in cells
                    ]
            yield list(zip(*columns, strict=True))
            if limit is not None and (limit := limit - len(batch)) <= 0:
                return

    def _type(self, text: Rows, position: int) -> str:
        declared, seen = self.result.types[position], self.seen[position]
        kinds = tuple(sorted((kind.__name__ for kind in seen), key=str.lower))
        found = NATURAL.get(kinds, "VARCHAR")
        agrees = (
            not seen
            or (found == "BIGINT" and (types.is_number(declared) or declared == "BOOLEAN"))
            or (found == types.ANY_DECIMAL and (declared or "").startswith("DECIMAL"))
            or (seen, declared) in (({datetime}, "TIMESTAMPTZ"), ({timedelta}, "TIME"))
        )
        chosen = declared if declared and agrees else found
        return self._measured(text, position) if chosen == types.ANY_DECIMAL else chosen

    def _measured(self, text: Rows, position: int) -> str:
        [(whole, scale)] = self.workspace.db.execute(
            f"SELECT coalesce(max(length(ltrim(split_part(c{position}, '.', 1), '-0'))), 0), "
            f"coalesce(max(length(split_part(c{position}, '.', 2))), 0) FROM ({text.query})"
        ).fetchall()
        fits = whole + scale <= types.MAX_PRECISION
        return f"DECIMAL({types.MAX_PRECISION},{scale})" if fits else "VARCHAR"

    def _verified(self, text: Rows, chosen: list[str]) -> list[str]:
        """A column with a value that DuckDB's type cannot hold, such as NaN, stays text."""
        checks = ", ".join(
            "true"
            if name in ("VARCHAR", "BLOB")
            else f"count(c{n}) = count(TRY_CAST(c{n} AS {name}))"
            for n, name in enumerate(chosen)
        )
        if "count" not in checks:
            return chosen
        [sound] = self.workspace.db.execute(f"SELECT {checks} FROM ({text.query})").fetchall()
        return [name if fits else "VARCHAR" for name, fits in zip(chosen, sound, strict=True)]


def _cast(position: int, type_name: str) -> str:
    return f"unhex(c{position})" if type_name == "BLOB" else f"CAST(c{position} AS {type_name})"


def unique(names: list[str]) -> list[str]:
    """A result may repeat a name or have none. They are numbered, as .NET does."""
    taken: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        candidate, number = name or f"Column{position}", 0
        while candidate in taken:
            number += 1
            candidate = f"{name or 'Column'}{number}"
        taken[candidate] = None
    return list(taken)
