"""The keys of an upsert."""

from dataclasses import replace
from typing import Any

from factory.connectors.errors import ConnectorError
from factory.connectors.rows.base import Rows
from factory.connectors.rows.conversion import convert
from factory.connectors.rows.style import Style
from factory.connectors.rows.types import DATETIME2, DATETIMEOFFSET
from factory.connectors.rows.workspace import Workspace


def listed(given: Any) -> list[str]:
    """From an array, or from text with commas."""
    written = given.split(",") if isinstance(given, str) else given or []
    return [name for each in written if (name := str(each).strip())]


def positions(keys: list[str], names: list[str]) -> list[int]:
    """Of each key among the columns being copied, in any letter case."""
    found = {name.lower(): n for n, name in enumerate(names)} | {x: n for n, x in enumerate(names)}
    if absent := [key for key in keys if key not in found and key.lower() not in found]:
        message = f"The upsert's key {', '.join(absent)} is not among the columns being copied."
        raise ConnectorError(message, "InvalidParameter")
    return [found.get(key, found.get(key.lower(), 0)) for key in keys]


def latest(rows: Rows, keys: list[int]) -> Rows:
    """The last row with a key wins. A key that holds a null matches nothing, as in SQL."""
    values = [_compared(n, rows.columns[n].type) for n in keys]
    cells = ", ".join(f"c{n}" for n in range(len(rows.columns)))
    query = (
        f"SELECT {cells} FROM (SELECT *, row_number() OVER () AS position FROM ({rows.query})) "
        f"QUALIFY position = max(position) OVER (PARTITION BY {', '.join(values)}) "
        f"OR {' OR '.join(f'c{n} IS NULL' for n in keys)} ORDER BY position"
    )
    return replace(rows, query=query)


def has_nulls(rows: Rows, keys: list[int], workspace: Workspace) -> bool:
    nulls = " OR ".join(f"c{position} IS NULL" for position in keys)
    query = f"SELECT 1 FROM ({rows.query}) WHERE {nulls} LIMIT 1"
    return bool(workspace.db.execute(query).fetchall())


def _compared(position: int, type_name: str) -> str:
    """One instant is one key, at whatever offset."""
    plain = DATETIME2 if type_name == DATETIMEOFFSET else type_name
    return convert(f"c{position}", type_name, plain, Style({}))
