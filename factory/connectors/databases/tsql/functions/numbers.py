"""Mathematical functions."""

import math
import random
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import Any

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.functions.registry import Call, function, simple
from factory.connectors.databases.tsql.queries.values import Value, changing
from factory.connectors.databases.tsql.types.base import (
    FLOAT,
    INT,
    MAX_PRECISION,
    MONEY,
    NUMBERS,
    Type,
    common,
)
from factory.connectors.databases.tsql.types.numbers import fit_number
from factory.connectors.databases.values import EXACT

for _name in ("acos", "asin", "atan", "cos", "exp", "log10", "sin", "sqrt", "tan"):
    simple(_name.upper(), FLOAT, getattr(math, _name), FLOAT)
simple("ATN2", FLOAT, math.atan2, FLOAT, FLOAT)
simple("COT", FLOAT, lambda angle: 1 / math.tan(angle), FLOAT)
simple("LOG", FLOAT, math.log, FLOAT, FLOAT, optional=1)
simple("PI", FLOAT, lambda: math.pi)
simple("SQUARE", FLOAT, lambda number: fit_number(FLOAT)(number * number), FLOAT)


def _number(call: Call) -> Value:
    """The first argument, in the type that these functions give back."""
    value = call.values[0]
    kind = value.type if value.type.family in NUMBERS and value.type.name != "bit" else FLOAT
    kinds = {"integer": common([kind, INT]), "float": FLOAT}
    return call.scope.convert(
        value, MONEY if kind.name == "smallmoney" else kinds.get(kind.family, kind)
    )


@function("ABS SIGN", 1)
def _absolute(call: Call) -> Value:
    value = _number(call)
    fit = fit_number(value.type)
    if call.name == "SIGN":
        return call.giving(value.type, lambda n: fit((n > 0) - (n < 0)), value)
    return call.giving(
        value.type, lambda n: fit(EXACT.abs(n) if isinstance(n, Decimal) else abs(n)), value
    )


@function("CEILING FLOOR", 1)
def _whole(call: Call) -> Value:
    value, rounding = _number(call), ROUND_FLOOR if call.name == "FLOOR" else ROUND_CEILING
    kind = Type("decimal", value.type.size) if value.type.name == "decimal" else value.type
    fit = fit_number(kind)
    return call.giving(kind, lambda n: fit(Decimal(n).to_integral_value(rounding)), value)


@function("ROUND", 2, 3)
def _round(call: Call) -> Value:
    value = _number(call)
    fit = fit_number(value.type)

    def rounded(number: Any, digits: int, cuts: int = 0) -> Any:
        if digits > 60 or abs(number) > 1e39:
            return number
        step = Decimal(1).scaleb(-max(digits, -60))
        return fit(Decimal(number).quantize(step, ROUND_DOWN if cuts else ROUND_HALF_UP, EXACT))

    return call.giving(
        value.type, rounded, value, *(call.converted(n, INT) for n in call.values[1:])
    )


@function("POWER", 2)
@function("DEGREES RADIANS", 1)
def _in_own_type(call: Call) -> Value:
    kind = _number(call).type
    kind = (
        Type("decimal", MAX_PRECISION, kind.scale if call.name == "POWER" else 18)
        if kind.name == "decimal"
        else kind
    )
    fit, compute = fit_number(kind), getattr(math, call.name.lower().replace("power", "pow"))
    return call.giving(kind, lambda *given: fit(compute(*given)), *call.taking(FLOAT))


@function("RAND", 0, 1)
def _random(call: Call) -> Value:
    """One number for each statement, unless a GUID seeds it for each row."""
    if call.nodes:
        if "volatile" not in call.values[0].traits:
            raise Untranslatable("RAND with a seed")
        return call.giving(FLOAT, lambda _: random.random(), *call.values)
    state, salt = call.scope.state, random.random()
    return changing(FLOAT, lambda: random.Random(f"{salt} {state.statements}").random())
