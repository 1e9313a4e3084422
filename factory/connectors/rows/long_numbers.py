"""DuckDB rounds a JSON number to a double when it parses it, so long ones pass as marked text."""

from dataclasses import replace

from factory.connectors.rows.base import Rows
from factory.connectors.rows.workspace import literal

_MARK = "\ufdd0"  # a noncharacter, which Unicode sets aside for a program's own use
_SIGN = r"[0-9.]{16}|[eE][+-]?[0-9]{3}"
_NUMBER = r"-?[0-9.]{16,}(?:[eE][+-]?[0-9]+)?|-?[0-9.]+[eE][+-]?[0-9]{3,}"
# It passes over whole strings. With a number added at the end, no search starts inside one.
_NEXT = rf"""((?:[^"]|"(?:[^"\\]|\\.)*")*?[:,\[\s])({_NUMBER})"""
_LAST = "1e999"


def protected(documents: Rows) -> Rows:
    marked = f"""regexp_replace(c0 || ' {_LAST}', {literal(_NEXT)}, '\\1"{_MARK}\\2"', 'g')"""
    whole = f"CAST(left({marked}, -{len(_LAST) + 4}) AS JSON)"
    query = f"SELECT if(regexp_matches(c0, '{_SIGN}'), {whole}, c0) AS c0 FROM ({documents.query})"
    return replace(documents, query=query)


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
