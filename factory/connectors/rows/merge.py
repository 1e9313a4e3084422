"""Several parts as one set of rows, their columns matched by name."""

from bisect import bisect_left
from dataclasses import replace
from pathlib import Path

from factory.connectors.files.formats.parquet import staging
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.workspace import Workspace, literal


class Merger:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.columns: dict[str, Column] = {}
        self.parts: list[Rows] = []
        self.files: list[Path] = []
        self.ends: list[int] = [0]  # the number of rows up to the end of each part

    @property
    def count(self) -> int:
        return self.ends[-1]

    def add(self, rows: Rows) -> None:
        """Read the rows through, into a scratch file."""
        columns = {column.name: column for column in rows.columns} | self.columns
        order = list(dict.fromkeys([*self.columns, *columns]))
        numbers = {name: n for n, name in enumerate(order)}
        values = ", ".join(f"c{n} AS m{numbers[c.name]}" for n, c in enumerate(rows.columns))
        file = self.workspace.file()
        query = f"SELECT {values} FROM ({rows.query})"
        count = self.workspace.export(query, file, staging(len(rows.columns)))
        if self.parts and (odd := self.columns.keys() ^ {each.name for each in rows.columns}):
            self.workspace.warn(
                f"{rows.origin} does not have the same columns as the files before it, so some "
                f"rows have nulls for: {', '.join(sorted(odd)[:20])}."
            )
        self.columns = {name: columns[name] for name in order}
        self.parts.append(rows)
        self.files.append(file)
        self.ends.append(self.count + count)

    def rows(self) -> Rows | None:
        if not self.parts:
            return None
        files = ", ".join(map(literal, self.files))
        values = ", ".join(f"m{n} AS c{n}" for n in range(len(self.columns)))
        query = (
            f"SELECT {values} FROM read_parquet([{files}], union_by_name = true, "
            "hive_partitioning = false)"
        )
        if len(self.parts) == 1:
            return replace(self.parts[0], query=query, reread=None)
        # Parts may disagree on a type, and DuckDB then picks one that holds them all.
        described = self.workspace.db.execute(f"DESCRIBE {query}").fetchall()
        columns = [
            replace(column, type=found[1])
            for column, found in zip(self.columns.values(), described, strict=True)
        ]
        origin = f"{len(self.parts)} files"
        return Rows(query, columns, origin, self.parts[0].documents, self._place)

    def _place(self, number: int) -> str:
        index = bisect_left(self.ends, number) - 1
        part = self.parts[index]
        return f"{part.origin}, {part.place(number - self.ends[index])}"
