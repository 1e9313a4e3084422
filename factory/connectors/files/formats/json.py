"""Json: one object, an array of them, JSON Lines or concatenated objects."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from factory.connectors import options, registry
from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.base import Format, wrong_encoding
from factory.connectors.files.stores.base import CHUNK
from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.workspace import MAX_DOCUMENT, Workspace, literal


@registry.formats.register("Json")
class Json(Format):
    extension = ".json"
    holds_documents = True

    def read(self, file: Path, origin: str, workspace: Workspace) -> Rows | None:
        text = self.decoded(file, origin, workspace)
        with text.open(encoding="utf-8-sig", errors="replace") as start:
            first = start.read(CHUNK).lstrip()[:1]
        if not first:
            return None
        rows = workspace.documents(text, origin, "array" if first == "[" else "unstructured")
        return replace(rows, reread=lambda reject: _explain(text, origin))

    def write(self, rows: Rows, file: Path, workspace: Workspace) -> int:
        query = f"SELECT {document_of(rows)} FROM ({rows.query})"
        if not self._writes_array:
            return self.write_lines(query, file, workspace, header=None, end="\n")
        items = workspace.file()
        count = self.write_lines(query, items, workspace, header=None, end=",\n")
        with (
            items.open(encoding=self.encoding) as source,
            file.open("w", encoding=self.encoding) as target,
        ):
            target.write("[\n")
            shutil.copyfileobj(source, target, CHUNK)
            if count:
                # Back over the last comma. The difference leaves out any byte order mark.
                comma = len(",\n".encode(self.encoding)) - len("".encode(self.encoding))
                target.truncate(target.seek(target.tell() - comma))
            target.write("\n]\n")
        items.unlink()
        return count

    def write_nothing(self, file: Path) -> bool:
        file.write_text("[]\n" if self._writes_array else "", self.encoding)
        return True

    @property
    def _writes_array(self) -> bool:
        patterns = ("setOfObjects", "arrayOfObjects")
        return options.choice(self.settings, "filePattern", among=patterns) == "arrayOfObjects"


def document_of(rows: Rows, *, zoned: bool = False) -> str:
    """SQL for the JSON text of each row."""
    if rows.documents:
        return types.as_json("c0", "JSON")
    tree: dict[str, Any] = {}
    for n, column in enumerate(rows.columns):
        _plant(tree, column, types.as_json(f"c{n}", column.type, zoned=zoned))
    return _object(tree)


def _plant(tree: dict[str, Any], column: Column, value: str) -> None:
    *parents, name = column.path or (column.name,)
    for parent in parents:
        tree = tree.setdefault(parent, {})
        if not isinstance(tree, dict):
            break
    if not isinstance(tree, dict) or name in tree:
        raise ConnectorError(f"Two columns would both be written as '{column.name}'.")
    tree[name] = value


def _object(tree: dict[str, Any]) -> str:
    members = (
        f"{literal(json.dumps(name, ensure_ascii=False) + ':')}, "
        f"{_object(value) if isinstance(value, dict) else value}"
        for name, value in tree.items()
    )
    return "concat('{', " + ", ',', ".join(members) + ", '}')"


def _explain(file: Path, origin: str) -> NoReturn:
    """DuckDB counts bytes from the start of a record. Python gives the line and column."""
    reason = "it is not JSON, or one of its records is larger than 64 MB"
    try:
        if file.stat().st_size <= MAX_DOCUMENT:
            text, decoder, blank = (
                file.read_text("utf-8-sig"),
                json.JSONDecoder(),
                re.compile(r"\s*"),
            )
            at = 0
            while (space := blank.match(text, at)) and space.end() < len(text):
                _, at = decoder.raw_decode(text, space.end())
            reason = "a file holds either one array or a series of objects, in valid Unicode"
    except UnicodeDecodeError as error:
        raise wrong_encoding(origin, "utf-8", error.reason) from None
    except json.JSONDecodeError as error:
        origin, reason = f"{origin}, line {error.lineno}, column {error.colno}", error.msg
    except (RecursionError, ValueError):
        pass
    raise ConnectorError(f"{origin}: cannot read the JSON: {reason}.", "JsonInvalidDataFormat")
