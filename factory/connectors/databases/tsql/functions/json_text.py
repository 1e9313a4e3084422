"""Finding a path's place in JSON text. SQL Server keeps the spelling of all that it passes on."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.types import storage

_SPACE = re.compile(r"[ \t\r\n]*")
_PATH = re.compile(r"\s*(append\s+)?(?:(lax|strict)\s*)?\$(.*?)\s*", re.DOTALL)
_STEP = re.compile(r'\s*(?:\.\s*(?:(\w+)|("(?:[^"\\]|\\.)*"))|\[\s*([0-9]+)\s*\])')


def _refuse(word: str) -> Any:
    raise ValueError(word)


_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_refuse)


class Path(NamedTuple):
    steps: tuple[str | int, ...]
    is_strict: bool
    appends: bool


class Member(NamedTuple):
    key: str | int
    first: int  # where its key starts
    start: int
    end: int


@lru_cache(maxsize=256)
def path_of(text: str) -> Path:
    if "[*]" in text or ".*" in text:
        raise Untranslatable("a JSON path with *")
    found, steps, at = _PATH.fullmatch(text), list[str | int](), 0
    while found and (step := _STEP.match(found[3], at)):
        steps.append(step[1] or (json.loads(step[2]) if step[2] else int(step[3])))
        at = step.end()
    if not found or at < len(found[3]):
        raise failure(13607, f"The JSON path '{text}' is not properly formatted.")
    return Path(tuple(steps), found[2] == "strict", bool(found[1]))


def _skip(text: str, at: int) -> int:
    return _SPACE.match(text, at).end()  # type: ignore[union-attr]


def first_character(text: str) -> str:
    """Of the one value that the text is. Empty if it is not JSON."""
    try:
        _DECODER.decode(text)
    except (ValueError, RecursionError):
        return ""
    return text[_skip(text, 0)]


def whole(text: str) -> Member:
    if first_character(text) not in ("{", "["):
        raise failure(13609, "JSON text is not properly formatted.")
    return Member("", 0, _skip(text, 0), len(text.rstrip(" \t\r\n")))


def members(text: str, parent: Member) -> Iterator[Member]:
    opening, at, index = text[parent.start], _skip(text, parent.start + 1), 0
    while opening in "{[" and at < parent.end - 1:
        key, start = index, at
        if opening == "{":
            key, start = _DECODER.raw_decode(text, at)
            start = _skip(text, _skip(text, start) + 1)
        end = _DECODER.raw_decode(text, start)[1]
        yield Member(key, at, start, end)
        at, index = _skip(text, _skip(text, end) + 1), index + 1


def find(text: str, parent: Member, path: Path) -> Member | None:
    for step in path.steps:
        if not (found := next((m for m in members(text, parent) if m.key == step), None)):
            if path.is_strict:
                raise failure(13608, "Property cannot be found on the specified JSON path.")
            return None
        parent = found
    return parent


def read(text: str, parent: Member, path: Path, *, as_json: bool) -> str | None:
    """An object or an array if `as_json`, and otherwise a single value."""
    if not (found := find(text, parent, path)):
        return None
    if (text[found.start] in "{[") == as_json:
        return value_of(text, found)
    if path.is_strict and text[found.start] != "n":
        raise failure(
            13623, f"No {'object or array' if as_json else 'scalar value'} is on the JSON path."
        )
    return None


def value_of(text: str, member: Member) -> str | None:
    written = text[member.start : member.end]
    return (
        storage.units(json.loads(written))
        if written[0] == '"'
        else None
        if written == "null"
        else written
    )
