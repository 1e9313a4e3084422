"""FOR JSON and FOR XML."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any
from xml.sax.saxutils import escape

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries.plans import pack, unpack
from factory.connectors.databases.tsql.queries.scopes import Field, Relation, layer
from factory.connectors.databases.tsql.queries.values import apply, leaf
from factory.connectors.databases.tsql.types import date_text, storage
from factory.connectors.databases.tsql.types.base import ANY, JSON_TEXT, LONG_TEXT, XML, Type
from factory.connectors.databases.tsql.types.conversion import How, converter

# What SQL Server calls the column, whose text it sends in rows of this many characters.
COLUMNS = {
    "JSON": "JSON_F52E2B61-18A1-11d1-B105-00805F49916B",
    "XML": "XML_F52E2B61-18A1-11d1-B105-00805F49916B",
}
ROW_CHARACTERS = 2033
Options = dict[str, str | None]
Row = Sequence[Any]


def of(relation: Relation, clause: exp.Expr) -> Relation:
    """One row with the document, or with null if the query has no rows."""
    options: Options = {}
    for option in (each.this for each in clause.expressions):
        is_pair = isinstance(option, exp.XMLKeyValueOption)
        options[option.name.upper()] = (
            option.expression.name if is_pair and option.expression else None
        )
    source, kind = relation.open(), clause.text("kind")
    fields = [each for each in source.fields if not each.is_hidden]
    result, write = (_json if kind == "JSON" else _xml)(fields, options)
    decoders = [storage.decoder(each.value.type) for each in fields]

    def document(packed: str) -> str:
        rows = (zip(decoders, unpack(each), strict=True) for each in packed.split(","))
        return write([[decode(cell) for decode, cell in row] for row in rows])

    plan = relation.plan
    packed = plan.emit(apply(ANY, pack, *(leaf(ANY, f.value.sql) for f in fields), strict=False))
    value = apply(result, document, leaf(ANY, f"group_concat({packed})"))
    return layer(plan, [Field("" if result == XML else COLUMNS[kind], value)], f"FROM {source}")


def _only(options: Options, kind: str, *known: str) -> None:
    if unknown := options.keys() - set(known):
        raise Untranslatable(f"FOR {kind} {unknown.pop()}")


def _plain(value: Any, kind: Type) -> str:
    if kind.family == "binary":
        return b64encode(value).decode()
    if kind.family == "moment":
        is_utc = kind.name == "datetimeoffset" and not value.offset
        return date_text.write(value, kind, 127 if is_utc else 126)
    style = 2 if kind.family in ("float", "decimal") else None
    if kind.name == "real":
        style = 1
    return converter(kind, LONG_TEXT, How(is_explicit=True, style=style))(value)  # type: ignore[no-any-return]


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("/", "\\/")


def as_json(value: Any, kind: Type) -> str:
    if value is None:
        return "null"
    if kind.name == "bit":
        return "true" if value else "false"
    text = _plain(value, kind)
    return (
        text if kind.holds_json or kind.family in ("integer", "decimal", "float") else quoted(text)
    )


def _json(fields: list[Field], options: Options) -> tuple[Type, Callable[[list[Row]], str]]:
    _only(options, "JSON", "PATH", "AUTO", "ROOT", "INCLUDE_NULL_VALUES", "WITHOUT_ARRAY_WRAPPER")
    if "AUTO" in options and len({each.table for each in fields} - {""}) > 1:
        raise Untranslatable("FOR JSON AUTO over several tables")
    if not all(each.name for each in fields):
        raise failure(13605, "Each column needs a name for FOR JSON.")
    paths = [[each.name] if "AUTO" in options else each.name.split(".") for each in fields]
    is_bare = "WITHOUT_ARRAY_WRAPPER" in options

    def members(row: Row, among: list[int], depth: int) -> str:
        found, seen = [], set()
        for name, group in groupby(among, lambda at: paths[at][depth]):
            inside = list(group)
            ends = [len(paths[at]) == depth + 1 for at in inside]
            if name in seen or (any(ends) and len(ends) > 1):
                raise failure(13601, f"The property '{name}' conflicts with another column's name.")
            seen.add(name)
            value, kind = row[inside[0]], fields[inside[0]].value.type
            text = as_json(value, kind) if ends[0] else members(row, inside, depth + 1)
            is_null = value is None if ends[0] else text == "{}"
            if not is_null or "INCLUDE_NULL_VALUES" in options:
                found.append(f"{quoted(name)}:{text}")
        return f"{{{','.join(found)}}}"

    def write(rows: list[Row]) -> str:
        text = ",".join(members(row, list(range(len(fields))), 0) for row in rows)
        text = text if is_bare else f"[{text}]"
        return f"{{{quoted(options['ROOT'] or 'root')}:{text}}}" if "ROOT" in options else text

    return LONG_TEXT if is_bare else JSON_TEXT, write


def _as_xml(value: Any, kind: Type, *, is_attribute: bool = False) -> str:
    if kind == XML:
        return str(value)
    more = {"\r": "&#x0D;"} | (
        {'"': "&quot;", "\n": "&#x0A;", "\t": "&#x09;"} if is_attribute else {}
    )
    text = escape(_plain(value, kind), more)
    return (
        f"{text[:-1]}&#x20;"
        if text.endswith(" ") and not text.strip() and not is_attribute
        else text
    )


def _xml(fields: list[Field], options: Options) -> tuple[Type, Callable[[list[Row]], str]]:
    _only(options, "XML", "PATH", "RAW", "ROOT", "TYPE")
    is_raw = "RAW" in options
    tag = options.get("RAW" if is_raw else "PATH")
    tag = "row" if tag is None else tag
    names = [f"@{each.name}" if is_raw else each.name for each in fields]
    names = ["" if name in ("text()", "*") else name for name in names]
    for n, name in enumerate(names):
        is_known = re.fullmatch(r"(@?[^\W\d][\w.-]*)?", name) or names == ["data()"]
        if not is_known or (name and names[n - 1 : n] == [name]):
            raise Untranslatable(f"the column '{name}' in FOR XML")

    def element(row: Row) -> str:
        attributes = content = ""
        for name, each, value in zip(names, fields, row, strict=True):
            if value is not None and name.startswith("@"):
                attributes += f' {name[1:]}="{_as_xml(value, each.value.type, is_attribute=True)}"'
            elif value is not None:
                text = _as_xml(value, each.value.type)
                content += f"<{name}>{text}</{name}>" if name not in ("", "data()") else text
        if not tag:
            return content
        return f"<{tag}{attributes}>{content}</{tag}>" if content else f"<{tag}{attributes}/>"

    def write(rows: list[Row]) -> str:
        text = (" " * (names == ["data()"] and not tag)).join(filter(None, map(element, rows)))
        root = options.get("ROOT") or "root"
        return f"<{root}>{text}</{root}>" if "ROOT" in options else text

    return XML if "TYPE" in options else LONG_TEXT, write
