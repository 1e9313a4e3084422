"""Where the cursor is in a half-written text, which the parser would refuse."""

import re
from dataclasses import dataclass
from typing import Literal

_OPENING = re.compile(r"@@\{|@\{")
_BODY = re.compile(r"(?:[^'}]++|'[^']*+')*+\}")
_TOKEN = re.compile(r"(?P<string>'(?:[^']|'')*+(?P<closed>')?)|(?P<name>[\w$]+)|\S")
_NAME = re.compile(r"(?!\d)[\w$]+")

# text: outside any expression. key: in brackets after a value. argument: in a call's string.
Sort = Literal["text", "value", "member", "key", "argument", "nothing"]


@dataclass(frozen=True)
class Cursor:
    sort: Sort
    start: int  # of what a completion replaces
    typed: str = ""
    target: str = ""  # the expression whose member or key is being written
    call: str = ""  # the function whose arguments are being written
    argument: int = 0


@dataclass
class _Level:
    """The expression itself, or what an open bracket holds."""

    call: str = ""
    bracket: int | None = None  # where the [ of a key is
    argument: int = 0
    chain: int | None = None  # where the value being written starts


def quoted(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"


def step(key: str) -> str:
    """What follows a value to read its member."""
    return f".{key}" if _NAME.fullmatch(key) else f"[{quoted(key)}]"


def locate(before: str) -> Cursor:
    """`before` is all of the text up to the cursor."""
    start = _code_start(before)
    if start is None:
        return Cursor("text", len(before))
    tokens = list(_TOKEN.finditer(before, start))
    last = tokens[-1] if tokens and tokens[-1].end() == len(before) else None
    word = tokens.pop() if last and (last["name"] or _is_open(last)) else None
    levels = _levels(tokens)
    level, previous = levels[-1], tokens[-1][0] if tokens else ""
    called = next((each for each in reversed(levels) if each.call), level)
    typed, at = (word[0], word.start()) if word else ("", len(before))
    is_string = typed.startswith("'")
    typed = typed[1:].replace("''", "'") if is_string else typed

    def cursor(sort: Sort, start: int = at, chain: int | None = None) -> Cursor:
        target = "" if chain is None else before[chain:start].rstrip().removesuffix("?")
        return Cursor(sort, start, typed, target, called.call, called.argument)

    if previous == "[" and level.bracket is not None and (is_string or not word):
        return cursor("key", level.bracket, levels[-2].chain)
    if is_string:
        return cursor("argument" if previous == "(" else "nothing")
    if previous == "." and level.chain is not None:
        return cursor("member", tokens[-1].start(), level.chain)
    is_free = previous in ("", "(", "[", ",") and not typed[:1].isdigit()
    return cursor("value" if is_free else "nothing")


def _is_open(token: re.Match[str]) -> bool:
    return bool(token["string"]) and not token["closed"]


def _code_start(before: str) -> int | None:
    if before.startswith("@@"):
        return None
    if before.startswith("@") and not before.startswith("@{"):
        return 1
    position = 0
    while opening := _OPENING.search(before, position):
        position = opening.end()
        if opening[0] == "@{":
            if not (body := _BODY.match(before, position)):
                return position
            position = body.end()
    return None


def _levels(tokens: list[re.Match[str]]) -> list[_Level]:
    levels, name = [_Level()], ""
    for token in tokens:
        level, text = levels[-1], token[0]
        if text == "(":
            levels.append(_Level(call=name))
        elif text == "[":
            levels.append(_Level(bracket=None if level.chain is None else token.start()))
        elif text in (")", "]") and len(levels) > 1:
            levels.pop()
        elif text == ",":
            level.argument, level.chain = level.argument + 1, None
        elif level.chain is None and _NAME.fullmatch(text):
            level.chain = token.start()
        name = token["name"] or ""
    return levels
