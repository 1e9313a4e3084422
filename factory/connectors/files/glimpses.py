"""The start of a file that no dataset describes."""

import codecs
import json
from dataclasses import dataclass, field
from typing import IO, Any

TEXT_BYTES, ROWS = 64 * 1024, 100


@dataclass
class Glimpse:
    text: str = ""
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    more: bool = False
    remark: str = ""  # why there is nothing to show


def of(file: IO[bytes]) -> Glimpse:
    start = file.read(TEXT_BYTES)
    if start.startswith(b"PAR1"):
        return _of_parquet(file)
    text = codecs.getincrementaldecoder(json.detect_encoding(start))("replace").decode(start)
    if "\0" in text:
        return Glimpse(remark="This is not text or Parquet. Preview a dataset that reads it.")
    return Glimpse(text, more=bool(file.read(1)), remark="The file is empty.")


def _of_parquet(file: IO[bytes]) -> Glimpse:
    import pyarrow
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(file)
        first = next(table.iter_batches(ROWS), None)
        columns = [
            # Python's times have no nanoseconds.
            (each.cast("string") if pyarrow.types.is_temporal(each.type) else each).to_pylist()
            for each in (first.columns if first else ())
        ]
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        return Glimpse(remark=f"This Parquet file cannot be shown: {error}")
    rows = [
        [None if cell is None else str(cell) for cell in row] for row in zip(*columns, strict=True)
    ]
    return Glimpse(
        columns=table.schema_arrow.names, rows=rows, more=table.metadata.num_rows > len(rows)
    )
