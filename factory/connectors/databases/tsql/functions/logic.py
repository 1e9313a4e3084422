"""Functions that choose among their arguments."""

import operator
from typing import Any

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.functions.registry import Call, function
from factory.connectors.databases.tsql.queries import conditions
from factory.connectors.databases.tsql.queries.expressions import case
from factory.connectors.databases.tsql.queries.values import (
    SUBQUERY,
    Cells,
    Value,
    apply,
    constant,
    fused,
    leaf,
    predicate,
)
from factory.connectors.databases.tsql.types.base import INT, NULL


@function("COALESCE ISNULL", 2, 254)
def _first_known(call: Call) -> Value:
    scope, first = call.scope, call.values[0]
    if call.name == "ISNULL" and len(call.nodes) != 2:
        raise failure(174, "The ISNULL function requires 2 arguments.")
    if call.name == "ISNULL" and first.type != NULL:
        kind = first.type.plain if first.type.family == "integer" else first.type
        parts = [scope.convert(each, kind) for each in call.values]
    else:
        parts = scope.unified(call.values)

    def compute(cells: Cells) -> Any:
        return next((found for part in parts if (found := part.compute(cells)) is not None), None)

    found = fused(parts[0].type, compute, parts)
    if any(SUBQUERY in each.traits for each in parts[1:]):  # which only SQLite can leave unread
        return leaf(
            found.type, f"coalesce({', '.join(map(scope.plan.emit, parts))})", *found.traits
        )
    return found


@function("NULLIF", 2)
def _null_if(call: Call) -> Value:
    first, second = call.values
    equal = conditions.compare(call.scope, "=", first, second)
    return case(call.scope, [equal], [constant(NULL, None), first])


@function("IIF", 3)
def _if(call: Call) -> Value:
    scope = call.scope
    return case(scope, [scope.condition(call.nodes[0])], list(map(scope.value, call.nodes[1:])))


@function("CHOOSE", 2, 254)
def _choose(call: Call) -> Value:
    index, *choices = call.values
    index = call.scope.convert(index, INT)
    tests = [predicate(operator.eq, index, constant(INT, n + 1)) for n in range(len(choices))]
    return case(call.scope, tests, [*choices, constant(NULL, None)])


@function("GREATEST LEAST", 1, 254)
def _extreme(call: Call) -> Value:
    parts, pick = call.scope.unified(call.values), max if call.name == "GREATEST" else min

    def compute(*given: Any) -> Any:
        known = [n for n in range(len(parts)) if given[n] is not None]
        return given[pick(known, key=lambda n: given[len(parts) + n])] if known else None

    return apply(parts[0].type, compute, *parts, *conditions.keys(call.scope, *parts), strict=False)


@function("GROUPING GROUPING_ID", 1, 32)
def _grouping(call: Call) -> Value:
    if not call.scope.grouping:
        raise failure(8161, f"{call.name} needs a GROUP BY.")
    return call.scope.grouping.rolled_up(call.nodes)
