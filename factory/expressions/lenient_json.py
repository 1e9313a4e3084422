"""JSON as json() reads it: bare keys, single quotes, trailing commas and comments included."""

import json
import re
from typing import Any

from .errors import ExpressionError
from .limits import MAX_DEPTH, MAX_ITEMS, Deadline, check_items, check_size
from .values import checked

_LOOSE = re.compile(
    r"""(?P<string>"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?)
    | (?P<comment>//[^\n]*+|/\*.*?(?:\*/|\Z))
    | (?P<comma>,(?=\s*+[]}]))
    | (?P<word>[\w$]++)(?P<colon>\s*+:)?""",
    re.VERBOSE | re.DOTALL,
)
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_IN_STRING = re.compile(r"""\\.|["']""", re.DOTALL)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_json(text: str) -> Any:
    check_size(len(text))
    text = text.removeprefix("\ufeff")
    if not text.strip():
        return None
    if _most_items(text) > MAX_ITEMS:
        check_items(_most_items(_STRING.sub("", text)))
    try:
        value = _decode(text)
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} near character {error.pos + 1}"
        raise ExpressionError(f"The text is not JSON. {fault}.", found=text) from None
    except ValueError:
        raise ExpressionError("The JSON holds a number with too many digits.") from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        _check_depth(value)
    return _without_lone_surrogates(value) if _SURROGATE_ESCAPE.search(text) else value


def _most_items(text: str) -> int:
    return sum(map(text.count, ",[{"))


def _finite(text: str) -> float:
    return checked(float(text))


_strict = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite).decode


def _decode(text: str) -> Any:
    try:
        return _strict(text)
    except json.JSONDecodeError:
        deadline = Deadline()
        return _strict(_LOOSE.sub(lambda token: _tighten(token, deadline), text))


def _tighten(token: re.Match[str], deadline: Deadline) -> str:
    deadline.check()
    if string := token["string"]:
        check_items(string.count("\\") + string.count('"'))
        respelled = {string[0]: '"', "\\'": "'"} | ({'"': '\\"'} if string[0] == "'" else {})
        return _IN_STRING.sub(lambda found: respelled.get(found[0], found[0]), string)
    if token["colon"]:
        return f'"{token["word"]}":'
    return token["word"] or " "


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    raise ExpressionError(f"The JSON is nested more than {MAX_DEPTH} levels deep.")


def _without_lone_surrogates(value: Any) -> Any:
    """No database can store half of a pair, so it becomes U+FFFD."""
    units = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return json.loads(units.decode("utf-16", "replace"))
