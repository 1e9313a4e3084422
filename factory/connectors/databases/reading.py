"""A query's rows into a workspace, a batch at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from factory.connectors import options
from factory.connectors.databases import scripts, values
from factory.connectors.databases.errors import SqlError
from factory.connectors.databases.names import Name
from factory.connectors.databases.session import Batch, Result, ScriptOutput, Session
from factory.connectors.databases.sources import isolation_of, query_of
from factory.connectors.errors import ConnectorError
from factory.connectors.resolve import Dataset
from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.conversion import convert
from factory.connectors.rows.style import Style
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import Json, describe, member

# For a column that declares no type: by the Python types that its values turned out to have.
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
    ("zoned",): types.DATETIMEOFFSET,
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

    outcome = ScriptOutput(on_result, keeps_rows=True)
    if level := isolation_of(settings):
        session.isolate(level)
    if query:
        scripts.run(session, query, [], outcome)
    elif procedure:
        parameters = scripts.read_parameters(
            dataset.service.resolver.reveal(member(settings, "storedProcedureParameters"))
        )
        scripts.call(session, procedure, {p.name: p.variable for p in parameters}, outcome)
    else:
        name = Name.of(dataset)
        outcome.on_result = lambda result: on_result(result, f"the table {name}")
        session.read_table(session.require(name), limit, outcome)
    if not found:
        raise SqlError(
            "The SQL ran, but gave no result set. End it with a SELECT, or use a Script activity.",
            "SqlNoResult",
        )
    return found[0]


class _Spool:
    """Writes values down as text, and reads them back in the types that were declared."""

    def __init__(self, result: Result, workspace: Workspace) -> None:
        self.result = result
        self.workspace = workspace
        self.seen: list[set[str]] = [set() for _ in result.names]

    def rows(self, origin: str, limit: int | None) -> Rows:
        names = unique(self.result.names)
        text = self.workspace.spool([Column(name) for name in names], self._batches(limit), origin)
        columns = [self._column(name, n) for n, name in enumerate(names)]
        cells = [_cast(f"c{n}", column.type) for n, column in enumerate(columns)]
        for n, value in self._misfits(text, columns, cells):
            if limit is None:
                raise ConnectorError(
                    f"In {origin}, the column '{names[n]}' is a {columns[n].type}, which cannot "
                    f"hold its value {describe(value)}. Cast it to text in a query.",
                    "TypeConversionFailure",
                )
            # Rows for an output make no table, so text loses nothing.
            columns[n], cells[n] = Column(names[n]), f"c{n}"
        listed = ", ".join(f"{cell} AS c{n}" for n, cell in enumerate(cells))
        return replace(text, query=f"SELECT {listed} FROM ({text.query})", columns=columns)

    def _batches(self, limit: int | None) -> Iterator[Batch]:
        for batch in self.result.batches:
            columns: list[Any] = list(zip(*batch[:limit], strict=True))
            for position, cells in enumerate(columns):
                kinds = {kind.__name__ for kind in set(map(type, cells))} - {"NoneType"}
                declared = self.result.types[position]
                if kinds & {"dict", "list"} or (
                    "timedelta" in kinds and declared != types.DURATION
                ):
                    raise SqlError(
                        f"The driver reads the column '{self.result.names[position]}' in a way "
                        "that can change its values. Cast it to text in a query.",
                        "SqlValueWouldBeCut",
                    )
                if declared == "BLOB" and kinds - {"bytes"}:
                    columns[position] = [values.convert(cell, "BLOB") for cell in cells]
                elif kinds & {"Decimal", "timedelta"} or (declared and "bytes" in kinds):
                    columns[position] = [_spelled(cell, declared) for cell in cells]
                if not declared and any(getattr(cell, "tzinfo", None) for cell in cells):
                    kinds = kinds - {"datetime"} | {"zoned"}
                self.seen[position] |= kinds
            yield list(zip(*columns, strict=True))
            if limit is not None and (limit := limit - len(batch)) <= 0:
                return

    def _column(self, name: str, position: int) -> Column:
        if declared := self.result.types[position]:
            return Column(name, declared)
        kinds = tuple(sorted(self.seen[position], key=str.lower))
        return Column(name, NATURAL.get(kinds, types.TEXT), is_inferred=True)

    def _misfits(
        self, text: Rows, columns: list[Column], cells: list[str]
    ) -> list[tuple[int, str]]:
        """SQLite keeps anything in any column, and PostgreSQL has NaN among its decimals."""
        checked = [n for n, column in enumerate(columns) if column.type not in (types.TEXT, "BLOB")]
        if not checked:
            return []
        misfits = ", ".join(f"min(if(v{n} IS NULL, c{n}, NULL))" for n in checked)
        converted = ", ".join(f"{cells[n]} AS v{n}" for n in checked)
        query = f"SELECT {misfits} FROM (SELECT *, {converted} FROM ({text.query}))"
        [found] = self.workspace.db.execute(query).fetchall()
        return [(n, value) for n, value in zip(checked, found, strict=True) if value is not None]


def _spelled(cell: Any, declared: str | None) -> Any:
    if isinstance(cell, bytes) and declared == types.TEXT:
        try:
            return cell.decode()
        except UnicodeDecodeError:
            raise SqlError("A column of text holds bytes that are no characters.") from None
    return cell if cell is None or isinstance(cell, bytes | float) else values.text(cell)


def _cast(cell: str, type_name: str) -> str:
    if type_name == "BLOB":
        return f"unhex({cell})"
    is_float = types.kind_of(type_name) is types.Kind.FLOAT  # whose digits a driver has chosen
    return convert(cell, types.TEXT, type_name, Style({}, is_exact=not is_float))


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
