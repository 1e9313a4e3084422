"""Looking into a sandbox's database by hand."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from factory.connectors.databases import scripts, values
from factory.connectors.databases.errors import SqlError
from factory.connectors.databases.names import Name
from factory.connectors.databases.reading import unique
from factory.connectors.databases.session import Result, ScriptOutput, Session
from factory.connectors.rows.base import Column

_TYPES = {
    "bool": "BOOLEAN",
    "bytes": "BLOB",
    "date": "DATE",
    "datetime": "DATETIME2",
    "Decimal": "DECIMAL",
    "float": "DOUBLE",
    "int": "BIGINT",
}


@dataclass
class ResultSet:
    columns: list[str]
    rows: list[Sequence[Any]]
    more: bool = False

    @property
    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    @property
    def shown(self) -> list[list[str | None]]:
        return [[None if cell is None else _text(cell) for cell in row] for row in self.rows]


def _text(cell: Any) -> str:
    return f"0x{cell.hex().upper()}" if isinstance(cell, bytes) else values.text(cell)


@dataclass
class Answer:
    results: list[ResultSet] = field(default_factory=list)
    affected: int = 0
    log: str = ""


def ask(session: Session, sql: str, *, rows: int | None = None, sets: int | None = None) -> Answer:
    """With at most so many result sets, of so many rows."""
    answer = Answer()

    def keep(result: Result) -> None:
        every = (row for batch in result.batches for row in batch)
        if sets is None or len(answer.results) < sets:
            kept = list(islice(every, rows))
            answer.results.append(
                ResultSet(unique(result.names), kept, next(every, None) is not None)
            )

    outcome = ScriptOutput(keep)
    try:
        scripts.run(session, sql, [], outcome)
    except SqlError as error:
        place = f"Line {error.script_line}: " * ("\n" in sql.strip() and bool(error.script_line))
        kept = " What other statements committed stays." * bool(outcome.records_affected)
        raise SqlError(f"{place}{error.message}{kept}", error.code) from None
    answer.affected, answer.log = outcome.records_affected, outcome.log.text
    return answer


def tables(session: Session) -> list[tuple[Name, int]]:
    """Each with its number of rows."""
    names = session.fetch(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'headrace_procedures' "
        "AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY lower(name)"
    )
    return [
        (
            Name.from_parts(name.split(".", 1)),
            session.fetch(f"SELECT count(*) FROM {session.quote(name)}")[0][0],
        )
        for (name,) in names
    ]


def insert(
    session: Session, written: str, records: Sequence[dict[str, Any]], *, may_create: bool
) -> None:
    """A table that is made has the types of the values."""
    name = Name.parse(written)
    with session.transaction():
        if not (table := session.find(name)):
            if not may_create:
                raise SqlError(f"The database's project has no table {written}.")
            table = session.create(name, _columns(records))
        for record in records:
            columns = [table.column(key) for key in record]
            if None in columns:
                raise SqlError(f"{written} has no column '{list(record)[columns.index(None)]}'.")
            pairs = list(zip(filter(None, columns), record.values(), strict=True))
            cells = [
                values.stored(it if c.type == "ANY" else values.convert(it, c.type))
                for c, it in pairs
            ]
            session.insert(table, [column.name for column, _ in pairs], [cells])


def _columns(records: Sequence[dict[str, Any]]) -> list[Column]:
    found = []
    for key in dict.fromkeys(key for record in records for key in record):
        kinds = {type(each[key]).__name__ for each in records if each.get(key) is not None}
        kinds -= {"int"} if kinds & {"Decimal", "float"} else set()
        found.append(
            Column(key, _TYPES.get(kinds.pop(), "VARCHAR") if len(kinds) == 1 else "VARCHAR")
        )
    return found
