"""Several parts as one set of rows, their columns matched by name."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.conversion import convert
from factory.connectors.rows.shape import failure
from factory.connectors.rows.style import Style
from factory.connectors.rows.workspace import Workspace, literal


class Merger:
    def __init__(self, workspace: Workspace, substitutes: Mapping[str, str] | None) -> None:
        self.workspace = workspace
        self.substitutes = substitutes or {}
        self.columns: dict[str, Column] = {}
        self.filled: set[str] = set()  # the inferred columns that have had a value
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
        file, count = self.workspace.stage(f"SELECT {values} FROM ({rows.query})", len(order))
        if self.parts and (odd := self.columns.keys() ^ {each.name for each in rows.columns}):
            self.workspace.warn(
                f"{rows.origin} does not have the same columns as the files before it, so some "
                f"rows have nulls for: {', '.join(sorted(odd)[:20])}."
            )
        filled = self._filled(rows, file, numbers)
        for each in rows.columns:
            other = columns[each.name]
            if each.is_inferred and each.name not in filled:
                continue
            if other.is_inferred and each.name not in self.filled:
                columns[each.name] = each
            elif other.type != each.type:
                shared = types.stored_as(types.common(other.type, each.type), self.substitutes)
                columns[each.name] = replace(other, type=shared)
        self.columns = {name: columns[name] for name in order}
        self.filled |= filled
        self.parts.append(rows)
        self.files.append(file)
        self.ends.append(self.count + count)

    def _filled(self, rows: Rows, file: Path, numbers: dict[str, int]) -> set[str]:
        """Nulls alone say nothing of a type that is inferred."""
        if not any(each.is_inferred for each in rows.columns):
            return set()
        query = (
            f"SELECT path_in_schema FROM parquet_metadata({literal(file)}) "
            "WHERE stats_null_count IS DISTINCT FROM num_values"
        )
        found = {name for (name,) in self.workspace.db.execute(query).fetchall()}
        return {each.name for each in rows.columns if f"m{numbers[each.name]}" in found}

    def rows(self) -> Rows | None:
        if not self.parts:
            return None
        files = ", ".join(map(literal, map(self._conformed, self.parts, self.files)))
        values = ", ".join(f"m{n} AS c{n}" for n in range(len(self.columns)))
        query = (
            f"SELECT {values} FROM read_parquet([{files}], union_by_name = true, "
            "hive_partitioning = false)"
        )
        if len(self.parts) == 1:
            return replace(self.parts[0], query=query, reread=None)
        origin, columns = f"{len(self.parts)} files", list(self.columns.values())
        return Rows(query, columns, origin, self.parts[0].documents, self._place)

    def _conformed(self, part: Rows, file: Path) -> Path:
        """The part's file in the types that all parts share."""
        import duckdb

        if all(self.columns[each.name].type == each.type for each in part.columns):
            return file
        numbers, values = {name: n for n, name in enumerate(self.columns)}, []
        for each in part.columns:
            cell, shared = f"m{numbers[each.name]}", self.columns[each.name].type
            reason = literal(
                f"a value of '{each.name}' does not fit the type that the other files need, "
                f"{shared}. Give the column a type in the Copy's mapping."
            )
            changed = convert(cell, each.type, shared, Style({}, is_exact=True))
            values.append(f"if({cell} IS NULL, NULL, coalesce({changed}, error({reason}))) {cell}")
        try:
            query = f"SELECT {', '.join(values)} FROM read_parquet({literal(file)})"
            return self.workspace.stage(query, len(values))[0]
        except duckdb.Error as error:
            raise failure(error, part.origin) from error

    def _place(self, number: int) -> str:
        index = bisect_left(self.ends, number) - 1
        part = self.parts[index]
        return f"{part.origin}, {part.place(number - self.ends[index])}"
