"""Elements from XML text, named as Data Factory names them. Nothing is fetched or blown up."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any
from xml.parsers import expat

from factory.connectors.errors import ConnectorError

XSI = "http://www.w3.org/2001/XMLSchema-instance"
MAX_DEPTH = 200
MAX_ENTITY = 1024
# How much longer entities and default attributes may make a file, beyond its first megabyte.
MAX_GROWTH = 10
_BUILT_IN = {"amp", "apos", "gt", "lt", "quot"}
_REFERENCE = re.compile(r"&([^#;\s][^;\s]*);")
_APART = "\x01"  # no name or address holds it

Text = Callable[[], Iterable[str]]


@dataclass(slots=True)
class Element:
    name: str
    line: int = 0
    attributes: dict[str, str] = field(default_factory=dict)
    children: dict[str, list["Element"]] = field(default_factory=dict)
    pieces: list[str] = field(default_factory=list)
    is_nil: bool = False
    has_elements: bool = False  # even if none was kept
    has_text: bool = False  # other than white space

    @property
    def text(self) -> str:
        """White space that only lays out its elements does not count."""
        return "" if self.has_elements and not self.has_text else "".join(self.pieces)


@dataclass
class Parser:
    text: Text
    origin: str
    namespaces: bool = True
    prefixes: Mapping[str, str] = field(default_factory=dict)
    # Gives the text of the DTD that the file names. Without it, none is read.
    read_dtd: Callable[[str], str] | None = None

    def events(self) -> Iterator[tuple[str, Any]]:
        """("start", an element with its attributes), ("text", some) and ("end", None)."""
        self._events: list[tuple[str, Any]] = []
        self._entities: set[str] = set()
        self._has_doctype = False
        self._room, self._depth = 1024 * 1024, 0
        parser = self._create(_APART if self.namespaces else None)
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters
        for _ in self._fed():
            yield from self._events
            self._events.clear()
        if self._has_doctype:
            self._check_attributes()

    def _create(self, separator: str | None = None) -> Any:
        self._parser = parser = expat.ParserCreate("utf-8", separator)
        parser.namespace_prefixes = parser.buffer_text = True
        parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
        parser.StartDoctypeDeclHandler = lambda *_: setattr(self, "_has_doctype", True)
        parser.EntityDeclHandler = self._declare
        parser.ExternalEntityRefHandler = self._external_dtd
        parser.SkippedEntityHandler = lambda name, is_parameter: self._undeclared(name)
        return parser

    def _fed(self) -> Iterator[None]:
        # Scripts often put a blank line before the declaration.
        pieces = iter(self.text())
        first = next(pieces, "")
        start = first.lstrip(" \t\n\ufeff")
        self._lines_before = first.count("\n", 0, len(first) - len(start))
        try:
            for piece in chain([start], pieces):
                self._room += MAX_GROWTH * len(piece)
                self._parser.Parse(piece, False)
                yield
            self._parser.Parse("", True)
            yield
        except expat.ExpatError as error:
            reason = expat.ErrorString(error.code)
            if reason == expat.errors.XML_ERROR_UNBOUND_PREFIX:
                reason += ". Declare it, or set namespaces to false"
            place = f"line {error.lineno + self._lines_before}, column {error.offset + 1}"
            raise invalid(f"{self.origin}, {place}: cannot read the XML: {reason}.") from None

    @property
    def _line(self) -> int:
        return int(self._parser.CurrentLineNumber) + self._lines_before

    def _refusal(self, reason: str) -> ConnectorError:
        return invalid(f"{self.origin}, line {self._line}: {reason}")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._refusal(f"elements are nested more than {MAX_DEPTH} deep.")
        element = Element(self._name(name), self._line)
        self._spend(len(name.rpartition(_APART)[2]))
        for key, value in attributes.items():
            self._spend(len(value) + 1)
            if key.startswith(f"{XSI}{_APART}nil{_APART}") or key == "xsi:nil":
                element.is_nil = value.strip() in ("true", "1")
                continue
            if (named := self._name(key, "@")) in element.attributes:
                raise self._refusal(f"namespacePrefixes gives two attributes the name {named}.")
            element.attributes[named] = value
        self._events.append(("start", element))

    def _end(self, name: str) -> None:
        self._depth -= 1
        self._events.append(("end", None))

    def _characters(self, text: str) -> None:
        self._spend(len(text))
        self._events.append(("text", text))

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise self._refusal(f"its DOCTYPE makes it over {MAX_GROWTH} times as long.")

    def _name(self, written: str, mark: str = "") -> str:
        if _APART not in written:
            return mark + written
        uri, name, *own = written.split(_APART)
        prefix = self.prefixes.get(uri, "".join(own))
        return f"{prefix}:{mark}{name}" if prefix else mark + name

    def _declare(self, name: str, is_parameter: bool, value: str | None, *source: Any) -> None:
        if value is None:
            raise self._refusal(f"the entity '{name}' is another file or address, and is refused.")
        if len(value) > MAX_ENTITY or set(_REFERENCE.findall(value)) - _BUILT_IN:
            raise self._refusal(
                f"the entity '{name}' is refused, as it uses other entities or has more than "
                f"{MAX_ENTITY:,} characters."
            )
        if not is_parameter:
            self._entities.add(name)

    def _external_dtd(self, context: Any, base: Any, address: str | None, public: Any) -> int:
        """Only a DTD gets here, as external entities are refused where they are declared."""
        if self.read_dtd and address:
            try:
                self._parser.ExternalEntityParserCreate(None).Parse(self.read_dtd(address), True)
            except expat.ExpatError as error:
                raise self._refusal(f"cannot read its DTD, {address}: {error}.") from None
        return 1

    def _undeclared(self, name: str) -> None:
        raise self._refusal(
            f"the entity '{name}' is not declared in the file. A DTD beside it is read only if "
            "validationMode is dtd."
        )

    def _check_attributes(self) -> None:
        """Where a DTD might declare an entity, expat drops it from an attribute without a word."""

        def check(markup: str) -> None:
            if markup.startswith("<"):
                for name in set(_REFERENCE.findall(markup)) - _BUILT_IN - self._entities:
                    self._undeclared(name)

        parser = self._create()
        parser.DefaultHandlerExpand = check
        for handler in ("CharacterData", "Comment", "ProcessingInstruction"):
            setattr(parser, f"{handler}Handler", lambda *_: None)
        for _ in self._fed():
            pass


def invalid(message: str) -> ConnectorError:
    return ConnectorError(message, "XmlInvalidDataFormat")
