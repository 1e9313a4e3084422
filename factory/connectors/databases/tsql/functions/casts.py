"""CAST and CONVERT, and asking whether they would work."""

import re
from dataclasses import replace
from typing import Any

from factory.connectors.databases.errors import BadData
from factory.connectors.databases.tsql.functions.registry import TEXT, Call, function
from factory.connectors.databases.tsql.queries.values import Value, apply
from factory.connectors.databases.tsql.types.base import DATETIME, FLOAT, INT, MONEY, NUMBERS
from factory.connectors.databases.tsql.types.conversion import How, converter
from factory.connectors.databases.tsql.types.storage import Convert
from factory.connectors.databases.tsql.words import words_of


def _trying(convert: Convert) -> Convert:
    def attempt(value: Any) -> Any:
        try:
            return convert(value)
        except BadData:
            return None

    return attempt


@function("CAST CONVERT TRY_CAST TRY_CONVERT", 2, 3)
def _cast(call: Call) -> Value:
    scope, (written, node, *styled) = call.scope, call.nodes
    kind, value = (
        scope.database.definitions.read_type(words_of(written.name), 30),
        scope.value(node),
    )
    if kind.family == value.type.family == "text":
        kind = replace(kind, collation=value.type.collation)
    guard = _trying if call.name.startswith("TRY") else lambda convert: convert
    how = How(is_explicit=True, order=scope.state.settings.dateformat)
    style = scope.convert(scope.value(styled[0]), INT) if styled else None

    def in_style(number: int | None) -> Convert:
        return guard(converter(value.type, kind, how._replace(style=number)))

    if style and not (style.is_constant and style.constant is not None):
        return apply(kind, lambda given, number: in_style(number)(given), value, style)
    return apply(kind, in_style(style.constant if style else None), value)


@function("ISDATE", 1)
def _is_date(call: Call) -> Value:
    [text] = call.taking(TEXT)
    read = _trying(converter(text.type, DATETIME, How(order=call.scope.state.settings.dateformat)))
    return apply(INT, lambda it: int(bool(it and it.strip() and read(it))), text, strict=False)


@function("ISNUMERIC", 1)
def _is_numeric(call: Call) -> Value:
    [value] = call.values
    if value.type.family != "text":
        is_number = value.type.family in NUMBERS
        return apply(INT, lambda it: int(is_number and it is not None), value, strict=False)
    readers = [_trying(converter(value.type, kind)) for kind in (FLOAT, MONEY)]

    def check(text: str | None) -> int:
        if not text or not text.strip(" "):
            return 0
        text = re.sub(r"^[\t-\r]+|[\t-\r]+$", " ", text)
        return int(any(read(text) is not None for read in readers))

    return apply(INT, check, value, strict=False)
