"""Naming, compressing and publishing the files that a Copy writes."""

import hashlib
import shutil
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

from factory.connectors import options
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.files import datasets
from factory.connectors.files.compression import Compression
from factory.connectors.files.stores.base import Store, join
from factory.connectors.resolve import Dataset
from factory.connectors.rows.sources import store_settings
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import Json

PRESERVE, FLATTEN, MERGE = BEHAVIOURS = ("PreserveHierarchy", "FlattenHierarchy", "MergeFiles")


class FileSink:
    def __init__(
        self, dataset: Dataset, settings: Json, store: Store, workspace: Workspace, run_id: str
    ) -> None:
        self.store = store
        self.workspace = workspace
        self.run_id = run_id  # of the first attempt, so that a later one replaces its files
        self.before_effect = dataset.service.resolver.before_effect
        self._is_sole_copy = dataset.service.resolver.is_sole_copy
        self.feeds_source = False  # whether another attempt might read what this one writes
        self.verifies = False  # for validateDataConsistency
        self._generated: Counter[str] = Counter()
        self.location = datasets.location_of(dataset, store)
        self.compression = Compression.of(dataset)
        choices = store_settings(dataset, settings)
        self.behaviour = options.choice(choices, "copyBehavior", among=BEHAVIOURS)
        self.names: set[str] = set()
        self.last = ""  # the name claimed most recently
        if not store.has_folders:
            raise Unsupported(f"{store.name_of(self.location.name)} cannot be written to.")

    def name_for(self, relative: str, extension: str | None = None, version: str = "") -> str:
        """The name under the dataset's folder for what came from `relative`, if from a file.

        A generated name is the same in each attempt, for as long as `version` is.
        """
        if self.location.name:
            return self.location.name
        path = PurePosixPath(relative)
        extension = path.suffix if extension is None else extension
        if relative and self.behaviour == PRESERVE:
            name = relative.removesuffix(path.suffix) + extension
        else:
            origin = "" if self.behaviour == MERGE else ascii((relative, version))
            self._generated[origin] += 1  # a.csv and a.csv.gz both unpack to a.csv
            unique = uuid5(NAMESPACE_URL, f"{self.run_id} {origin} {self._generated[origin]}")
            name = f"Data_{self.run_id}_{unique}{extension}"
        return name + (self.compression.suffix if self.compression else "")

    def claim(self, name: str) -> str:
        if name in self.names:
            raise ConnectorError(
                f"Several files would be written to {self.store.name_of(self.path_of(name))}. "
                "Leave the sink's file name empty, or set copyBehavior to MergeFiles.",
                "UserErrorDuplicateSinkFile",
            )
        self.names.add(name)
        self.last = name
        return name

    def path_of(self, name: str) -> str:
        return join(self.location.base, name)

    def version_of(self, name: str) -> UUID | None:
        """Stands for the file as it is now, if there is one."""
        path = self.path_of(name)
        entry = self.store.stat(path)
        return (
            uuid5(NAMESPACE_URL, ascii((self.store.describe(path), entry.etag))) if entry else None
        )

    def spare_sole_copy(self, name: str) -> None:
        if (version := self.version_of(name)) and self._is_sole_copy(version):
            raise ConnectorError(
                f"{self.store.name_of(self.path_of(name))} holds the only copy of files that an "
                "earlier Copy had begun to delete, and this one would replace it with what is "
                "left. Move it somewhere safe, and then run this again.",
                "UserErrorSinkFileIsSoleCopy",
            )

    def publish(self, name: str, members: list[tuple[str, Path]]) -> None:
        """Only an archive takes several members. Scratch files are used up."""
        file = members[0][1]
        if self.compression:
            self.compression.pack(members, file := self.workspace.file())
        elif not file.is_relative_to(self.workspace.folder):
            file = shutil.copyfile(file, self.workspace.file())
        size = file.stat().st_size
        if self.feeds_source:
            self.before_effect("to write among the files that it reads")
        expected = self.verifies and _digest(file.open("rb"))
        self.store.put(file, path := self.path_of(name))
        if expected and expected != _digest(self.store.open(path)):
            raise ConnectorError(
                f"{self.store.name_of(path)} does not hold what was written to it.",
                "DataConsistencySinkFileDiffers",
            )
        for used in (file, *(each for _, each in members)):
            if used.is_relative_to(self.workspace.folder):
                used.unlink(missing_ok=True)
        self.workspace.add(filesWritten=1, dataWritten=size)

    def publish_one(self, name: str, file: Path) -> None:
        inner = name.rpartition("/")[2]
        self.publish(
            name,
            [(inner.removesuffix(self.compression.suffix) if self.compression else inner, file)],
        )


def _digest(opened: AbstractContextManager[Any]) -> bytes:
    with opened as file:
        return hashlib.file_digest(file, "sha256").digest()
