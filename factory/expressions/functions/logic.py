"""Conditions and comparisons."""

from typing import Any

from ..errors import ExpressionError
from ..limits import MAX_ITEMS
from ..text import collation_keys
from ..values import Number, describe, identity
from .registry import Lazy, function


@function("and")
def and_(condition: Lazy[bool], *more: Lazy[bool]) -> bool:
    return all(each() for each in (condition, *more))


@function("or")
def or_(condition: Lazy[bool], *more: Lazy[bool]) -> bool:
    return any(each() for each in (condition, *more))


@function("not")
def not_(condition: bool) -> bool:
    return not condition


@function("if")
def if_(condition: Lazy[bool], then: Lazy[Any], otherwise: Lazy[Any]) -> Any:
    return then() if condition() else otherwise()


@function("coalesce")
def coalesce(value: Lazy[Any], *more: Lazy[Any]) -> Any:
    return next((found for each in (value, *more) if (found := each()) is not None), None)


@function("equals")
def equals(a: Any, b: Any) -> bool:
    if a != b:
        return False
    # Python also calls true equal to 1, and [1] to [1.0].
    return (type(a) in (int, float) and type(b) in (int, float)) or identity(a) == identity(b)


@function("greater")
def greater(a: Number | str, b: Number | str) -> bool:
    return _compare(a, b) > 0


@function("greaterOrEquals")
def greater_or_equals(a: Number | str, b: Number | str) -> bool:
    return _compare(a, b) >= 0


@function("less")
def less(a: Number | str, b: Number | str) -> bool:
    return _compare(a, b) < 0


@function("lessOrEquals")
def less_or_equals(a: Number | str, b: Number | str) -> bool:
    return _compare(a, b) <= 0


def _compare(a: Any, b: Any) -> int:
    if isinstance(a, str) != isinstance(b, str):
        raise ExpressionError(
            f"Only two numbers or two strings can be compared, not {describe(a)} and "
            f"{describe(b)}. Convert one with int(), float() or string()."
        )
    if isinstance(a, str) and max(len(a), len(b)) > MAX_ITEMS:
        raise ExpressionError(f"Strings of more than {MAX_ITEMS:,} characters cannot be ordered.")
    levels = (
        zip(collation_keys(a), collation_keys(b), strict=True) if isinstance(a, str) else [(a, b)]
    )
    return next((1 if left > right else -1 for left, right in levels if left != right), 0)
