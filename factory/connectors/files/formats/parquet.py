from collections import Counter
from pathlib import Path

from factory.connectors import options, registry
from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.base import Format
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.workspace import Workspace, identifier, literal

# Writers gather a whole group in memory, so its size bounds theirs.
GROUP_CELLS = 3_000_000
GROUP_ROWS = 122_880


@registry.formats.register("Parquet")
class Parquet(Format):
    extension = ".parquet"

    def read(self, file: Path, origin: str, workspace: Workspace) -> Rows:
        import duckdb

        source = f"read_parquet({literal(workspace.link(file))}, hive_partitioning = false)"
        try:
            described = workspace.db.execute(f"DESCRIBE FROM {source}").fetchall()
        except duckdb.Error as error:
            message = f"{origin} is not a Parquet file, or it was cut short."
            raise ConnectorError(message, "ParquetInvalidFile") from error
        columns, values = [], []
        for n, (name, type_name, *_) in enumerate(described):
            is_nested = type_name.endswith("]") or type_name.startswith(("STRUCT", "MAP", "UNION"))
            columns.append(Column(name, "JSON" if is_nested else type_name))
            values.append(f"to_json(#{n + 1}) AS c{n}" if is_nested else f"#{n + 1} AS c{n}")
        return Rows(f"SELECT {', '.join(values)} FROM {source}", columns, origin)

    def write(self, rows: Rows, file: Path, workspace: Workspace) -> int:
        codec = options.choice(
            self.properties, "compressionCodec", among=("snappy", "gzip", "none", "zstd", "lz4")
        )
        [(commonest, times)] = Counter(each.name.lower() for each in rows.columns).most_common(1)
        if times > 1:
            raise ConnectorError(
                f"Two columns are named '{commonest}', letter case aside. Map one to another name.",
                "ParquetInvalidColumnName",
            )
        for column in rows.columns:
            if set(column.name) & set(" ,;{}()\n\t="):
                workspace.warn(f"Azure would refuse the Parquet column name '{column.name}'.")
        values = ", ".join(f"c{n} AS {identifier(c.name)}" for n, c in enumerate(rows.columns))
        layout = (
            f"{staging(len(rows.columns))}, COMPRESSION {codec.replace('none', 'uncompressed')}"
        )
        return workspace.export(f"SELECT {values} FROM ({rows.query})", file, layout)


def staging(width: int) -> str:
    """The options with which DuckDB writes rows of that many columns."""
    return f"FORMAT parquet, ROW_GROUP_SIZE {max(2048, min(GROUP_ROWS, GROUP_CELLS // width))}"
