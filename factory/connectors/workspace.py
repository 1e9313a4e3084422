"""A scratch folder and a DuckDB of bounded memory, for the length of one activity."""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from django.conf import settings

from factory.connectors.tables import Column, Rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_ROW_BYTES = 16 * 1024 * 1024


def literal(text: object) -> str:
    """Text as a constant in DuckDB's SQL."""
    return "'" + str(text).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass
class Workspace:
    folder: Path
    # Totals under the names of Copy's output, such as dataRead and rowsRead.
    counts: dict[str, int] = field(default_factory=dict)
    on_progress: Callable[[dict[str, int]], None] = lambda counts: None
    warnings: list[str] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=count)

    @cached_property
    def db(self) -> "DuckDBPyConnection":
        import duckdb

        db = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "memory_limit": f"{settings.COPY_MEMORY_MB}MB",
                "threads": settings.COPY_THREADS,
                "temp_directory": str(self.folder / "spill"),
            }
        )
        db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        return db

    def file(self, suffix: str = "") -> Path:
        """A new name in the scratch folder."""
        return self.folder / f"{next(self._numbers)}{suffix}"

    def add(self, **amounts: int) -> None:
        for name, amount in amounts.items():
            self.counts[name] = self.counts.get(name, 0) + amount
        self.on_progress(dict(self.counts))

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def spool(
        self, columns: list[Column], batches: Iterable[Sequence[Sequence[Any]]], origin: str
    ) -> Rows:
        """Take in batches of rows of Python values, as a database's cursor gives them."""
        file = self.file(".jsonl")
        with file.open("w", encoding="utf-8") as lines:
            encode = json.JSONEncoder(default=_plain, ensure_ascii=False).encode
            for batch in batches:
                lines.writelines(f"{encode(tuple(row))}\n" for row in batch)
                self.add(rowsRead=len(batch))
        self.add(dataRead=file.stat().st_size)
        values = ", ".join(
            f"{_typed(f'cells[{n + 1}]', column.type)} AS c{n}" for n, column in enumerate(columns)
        )
        source = (
            f"read_json({literal(file)}, format = 'newline_delimited', records = false, "
            f"columns = {{cells: 'VARCHAR[]'}}, maximum_object_size = {MAX_ROW_BYTES})"
        )
        return Rows(f"SELECT {values} FROM {source}", columns, origin)

    def spool_documents(self, documents: Iterable[Any], origin: str) -> Rows:
        """Take in JSON values, each of them one row."""
        file = self.file(".jsonl")
        with file.open("w", encoding="utf-8") as lines:
            lines.writelines(f"{json.dumps(each, ensure_ascii=False)}\n" for each in documents)
        return self.documents(file, origin, "newline_delimited")

    def documents(self, file: Path, origin: str, layout: str) -> Rows:
        query = (
            f"SELECT json AS c0 FROM read_json_objects({literal(file)}, format = '{layout}', "
            f"compression = 'uncompressed', maximum_object_size = {MAX_ROW_BYTES})"
        )
        columns = [Column("document", "JSON")]
        return Rows(query, columns, origin, documents=True, place="record {}".format)


def _plain(value: Any) -> str:
    return value.hex() if isinstance(value, bytes | bytearray | memoryview) else str(value)


def _typed(cell: str, type_name: str) -> str:
    return f"unhex({cell})" if type_name == "BLOB" else f"CAST({cell} AS {type_name})"


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    root: Path = settings.HOME / "scratch"
    _sweep(root)
    workspace = Workspace(root / uuid4().hex)
    workspace.folder.mkdir(parents=True)
    with ExitStack() as stack:
        stack.enter_context(_locked(workspace.folder))
        stack.callback(shutil.rmtree, workspace.folder, ignore_errors=True)
        try:
            yield workspace
        finally:
            if "db" in vars(workspace):
                workspace.db.close()


def _sweep(root: Path) -> None:
    """Remove what killed workers left. A folder in use is locked, or has only just been made."""
    for folder in root.glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > 10:
                with _locked(folder):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
