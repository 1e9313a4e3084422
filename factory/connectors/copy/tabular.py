"""Copying rows, into files or into a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from factory.connectors import options
from factory.connectors.errors import ConnectorError
from factory.connectors.files import datasets
from factory.connectors.files.formats.base import Format
from factory.connectors.resolve import Dataset
from factory.connectors.rows.base import Rows
from factory.connectors.rows.mapping import Target
from factory.connectors.rows.merge import Merger
from factory.connectors.rows.rejects import Rejects
from factory.connectors.rows.shape import Shaper, failure, refuse
from factory.connectors.rows.sinks import MERGE, FileSink
from factory.connectors.rows.sources import FileSource, Part
from factory.connectors.rows.translator import Translator
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import Json


@dataclass
class RowCopy:
    parts: list[Part]
    source: Dataset
    files: FileSource | None  # where the parts come from, unless from a table
    translator: Translator
    rejects: Rejects
    workspace: Workspace

    def into_table(self, dataset: Dataset, settings: Json, *, verifies: bool) -> int:
        with datasets.tables_for(dataset).sink(dataset, settings, self.workspace) as sink:
            name = f"the table of the dataset '{dataset.name}'"
            target = Target(
                name,
                sink.columns,
                holds_documents=sink.holds_documents,
                substitutes=sink.substitutes,
                by_position=sink.by_position,
            )
            merger = self._merged(self.parts, self._shaper(target))
            if (rows := merger.rows()) is None:
                return 0

            def skip(number: int, values: list[Any], reason: str) -> None:
                where = f"{rows.origin}, {rows.place(number)}"
                self.rejects(ConnectorError(f"{where}: {reason}"), values)

            total = merger.count + self.rejects.count
            count = sink.write(rows, self.workspace, skip if self.rejects.skipping else None)
            if verifies and count + self.rejects.count != total:
                raise ConnectorError(
                    f"{total:,} rows were read, but {name} took {count:,} and "
                    f"{self.rejects.count:,} were skipped.",
                    "DataConsistencyRowCountDiffers",
                )
            return count

    def into_files(self, sink: FileSink, writer: Format) -> int:
        """Nothing is published until every row has been read and converted."""
        import duckdb

        try:
            written = list(self._written(sink, writer))
        except duckdb.Error as error:
            raise failure(error, f"Writing {sink.store.name_of(sink.location.path)}") from error
        for name, file, _ in written:
            sink.publish_one(name, file)
        return sum(count for _, _, count in written)

    def _written(self, sink: FileSink, writer: Format) -> Iterator[tuple[str, Path, int]]:
        shaper = self._shaper(
            Target(
                is_text=writer.is_text,
                holds_documents=writer.holds_documents,
                substitutes=writer.substitutes,
            )
        )
        extension = self._extension(writer)
        most = options.number(writer.settings, "maxRowsPerFile")
        is_single = self.files is None or self.files.is_single
        merges = not is_single and bool(sink.behaviour == MERGE or sink.location.name)
        groups = [self.parts] if merges else ([part] for part in self.parts)
        for group in filter(None, groups):
            name = self._name(group[0], sink, writer, extension)
            if most:
                yield from self._split(self._merged(group, shaper), most, name, sink, writer)
                continue
            file = self.workspace.file()

            def write(rows: Rows, file: Path = file) -> int:
                return writer.write(rows, file, self.workspace)

            if len(group) == 1:
                count = shaper.deliver(group[0], write)
            else:
                rows = self._merged(group, shaper).rows()
                count = write(rows) if rows else None
            if count is None and not writer.write_nothing(file):
                if sink.version_of(name):
                    raise ConnectorError(
                        f"The source is empty and has no columns, so '{name}' cannot be written, "
                        "and would keep the rows of an earlier run. Give the Copy a mapping."
                    )
                self.workspace.warn(f"The source has no columns, so '{name}' was not written.")
                continue
            self.workspace.add(rowsCopied=count or 0)
            yield sink.claim(name), file, count or 0

    def _split(
        self, merger: Merger, most: int, name: str, sink: FileSink, writer: Format
    ) -> Iterator[tuple[str, Path, int]]:
        rows = merger.rows()
        if rows is None:
            return
        # A table, so that each slice is found without reading those before it.
        self.workspace.db.execute(f"CREATE OR REPLACE TABLE whole AS {rows.query}")
        folder, slash, last = name.rpartition("/")
        stem, dot, extension = last.partition(".")
        prefix = "" if self.files else options.text(writer.settings, "fileNamePrefix")
        for number, start in enumerate(range(0, merger.count or 1, most)):
            query = f"FROM whole WHERE rowid >= {start} AND rowid < {start + most}"
            count = writer.write(
                replace(rows, query=query), file := self.workspace.file(), self.workspace
            )
            self.workspace.add(rowsCopied=count)
            yield (
                sink.claim(f"{folder}{slash}{prefix or stem}_{number:05}{dot}{extension}"),
                file,
                count,
            )

    def _name(self, part: Part, sink: FileSink, writer: Format, extension: str | None) -> str:
        keys = ("schema", "table") if self.source.get("table") else ("tableName",)
        table = ".".join(filter(None, (options.text(self.source.properties, key) for key in keys)))
        if table and not self.files:
            table = table.translate(str.maketrans("/\\", "__", '[]"'))
            return sink.name_for(f"{table}{writer.extension}", extension)
        return sink.name_for(part.relative, extension)

    def _extension(self, writer: Format) -> str | None:
        """None keeps each file's own."""
        given = options.text(writer.settings, "fileExtension").removeprefix(".")
        is_same = self.files and type(datasets.format_of(self.source, {})) is type(writer)
        if is_same and self.files and (self.files.selection.is_named or not given):
            return None
        return f".{given}" if given else writer.extension

    def _shaper(self, target: Target) -> Shaper:
        reject = self.rejects if self.rejects.skipping else refuse
        culture = self.source.factory.culture
        return Shaper(self.workspace, self.translator, target, reject, culture, self.parts)

    def _merged(self, parts: list[Part], shaper: Shaper) -> Merger:
        merger = Merger(self.workspace, shaper.target.substitutes)
        for part in parts:
            before = merger.count
            shaper.deliver(part, merger.add)
            if self.files:
                self.workspace.add(rowsRead=merger.count - before)
        return merger
