"""Reading respelled text through DuckDB, for files that it cannot read exactly as they are."""

from collections.abc import Iterable

from factory.connectors.files.formats.delimited.plain_csv import (
    BLANK,
    MAX_RESPELLED_BYTES,
    Respelling,
)
from factory.connectors.rows.workspace import Workspace, literal


class UntidyText:
    def __init__(
        self, spelling: Respelling, lines: Iterable[str], width: int, workspace: Workspace
    ) -> None:
        self.spelling = spelling
        self.names = [f"c{n}" for n in range(width)]
        self.workspace = workspace
        self.file = workspace.file()
        with self.file.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            file.writelines(lines)
            # DuckDB would take a quote that is never closed for a null. This line spoils its row.
            file.write(f'{BLANK},.".\n')

    @property
    def query(self) -> str:
        """Fills a short row with nulls, and fails at one that is wide or broken."""
        # In a list, as an expression for each of thousands of columns would not fit in memory.
        restoring = self.spelling.restoring("cell")
        restored = f"list_transform([{', '.join(self.names)}], lambda cell: {restoring})"
        cells = ", ".join(f"cells[{n}] AS {name}" for n, name in enumerate(self.names, 1))
        return f"SELECT {cells} FROM (SELECT {restored} AS cells {self._from})"

    def is_sound(self) -> bool:
        """Whether `query` would get to the end."""
        import duckdb

        try:
            self.workspace.db.execute(f"SELECT count(COLUMNS(*)) {self._from}").fetchall()
        except duckdb.InvalidInputException:
            return False
        return True

    @property
    def _from(self) -> str:
        columns = ", ".join(f"{name}: 'VARCHAR'" for name in ("kind", *self.names))
        nulls = ", ".join(map(literal, self.spelling.nulls))
        return (
            f"FROM read_csv({literal(self.file)}, auto_detect = false, header = false, "
            f"columns = {{{columns}}}, delim = ',', quote = '\"', escape = '\"', new_line = '\\n', "
            f"nullstr = [{nulls}], allow_quoted_nulls = false, strict_mode = true, "
            # Padding cannot be parallel where values hold line breaks.
            "null_padding = true, parallel = false, "
            f"max_line_size = {MAX_RESPELLED_BYTES}, buffer_size = {MAX_RESPELLED_BYTES}, "
            "compression = 'none', hive_partitioning = false) "
            f"WHERE NOT starts_with(kind, '{BLANK}')"
        )
