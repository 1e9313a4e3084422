"""Functions on arrays, and on strings and objects taken as collections."""

from typing import Any

from .. import text
from ..errors import ExpressionError
from ..limits import check_items, check_size
from ..values import MISSING, Array, Object, describe, find_member, identity, join_texts, to_text
from .registry import function


@function("array")
def array(value: Any) -> Array:
    return value if isinstance(value, list) else [value]


@function("createArray")
def create_array(value: Any, *more: Any) -> Array:
    items = [value, *more]
    # Repeating a large value costs nothing here, but it would when the result is stored.
    size = 0
    for item in items:
        size += len(to_text(item))
        check_size(size)
    return items


@function("contains")
def contains(collection: str | Array | Object, value: Any) -> bool:
    if isinstance(collection, list):
        wanted = identity(value)
        return any(item == value and identity(item) == wanted for item in collection)
    if not isinstance(value, str):
        raise ExpressionError(
            f"contains() can only look for a string in {describe(collection)}, "
            f"not for {describe(value)}."
        )
    if isinstance(collection, str):
        return value in collection
    return find_member(collection, value) is not MISSING


@function("empty")
def empty(collection: str | Array | Object | None) -> bool:
    return not collection


@function("length")
def length(collection: str | Array) -> int:
    return text.length(collection) if isinstance(collection, str) else len(collection)


@function("first")
def first(collection: str | Array) -> Any:
    if isinstance(collection, str):
        return text.cut(collection, 0, 1)
    return collection[0] if collection else None


@function("last")
def last(collection: str | Array) -> Any:
    if isinstance(collection, str):
        return text.cut(collection, -1)
    return collection[-1] if collection else None


@function("take")
def take(collection: str | Array, count: int) -> str | Array:
    _check_count(count)
    return text.cut(collection, 0, count) if isinstance(collection, str) else collection[:count]


@function("skip")
def skip(collection: str | Array, count: int) -> str | Array:
    _check_count(count)
    return text.cut(collection, count) if isinstance(collection, str) else collection[count:]


@function("join")
def join(items: Array, separator: str) -> str:
    check_items(len(items))
    return join_texts(items, separator)


@function("union")
def union(a: Array | Object, b: Array | Object, *more: Array | Object) -> Array | Object:
    collections = _alike(a, b, *more)
    if isinstance(a, list):
        return list({identity(item): item for items in collections for item in items}.values())
    return {key: value for members in collections for key, value in members.items()}


@function("intersection")
def intersection(a: Array | Object, b: Array | Object, *more: Array | Object) -> Array | Object:
    others = _alike(a, b, *more)[1:]
    if isinstance(a, list):
        common = set.intersection(*({identity(item) for item in items} for items in others))
        return list({key: item for item in a if (key := identity(item)) in common}.values())
    return {
        key: value
        for key, value in a.items()
        if all(key in other and identity(other[key]) == identity(value) for other in others)
    }


def _check_count(count: int) -> None:
    if count < 0:
        raise ExpressionError("The count cannot be negative.", found=count)


def _alike(*collections: Any) -> tuple[Any, ...]:
    if len({isinstance(collection, list) for collection in collections}) > 1:
        raise ExpressionError("The arguments must be all arrays or all objects.")
    check_items(sum(map(len, collections)))
    create_array(*collections)  # checks their combined size
    return collections
