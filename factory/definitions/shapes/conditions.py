"""When a setting applies."""

from collections.abc import Callable, Set
from typing import Any

from factory.definitions.base import member

# It is given the object that holds the setting, and the types of the activity and its connector.
Condition = Callable[[Any, Set[str]], bool]


def is_set(value: Any) -> bool:
    return value not in (None, "", [], {})


def is_computed(value: Any) -> bool:
    if isinstance(value, str):
        return value.startswith("@") or "@{" in value
    return str(member(value, "type")).casefold() == "expression"


def equals(key: str, *words: str) -> Condition:
    """The empty word stands for no value. An expression may turn out to be any."""
    wanted = {word.casefold() for word in words}

    def holds(values: Any, types: Set[str]) -> bool:
        value = member(values, key)
        return is_computed(value) or ("" if value is None else str(value).casefold()) in wanted

    return holds


def on(key: str) -> Condition:
    return equals(key, "true")


def off(key: str) -> Condition:
    return equals(key, "false", "")


def given(*keys: str) -> Condition:
    return lambda values, types: any(is_set(member(values, key)) for key in keys)


def without(*keys: str) -> Condition:
    return lambda values, types: not any(is_set(member(values, key)) for key in keys)


def within(*names: str) -> Condition:
    return lambda values, types: not types.isdisjoint(names)


def outside(*names: str) -> Condition:
    return lambda values, types: types.isdisjoint(names)


def both(first: Condition, second: Condition) -> Condition:
    return lambda values, types: first(values, types) and second(values, types)
