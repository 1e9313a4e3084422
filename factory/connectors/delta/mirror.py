"""A scratch copy of as much of a Delta table as the work needs.

deltalake works on the copy. So it meets no credential, and a log cannot lead it out of the store.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from factory.connectors.errors import ConnectorError, PathNotFound, Unsupported, driver
from factory.connectors.files.stores.base import Entry, Store, join
from factory.connectors.rows.workspace import Workspace

LOG = "_delta_log"
_COMMIT = re.compile(r"\d{20}\.json")
_CHECKPOINT = re.compile(r"(\d{20})\.checkpoint\.parquet")


class Mirror:
    def __init__(
        self, store: Store, path: str, workspace: Workspace, *, past: bool = False
    ) -> None:
        """`past` takes the whole log, and not only what the newest version needs."""
        self.store, self.path, self.workspace = store, path, workspace
        self.root = workspace.file()
        self.root.mkdir()
        entries: list[Entry] = []
        with suppress(PathNotFound):
            entries = list(store.files(join(path, LOG)))
        checkpoints = (found[1] for each in entries if (found := _CHECKPOINT.fullmatch(each.name)))
        start = "" if past else max(checkpoints, default="")
        for entry in entries:
            if entry.name[:20] >= start or not entry.name[:20].isdecimal():
                self._fetch(entry.path.removeprefix(path).lstrip("/"), entry)
        self.exists = any(each.name[:20].isdecimal() for each in entries)
        self._before = set(self._files())

    def open(self) -> Any:
        if not self.exists:
            raise PathNotFound(f"There is no Delta table at {self.store.name_of(self.path)}")
        return driver("deltalake", "delta").DeltaTable(self.root)

    def fetch_data(self, table: Any) -> int:
        """Fetch the files of the table's version, and give their size."""
        paths = table.get_add_actions().column("path").to_pylist()
        if any(re.match(r"/|[^/]*:", each) for each in paths):
            raise Unsupported(
                f"The Delta table {self.store.name_of(self.path)} names files outside its folder, "
                "as a shallow clone does."
            )
        names = [join(unquote(each)) for each in paths]
        if "deletionVectors" in (table.protocol().reader_features or ()):
            found = (each for each in self.store.files(self.path) if each.name.endswith(".bin"))
            names += [each.path.removeprefix(self.path).lstrip("/") for each in found]
        size = sum(self._fetch(name).stat().st_size for name in names)
        self._before = set(self._files())
        return size

    def publish(self) -> bool:
        """Put what deltalake added into the store. False if another writer took its version."""
        added = sorted(set(self._files()) - self._before)
        data = [name for name in added if not name.startswith(f"{LOG}/")]
        commits = [name for name in added if _COMMIT.fullmatch(name.removeprefix(f"{LOG}/"))]
        size = sum((self.root / name).stat().st_size for name in data)
        for name in data:
            self.store.put(self.root / name, join(self.path, name))
        for name in commits:
            if not self._commit(name):
                for each in data:
                    self.store.delete(join(self.path, each))
                return False
        self.workspace.add(dataWritten=size)
        # The rows are in, and a checkpoint only saves time.
        with suppress(ConnectorError):
            for name in sorted(set(added) - {*data, *commits}):
                self.store.put(self.root / name, join(self.path, name))
        return True

    def _commit(self, name: str) -> bool:
        path, written = join(self.path, name), (self.root / name).read_bytes()
        if self.store.put_new(self.root / name, path):
            return True
        # A request that was repeated after a lost answer finds its own file.
        with self.store.open(path) as present:
            return present.read() == written

    def _fetch(self, name: str, entry: Entry | None = None) -> Path:
        file = self.root / name
        if name == f"{LOG}/_last_checkpoint" or file.exists():
            return file  # without that hint, deltalake looks for itself
        file.parent.mkdir(parents=True, exist_ok=True)
        fetched = self.store.fetch(join(self.path, name), file)
        if fetched != file:
            file.symlink_to(fetched)
        elif entry and entry.modified:  # which is the time of a version
            os.utime(file, (entry.modified.timestamp(),) * 2)
        if _COMMIT.fullmatch(file.name) and b'"storageType":"p"' in file.read_bytes().replace(
            b" ", b""
        ):
            raise Unsupported(f"{self.store.name_of(self.path)} has deletion vectors elsewhere.")
        return file

    def _files(self) -> list[str]:
        return [str(each.relative_to(self.root)) for each in self.root.rglob("*") if each.is_file()]
