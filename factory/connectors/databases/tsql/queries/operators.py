"""Arithmetic and concatenation, with SQL Server's rules for precision and scale."""

import operator
from collections.abc import Callable
from decimal import ROUND_DOWN, Decimal
from typing import Any

from sqlglot import exp

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries.scopes import Scope, compiles
from factory.connectors.databases.tsql.queries.values import Value, apply
from factory.connectors.databases.tsql.types import moments
from factory.connectors.databases.tsql.types.base import (
    INT,
    MAX,
    MAX_PRECISION,
    NUMBERS,
    Type,
    common,
    higher,
)
from factory.connectors.databases.tsql.types.moments import BASE, Moment
from factory.connectors.databases.tsql.types.numbers import fit_number
from factory.connectors.databases.values import EXACT

MAX_TEXT = 32 * 1024**2
SIGNS: dict[type[exp.Expr], str] = {
    exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%",
    exp.BitwiseAnd: "&", exp.BitwiseOr: "|", exp.BitwiseXor: "^",
}  # fmt: skip
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_PLAIN = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_EXACT: dict[str, Callable[[Any, Any], Decimal]] = {
    "+": EXACT.add, "-": EXACT.subtract, "*": EXACT.multiply,
    "/": EXACT.divide, "%": EXACT.remainder,
}  # fmt: skip


@compiles(*SIGNS)
def _chain(scope: Scope, node: exp.Expr) -> Value:
    """Long chains lean to the left, and are walked without recursion."""
    pending = [node]
    while type(node := node.this) in SIGNS and not (scope.grouping and scope.grouping.match(node)):
        pending.append(node)
    value, texts = scope.value(node), list[Value]()
    for each in reversed(pending):
        sign, right = SIGNS[type(each)], scope.value(each.expression)
        if sign == "+" and value.type.family == right.type.family == "text":
            texts.append(right)
        else:
            value, texts = binary(scope, sign, concatenated([value, *texts]), right), []
    return concatenated([value, *texts])


def concatenated(parts: list[Value]) -> Value:
    """Short of MAX, each step cuts the result to 8,000 bytes."""
    if len(parts) == 1:
        return parts[0]
    kind, sizes = parts[0].type, []
    for part in parts[1:]:
        kind = common([kind, part.type]).varying(min(kind.size + part.type.size, MAX))
        sizes.append(kind.size)

    def join(first: Any, *rest: Any) -> Any:
        for part, size in zip(rest, sizes, strict=True):
            first = (first + part)[:size]
        return within_limit(first)

    return apply(kind, join, *parts)


def within_limit(text: Any, times: int = 1) -> Any:
    if len(text) * times > MAX_TEXT:
        raise failure(7119, "A value would have more than 32 million characters.")
    return text * times


def binary(scope: Scope, sign: str, left: Value, right: Value) -> Value:
    top = higher(left.type, right.type)
    top = INT if top.name == "null" else top
    if sign == "+" and top.family in ("text", "binary") and top.name != "rowversion":
        return concatenated(
            [scope.convert(each, top.varying(each.type.size or 1)) for each in (left, right)]
        )
    if top.name in moments.RANGES and sign in "+-":
        return _of_days(scope, sign, top, left, right)
    is_allowed = top.family == "integer" if sign in _BITWISE else top.family in NUMBERS
    if (
        not is_allowed
        or (top.name == "bit" and sign not in _BITWISE)
        or (sign, top.family) == ("%", "float")
    ):
        raise failure(
            402, f"The types {left.type.name} and {right.type.name} are incompatible in {sign}."
        )
    if top.name == "decimal":
        left, right = (
            each if each.type.family in ("decimal", "integer") else scope.convert(each, top)
            for each in (left, right)
        )
        kind = _decimal_result(sign, left.type.digits, right.type.digits)
    else:
        kind = top.plain
        left, right = scope.convert(left, kind), scope.convert(right, kind)
    return apply(kind, _calculation(sign, kind), left, right)


def _calculation(sign: str, kind: Type) -> Callable[[Any, Any], Any]:
    is_exact = kind.family == "decimal" or (kind.family == "integer" and sign in "/%")
    calculate = _BITWISE.get(sign) or (_EXACT if is_exact else _PLAIN)[sign]
    fit = fit_number(kind, ROUND_DOWN if sign == "/" else None)

    def result(left: Any, right: Any) -> Any:
        if not right and sign in "/%":
            raise failure(8134, "Divide by zero error encountered.")
        return fit(calculate(left, right))

    return result


def _decimal_result(sign: str, left: tuple[int, int], right: tuple[int, int]) -> Type:
    (p1, s1), (p2, s2) = left, right
    if sign in "+-%":
        scale = max(s1, s2)
        whole = min(p1 - s1, p2 - s2) if sign == "%" else max(p1 - s1, p2 - s2)
        precision = min(whole + scale + (sign != "%"), MAX_PRECISION)
        return Type("decimal", precision, max(min(scale, MAX_PRECISION - whole), 0))
    scale = s1 + s2 if sign == "*" else max(6, s1 + p2 + 1)
    whole = p1 - s1 + (p2 - s2 + 1 if sign == "*" else s2)
    if whole + scale > MAX_PRECISION:
        return Type("decimal", MAX_PRECISION, min(scale, max(MAX_PRECISION - whole, 6)))
    return Type("decimal", whole + scale, scale)


def _of_days(scope: Scope, sign: str, kind: Type, *operands: Value) -> Value:
    if any(each.type.name in ("date", "time") for each in operands):
        raise failure(402, f"A {kind.name} is incompatible with a date or a time in {sign}.")
    direction = 1 if sign == "+" else -1
    left, right = (scope.convert(each, Type("datetime", 0, 3)) for each in operands)
    return apply(
        kind,
        lambda a, b: moments.fitted(Moment(a.ticks + direction * (b.ticks - BASE)), kind),
        left,
        right,
    )


@compiles(exp.Neg)
def _negated(scope: Scope, node: exp.Neg) -> Value:
    value = scope.value(node.this)
    if value.type.family not in (*NUMBERS, "null") or value.type.name == "bit":
        raise failure(8117, f"Operand data type {value.type.name} is invalid for minus operator.")
    kind = {"tinyint": Type("smallint"), "null": INT}.get(value.type.name, value.type)
    fit = fit_number(kind)
    return apply(kind, lambda n: fit(n.copy_negate() if isinstance(n, Decimal) else -n), value)


@compiles(exp.BitwiseNot)
def _inverted(scope: Scope, node: exp.BitwiseNot) -> Value:
    value = scope.value(node.this)
    if value.type.family not in ("integer", "null"):
        raise failure(8117, f"Operand data type {value.type.name} is invalid for the operator ~.")
    mask = {"bit": 1, "tinyint": 255}.get(value.type.name, -1)
    return apply(value.type.plain, lambda number: number ^ mask, value)
