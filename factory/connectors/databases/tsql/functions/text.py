"""Functions on text."""

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from itertools import groupby, takewhile
from typing import Any

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import PART, Name
from factory.connectors.databases.tsql import messages
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.functions.registry import TEXT, Call, function, simple
from factory.connectors.databases.tsql.queries import documents, sources
from factory.connectors.databases.tsql.queries.operators import within_limit
from factory.connectors.databases.tsql.queries.scopes import Scope, Source, compiles
from factory.connectors.databases.tsql.queries.values import Value
from factory.connectors.databases.tsql.types import collation
from factory.connectors.databases.tsql.types.base import (
    BIGINT,
    FLOAT,
    INT,
    LONG_TEXT,
    MAX,
    SYSNAME,
    Type,
    common,
    shared_collation,
)
from factory.connectors.databases.tsql.types.code_pages import decoded, encoded
from factory.connectors.databases.values import EXACT

VARCHAR = Type("varchar", 8000)
_BRACKETS = ("[]", "''", '""', "()", "<>", "{}", "``")


def _quoted(name: str, mark: str = "[") -> str | None:
    pair = next((each for each in _BRACKETS if mark[:1] in each), None)
    return (
        pair[0] + name.replace(pair[1], pair[1] * 2) + pair[1]
        if pair and len(name) <= 128
        else None
    )


def _name_part(name: str, number: int) -> str | None:
    parts = PART.findall(name)[:-1]
    return Name.parse(parts[-number]).name or None if 0 < number <= len(parts) <= 4 else None


def _str(number: float, length: int = 10, places: int = 0) -> str | None:
    if not 0 < length <= 8000 or places < 0:
        return None
    for count in range(min(places, 16), -1, -1):
        text = f"{EXACT.quantize(Decimal(f'{number:.17g}'), Decimal(1).scaleb(-count)):f}"
        if len(text) <= length:
            return text.rjust(length)
    return "*" * length


def _escaped(text: str, kind: str) -> str:
    if kind.lower() != "json":
        raise ValueError("only 'json' can be escaped")
    return documents.quoted(text)[1:-1]


simple("ASCII", INT, lambda text: encoded(text[0], VARCHAR)[0] if text else None, TEXT)
simple("UNICODE", INT, lambda text: ord(text[0]) if text else None, TEXT)
simple(
    "CHAR", Type("char", 1), lambda n: decoded(bytes([n]), VARCHAR) if 0 <= n < 256 else None, INT
)
simple("NCHAR", Type("nchar", 1), lambda n: chr(n) if 0 <= n < 65536 else None, INT)
simple("PARSENAME", SYSNAME, _name_part, TEXT, INT)
simple("QUOTENAME", Type("nvarchar", 258), _quoted, TEXT, TEXT, optional=1)
simple("SPACE", VARCHAR, lambda count: " " * min(count, 8000) if count >= 0 else None, INT)
simple("STR", VARCHAR, _str, FLOAT, INT, INT, optional=2)
simple("STRING_ESCAPE", LONG_TEXT, _escaped, TEXT, TEXT)


def _folder(*values: Value) -> Callable[[str], str]:
    return collation.folder(shared_collation(*(each.type for each in values)).lstrip("!"))


def _longest(*values: Value) -> Type:
    """MAX only if the first is."""
    kind = common(each.type for each in values).varying()
    return replace(kind, size=MAX if values[0].type.size == MAX else kind.longest)


def _length(count: int) -> int:
    if count < 0:
        raise failure(
            537, "Invalid length parameter passed to the LEFT, RIGHT or SUBSTRING function."
        )
    return count


def _cut(call: Call, compute: Callable[..., Any]) -> Value:
    whole = call.values[0]
    is_binary = whole.type.family == "binary" and call.name == "SUBSTRING"
    whole = whole if is_binary else call.converted(whole, TEXT)
    counts = [call.converted(each, BIGINT) for each in call.values[1:]]
    size = counts[-1].constant if counts[-1].is_constant else None
    kind = whole.type.varying()
    kind = kind.varying(min(size, kind.size)) if size and kind.size != MAX else kind
    return call.giving(kind, compute, whole, *counts)


function("LEFT", 2)(lambda call: _cut(call, lambda text, n: text[: _length(n)]))
function("RIGHT", 2)(
    lambda call: _cut(call, lambda text, n: text[max(len(text) - _length(n), 0) :])
)
function("SUBSTRING", 3)(
    lambda call: _cut(call, lambda text, at, n: text[max(at - 1, 0) : max(at - 1 + _length(n), 0)])
)


@function("LEN", 1)
def _len(call: Call) -> Value:
    [text] = call.taking(TEXT)
    return call.giving(
        BIGINT if text.type.size == MAX else INT, lambda it: len(it.rstrip(" ")), text
    )


def _upper(text: str) -> str:
    return (
        text.upper()
        if text.isascii()
        else "".join(up if len(up := c.upper()) == 1 else c for c in text)
    )


@function("LOWER REVERSE UPPER", 1)
def _letters(call: Call) -> Value:
    [text] = call.taking(TEXT)
    changes = {"LOWER": collation.lower, "UPPER": _upper, "REVERSE": lambda it: it[::-1]}
    return call.giving(text.type.varying(), changes[call.name], text)


@function("LTRIM RTRIM TRIM", 1, 2)
def _trim(call: Call) -> Value:
    given = call.taking(TEXT)
    fold = _folder(*given)

    def trim(text: str, marks: str = " ") -> str:
        folded, marks = fold(text), fold(marks)
        start = 0 if call.name == "RTRIM" else len(text) - len(folded.lstrip(marks))
        return text[start : len(text if call.name == "LTRIM" else folded.rstrip(marks))]

    return call.giving(given[0].type.varying(), trim, *given)


