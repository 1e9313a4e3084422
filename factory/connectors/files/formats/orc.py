"""ORC, through pyorc. Arrow's reader knows no time outside the years 1677 to 2262."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from factory.connectors import options, registry
from factory.connectors.errors import driver
from factory.connectors.files.formats import typed
from factory.connectors.files.formats.base import Format, check_names_differ
from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.workspace import Workspace, literal

CODECS = ("zlib", "none", "snappy", "zstd")
_TYPES = {
    "BINARY": "BLOB",
    "BOOLEAN": "BOOLEAN",
    "BYTE": "TINYINT",
    "CHAR": types.TEXT,
    "DATE": "DATE",
    "DOUBLE": "DOUBLE",
    "FLOAT": "FLOAT",
    "INT": "INTEGER",
    "LONG": "BIGINT",
    "SHORT": "SMALLINT",
    "STRING": types.TEXT,
    "TIMESTAMP": types.DATETIME2,
    "TIMESTAMP_INSTANT": types.DATETIME2,
    "VARCHAR": types.TEXT,
}
_WRITTEN = {"BLOB": "binary", "INTEGER": "int", types.DATETIME2: "timestamp", types.TEXT: "string"}


class _Times:
    @staticmethod
    def from_orc(seconds: int, nanoseconds: int, zone: Any) -> str:
        return typed.spelled_time(seconds * 10**9 + nanoseconds)

    @staticmethod
    def to_orc(nanoseconds: int, zone: Any) -> tuple[int, int]:
        return divmod(nanoseconds, 10**9)


class _Days:
    @staticmethod
    def from_orc(days: int) -> str:
        return typed.spelled_time(days * 86_400 * 10**9)[:10]

    @staticmethod
    def to_orc(days: int) -> int:
        return days


@registry.formats.register("Orc")
class Orc(Format):
    extension = ".orc"
    substitutes = {
        **typed.SUBSTITUTES,
        **dict.fromkeys(("TIME", "UUID"), types.TEXT),
        **dict.fromkeys(("TIMESTAMP", "TIMESTAMPTZ"), types.DATETIME2),
    }

    def foresee(self, *, is_sink: bool) -> None:
        driver("pyorc", "orc")
        if is_sink:
            options.choice(self.properties, "orcCompressionCodec", among=CODECS)

    def read(self, file: Path, origin: str, workspace: Workspace) -> Rows:
        pyorc = driver("pyorc", "orc")
        with typed.explained(origin, "ORC"), file.open("rb") as content:
            reader = pyorc.Reader(
                content, struct_repr=pyorc.StructRepr.DICT, converters=_converters(pyorc)
            )
            columns = [
                Column(name, _type_of(each, pyorc)) for name, each in reader.schema.fields.items()
            ]
            return typed.rows_of(columns, (row.values() for row in reader), origin, workspace)

    def write(self, rows: Rows, file: Path, workspace: Workspace) -> int:
        pyorc = driver("pyorc", "orc")
        check_names_differ(rows.columns, "OrcInvalidColumnName")
        codec = options.choice(self.properties, "orcCompressionCodec", among=CODECS)
        fields = {
            each.name: pyorc.TypeDescription.from_string(_WRITTEN.get(each.type, each.type.lower()))
            for each in rows.columns
        }
        count, values = typed.values_of(_without_lost_second(rows), workspace)
        with (
            file.open("wb") as content,
            pyorc.Writer(
                content,
                pyorc.Struct(**fields),
                compression=pyorc.CompressionKind[codec.upper()],
                converters=_converters(pyorc),
            ) as writer,
        ):
            writer.writerows(values)
        return count


def _without_lost_second(rows: Rows) -> Rows:
    """The format stores a time within the last second of 1969 as it does one a second later."""
    guards = [
        f"if(c{n} BETWEEN '1969-12-31 23:59:59.001' AND '1969-12-31 23:59:60', "
        f"error({literal(f'ORC cannot hold a time of the column {each.name!r}: ')} || c{n}), true)"
        for n, each in enumerate(rows.columns)
        if each.type == types.DATETIME2
    ]
    return replace(rows, query=f"FROM ({rows.query}) WHERE {' AND '.join(['true', *guards])}")


def _converters(pyorc: Any) -> dict[Any, Any]:
    return {pyorc.TypeKind.TIMESTAMP: _Times, pyorc.TypeKind.DATE: _Days}


def _type_of(described: Any, pyorc: Any) -> str:
    kind = pyorc.TypeKind(described.kind).name
    if kind == "DECIMAL":
        return f"DECIMAL({described.precision},{described.scale})"
    return _TYPES.get(kind, "JSON")
