"""Calls. A function gets its arguments' types, and gives a compiled value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import aggregates, conditions
from factory.connectors.databases.tsql.queries.scopes import Handler, Scope, compiles
from factory.connectors.databases.tsql.queries.values import Value, apply, changing
from factory.connectors.databases.tsql.state import SYSTEM
from factory.connectors.databases.tsql.types.base import MAX, Type

TEXT = Type("varchar", -1)  # as a parameter: any text, as it is


@dataclass
class Call:
    name: str
    scope: Scope
    nodes: list[exp.Expr]

    @cached_property
    def values(self) -> list[Value]:
        return list(map(self.scope.value, self.nodes))

    def taking(self, *kinds: Type) -> list[Value]:
        """The arguments in these types. The last is also for any further ones."""
        return [
            self.converted(value, kinds[min(n, len(kinds) - 1)])
            for n, value in enumerate(self.values)
        ]

    def converted(self, value: Value, kind: Type) -> Value:
        return (
            conditions.as_text(self.scope, value)
            if kind is TEXT
            else self.scope.convert(value, kind)
        )

    def giving(
        self, kind: Type, compute: Callable[..., Any], *parts: Value, strict: bool = True
    ) -> Value:
        def guarded(*given: Any) -> Any:
            try:
                found = compute(*given)
            except (ValueError, ArithmeticError) as error:
                raise failure(537, f"{self.name} was given an invalid argument: {error}") from None
            return (
                found[: kind.size]
                if kind.family == "text" and found and kind.size != MAX
                else found
            )

        return apply(kind, guarded, *parts, strict=strict)


FUNCTIONS: dict[str, tuple[Callable[[Call], Value], range]] = {}


def function(names: str, least: int, most: int | None = None) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        counts = range(least, (least if most is None else most) + 1)
        FUNCTIONS.update(dict.fromkeys(names.split(), (handler, counts)))
        return handler

    return register


def simple(
    name: str, result: Type, compute: Callable[..., Any], *kinds: Type, optional: int = 0
) -> None:
    """One whose type is always the same, and that is null if an argument is."""
    register = function(name, len(kinds) - optional, len(kinds))
    register(lambda call: call.giving(result, compute, *call.taking(*kinds)))


@compiles(exp.Anonymous)
def _call(scope: Scope, node: exp.Anonymous) -> Value:
    name = node.name.upper()
    if name in aggregates.AGGREGATES:
        return aggregates.of_group(scope, node)
    if f"{name.lower()}()" in SYSTEM and not node.expressions:
        kind, read = SYSTEM[f"{name.lower()}()"]
        return changing(kind, lambda: read(scope.state))
    if name not in FUNCTIONS:
        raise Untranslatable(name if name.startswith("@") else f"the function {name}")
    handler, counts = FUNCTIONS[name]
    if len(node.expressions) not in counts:
        wanted = " to ".join(map(str, sorted({counts[0], counts[-1]})))
        raise failure(174, f"The {name} function requires {wanted} argument(s).")
    return handler(Call(name, scope, node.expressions))