@function("CHARINDEX", 2, 3)
def _position(call: Call) -> Value:
    given = call.taking(TEXT, TEXT, BIGINT)
    fold = _folder(*given[:2])

    def find(part: str, whole: str, start: int = 1) -> int:
        return fold(whole).find(fold(part), max(start - 1, 0)) + 1 if part else 0

    return call.giving(BIGINT if given[1].type.size == MAX else INT, find, *given)


@function("PATINDEX", 2)
def _pattern_position(call: Call) -> Value:
    pattern, whole = call.taking(TEXT)
    named = shared_collation(pattern.type, whole.type).lstrip("!")
    kind = BIGINT if whole.type.size == MAX else INT
    return call.giving(
        kind, lambda it, text: collation.matcher(it, "", named)(text) + 1, pattern, whole
    )


@function("REPLACE", 3)
def _replace(call: Call) -> Value:
    given = call.taking(TEXT)
    fold = _folder(*given)

    def replaced(text: str, old: str, new: str) -> str:
        if not old:
            return text
        parts, at = [], 0
        for part in fold(text).split(fold(old)):
            parts.append(text[at : at + len(part)])
            at += len(part) + len(old)
        within_limit(new, len(parts))
        return new.join(parts)

    return call.giving(_longest(*given), replaced, *given)


@function("TRANSLATE", 3)
def _translate(call: Call) -> Value:
    given = call.taking(TEXT)
    fold = _folder(*given)

    def translated(text: str, old: str, new: str) -> str:
        table = dict(reversed(list(zip(fold(old), new, strict=True))))
        return "".join(map(table.get, fold(text), text))

    return call.giving(_longest(*given), translated, *given)


@function("REPLICATE", 2)
def _replicate(call: Call) -> Value:
    text, times = call.taking(TEXT, BIGINT)
    kind = _longest(text)

    def repeated(part: str, count: int) -> str | None:
        return (
            within_limit(part, min(count, kind.size // max(len(part), 1))) if count >= 0 else None
        )

    return call.giving(kind, repeated, text, times)


@function("STUFF", 4)
def _stuff(call: Call) -> Value:
    given = call.taking(TEXT, BIGINT, BIGINT, TEXT)

    def stuffed(text: str | None, at: int | None, count: int | None, new: str | None) -> str | None:
        if not text or at is None or count is None or not 0 < at <= len(text) or count < 0:
            return None
        return text[: at - 1] + (new or "") + text[at - 1 + count :]

    kind = _longest(*sorted(given[::3], key=lambda each: -each.type.size))
    return call.giving(kind, stuffed, *given, strict=False)


@function("CONCAT", 2, 254)
@function("CONCAT_WS", 3, 254)
def _concat(call: Call) -> Value:
    given, has_separator = call.taking(TEXT), call.name == "CONCAT_WS"
    size = (
        sum(each.type.size for each in given)
        + given[0].type.size * (len(given) - 3) * has_separator
    )

    def join(*parts: str | None) -> str:
        between = (parts[0] or "") * has_separator
        return within_limit(between.join(p for p in parts[has_separator:] if p is not None))  # type: ignore[no-any-return]

    return call.giving(
        common(each.type for each in given).varying(size), join, *given, strict=False
    )


@function("FORMATMESSAGE", 1, 21)
def _message(call: Call) -> Value:
    if call.values[0].type.family != "text":
        raise Untranslatable("FORMATMESSAGE with the number of a stored message")
    kind = Type("nvarchar", 2047)
    return call.giving(
        kind, lambda it, *rest: it and messages.filled(it, list(rest)), *call.values, strict=False
    )


@compiles("STRING_SPLIT", among=sources.TABLE_FUNCTIONS)
def _split(scope: Scope, node: Any, name: Name) -> Source:
    call = Call("STRING_SPLIT", scope, node.expressions)
    if len(call.nodes) not in (2, 3):
        raise failure(
            313, "STRING_SPLIT takes a text, a separator, and whether to number the parts."
        )
    whole, separator = call.taking(TEXT)[:2]
    is_numbered = bool(call.nodes[2:] and scope.constant(call.nodes[2], "a flag of STRING_SPLIT"))
    fold = _folder(whole, separator)

    def rows(text: str | None, mark: str | None) -> Any:
        if mark is None or len(mark) != 1:
            raise failure(214, "The separator of STRING_SPLIT must be one character.")
        at = 0
        for number, part in enumerate(fold(text).split(fold(mark)) if text is not None else (), 1):
            yield (str(text)[at : at + len(part)], number)[: 1 + is_numbered]
            at += len(part) + 1

    columns = [("value", common([whole.type, separator.type]).varying()), ("ordinal", BIGINT)]
    return sources.computed(scope.plan, columns[: 1 + is_numbered], rows, whole, separator)


_SOUNDS = {
    letter: str(code)
    for code, letters in enumerate(("BFPV", "CGJKQSXZ", "DT", "L", "MN", "R"), 1)
    for letter in letters
}


def _soundex(text: str) -> str:
    """It ends at the first character that is no letter."""
    if not text.isascii():
        raise Untranslatable("SOUNDEX of text that is not ASCII")
    if not (word := "".join(takewhile(str.isalpha, text.upper()))):
        return "0000"
    sounds = (_SOUNDS.get(each, "") for each in word[0] + re.sub("[HW]", "", word[1:]))
    return (word[0] + "".join([code for code, _ in groupby(sounds)][1:]) + "000")[:4]


simple("SOUNDEX", Type("varchar", 5), _soundex, TEXT)
