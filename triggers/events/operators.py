"""The operators of advanced filters."""

import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from factory.definitions.base import describe

Takes = Literal["text", "number", "boolean", "range", "nothing"]


@dataclass(frozen=True)
class Operator:
    name: str
    phrase: str  # as in "data.size is more than 5"
    takes: Takes
    test: Callable[[Any, Any], bool]
    negated: bool = False
    if_missing: bool = False
    in_azure: bool = True  # the others are Event Grid's, which Data Factory does not offer

    def holds(self, field: Any, operands: Sequence[Any]) -> bool:
        """A field of another type counts as missing. In an array, one hit is enough."""
        if self.takes == "nothing":
            return (field is None) != self.negated
        elements = field if isinstance(field, list) else [field]
        usable = [_folded(each) for each in elements if self.reads(each)]
        if not usable and not isinstance(field, list):
            return self.if_missing
        return any(self.test(each, value) for each in usable for value in operands) != self.negated

    def reads(self, field: Any) -> bool:
        return type(field) in _TYPES[self.takes]

    def operand(self, value: Any) -> Any:
        """A filter's value, ready to compare. Studio writes numbers and booleans as text."""
        if self.takes == "range":
            if isinstance(value, list) and len(value) == 2:
                return [_number(each) for each in value]
            raise ValueError(f"must be pairs such as [1, 5], not {describe(value)}")
        if self.takes == "number":
            return _number(value)
        if self.takes == "boolean":
            if (word := str(value).strip().lower()) in ("true", "false"):
                return word == "true"
            raise ValueError(f"must be true or false, not {describe(value)}")
        if value is None or isinstance(value, dict | list):
            raise ValueError(f"must be text, not {describe(value)}")
        return str(value).casefold()


_TYPES: dict[Takes, tuple[type, ...]] = {
    "text": (str,),
    "number": (int, float),
    "range": (int, float),
    "boolean": (bool,),
    "nothing": (str, int, float, bool, dict),
}


def _folded(value: Any) -> Any:
    return value.casefold() if isinstance(value, str) else value


def _number(value: Any) -> float:
    for read in (int, float):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := read(str(value))):
                return number
    raise ValueError(f"must be a number, not {describe(value)}")


def _between(number: float, ends: Sequence[float]) -> bool:
    return ends[0] <= number <= ends[1]


def _event_grids(name: str, phrase: str, takes: Takes, test: Any, **rest: bool) -> Operator:
    return Operator(name, phrase, takes, test, in_azure=False, **rest)


OPERATORS = [
    Operator("StringIn", "is", "text", operator.eq),
    Operator("StringNotIn", "is not", "text", operator.eq, negated=True, if_missing=True),
    Operator("StringContains", "contains", "text", operator.contains),
    Operator("StringBeginsWith", "begins with", "text", str.startswith),
    Operator("StringEndsWith", "ends with", "text", str.endswith),
    Operator("NumberIn", "is", "number", operator.eq),
    Operator("NumberNotIn", "is not", "number", operator.eq, negated=True, if_missing=True),
    Operator("NumberLessThan", "is less than", "number", operator.lt),
    Operator("NumberLessThanOrEquals", "is at most", "number", operator.le),
    Operator("NumberGreaterThan", "is more than", "number", operator.gt),
    Operator("NumberGreaterThanOrEquals", "is at least", "number", operator.ge),
    Operator("BoolEquals", "is", "boolean", operator.eq),
    _event_grids("StringNotContains", "does not contain", "text", operator.contains, negated=True),
    _event_grids(
        "StringNotBeginsWith", "does not begin with", "text", str.startswith, negated=True
    ),
    _event_grids("StringNotEndsWith", "does not end with", "text", str.endswith, negated=True),
    _event_grids("NumberInRange", "is within", "range", _between),
    _event_grids(
        "NumberNotInRange", "is not within", "range", _between, negated=True, if_missing=True
    ),
    _event_grids("IsNullOrUndefined", "is null or missing", "nothing", operator.is_),
    _event_grids("IsNotNull", "is not null", "nothing", operator.is_, negated=True),
]
_BY_NAME = {each.name.casefold(): each for each in OPERATORS}


def find(name: str) -> Operator:
    try:
        return _BY_NAME[name.strip().casefold()]
    except KeyError:
        names = ", ".join(each.name for each in OPERATORS)
        raise ValueError(f"must be one of {names}, not {describe(name)}") from None
