from pathlib import Path

from factory.connectors import options, registry
from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.base import Format, check_names_differ
from factory.connectors.files.formats.parquet import int96
from factory.connectors.files.formats.parquet.reading import read_parquet
from factory.connectors.rows import types
from factory.connectors.rows.base import Rows
from factory.connectors.rows.workspace import Workspace, group_rows, identifier

CODECS = ("snappy", "gzip", "none", "zstd", "lz4")


@registry.formats.register("Parquet")
class Parquet(Format):
    extension = ".parquet"
    substitutes = {
        types.ANY_DECIMAL: types.USUAL_DECIMAL,
        types.DATETIMEOFFSET: types.TEXT,
        types.DURATION: "TIME",
    }

    def foresee(self, *, is_sink: bool) -> None:
        if is_sink:
            options.choice(self.properties, "compressionCodec", among=CODECS)

    def read(self, file: Path, origin: str, workspace: Workspace) -> Rows:
        import duckdb

        try:
            return read_parquet(file, origin, workspace)
        except duckdb.Error as error:
            message = f"{origin} is not a Parquet file, or it was cut short."
            raise ConnectorError(message, "ParquetInvalidFile") from error

    def write(self, rows: Rows, file: Path, workspace: Workspace) -> int:
        codec = options.choice(self.properties, "compressionCodec", among=CODECS)
        check_names_differ(rows.columns, "ParquetInvalidColumnName")
        for column in rows.columns:
            if set(column.name) & set(" ,;{}()\n\t="):
                workspace.warn(f"Azure would refuse the Parquet column name '{column.name}'.")
        values = ", ".join(
            f"{_stored(f'c{n}', column.type)} AS {identifier(column.name)}"
            for n, column in enumerate(rows.columns)
        )
        query, width = f"SELECT {values} FROM ({rows.query})", len(rows.columns)
        if times := [each.name for each in rows.columns if each.type == types.DATETIME2]:
            staged, count = workspace.stage(query, width)
            int96.rewrite(staged, file, times, codec)
            staged.unlink()
            return count
        codec = codec.replace("none", "uncompressed")
        layout = f"FORMAT parquet, ROW_GROUP_SIZE {group_rows(width)}, COMPRESSION {codec}"
        return workspace.export(query, file, layout)


def _stored(value: str, type_name: str) -> str:
    if type_name == types.TIME7:
        return f"CAST({value} AS TIME_NS)"
    return int96.as_parts(value) if type_name == types.DATETIME2 else value
