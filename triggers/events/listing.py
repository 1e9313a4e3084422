"""Lists the files under a folder whose name, like a trigger's filter, may be in any letter case."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from factory.connectors.stores.base import Entry, Store
from factory.connectors.stores.local import LocalStore


class File(NamedTuple):
    path: str  # container first
    etag: str
    size: int
    changed: float  # seconds since 1970: the latest that it can have arrived, by the store's clock


class Lister:
    """For one pass over a store. A listing is complete, or it raises ConnectorError."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._subfolders = cache(self._list_subfolders)

    def spellings(self, folder: str) -> list[str]:
        """The folders that have this name. Raises PathNotFound if the container is missing."""
        if not folder:
            return [""]
        container, *names = folder.split("/")
        found = self._containers(container)
        for name in names:
            found = [each for parent in found for each in self._named(parent, name)]
        return found

    def files(self, folder: str) -> Iterator[File]:
        for spelling in self.spellings(folder):
            yield from self.under(spelling)

    def under(self, folder: str) -> Iterator[File]:
        # A file beside the containers is in none of them, so it is no blob.
        return (_file(each) for each in self.store.files(folder) if "/" in each.path)

    def _containers(self, name: str) -> list[str]:
        # Credentials often reach one container, and may not list the others.
        if not isinstance(self.store, LocalStore) and self.store.stat(name):
            return [name]
        if found := self._named("", name):
            return found
        raise self.store.not_found(name)

    def _named(self, parent: str, name: str) -> list[str]:
        return self._subfolders(parent).get(name.casefold(), [])

    def _list_subfolders(self, parent: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for entry in self.store.children(parent):
            if entry.is_folder:
                found.setdefault(entry.name.casefold(), []).append(entry.path)
        return found


def _file(entry: Entry) -> File:
    changed = entry.modified.timestamp() if entry.modified else 0
    return File(entry.path, entry.etag, entry.size, changed)
