"""Giving a result the types that its translated query, or its table in SQLite, declares."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from factory.connectors.databases import types, values
from factory.connectors.databases.errors import BadData
from factory.connectors.databases.session import Batch, Result, Session
from factory.connectors.rows.base import Column


def typed(session: Session, result: Result, columns: list[Column]) -> Result:
    """SQLite has no dates, decimals or booleans: give its values the types that were declared."""
    if len(columns) != len(result.names):
        return result
    known = [None if column.type == types.UNDECLARED else column.type for column in columns]
    if session.dialect != "sqlite":
        return replace(result, types=list(map(_closer, known, result.types)))
    converted = [
        (position, type_name)
        for position, type_name in enumerate(known)
        if type_name and type_name.startswith(("BOOLEAN", "DATE", "DECIMAL", "TIME"))
    ]

    def batches() -> Iterator[Batch]:
        for batch in result.batches:
            rows = list(map(list, batch))
            for position, type_name in converted:
                for row in rows:
                    with suppress(BadData):  # another program may have stored anything
                        row[position] = values.convert(row[position], type_name)
            yield rows

    return Result(result.names, known, batches() if converted else result.batches)


def _closer(inferred: str | None, described: str | None) -> str | None:
    """A server knows better, unless it has no type for what the SQL meant."""
    return inferred if inferred in ("BOOLEAN", "UUID") else described or inferred
