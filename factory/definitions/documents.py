"""JSON as Headrace can store it: bounded in depth, and free of what databases cannot hold."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from factory.definitions import limits
from factory.definitions.base import Json, Problem, json_path

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_TOO_DEEP = f"is nested more than {limits.JSON_DEPTH} levels deep, which is the limit"

Steps = tuple[str | int, ...]


class Unreadable(ValueError):
    """Text that is not JSON that we can store. The message says where and why."""


def parse(data: bytes | str) -> Any:
    try:
        value = json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise Unreadable(
            f"is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})"
        ) from None
    except UnicodeDecodeError as error:
        raise Unreadable(f"is not UTF-8 text (byte {error.start}); save it as UTF-8") from None
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except Unreadable:
        raise
    except ValueError:
        raise Unreadable("holds a number with too many digits") from None
    if problem := next(storage_problems(value), None):
        raise Unreadable(str(problem))
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    result: Json = {}
    for key, value in pairs:
        if key in result and result[key] != value:
            raise Unreadable(f"has the key {key[:60]!r} twice in one object; keep one")
        result[key] = value
    return result


def dump(value: Any) -> str:
    """The layout of ADF's Git integration, so that an export makes a small diff."""
    return json.dumps(value, indent="\t", ensure_ascii=False)


def same(one: Any, other: Any) -> bool:
    """As text, because Python holds 1, 1.0 and true to be equal, and ignores the order of keys."""
    return json.dumps(one) == json.dumps(other)


def storage_problems(value: Any, steps: Steps = ()) -> Iterator[Problem]:
    if isinstance(value, str):
        if _UNSTORABLE.search(value):
            yield Problem(json_path("", steps), "must not hold a NUL or half a surrogate pair")
    elif isinstance(value, float) and not math.isfinite(value):
        yield Problem(json_path("", steps), "must be a finite number")
    elif isinstance(value, dict | list):
        if len(steps) >= limits.JSON_DEPTH:
            yield Problem(json_path("", steps[:6]), _TOO_DEEP)
            return
        for step, child in children(value):
            if isinstance(step, str) and _UNSTORABLE.search(step):
                yield from storage_problems(step, steps)
            else:
                yield from storage_problems(child, (*steps, step))


def children(value: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def walk(value: Any, steps: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """Every value in a JSON value, itself first, each with the steps that lead to it."""
    yield steps, value
    for step, child in children(value):
        yield from walk(child, (*steps, step))
