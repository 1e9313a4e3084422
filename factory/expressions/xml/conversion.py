"""Between XML and JSON, by the conventions of Json.NET: @attribute, #text and ?xml."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.sax.saxutils import escape

from lxml import etree

from ..errors import ExpressionError
from ..limits import Deadline, check_size
from ..values import Object, to_text
from .document import parse

_DECLARATION = re.compile(r"<\?xml\s([^?]*)\?>")
_PSEUDO_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*["']([^"']*)""")
_NOT_IN_NAME = re.compile(r"^[\d.-]|[^\w.:-]")


def to_json(data: bytes) -> dict[str, Any]:
    root = parse(data)
    document: dict[str, Any] = {}
    if declaration := _DECLARATION.match(data.decode("utf-8-sig", "replace")):
        pairs = _PSEUDO_ATTRIBUTE.findall(declaration[1])
        document["?xml"] = {f"@{name}": value for name, value in pairs}
    return document | {_element_name(root): _element_value(root, {}, Deadline())}


def from_json(document: Object) -> bytes:
    roots = [value for name, value in document.items() if name != "?xml"]
    if len(roots) != 1 or isinstance(roots[0], list):
        raise ExpressionError("To become XML, an object needs one property, which is not an array.")
    pieces, size, deadline = [], 0, Deadline()
    for piece in _write_children(document):
        pieces.append(piece)
        size += len(piece)
        check_size(size)
        deadline.check()
    return "".join(pieces).encode()


def _element_name(element: Any) -> str:
    name: str = element.tag.rpartition("}")[2]
    return f"{element.prefix}:{name}" if element.prefix else name


def _element_value(element: Any, inherited: dict[Any, str], deadline: Deadline) -> Any:
    deadline.check()
    namespaces = element.nsmap
    members: dict[str, list[Any]] = {}
    for name, value in _attributes(element, namespaces, inherited):
        deadline.check()
        members[f"@{name}"] = [value]
    texts = [element.text, *(child.tail for child in element)]
    for text, child in zip(texts, [*element, None], strict=True):
        if text and text.strip():
            members.setdefault("#cdata-section" if _is_cdata(element) else "#text", []).append(text)
        if child is not None and isinstance(child.tag, str):
            value = _element_value(child, namespaces, deadline)
            members.setdefault(_element_name(child), []).append(value)
    result = {name: values if len(values) > 1 else values[0] for name, values in members.items()}
    if list(result) == ["#text"] and isinstance(result["#text"], str):
        return result["#text"]
    return result or None


def _is_cdata(element: Any) -> bool:
    return len(element) == 0 and b"<![CDATA[" in etree.tostring(element, with_tail=False)


def _attributes(
    element: Any, namespaces: dict[Any, str], inherited: dict[Any, str]
) -> Iterator[tuple[str, str]]:
    for prefix, uri in namespaces.items():
        if inherited.get(prefix) != uri:
            yield f"xmlns:{prefix}" if prefix else "xmlns", uri
    prefixes = {uri: prefix for prefix, uri in namespaces.items() if prefix}
    for key in element.keys():  # noqa: SIM118 (iterating an element gives its children)
        uri, _, name = key.removeprefix("{").rpartition("}")
        yield f"{prefixes.get(uri, 'xml')}:{name}" if uri else name, element.get(key)


def _write_children(members: Object) -> Iterator[str]:
    for name, value in members.items():
        if name == "?xml" and isinstance(value, Mapping):
            yield f"<?xml{_write_attributes(value)}?>"
        elif not name.startswith("@"):
            for item in value if isinstance(value, list) else [value]:
                yield from _write_node(name, item)


def _write_node(name: str, value: Any) -> Iterator[str]:
    if name == "#text":
        yield escape(_text(value))
        return
    if name == "#cdata-section":
        yield f"<![CDATA[{_text(value).replace(']]>', ']]]]><![CDATA[>')}]]>"
        return
    tag = _xml_name(name)
    if isinstance(value, list):
        value = {name: value}
    members = value if isinstance(value, Mapping) else {} if value is None else {"#text": value}
    yield f"<{tag}{_write_attributes(members)}"
    if all(key.startswith("@") for key in members):
        yield " />"
    else:
        yield ">"
        yield from _write_children(members)
        yield f"</{tag}>"


def _write_attributes(members: Object) -> str:
    return "".join(
        ' {}="{}"'.format(_xml_name(name[1:]), escape(_text(value), {'"': "&quot;"}))
        for name, value in members.items()
        if name.startswith("@")
    )


def _xml_name(name: str) -> str:
    return _NOT_IN_NAME.sub(lambda character: f"_x{ord(character[0]):04X}_", name)


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else to_text(value)
