"""The first rows of a dataset as JSON values, for Lookup, GetMetadata and previews."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from typing import Any

from factory.connectors import unapplied
from factory.connectors.errors import ConnectorError, too_large
from factory.connectors.files import datasets
from factory.connectors.files.formats.json import document_of
from factory.connectors.resolve import Dataset
from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.mapping import Target
from factory.connectors.rows.shape import Shaper
from factory.connectors.rows.sources import Part, open_files, table_part
from factory.connectors.rows.translator import Translator
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import Json

MAX_BYTES = 4 * 1024 * 1024
# More rows than can fit, as each takes at least a digit and a comma.
ALL_ROWS = MAX_BYTES // 2 + 1


def exact_number(digits: str) -> float | int | str:
    """Expressions have doubles only, so a decimal that none of them equals stays text."""
    written = Decimal(digits)
    # Some programs print a double with 17 digits, and others with as few as will do.
    if written in (Decimal(repr(float(digits))), Decimal(f"{float(digits):.17g}")):
        return float(digits)
    return int(written) if abs(written) < 2**63 and written == int(written) else digits


_decode = json.JSONDecoder(parse_constant=str, parse_float=exact_number).decode
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def size_in_output(record: Any) -> int:
    """In bytes, with the comma after it."""
    return len(_encode(record).encode(errors="replace")) + 1


class Sample:
    def __init__(self, limit: int, workspace: Workspace, spells_decimals: bool) -> None:
        self.limit = limit
        self.spells_decimals = spells_decimals  # treatDecimalAsString
        self.workspace = workspace
        self.records: list[Any] = []
        self.columns: list[Column] = []
        self.origin = ""
        self.size = 0

    def add(self, rows: Rows) -> None:
        if self.spells_decimals:
            rows = _with_decimals_as_text(rows)
        wanted = self.limit - len(self.records)
        query = f"SELECT {document_of(rows, zoned=True)} FROM ({rows.query}) LIMIT {wanted}"
        cursor, records, size = self.workspace.db.execute(query), [], self.size
        while row := cursor.fetchone():
            try:
                records.append(_decode(row[0]))
                size += size_in_output(records[-1])
            except (ValueError, RecursionError) as error:
                message = f"{rows.origin}: cannot read the JSON: {error}."
                raise ConnectorError(message, "JsonInvalidDataFormat") from None
            if size > MAX_BYTES:
                raise too_large(rows.origin)
        self.records += records
        self.size = size
        self.columns, self.origin = self.columns or rows.columns, self.origin or rows.origin


def _with_decimals_as_text(rows: Rows) -> Rows:
    cells, columns = [], []
    for n, column in enumerate(rows.columns):
        is_decimal = types.kind_of(column.type) is types.Kind.DECIMAL
        cells.append(f"{types.as_text(f'c{n}', column.type)} AS c{n}" if is_decimal else f"c{n}")
        columns.append(replace(column, type=types.TEXT) if is_decimal else column)
    return replace(rows, query=f"SELECT {', '.join(cells)} FROM ({rows.query})", columns=columns)


def sample(
    dataset: Dataset,
    settings: Json,
    limit: int,
    workspace: Workspace,
    *,
    flat: bool = False,
    spells_decimals: bool = False,
) -> Sample:
    """`settings` are a Copy's `source`. JSON documents come whole unless `flat`."""
    unapplied.refuse_for(dataset, settings)
    found = Sample(limit, workspace, spells_decimals)
    # A huge table need not be read to its end. The margin is for values that are spooled longer.
    workspace.spool_limit = 4 * MAX_BYTES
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
