"""Writing times as INT96, as Data Factory does: no other type has seven digits in every year.

DuckDB and Arrow both write it from types that lack either the digits or the years. So Arrow writes
the twelve bytes as they are, and the file's footer is then made to call them INT96.
"""

import os
import re
from pathlib import Path
from typing import Any

from factory.connectors.errors import ConnectorError

_JULIAN_DAY_OF_1970 = 2_440_588
# In Thrift's compact protocol, a first field with the physical type.
_FIXED_BYTES, _INT96 = b"\x15\x0e", b"\x15\x06"


def as_parts(value: str) -> str:
    """SQL for the two numbers that make up the INT96 of a DATETIME2."""
    nanoseconds = f"epoch_ns(CAST({value}[12:] AS TIME_NS))"
    day = f"CAST({value}[:10] AS DATE) - DATE '1970-01-01' + {_JULIAN_DAY_OF_1970}"
    return f"{{'nanoseconds': {nanoseconds}, 'day': CAST({day} AS INTEGER)}}"


def rewrite(staged: Path, file: Path, names: list[str], codec: str) -> None:
    """Copy a file, in which the columns of these names hold what `as_parts` gives."""
    import pyarrow as pa
    from pyarrow import parquet

    with parquet.ParquetFile(staged, arrow_extensions_enabled=True) as source:
        schema = pa.schema(
            each.with_type(pa.binary(12)) if each.name in names else each
            for each in source.schema_arrow
        )
        others = [name for name in schema.names if name not in names]
        with parquet.ParquetWriter(
            file, schema, compression=codec, write_statistics=others, store_schema=False
        ) as writer:
            for group in range(source.num_row_groups):
                rows = source.read_row_group(group)
                cells = [_joined(rows[n]) if n in names else rows[n] for n in schema.names]
                writer.write_table(pa.table(cells, schema))
    _relabel(file, names)
    written = parquet.read_metadata(file)
    groups = [written.row_group(n) for n in range(written.num_row_groups)]
    for n in range(written.num_columns):
        found = {each.column(n).physical_type for each in (written.schema, *groups)}
        if (found == {"INT96"}) != (schema.names[n] in names) or len(found) > 1:
            raise ConnectorError(f"The column '{schema.names[n]}' cannot be written as Parquet.")


def _joined(parts: Any) -> Any:
    """Arrow keeps numbers with their low byte first, as Parquet does."""
    import pyarrow as pa
    from pyarrow import compute

    numbers = parts.combine_chunks().flatten()
    halves = [each.view(pa.binary(each.type.byte_width)).cast(pa.binary()) for each in numbers]
    return compute.binary_join_element_wise(*halves, b"").cast(pa.binary(12))


def _relabel(file: Path, names: list[str]) -> None:
    named = b"|".join(re.escape(_with_length(name.encode())) for name in names)
    # What follows the type, up to the name: in the schema, and in a chunk of the column.
    before_name = rb"\x15\x18\x15\x02\x18|\x19[\x15\x25\x35\x45].{1,4}\x19\x18"
    pattern = re.compile(b"%b(?=(?:%b)(?:%b))" % (_FIXED_BYTES, before_name, named), re.DOTALL)
    with file.open("r+b") as content:
        end = content.seek(-8, os.SEEK_END)
        start = content.seek(end - int.from_bytes(content.read(4), "little"))
        footer = pattern.sub(_INT96, content.read(end - start))
        content.seek(start)
        content.write(footer)


def _with_length(text: bytes) -> bytes:
    size, digits = len(text), bytearray()
    while size > 0x7F:
        digits.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*digits, size]) + text
