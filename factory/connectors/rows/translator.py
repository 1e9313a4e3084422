"""A Copy's `translator`, in its current and legacy forms."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Self

from factory.connectors import options
from factory.connectors.errors import ConnectorError
from factory.connectors.rows import types
from factory.definitions.base import Json, member

_STEP = re.compile(r"""\[\s*(?:'((?:[^'\\]|\\.)*)'|"([^"]*)"|(\d+))\s*\]|\.?([^.\[\]]+)""")


@dataclass(frozen=True)
class JsonPath:
    steps: tuple[str | int, ...]
    from_root: bool

    @classmethod
    def parse(cls, written: str) -> Self:
        rest = written.strip().removeprefix("$")
        found = list(_STEP.finditer(rest))
        if "".join(step[0] for step in found) != rest:
            raise _invalid(f"The path {written} must look like $['a'][0]['b'] or $.a.b.")
        steps = (
            int(step[3])
            if step[3]
            else re.sub(r"\\(.)", r"\1", step[1] or step[2] or step[4] or "")
            for step in found
        )
        return cls(tuple(steps), written.strip().startswith("$"))

    @property
    def name(self) -> str:
        return ".".join(map(str, self.steps))

    @property
    def pointer(self) -> str:
        parts = (str(step).replace("~", "~0").replace("/", "~1") for step in self.steps)
        return "".join(f"/{part}" for part in parts) or "$"


@dataclass(frozen=True)
class Side:
    """One end of a mapping."""

    name: str = ""
    ordinal: int = 0
    path: JsonPath | None = None
    type: str | None = None
    format: str = ""
    culture: str = ""

    @classmethod
    def parse(cls, written: Any) -> Self:
        if isinstance(written, str):
            is_path = written.startswith(("$", "["))
            written = {"path" if is_path else "name": written}
        path = options.text(written, "path")
        precision = options.number(written, "precision")
        scale = options.number(written, "scale") if options.text(written, "scale") else None
        return cls(
            options.text(written, "name"),
            options.number(written, "ordinal"),
            JsonPath.parse(path) if path else None,
            types.from_interim(options.text(written, "type"), precision, scale),
            options.text(written, "format"),
            options.text(written, "culture"),
        )

    @property
    def label(self) -> str:
        return self.name or (self.path.name if self.path else "")


@dataclass(frozen=True)
class Translator:
    mappings: list[tuple[Side, Side]] = field(default_factory=list)
    collection: JsonPath | None = None
    settings: Json = field(default_factory=dict)  # typeConversionSettings

    @classmethod
    def parse(cls, written: Any) -> Self:
        if isinstance(written, str):
            try:
                written = json.loads(written or "null")
            except ValueError as error:
                raise _invalid(f"The translator is text that is not JSON: {error}.") from None
        if not isinstance(written, dict | None):
            raise _invalid("The translator must be an object.")
        mappings = [(Side.parse(source), Side.parse(sink)) for source, sink in pairs_in(written)]
        if not all(source.label or source.ordinal or source.path for source, _ in mappings):
            raise _invalid("The source of each mapping needs a name, an ordinal or a path.")
        collection = options.text(written, "collectionReference")
        return cls(
            mappings,
            JsonPath.parse(collection) if collection else None,
            member(written, "typeConversionSettings") or {},
        )


def pairs_in(translator: Json | None) -> list[tuple[Any, Any]]:
    if mappings := member(translator, "mappings"):
        if not isinstance(mappings, list):
            raise _invalid("The translator's mappings must be an array.")
        return [(member(each, "source"), member(each, "sink")) for each in mappings]
    legacy = member(translator, "columnMappings") or member(translator, "schemaMapping") or {}
    if isinstance(legacy, dict):
        return list(legacy.items())
    pairs = (pair.partition(":") for pair in str(legacy).split(",") if pair.strip())
    return [(source.strip(), sink.strip()) for source, _, sink in pairs]


def _invalid(message: str) -> ConnectorError:
    return ConnectorError(message, "UserErrorInvalidColumnMapping")
