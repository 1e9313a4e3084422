"""The data files in a sandbox's own folder, for people who have no shell on the server."""

import heapq
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from django.conf import settings
from django.core.files import File

from factory.access import audit
from factory.connectors import folders
from factory.connectors.databases import places
from factory.connectors.errors import PathNotFound
from factory.connectors.files import datasets
from factory.connectors.files.stores import names
from factory.connectors.files.stores.base import CHUNK, DRAFT, Entry, join
from factory.connectors.files.stores.connect import open_store
from factory.connectors.files.stores.local import LocalStore
from factory.connectors.resolve import Resolver
from factory.connectors.rows.workspace import open_workspace
from factory.definitions import kinds, limits
from factory.errors import NotFound, Refused
from factory.models import Factory

# For all the files of one upload. The web server takes a request of up to 256 MB.
UPLOAD_BYTES = 100 * limits.MEGABYTE
DATASETS_ASKED = 100
NAME_BYTES, PATH_BYTES = 254, 1024  # a name of 255 may be one that Django has cut short


class SandboxFiles:
    """Paths are relative to storage/<factory>/, which the store never leaves, even by a link."""

    def __init__(self, factory: Factory) -> None:
        if not factory.sandbox:
            raise NotFound(f"Only a sandbox has data files here, and '{factory}' is not one.")
        folders.check_own(factory)
        self.factory = factory
        self.store = LocalStore(settings.STORAGE_ROOT / factory.name)
        self.store.owner = factory

    def entries(self, folder: str, after: str, count: int) -> list[Entry]:
        """The first ones by name. A folder that is not there yet is empty."""
        with suppress(PathNotFound):
            found = self.store.children(folder)
            later = (each for each in found if each.name > after and names.is_utf8(each.path))
            return heapq.nsmallest(count, later, key=lambda each: each.name)
        return []

    def open(self, path: str) -> IO[bytes]:
        """The caller closes it."""
        with self.store.open(join(path)) as file:
            return os.fdopen(os.dup(file.fileno()), "rb")

    def folder_meant_by(self, typed: str) -> str:
        """A run's error gives the path from the home, and people paste that."""
        return join(f"{join(typed.strip())}/".removeprefix(f"storage/{self.factory}/"))

    def put(self, folder: str, files: Sequence["File[bytes]"], *, replace: bool) -> None:
        """All are checked before the first is stored."""
        if sum(each.size for each in files) > UPLOAD_BYTES:
            raise Refused(f"One upload may hold {limits.size(UPLOAD_BYTES)}. Nothing was stored.")
        paths = [join(folder, each.name or "") for each in files]
        # Its lock keeps two people from both finding a name free.
        with places.locked(self.factory), open_workspace() as workspace:
            for path, count in Counter(paths).items():
                if count > 1:
                    raise Refused(f"Two of the files would be {path}. Nothing was stored.")
                self._check_free(path, replace=replace)
            for path, file in zip(paths, files, strict=True):
                with (staged := workspace.file()).open("wb") as target:
                    shutil.copyfileobj(file, target, CHUNK)
                self.store.put(staged, path)
                audit.record("uploaded", f"file {path}", factory=self.factory)

    def _check_free(self, path: str, *, replace: bool) -> None:
        sizes = [len(name.encode(errors="replace")) for name in path.split("/")]
        if max(sizes) > NAME_BYTES or sum(sizes) + len(sizes) > PATH_BYTES:
            raise Refused(f"A name may have {NAME_BYTES} bytes, and a path {PATH_BYTES}.")
        if f"/{DRAFT}" in f"/{path}":
            raise Refused(f"Names that start with {DRAFT} are kept for unfinished files.")
        present = self.store.stat(path)
        if present and present.is_folder:
            raise Refused(f"{path} is a folder. Nothing was stored.")
        if present and not replace:
            raise Refused(f"There is already a file {path}. To overwrite it, tick Replace.")

    def remove(self, path: str) -> None:
        """A file, or a folder that holds none."""
        path = join(path)
        entry = self.store.stat(path) if path else None
        if entry is None:
            raise self.store.not_found(path)
        if not entry.is_folder:
            self.store.delete(path)
        elif next(self.store.files(path), None) is None:
            self.store.delete_folder(path)
        if self.store.stat(path):
            raise Refused(f"The folder {path} is not empty. Remove its files first.")
        what = "folder" if entry.is_folder else "file"
        audit.record("deleted", f"{what} {path}", factory=self.factory)

    def folders_of_datasets(self) -> list[str]:
        """Where datasets look, as far as their defaults tell."""
        resolver, found = Resolver(self.factory), set()
        defined = self.factory.definitions.filter(kind=kinds.DATASET).order_by("key")
        for name in defined.values_list("name", flat=True)[:DATASETS_ASKED]:
            with suppress(Refused):
                dataset = resolver.dataset(name)
                if not (dataset.service.sandboxed and datasets.has_files(dataset)):
                    continue
                with open_store(dataset.service) as store:
                    if isinstance(store, LocalStore):
                        found.add(join(store.root.name, datasets.location_of(dataset, store).base))
        return sorted(found)
