"""Functions on JSON."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sqlglot import exp

from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.functions import json_text
from factory.connectors.databases.tsql.functions.json_text import Member, path_of, whole
from factory.connectors.databases.tsql.functions.registry import TEXT, Call, function, simple
from factory.connectors.databases.tsql.queries import sources
from factory.connectors.databases.tsql.queries.documents import as_json, quoted
from factory.connectors.databases.tsql.queries.scopes import Scope, Source, compiles
from factory.connectors.databases.tsql.queries.values import Value
from factory.connectors.databases.tsql.types.base import INT, JSON_TEXT, LONG_TEXT, Type
from factory.connectors.databases.tsql.types.conversion import converter
from factory.connectors.databases.tsql.words import words_of

SHORT_TEXT = Type("nvarchar", 4000)
# OPENJSON's numbers for the kinds of value, by their first character.
_KINDS = {"n": 0, '"': 1, "t": 3, "f": 3, "[": 4, "{": 5}
_STARTS = {
    "": "{[",
    "OBJECT": "{",
    "ARRAY": "[",
    "SCALAR": '"-0123456789',
    "VALUE": '{["-0123456789tfn',
}


def _value(text: str, written: str) -> str | None:
    found = json_text.read(text, whole(text), path := path_of(written), as_json=False)
    if found and len(found) > SHORT_TEXT.size:
        if path.is_strict:
            raise failure(13625, "The string on the JSON path would be truncated.")
        return None
    return found


def _exists(text: str, path: str) -> int:
    is_json = json_text.first_character(text) in ("{", "[")
    return int(
        is_json and bool(json_text.find(text, whole(text), path_of(path)._replace(is_strict=False)))
    )


simple("JSON_VALUE", SHORT_TEXT, _value, TEXT, TEXT)
simple("JSON_PATH_EXISTS", INT, _exists, TEXT, TEXT)
simple(
    "JSON_QUERY",
    JSON_TEXT,
    lambda text, path="$": json_text.read(text, whole(text), path_of(path), as_json=True),
    *(TEXT, TEXT),
    optional=1,
)


@function("ISJSON", 1, 2)
def _is_json(call: Call) -> Value:
    if not (starts := _STARTS.get(call.nodes[1].name.upper() if call.nodes[1:] else "")):
        raise failure(155, "ISJSON knows VALUE, ARRAY, OBJECT and SCALAR.")
    text = call.converted(call.scope.value(call.nodes[0]), TEXT)
    return call.giving(INT, lambda it: int((json_text.first_character(it) or "?") in starts), text)


@function("JSON_ARRAY JSON_OBJECT", 1, 254)
def _build(call: Call) -> Value:
    keeps_nulls, parts = call.nodes[0].name == "NULL", list(map(call.scope.value, call.nodes[1:]))

    def build(*given: Any) -> str:
        texts = [as_json(value, part.type) for value, part in zip(given, parts, strict=True)]
        if call.name == "JSON_ARRAY":
            return f"[{','.join(text for text in texts if keeps_nulls or text != 'null')}]"
        if None in given[::2]:
            raise ValueError("a key is null")
        pairs = zip(given[::2], texts[1::2], strict=True)
        kept = (f"{quoted(str(key))}:{it}" for key, it in pairs if keeps_nulls or it != "null")
        return f"{{{','.join(kept)}}}"

    return call.giving(JSON_TEXT, build, *parts, strict=False)


@function("JSON_MODIFY", 3)
def _modify(call: Call) -> Value:
    new = call.values[2]
    if new.type.family in ("moment", "guid", "binary") or "money" in new.type.name:
        raise failure(8116, f"Argument data type {new.type.name} is invalid for JSON_MODIFY.")

    def modify(text: str | None, path: str | None, value: Any) -> str | None:
        return text and _modified(text, path_of(path or ""), as_json(value, new.type))

    texts = (call.converted(each, TEXT) for each in call.values[:2])
    return call.giving(JSON_TEXT, modify, *texts, new, strict=False)


def _added(text: str, parent: Member, member: str) -> str:
    comma = "," * any(json_text.members(text, parent))
    return f"{text[: parent.end - 1]}{comma}{member}{text[parent.end - 1 :]}"


def _modified(text: str, path: json_text.Path, new: str) -> str:
    if not (path.steps or path.appends):
        raise failure(13619, "JSON_MODIFY cannot replace the whole document.")
    found = json_text.find(text, whole(text), path)
    parent = json_text.find(text, whole(text), path._replace(steps=path.steps[:-1]))
    if found and path.appends:
        if text[found.start] != "[" and path.is_strict:
            raise failure(13621, "No array is on the JSON path.")
        return _added(text, found, new) if text[found.start] == "[" else text
    if not parent:
        return text
    removes = (
        new == "null" and not path.is_strict and text[parent.start] == "{" and not path.appends
    )
    if found and removes:
        listed = list(json_text.members(text, parent))
        at = listed.index(found)
        if later := listed[at + 1 :]:
            return text[: found.first] + text[later[0].first :]
        return text[: listed[at - 1].end if at else found.first] + text[found.end :]
    if found:
        return text[: found.start] + new + text[found.end :]
    if removes or text[parent.start] != "{" or not isinstance(key := path.steps[-1], str):
        return text
    return _added(text, parent, f"{quoted(key)}:{f'[{new}]' if path.appends else new}")


def _opened(text: str | None, written: str | None) -> Member | None:
    found = text is not None and json_text.find(text, whole(text), path := path_of(written or ""))
    if found and str(text)[found.start] not in "{[":
        if path.is_strict:
            raise failure(13611, "The value on the JSON path is not an array or object.")
        return None
    return found or None


@compiles("OPENJSON", among=sources.TABLE_FUNCTIONS)
def _open(scope: Scope, node: exp.Anonymous, name: Name) -> Source:
    given = Call("OPENJSON", scope, node.expressions).taking(TEXT)

    def plain(text: Any, path: str | None = "$") -> Iterator[tuple[Any, ...]]:
        for each in json_text.members(text, found) if (found := _opened(text, path)) else ():
            yield str(each.key), json_text.value_of(text, each), _KINDS.get(text[each.start], 2)

    if not (declared := node.meta.get("columns")):
        key = replace(SHORT_TEXT, collation="latin1_general_bin2")
        return sources.computed(
            scope.plan,
            [("key", key), ("value", LONG_TEXT), ("type", Type("tinyint"))],
            plain,
            *given,
        )
    columns, readers = [], []
    for column, written, path, is_json in declared:
        kind = scope.database.definitions.read_type(words_of(written))
        columns.append((column, replace(kind, holds_json=is_json)))
        readers.append(
            (path_of(path or f"$.{quoted(column)}"), is_json, converter(LONG_TEXT, kind))
        )

    def shaped(text: Any, path: str | None = "$") -> Iterator[list[Any]]:
        found = _opened(text, path)
        for item in (
            (json_text.members(text, found) if text[found.start] == "[" else [found])
            if found
            else ()
        ):
            cells = ((json_text.read(text, item, at, as_json=raw), to) for at, raw, to in readers)
            yield [None if cell is None else convert(cell) for cell, convert in cells]

    return sources.computed(scope.plan, columns, shaped, *given)
