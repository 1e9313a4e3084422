import json
from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from factory.connectors import options, registry
from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.base import Format
from factory.connectors.files.formats.xml import columns
from factory.connectors.files.formats.xml.parser import Parser
from factory.connectors.files.formats.xml.text import characters
from factory.connectors.files.formats.xml.tree import Tree
from factory.connectors.files.formats.xml.values import VALUE, Values
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.documents import flatten
from factory.connectors.rows.translator import JsonPath, Side
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import member


@registry.formats.register("Xml")
class Xml(Format):
    extension = ".xml"
    _fetch: Callable[[str], Path]

    def beside(self, fetch: Callable[[str], Path]) -> Format:
        reader = copy(self)
        reader._fetch = fetch
        return reader

    def foresee(self, *, is_sink: bool) -> None:
        super().foresee(is_sink=is_sink)
        _ = self._validation, self._values, self._prefixes, self.encoding

    def read(self, file: Path, origin: str, workspace: Workspace) -> Rows | None:
        given = self.encoding if options.text(self.properties, "encodingName") else ""
        text = partial(characters, file, origin, given)
        if all(piece.isspace() for piece in text()):
            return None
        namespaces = options.flag(self.settings, "namespaces", default=True)
        parser, values = Parser(text, origin, namespaces, self._prefixes), self._values
        if self._validation != "none":
            from factory.connectors.files.formats.xml.validation import Validator

            validator = Validator(origin, self._fetch)
            parser.read_dtd = validator.schema_text if self._validation == "dtd" else None
            validator.check(parser, self._validation)

        def whole(reject: object) -> Rows:
            roots = columns.items(Tree(parser, [()], None), None, workspace)
            return _documents(map(values.of, roots), origin, workspace)

        def pick(sides: list[Side], collection: JsonPath | None) -> Rows:
            if sides or not collection:
                return columns.mapped(parser, values, sides, collection, workspace)
            items = columns.items(Tree(parser, [], collection.steps), collection, workspace)
            found = (x if isinstance(x, dict) else {VALUE: x} for x in map(values.of, items))
            return flatten(_documents(found, origin, workspace), [], None, workspace)

        document = [Column("document", "JSON")]
        return Rows("", document, origin, documents=True, reread=whole, pick=pick)

    @property
    def _validation(self) -> str:
        return options.choice(self.settings, "validationMode", among=("none", "xsd", "dtd"))

    @property
    def _values(self) -> Values:
        detects = options.flag(self.settings, "detectDataType", default=True)
        return Values(options.text(self.properties, "nullValue"), detects)

    @property
    def _prefixes(self) -> dict[str, str]:
        given = member(self.settings, "namespacePrefixes") or {}
        if not isinstance(given, dict) or not all(isinstance(x, str) for x in given.values()):
            message = "namespacePrefixes must be an object with a prefix for each namespace's URI."
            raise ConnectorError(message, "InvalidParameter")
        return dict(given)


def _documents(documents: Iterable[Any], origin: str, workspace: Workspace) -> Rows:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    with (file := workspace.file()).open("w", encoding="utf-8") as lines:
        lines.writelines(f"{encode(each)}\n" for each in documents)
    return workspace.documents(file, origin, "newline_delimited")
