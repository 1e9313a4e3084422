"""The driver cuts the seventh digit off SQL Server's times, so the server sends them as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from factory.connectors.databases import types, values
from factory.connectors.databases.errors import SqlError
from factory.connectors.databases.session import Batch, Result, ScriptOutput, Session
from factory.connectors.rows.base import Column

# A datetimeoffset(7) as the driver gives it. One with fewer digits arrives whole.
CUT_OFFSET = "DATETIMEOFFSET(7)"
# The driver sends ASCII as varchar, which the system's procedures refuse.
TEXTS = "DECLARE @sql NVARCHAR(MAX) = ?, @parameters NVARCHAR(MAX) = ?;"
_TEXT = "NVARCHAR(40)"
AS_TEXT = f"CONVERT({_TEXT}, {{}}, 121)"
CUT_TYPES = dict.fromkeys((types.DATETIME2, types.TIME7, CUT_OFFSET), AS_TEXT)


@dataclass(frozen=True)
class Described:
    column: Column
    declared: str
    is_identity: bool


@dataclass(frozen=True)
class WholeResult:
    columns: list[Column]
    clause: str  # for EXEC


def describe(session: Session, sql: str, parameters: str = "", guard: str = "") -> list[Described]:
    """The first result set that the SQL would give."""
    found: list[Described] = []

    def on_result(result: Result) -> None:
        for row in (row for batch in result.batches for row in batch):
            said = dict(zip(result.names, row, strict=True))
            declared = said.get("system_type_name") or ""
            column = types.declared_column(
                said.get("name") or "", declared, "tsql", nullable=bool(said.get("is_nullable"))
            )
            found.append(Described(column, declared, bool(said.get("is_identity_column"))))

    statement = f"{TEXTS} {guard}EXEC sp_describe_first_result_set @sql, @parameters"
    session.run(statement, ScriptOutput(on_result), sql, parameters)
    return found


def whole_result(session: Session, sql: str, parameters: str) -> WholeResult | None:
    """None where the SQL can run as it is, or the server cannot tell, as with temporary tables."""
    try:
        # Its error could end a transaction that an earlier block has begun.
        described = describe(session, sql, parameters, "IF @@TRANCOUNT = 0 ")
    except SqlError:
        return None
    if not any(_has_ticks(each.column) for each in described):
        return None
    listed = ", ".join(
        f"{session.quote(each.column.name or f'Column{n}')} "
        f"{_TEXT if _has_ticks(each.column) else each.declared.replace('timestamp', 'binary(8)')}"
        for n, each in enumerate(described, 1)
    )
    return WholeResult([each.column for each in described], f"WITH RESULT SETS (({listed}))")


def selected(value: str, column: Column, name: str = "") -> str:
    if _has_ticks(column):
        return f"{AS_TEXT.format(value)} AS {name or value}"
    return f"{value} AS {name}" if name else value


def respelled(outcome: ScriptOutput, columns: list[Column]) -> ScriptOutput:
    """Turns the text back into times."""
    spelled = {n: each.type for n, each in enumerate(columns) if _has_ticks(each)}

    def batches(result: Result) -> Iterator[Batch]:
        for batch in result.batches:
            rows = list(map(list, batch))
            for position, type_name in spelled.items():
                for row in rows:
                    row[position] = values.convert(row[position], type_name)
            yield rows

    def on_result(result: Result) -> None:
        known = [spelled.get(n, each) for n, each in enumerate(result.types)]
        outcome.on_result(Result(result.names, known, batches(result)))

    return replace(outcome, on_result=on_result) if spelled else outcome


@contextmanager
def only_one_result() -> Iterator[None]:
    try:
        yield
    except SqlError as error:
        if "WITH RESULT SETS clause specified" not in error.message:
            raise
        raise SqlError(
            "A time with seven digits can be read only from SQL with one result set, unless it "
            f"is selected as {AS_TEXT.format('…')}. The server said: {error.message}",
            "SqlValueWouldBeCut",
        ) from None


def _has_ticks(column: Column) -> bool:
    is_fine = column.type in (types.DATETIME2, types.TIME7, types.DATETIMEOFFSET)
    return is_fine and column.digits in (7, None)
