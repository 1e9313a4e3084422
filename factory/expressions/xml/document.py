"""XML documents as .NET reads and writes them.

lxml checks a document and answers XPath. It forgets the order of namespace declarations and
whether an element was `<a/>` or `<a></a>`, which show in results, so the tree here is expat's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from lxml import etree

from ..errors import ExpressionError
from ..limits import Deadline, check_size

MEDIA_TYPE = "application/xml;charset=utf-8"
TEXT, CDATA, COMMENT = "#text", "#cdata-section", "#comment"


@dataclass(slots=True)
class XmlNode:
    """An element, or by its name: TEXT, CDATA, COMMENT, or "?target" for an instruction."""

    name: str
    text: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["XmlNode"] = field(default_factory=list)
    has_end_tag: bool = False

    def elements(self) -> Iterator["XmlNode"]:
        if not self.name.startswith(("#", "?")):
            yield self
            for child in self.children:
                yield from child.elements()


def check(data: bytes) -> etree._Element:
    """lxml's root of a document in UTF-8, whatever it declares. Nothing is ever fetched."""
    check_size(len(data))
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise _malformed(data, *error.position) from None
    declarations: Any = root.getroottree().docinfo
    if declarations.doctype:
        raise ExpressionError("XML with a DOCTYPE is refused, because it can define entities.")
    return root


def read(data: bytes) -> list[XmlNode]:
    """The root and what surrounds it, without the white space between elements."""
    check(data)
    try:
        return _Reader(data).read()
    except expat.ExpatError as error:
        raise _malformed(data, error.lineno, error.offset + 1) from None


def _malformed(data: bytes, line: int, column: int) -> ExpressionError:
    reason = f"The text is not well-formed XML at line {line}, column {column}."
    return ExpressionError(reason, found=data.decode(errors="replace"))


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.parser = expat.ParserCreate("utf-8")
        self.open = [XmlNode("")]
        self.pieces: list[str] = []
        self.deadline = Deadline()

    def read(self) -> list[XmlNode]:
        parser = self.parser
        parser.XmlDeclHandler = self.declare
        parser.StartElementHandler = self.start
        parser.EndElementHandler = self.end
        parser.CharacterDataHandler = self.pieces.append
        parser.StartCdataSectionHandler = self.flush
        parser.EndCdataSectionHandler = lambda: self.flush(CDATA)
        parser.CommentHandler = lambda text: self.add(XmlNode(COMMENT, text))
        parser.ProcessingInstructionHandler = lambda name, text: self.add(XmlNode(f"?{name}", text))
        parser.Parse(self.data, True)
        return self.open[0].children

    def declare(self, version: str, encoding: str | None, standalone: int) -> None:
        alone = {0: "no", 1: "yes"}.get(standalone)
        given = {"version": version, "encoding": encoding, "standalone": alone}
        self.add(XmlNode("?xml", attributes={key: value for key, value in given.items() if value}))

    def start(self, name: str, attributes: dict[str, str]) -> None:
        element = XmlNode(name, attributes=attributes)
        self.add(element)
        self.open.append(element)

    def end(self, name: str) -> None:
        had_text = bool(self.pieces)
        self.flush()
        element = self.open.pop()
        # expat stands before an end tag, but after an empty-element tag.
        self_closed = self.data.endswith(b"/>", 0, self.parser.CurrentByteIndex)
        element.has_end_tag = had_text or bool(element.children) or not self_closed

    def add(self, node: XmlNode) -> None:
        self.flush()
        self.open[-1].children.append(node)

    def flush(self, kind: str = TEXT) -> None:
        self.deadline.check()
        text = "".join(self.pieces)
        self.pieces.clear()
        if kind == CDATA or text.strip(" \t\r\n"):
            self.open[-1].children.append(XmlNode(kind, text))
