"""Writing times as INT96, as Data Factory does: no other type has seven digits in every year.

DuckDB and Arrow both write it from types that lack either the digits or the years. So Arrow writes
the twelve bytes as they are, and the file's footer is then made to call them INT96.
"""

import os
import re
from pathlib import Path

from factory.connectors.errors import ConnectorError

_JULIAN_DAY_OF_1970 = 2_440_588
# In Thrift's compact protocol, a first field with the physical type.
_FIXED_BYTES, _INT96 = b"\x15\x0e", b"\x15\x06"


def as_bytes(value: str) -> str:
    """SQL for the nanoseconds and the Julian day of a DATETIME2, each with its low byte first."""
    nanoseconds = f"epoch_ns(CAST(substr({value}, 12) AS TIME_NS))"
    day = f"CAST(left({value}, 10) AS DATE) - DATE '1970-01-01' + {_JULIAN_DAY_OF_1970}"
    digits = f"lpad(hex({day}), 8, '0') || lpad(hex({nanoseconds}), 16, '0')"
    return f"unhex(regexp_replace(reverse({digits}), '(.)(.)', '\\2\\1', 'g'))"


def rewrite(staged: Path, file: Path, names: list[str], codec: str) -> None:
    """Copy a file, in which the columns of these names hold what `as_bytes` gives."""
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
                writer.write_table(source.read_row_group(group, use_threads=False).cast(schema))
    _relabel(file, names)
    written = parquet.read_metadata(file)
    groups = [written.row_group(n) for n in range(written.num_row_groups)]
    for n in range(written.num_columns):
        found = {each.column(n).physical_type for each in (written.schema, *groups)}
        if (found == {"INT96"}) != (schema.names[n] in names) or len(found) > 1:
            raise ConnectorError(f"The column '{schema.names[n]}' cannot be written as Parquet.")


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
