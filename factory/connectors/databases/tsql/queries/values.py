"""A compiled expression. Those inside it are fused with it, so that SQLite makes one call."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import BOOLEAN, Type

# What SQLite has given for each leaf.
Cells = dict[str, Any]
# Traits. A variable that it reads is one too, by its name.
VOLATILE = "volatile"  # it may differ from one call to the next
UNSTEADY = "unsteady"  # or from one statement to the next
SUBQUERY = "subquery"


@dataclass(frozen=True, eq=False)
class Value:
    type: Type
    compute: Callable[[Cells], Any]
    leaves: tuple[str, ...] = ()  # SQL, whose results it needs
    traits: frozenset[str] = frozenset()
    sql: str = ""  # that gives it, if there is any
    is_constant: bool = False

    @property
    def constant(self) -> Any:
        return self.compute({})


def leaf(kind: Type, sql: str, *traits: str) -> Value:
    decode = storage.decoder(kind)
    return Value(kind, lambda cells: decode(cells[sql]), (sql,), frozenset(traits), sql)


def constant(kind: Type, value: Any) -> Value:
    return Value(kind, lambda _: value, is_constant=True)


def changing(kind: Type, read: Callable[[], Any], *traits: str) -> Value:
    return Value(kind, lambda _: read(), traits=frozenset({UNSTEADY, *traits}))


def fused(kind: Type, compute: Callable[[Cells], Any], parts: Iterable[Value]) -> Value:
    """`compute` calls those of the parts that it needs."""
    parts = list(parts)
    return Value(
        kind,
        compute,
        tuple(dict.fromkeys(each for part in parts for each in part.leaves)),
        frozenset().union(*(part.traits for part in parts)),
        is_constant=all(part.is_constant for part in parts),
    )


def apply(kind: Type, function: Callable[..., Any], *parts: Value, strict: bool = True) -> Value:
    """If strict, it is null when any part is."""
    computes = [part.compute for part in parts]

    def of_one(cells: Cells) -> Any:
        return None if (value := computes[0](cells)) is None else function(value)

    def of_any(cells: Cells) -> Any:
        given = [compute(cells) for compute in computes]
        return None if strict and None in given else function(*given)

    return fused(kind, of_one if strict and len(parts) == 1 else of_any, parts)


def predicate(function: Callable[..., Any], *parts: Value, strict: bool = True) -> Value:
    """A condition: true, false, or None for unknown."""
    return apply(BOOLEAN, function, *parts, strict=strict)


def key(value: Value) -> Value:
    """What SQLite may compare, group and sort in its place."""
    if value.type.family in ("integer", "float", "null", "any"):
        return value
    return apply(Type("any"), storage.key_of(value.type), value)
