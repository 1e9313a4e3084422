"""Between XML and JSON, by the conventions of Json.NET: @attribute, #text and ?xml."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import ExpressionError
from ..limits import Deadline
from ..values import Object, to_text
from .document import CDATA, COMMENT, TEXT, XmlNode

_NOT_IN_NAME = re.compile(r"^[\d.-]|[^\w.:-]")


def to_json(nodes: list[XmlNode]) -> dict[str, Any]:
    siblings: dict[str, list[Any]] = {}
    for node in nodes:
        if node.name != COMMENT:
            siblings.setdefault(node.name, []).append(_value(node))
    return {name: values if len(values) > 1 else values[0] for name, values in siblings.items()}


def from_json(document: Object) -> list[XmlNode]:
    roots = [value for name, value in document.items() if not name.startswith("?")]
    if len(roots) != 1 or isinstance(roots[0], list):
        raise ExpressionError("To become XML, an object needs one property, which is not an array.")
    return list(_children(document, Deadline()))


def _value(node: XmlNode) -> Any:
    if not node.attributes:
        if not node.children:
            return "" if node.has_end_tag else node.text or None
        if len(node.children) == 1 and node.children[0].name == TEXT:
            return node.children[0].text
    return {f"@{name}": value for name, value in node.attributes.items()} | to_json(node.children)


def _children(members: Object, deadline: Deadline) -> Iterator[XmlNode]:
    for name, value in members.items():
        if not name.startswith("@"):
            for item in value if isinstance(value, list) else [value]:
                yield _node(name, item, deadline)


def _node(name: str, value: Any, deadline: Deadline) -> XmlNode:
    deadline.check()
    if name in (TEXT, CDATA, COMMENT):
        return XmlNode(name, _text(value))
    tag = f"?{_xml_name(name[1:])}" if name.startswith("?") else _xml_name(name)
    if isinstance(value, list):
        value = {name: value}
    if isinstance(value, Mapping):
        attributes = {_xml_name(k[1:]): _text(v) for k, v in value.items() if k.startswith("@")}
        return XmlNode(tag, attributes=attributes, children=list(_children(value, deadline)))
    if value is None or name.startswith("?"):
        return XmlNode(tag, _text(value))
    return XmlNode(tag, children=[XmlNode(TEXT, _text(value))])


def _xml_name(name: str) -> str:
    return _NOT_IN_NAME.sub(lambda character: f"_x{ord(character[0]):04X}_", name)


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else to_text(value)
