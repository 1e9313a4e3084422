"""Checking a file against the XSD or DTD that it names. Those come from its own store alone."""

import posixpath
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from lxml import etree

from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.xml.parser import XSI, Parser, invalid
from factory.connectors.files.formats.xml.text import characters

XSD = "http://www.w3.org/2001/XMLSchema"
MAX_SCHEMAS = 500
# No such scheme exists, so libxml2 can open nothing by itself. The steps leave room for "..".
_BASE = "beside://store" + "/_" * 20


class Validator(etree.Resolver):
    def __init__(self, origin: str, fetch: Callable[[str], Path]) -> None:
        super().__init__()
        self.origin, self.fetch = origin, fetch
        self.refusal: ConnectorError | None = None
        self.count = 0

    def schema_text(self, written: str) -> str:
        path = unquote(written).replace("\\", "/")
        if re.match(r"/|[^/]*:", path):
            raise invalid(
                f"{self.origin} names the schema {written}, which is not a relative path. Put the "
                "schema beside the file, or set validationMode to none."
            )
        return "".join(characters(self.fetch(path), path))

    def check(self, parser: Parser, mode: str) -> None:
        """`parser` goes first, so libxml2 meets no entity that it refuses."""
        for _ in parser.events():
            pass
        try:
            root = self._parse("".join(parser.text()), dtd_validation=mode == "dtd")
            if mode == "xsd":
                self._schema(root).assertValid(root)
        except etree.LxmlError as error:
            reason = str(error).replace(f"{_BASE}/", "")
            message = f"{self.origin} is not valid by its {mode.upper()}: {reason}"
            raise self.refusal or ConnectorError(message, "XmlValidationFailed") from None
        if self.refusal:
            raise self.refusal

    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        """Always answers, or libxml2 would try the address itself."""
        scheme, _, path = _BASE.partition("store")
        try:
            self.count += 1
            if self.count > MAX_SCHEMAS:
                raise invalid(f"{self.origin} needs more than {MAX_SCHEMAS} schemas.")
            is_beside = url.startswith(f"{scheme}store/_/")
            name = posixpath.relpath(url.removeprefix(f"{scheme}store"), path) if is_beside else url
            text = self.schema_text(name)
            if "<!DOCTYPE" in text:
                for _ in Parser(lambda: [text], name).events():
                    pass
        except ConnectorError as error:
            self.refusal, text = self.refusal or error, "<refused"
        return self.resolve_string(_undeclared(text), context, base_url=url)

    def _parse(self, text: str, *, dtd_validation: bool = False) -> Any:
        parser = etree.XMLParser(dtd_validation=dtd_validation, no_network=True)
        parser.resolvers.add(self)
        return etree.fromstring(_undeclared(text), parser, base_url=f"{_BASE}/file")

    def _schema(self, root: Any) -> etree.XMLSchema:
        whole = etree.Element(f"{{{XSD}}}schema")
        pairs = root.get(f"{{{XSI}}}schemaLocation", "").split()
        for namespace, place in zip(pairs[::2], pairs[1::2], strict=False):
            place = _address(place)
            etree.SubElement(whole, f"{{{XSD}}}import", namespace=namespace, schemaLocation=place)
        if place := root.get(f"{{{XSI}}}noNamespaceSchemaLocation"):
            etree.SubElement(whole, f"{{{XSD}}}include", schemaLocation=_address(place))
        if not len(whole):
            raise invalid(
                f"{self.origin} names no XSD in xsi:schemaLocation or "
                "xsi:noNamespaceSchemaLocation, so it cannot be validated."
            )
        return etree.XMLSchema(self._parse(etree.tostring(whole, encoding="unicode")))


def _address(written: str) -> str:
    return quote(written.strip().replace("\\", "/"), safe="/:%")


def _undeclared(text: str) -> bytes:
    """As UTF-8, without a declaration that might say otherwise."""
    return re.sub(r"^(\s*)<\?xml\s[^>]*\?>", r"\1", text.lstrip("\ufeff")).encode()
