"""A mapping's columns from a document of any length.

As JSON, one element would be an object and two an array, and an attribute would turn text into an
object, so a path that suits one record would silently miss the next. Here it is the other way
round: the path says what is meant.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.xml.parser import Element, Parser
from factory.connectors.files.formats.xml.tree import Tree
from factory.connectors.files.formats.xml.values import DOUBLE_DIGITS, Repeated, Values, find
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.translator import JsonPath, Side
from factory.connectors.rows.workspace import Workspace, literal


@dataclass
class Field:
    path: JsonPath
    values: Values
    origin: str
    is_found: bool = False
    kinds: set[str] = field(default_factory=set)

    def read(self, start: Element) -> str | None:
        try:
            found = find(start, self.path.steps)
            if isinstance(found, list):
                raise Repeated(found[1])
        except Repeated as error:
            raise self._refusal(
                error.args[0],
                f"meets more than one <{error.args[0].name}>. Choose one with an index such as "
                "[0], or name it in collectionReference.",
            ) from None
        self.is_found |= found is not None
        value = self.values.of(found)
        if value is None:
            return None
        self.kinds.add(_kind(value))
        if "JSON" in self.kinds and len(self.kinds) > 1:
            raise self._refusal(
                start,
                "finds plain text in some records, and attributes or elements in others. For the "
                "text, end it with ['_value_'].",
            )
        if isinstance(value, dict):
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return found.text if isinstance(found, Element) else found

    @property
    def type(self) -> str:
        for type_name, kinds in (
            ("BIGINT", {"INTEGER", "LONG"}),
            ("DOUBLE", {"INTEGER", "DOUBLE"}),
            ("BOOLEAN", {"BOOLEAN"}),
            ("JSON", {"JSON"}),
        ):
            if self.kinds and self.kinds <= kinds:
                return type_name
        return "VARCHAR"

    def _refusal(self, element: Element, reason: str) -> ConnectorError:
        message = f"{self.origin}, line {element.line}: the path '{self.path.name}' {reason}"
        return ConnectorError(message, "UserErrorInvalidColumnMapping")


def _kind(value: Any) -> str:
    if type(value) is int:
        return "INTEGER" if abs(value) < 10**DOUBLE_DIGITS else "LONG"
    return {float: "DOUBLE", bool: "BOOLEAN", dict: "JSON"}.get(type(value), "VARCHAR")


def mapped(
    parser: Parser,
    values: Values,
    sides: list[Side],
    collection: JsonPath | None,
    workspace: Workspace,
) -> Rows:
    origin = parser.origin
    # A column whose type the mapping declares stays text, for the mapping to convert.
    fields = [
        Field(side.path, replace(values, detects=values.detects and not side.type), origin)
        for side in sides
        if side.path
    ]
    of_root = [not collection or each.path.from_root for each in fields]
    wanted = [each.path.steps for each, is_root in zip(fields, of_root, strict=True) if is_root]
    tree = Tree(parser, wanted, collection.steps if collection else None)

    def cells() -> Iterator[list[str | None]]:
        for item in items(tree, collection, workspace):
            pairs = zip(fields, of_root, strict=True)
            yield [None if is_root else each.read(item) for each, is_root in pairs]

    texts = [Column(each.path.name) for each in fields]
    rows = workspace.hold(texts, cells(), origin, file := workspace.file())
    selected = []
    for n, (each, is_root) in enumerate(zip(fields, of_root, strict=True)):
        cell = _constant(each.read(tree.root)) if is_root else f"c{n}"
        selected.append(f"CAST({cell} AS {each.type}) AS c{n}")
        if not each.is_found and file.stat().st_size:
            workspace.warn(f"Nothing in {origin} is at the path '{each.path.name}'.")
    columns = [Column(each.path.name, each.type, is_inferred=True) for each in fields]
    return Rows(f"SELECT {', '.join(selected)} FROM ({rows.query})", columns, origin)


def items(tree: Tree, collection: JsonPath | None, workspace: Workspace) -> Iterator[Element]:
    """Without a collection, the whole document is the one item."""
    count = 0
    for item in tree.items():
        count += 1
        yield item
    if not collection:
        yield tree.root
    elif not count:
        missing = f"{tree.parser.origin} has nothing at the collectionReference '{collection.name}'"
        # A list may be empty, but another root is another kind of document.
        if collection.steps[:1] != (tree.root_name,):
            message = f"{missing}: its root element is '{tree.root_name}'."
            raise ConnectorError(message, "UserErrorInvalidColumnMapping")
        workspace.warn(f"{missing}.")


def _constant(text: str | None) -> str:
    return "NULL" if text is None else literal(text)
