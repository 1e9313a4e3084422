"""Reads evaluated settings, which Microsoft's own samples often put in quotes."""

from datetime import timedelta
from typing import Any

from factory.definitions.times import format_timespan, parse_timespan
from factory.definitions.values import ValueType, coerce
from factory.expressions import type_name
from runs.engine.activity_types import ActivityError

LONGEST_TIMEOUT = timedelta(days=365)


def flag(value: Any, name: str, default: bool = False) -> bool:
    return default if value is None else bool(_typed(ValueType.BOOL, value, name))


def number(value: Any, name: str, default: float, *, least: float, most: float) -> float:
    result: float = default if value is None else _typed(ValueType.FLOAT, value, name)
    if not least <= result <= most:
        raise ActivityError(f"'{name}' must be from {least:,} to {most:,}, not {result:g}.")
    return result


def timeout(value: Any, default: timedelta) -> timedelta:
    try:
        span = default if value in (None, "") else parse_timespan(value)
    except ValueError as error:
        raise ActivityError(f"'timeout' {error}.") from None
    if not timedelta(0) < span <= LONGEST_TIMEOUT:
        raise ActivityError(
            f"'timeout' must be above zero and at most {format_timespan(LONGEST_TIMEOUT)}."
        )
    return span


def condition(value: Any, name: str) -> bool:
    if not isinstance(value, bool):
        raise ActivityError(
            f"'{name}' must give a boolean, but gave {type_name(value)}.", "InvalidTemplate"
        )
    return value


def array(value: Any, name: str, *, most: int) -> list[Any]:
    if not isinstance(value, list):
        raise ActivityError(
            f"'{name}' must give an array, but gave {type_name(value)}.", "InvalidTemplate"
        )
    if len(value) > most:
        raise ActivityError(f"'{name}' has {len(value):,} items, and the limit is {most:,}.")
    return value


def _typed(kind: ValueType, value: Any, name: str) -> Any:
    try:
        return coerce(kind, value)
    except ValueError as error:
        raise ActivityError(f"'{name}' {error}.") from None
