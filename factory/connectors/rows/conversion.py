"""SQL that converts a value, and gives null for one that does not fit.

DuckDB's own casts are too forgiving: they read 1.5 as the integer 2, and 01/02/03 as the year 1.
"""

from factory.connectors import options
from factory.connectors.errors import ConnectorError
from factory.connectors.rows import numbers, times, types
from factory.connectors.rows.style import Style
from factory.connectors.rows.types import MOMENTS, NUMBERS, TIMES, Kind
from factory.expressions import ExpressionError


def convert(value: str, source: str, target: str, style: Style) -> str:
    try:
        return _converted(value, source, target, style)
    except ExpressionError as error:
        raise ConnectorError(f"In the mapping: {error}", "InvalidParameter") from None


def _converted(value: str, source: str, target: str, style: Style) -> str:
    have, want = types.kind_of(source), types.kind_of(target)
    if source == target or have is want is Kind.TEXT:
        return value
    if want is Kind.TEXT:
        return _to_text(value, source, style)
    if want is Kind.JSON and have is not Kind.TEXT:
        return f"if({value} IS NULL, NULL, CAST({types.as_json(value, source)} AS JSON))"
    if have in (Kind.TEXT, Kind.JSON):
        return _from_text(f"CAST({value} AS VARCHAR)", target, style)
    if {have, want} <= {Kind.BOOLEAN, *NUMBERS}:
        return numbers.change(value, source, target, style)
    if {have, want} <= MOMENTS or have is want is Kind.TIME:
        return times.change(value, source, target, style)
    return _from_text(types.as_text(value, source), target, style)


def _from_text(text: str, target: str, style: Style) -> str:
    kind = types.kind_of(target)
    if kind in NUMBERS:
        return numbers.read(text, target, style)
    if kind in TIMES:
        return times.read(f"trim({text})", target, style)
    if kind is Kind.BLOB:
        return f"try(from_base64({text}))"
    return f"TRY_CAST(trim({text}) AS {target})"


def _to_text(value: str, source: str, style: Style) -> str:
    kind = types.kind_of(source)
    if kind is Kind.BOOLEAN and options.flag(style.settings, "treatBooleanAsNumber"):
        return f"CAST(CAST({value} AS INTEGER) AS VARCHAR)"
    if kind in TIMES and style.format_for(kind):
        return times.write(value, source, style)
    if kind in NUMBERS:
        return numbers.write(value, source, style)
    return types.as_text(value, source)
