"""What the wizard looks up in order to suggest its answers."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from factory.authoring.copy_data import datasets
from factory.authoring.copy_data.answers import BINARY, End, Files, Table
from factory.authoring.copy_data.documents import reading
from factory.connectors import inspection
from factory.connectors.databases.names import Name
from factory.connectors.exploring import Explorer
from factory.connectors.files.glimpses import TEXT_BYTES
from factory.connectors.rows.base import Column
from factory.connectors.rows.sources import open_files
from factory.connectors.rows.workspace import open_workspace
from factory.definitions.base import Json

_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Start:
    """Of a file, and unpacked."""

    path: str
    content: bytes
    is_whole: bool
    is_gzip: bool


@dataclass(frozen=True)
class Description:
    columns: list[Column]
    keys: list[str]


class Surveyor(Explorer):
    def rows(self, end: End, where: Table | Files) -> inspection.Preview:
        return self.preview(datasets.dataset_at(end, where), source=_source(end, where))

    def starts(self, end: End, files: Files, most: int) -> list[Start]:
        """Of the first few files that it stands for."""
        end = End(end.service, end.service_type, BINARY)
        source, starts = _source(end, files), []
        with (
            self._dataset(datasets.dataset_at(end, files), None, source) as dataset,
            open_workspace() as workspace,
            open_files(dataset, source, workspace) as found,
        ):
            for each in found.selection.files[:most]:
                with found.store.open(each.entry.path) as file:
                    starts.append(_start(each.entry.path, file.read(TEXT_BYTES)))
        return starts

    def describe(self, end: End, places: Iterable[Table | Files]) -> list[Description]:
        if not end.dialect:
            return [self._by_reading(end, each) for each in places]
        tables = [each for each in places if isinstance(each, Table)]
        with self._session(end.service, None) as session:
            found = [session.find(Name(each.schema, each.name)) for each in tables]
        return [
            Description(it.columns, list(it.primary_key)) if it else self._by_reading(end, table)
            for table, it in zip(tables, found, strict=True)
        ]

    def _by_reading(self, end: End, where: Table | Files) -> Description:
        document = datasets.dataset_at(end, where)
        return Description(self.columns(document, source=_source(end, where)), [])


def _source(end: End, where: Table | Files) -> Json:
    if isinstance(where, Table):
        return {}
    return reading(end, where, as_json=str)


def _start(path: str, content: bytes) -> Start:
    if is_gzip := content.startswith(_GZIP):
        try:
            content = zlib.decompressobj(wbits=31).decompress(content, TEXT_BYTES)
        except zlib.error:
            content = b""  # and the preview says what is wrong
    return Start(path, content, len(content) < TEXT_BYTES, is_gzip)
