"""ORDER BY, TOP and OFFSET."""

import math
from typing import Any

from sqlglot import exp

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import parsing
from factory.connectors.databases.tsql.queries.scopes import Field, Relation, Scope, layer
from factory.connectors.databases.tsql.queries.values import Value, apply, leaf, predicate
from factory.connectors.databases.tsql.queries.windows import sort_key
from factory.connectors.databases.tsql.types.base import BIGINT, FLOAT

# Values, each with whether it descends.
Order = list[tuple[Value, bool]]


def require_purpose(node: exp.Expr) -> None:
    """For a query inside another, whose order nothing keeps."""
    if node.args.get("order") and not any(map(node.args.get, ("limit", "offset", "for_"))):
        raise failure(1033, "In a view or a subquery, ORDER BY needs TOP, OFFSET or FOR XML.")


def read(scope: Scope, node: exp.Expr, selected: list[Field]) -> Order:
    clause = node.args.get("order")
    if node.parent:
        require_purpose(node)
    selected = [each for each in selected if not each.is_hidden]
    return [
        (_value(scope, each.this, selected), bool(each.args.get("desc")))
        for each in (clause.expressions if clause else ())
    ]


def _value(scope: Scope, node: exp.Expr, selected: list[Field]) -> Value:
    if isinstance(node, exp.Literal) and node.is_int:
        if not 0 < int(node.name) <= len(selected):
            raise failure(108, f"The ORDER BY position {node.name} is not in the select list.")
        return selected[int(node.name) - 1].value
    if isinstance(node, exp.Column) and not node.table:
        named = [each.value for each in selected if each.name.lower() == node.name.lower()]
        if len({each.leaves for each in named}) > 1:
            raise failure(209, f"Ambiguous column name '{node.name}'.")
        if named:
            return named[0]
    return scope.value(node)


def _count(rows: Any) -> Any:
    if rows is None or rows < 0:
        raise failure(1014, "TOP, OFFSET and FETCH need a number that is not negative.")
    return rows


def arranged(
    outer: Scope, node: exp.Expr, fields: list[Field], rest: str, order: Order
) -> Relation:
    plan, limit, offset = outer.plan, node.args.get("limit"), node.args.get("offset")
    options = (limit and limit.args.get("limit_options")) or exp.LimitOptions()
    is_percent, has_ties = options.args.get("percent"), options.args.get("with_ties")
    count = skipped = None
    if limit:
        if isinstance(limit, exp.Limit) and not limit.meta.get("top"):
            raise parsing.unknown(limit)
        count = outer.value(limit.args.get("count") or limit.expression)
        count = outer.convert(count, FLOAT if is_percent else BIGINT)
        count = apply(count.type, _count, count, strict=False)
    if offset:
        skipped = apply(
            BIGINT, _count, outer.convert(outer.value(offset.expression), BIGINT), strict=False
        )
    keys = [sort_key(outer, value) for value, _ in order]
    ways = [" DESC" * descends for _, descends in order]
    if count and (is_percent or has_ties or count.leaves):
        source = layer(plan, [*fields, *(Field("", v) for v, _ in order)], rest).open()
        fields, sorted_by = source.fields[: len(fields)], source.fields[len(fields) :]
        keys = [sort_key(outer, each.value) for each in sorted_by]
        window = f"ORDER BY {', '.join(map(str.__add__, keys, ways))}" if keys else ""
        places = [f"{'rank' if has_ties else 'row_number'}() OVER ({window})", "count(*) OVER ()"]
        numbered = [*fields, *(Field("", leaf(BIGINT, each)) for each in places)]
        *fields, place, total = (source := layer(plan, numbered, f"FROM {source}").open()).fields
        if is_percent:
            count = apply(
                BIGINT, lambda share, n: math.ceil(round(share * n / 100, 9)), count, total.value
            )
        kept = plan.emit(predicate(int.__le__, place.value, count))
        rest, keys, ways, count = f"FROM {source} WHERE {kept}", [place.value.sql], [""], None
    if keys:
        rest += f" ORDER BY {', '.join(f'o{n}{way}' for n, way in enumerate(ways))}"
    if count or skipped:
        rest += f" LIMIT {plan.emit(count) if count else -1}"
        rest += f" OFFSET {plan.emit(skipped)}" if skipped else ""
    return layer(plan, fields, rest, [f"{key} AS o{n}" for n, key in enumerate(keys)])
