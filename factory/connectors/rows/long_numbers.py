"""DuckDB rounds a JSON number to a double when it parses it, so long ones pass as marked text."""

from dataclasses import replace

from factory.connectors.rows.base import Rows
from factory.connectors.rows.types import with_quoted

_MARK = "\ufdd0"  # a noncharacter, which Unicode sets aside for a program's own use
_NUMBER = r"-?[0-9.]{16,}(?:[eE][+-]?[0-9]+)?|-?[0-9.]+[eE][+-]?[0-9]{3,}"


def protected(documents: Rows) -> Rows:
    marked = with_quoted("c0", _NUMBER, "1e999", _MARK)
    return replace(documents, query=f"SELECT {marked} AS c0 FROM ({documents.query})")


def restored(document: str) -> str:
    return f"""CAST(regexp_replace({document}, '"{_MARK}({_NUMBER})"', '\\1', 'g') AS JSON)"""


def is_long(cell: str) -> str:
    return f"""starts_with({cell}, '"{_MARK}')"""


def as_text(cell: str) -> str:
    """A string without its quotes, and any other value as it was written."""
    plain = f"NOT contains({cell}, '{_MARK}')"
    return (
        f"""CASE WHEN {plain} OR ({cell} ^@ '"' AND NOT {is_long(cell)}) THEN {cell} ->> '$' """
        f"ELSE CAST({restored(cell)} AS VARCHAR) END"
    )
