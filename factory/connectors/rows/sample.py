"""The first rows of a dataset as JSON values, for Lookup, GetMetadata and previews."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from factory.connectors.errors import ConnectorError
from factory.connectors.files import datasets
from factory.connectors.files.formats.json import document_of
from factory.connectors.resolve import Dataset
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.mapping import Target
from factory.connectors.rows.shape import Shaper
from factory.connectors.rows.sources import Part, open_files, table_part
from factory.connectors.rows.translator import Translator
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import Json

MAX_BYTES = 4 * 1024 * 1024


class Sample:
    def __init__(self, limit: int, workspace: Workspace) -> None:
        self.limit = limit
        self.workspace = workspace
        self.records: list[Any] = []
        self.columns: list[Column] = []
        self.origin = ""
        self.size = 0

    def add(self, rows: Rows) -> None:
        wanted = self.limit - len(self.records)
        query = f"SELECT {document_of(rows, zoned=True)} FROM ({rows.query}) LIMIT {wanted}"
        cursor, texts, size = self.workspace.db.execute(query), [], self.size
        while row := cursor.fetchone():
            texts.append(row[0])
            if (size := size + len(row[0].encode())) > MAX_BYTES:
                message = f"The rows of {rows.origin} come to more than 4 MB. Select fewer."
                raise ConnectorError(message, "OutputTooLarge")
        try:
            self.records += [json.loads(text, parse_constant=str) for text in texts]
        except (ValueError, RecursionError) as error:
            message = f"{rows.origin}: cannot read the JSON: {error}."
            raise ConnectorError(message, "JsonInvalidDataFormat") from None
        self.size = size
        self.columns, self.origin = self.columns or rows.columns, self.origin or rows.origin


def sample(
    dataset: Dataset, settings: Json, limit: int, workspace: Workspace, *, flat: bool = False
) -> Sample:
    """`settings` are a Copy's `source`. JSON documents come whole unless `flat`."""
    found = Sample(limit, workspace)
    shaper = Shaper(workspace, Translator(), Target(holds_documents=not flat))
    with _parts(dataset, settings, limit, workspace) as parts:
        for part in parts:
            shaper.deliver(part, found.add)
            if len(found.records) >= limit:
                break
    return found


@contextmanager
def _parts(
    dataset: Dataset, settings: Json, limit: int, workspace: Workspace
) -> Iterator[Iterator[Part]]:
    if datasets.has_files(dataset):
        with open_files(dataset, settings, workspace) as files:
            yield files.parts()
    else:
        yield iter([table_part(dataset, settings, workspace, limit)])
