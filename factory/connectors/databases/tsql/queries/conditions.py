"""Comparisons and logic, in which null means unknown."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from sqlglot import exp

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import parsing
from factory.connectors.databases.tsql.queries.scopes import Relation, Scope, compiles
from factory.connectors.databases.tsql.queries.values import (
    SUBQUERY,
    UNSTEADY,
    Cells,
    Value,
    constant,
    fused,
    key,
    leaf,
    predicate,
)
from factory.connectors.databases.tsql.types import collation
from factory.connectors.databases.tsql.types.base import (
    BOOLEAN,
    MAX,
    Type,
    common,
    shared_collation,
)

SIGNS: dict[type[exp.Expr], str] = {
    exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=",
}  # fmt: skip
_OPERATORS = {
    "=": operator.eq, "<>": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


def keys(scope: Scope, *values: Value) -> list[Value]:
    """In the type of the highest precedence, but never shorter or rounder than one of them."""
    kind = common(each.type for each in values)
    if kind.family in ("opaque", "xml"):
        raise failure(402, f"Values of type {kind.name} cannot be compared or sorted.")
    if kind.family in ("text", "binary"):
        kind = replace(kind.varying(), size=MAX)
    elif kind.name in ("datetime2", "datetimeoffset", "time"):
        kind = replace(kind, scale=7)
    elif kind.name == "decimal" and all(each.type.family != "text" for each in values):
        sizes = [each.type.digits for each in values if each.type.family in ("decimal", "integer")]
        scale = max(scale for _, scale in sizes)
        kind = Type("decimal", max(size - own for size, own in sizes) + scale, scale)
    return [key(scope.convert(each, kind)) for each in values]


def compare(scope: Scope, sign: str, left: Value, right: Value) -> Value:
    return predicate(_OPERATORS[sign], *keys(scope, left, right))


def single_column(scope: Scope, node: exp.Expr) -> Relation:
    relation = scope.inner().query(node)
    if len(relation.visible) != 1:
        raise failure(116, "A subquery that is not under EXISTS can select only one expression.")
    return relation


def negated(condition: Value) -> Value:
    return predicate(operator.not_, condition)


def all_of(parts: Sequence[Value], *, is_any: bool = False) -> Value:
    def compute(cells: Cells) -> bool | None:
        found: bool | None = not is_any
        for part in parts:
            if (holds := part.compute(cells)) is None:
                found = None
            elif bool(holds) == is_any:
                return is_any
        return found

    return fused(BOOLEAN, compute, parts)


@compiles(exp.And, exp.Or)
def _logic(scope: Scope, node: exp.Expr) -> Value:
    parts = [scope.condition(each) for each in node.flatten(unnest=False)]
    return all_of(parts, is_any=isinstance(node, exp.Or))


@compiles(exp.Not)
def _not(scope: Scope, node: exp.Not) -> Value:
    return negated(scope.condition(node.this))


@compiles(*SIGNS)
def _comparison(scope: Scope, node: exp.Expr) -> Value:
    sign, left, right = SIGNS[type(node)], scope.value(node.this), node.expression
    if not isinstance(right, exp.All | exp.Any):
        return compare(scope, sign, left, scope.value(right))
    source = single_column(scope, right.this).open()
    own, other = map(scope.plan.emit, keys(scope, left, source.fields[0].value))
    is_all = isinstance(right, exp.All)
    some = f"EXISTS (SELECT 1 FROM {source} WHERE ({own} {sign} {other}) IS {{}})".replace
    deciding, unknown = some("{}", str(int(not is_all))), some("{}", "NULL")
    sql = f"CASE WHEN {deciding} THEN {int(not is_all)} WHEN NOT {unknown} THEN {int(is_all)} END"
    return leaf(BOOLEAN, sql, SUBQUERY, UNSTEADY)


@compiles(exp.NullSafeEQ, exp.NullSafeNEQ)
def _distinct_from(scope: Scope, node: exp.Expr) -> Value:
    sign = "=" if isinstance(node, exp.NullSafeEQ) else "<>"
    operands = keys(scope, scope.value(node.this), scope.value(node.expression))
    return predicate(_OPERATORS[sign], *operands, strict=False)


@compiles(exp.Is)
def _is_null(scope: Scope, node: exp.Is) -> Value:
    if not isinstance(node.expression, exp.Null):
        raise parsing.unknown(node)
    wanted = not node.args.get("negate")
    return predicate(lambda value: (value is None) == wanted, scope.value(node.this), strict=False)


@compiles(exp.Between)
def _between(scope: Scope, node: exp.Between) -> Value:
    parsing.only(node, "this", "low", "high")
    value, low, high = (scope.value(node.args[part]) for part in ("this", "low", "high"))
    return all_of([compare(scope, ">=", value, low), compare(scope, "<=", value, high)])


@compiles(exp.In)
def _among(scope: Scope, node: exp.In) -> Value:
    parsing.only(node, "this", "expressions", "query")
    value = scope.value(node.this)
    if query := node.args.get("query"):
        source = single_column(scope, query).open()
        own, other = map(scope.plan.emit, keys(scope, value, source.fields[0].value))
        return leaf(BOOLEAN, f"({own} IN (SELECT {other} FROM {source}))", SUBQUERY, UNSTEADY)
    choices = list(map(scope.value, node.expressions))
    if len({each.type.name for each in choices}) != 1 or not all(c.is_constant for c in choices):
        return all_of([compare(scope, "=", value, each) for each in choices], is_any=True)
    subject, *listed = keys(scope, value, *choices)
    known = cache(lambda: {each.constant for each in listed})
    return predicate(
        lambda found: found in known() or (None if None in known() else False), subject
    )


@compiles(exp.Exists)
def _exists(scope: Scope, node: exp.Exists) -> Value:
    sql = f"EXISTS (SELECT 1 FROM {scope.inner().query(node.this).name})"
    return leaf(BOOLEAN, sql, SUBQUERY, UNSTEADY)


def as_text(scope: Scope, value: Value) -> Value:
    """What is not text becomes a varchar that is long enough."""
    if value.type.family == "text":
        return value
    size = {"binary": value.type.size, "xml": MAX, "null": 1}.get(value.type.family, 41)
    return scope.convert(value, Type("varchar", size))


@compiles(exp.Like, exp.Escape)
def _like(scope: Scope, node: exp.Expr) -> Value:
    escape = constant(Type("varchar", 1), "")
    if isinstance(node, exp.Escape):
        escape, node = as_text(scope, scope.value(node.expression)), node.this
    if not isinstance(node, exp.Like):
        raise parsing.unknown(node)
    value, pattern = (as_text(scope, scope.value(each)) for each in (node.this, node.expression))
    named = shared_collation(value.type, pattern.type).lstrip("!")
    minds_spaces = value.type.is_unicode or pattern.type.is_unicode

    def matches(text: str, wanted: str, mark: str) -> Any:
        find = collation.matcher(wanted, mark, named)
        shortest = len(text if minds_spaces else text.rstrip(" "))
        ends = range(shortest, min(len(text), shortest + len(wanted)) + 1)
        return any(find(text[:end]) >= 0 for end in ends)

    found = predicate(matches, value, pattern, escape)
    return negated(found) if node.args.get("negate") else found
