"""Lists folders of this machine, faster than a store does and with the time that files arrived."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from factory.connectors import local_paths
from factory.connectors.errors import ConnectorError
from factory.connectors.files.stores.base import DRAFT, Store
from factory.connectors.files.stores.local import LocalStore
from triggers.events.watcher import paths
from triggers.events.watcher.inotify import Notices
from triggers.events.watcher.listing import File, Listing

_GONE = (FileNotFoundError, NotADirectoryError)


def listing_of(store: Store, notices: Notices | None = None) -> Listing:
    return LocalListing(store, notices) if isinstance(store, LocalStore) else Listing(store)


class LocalListing(Listing):
    """Asks for notices of each folder before it reads it, so that no change falls between."""

    def __init__(self, store: LocalStore, notices: Notices | None) -> None:
        super().__init__(store)
        self.root, self.notices, self._actual = store.root, notices, store.actual
        self._closed = store.closed

    def file(self, path: str) -> File | None:
        return file_at(self.store, path, self.store.describe(self._actual(path)))

    def has_container(self, name: str) -> bool:
        return False  # so that every spelling is looked for

    def subfolders(self, parent: str) -> Iterator[str]:
        for entry in self._entries(parent):
            if entry.is_dir(follow_symlinks=False):
                yield paths.child(parent, entry.name)

    def under(self, folder: str) -> Iterator[File]:
        pending = [folder]
        while pending:
            current = pending.pop()
            try:
                for entry in self._entries(current):
                    path = f"{current}/{entry.name}"
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(path)
                    elif file := file_at(self.store, path, entry.path):
                        yield file
            except ConnectorError as error:
                if current == folder:
                    raise
                self.failures[current.casefold()] = error.message

    def _entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        if self._closed and local_paths.is_in(self.root / folder, self._closed):
            return
        if self.notices:
            self.notices.follow(folder)
        try:
            # A folder that has gone since its parent was read holds nothing.
            with suppress(*_GONE), os.scandir(self.root / folder) as entries:
                yield from entries
        except OSError as error:
            raise _unreadable(self.store, folder, error) from None


def file_at(store: Store, path: str, location: str) -> File | None:
    if f"/{DRAFT}" in path:
        return None
    try:
        status = os.lstat(location)
        if stat.S_ISLNK(status.st_mode) and _leads_inside(store, path):
            status = os.stat(location)  # noqa: PTH116
    except _GONE:
        return None
    except OSError as error:
        raise _unreadable(store, path, error) from None
    if not stat.S_ISREG(status.st_mode):
        return None
    # Without the inode, which changes when a share is mounted again or a folder is restored.
    etag = f"{status.st_mtime_ns:x}-{status.st_size:x}"
    return File(path, etag, status.st_size, status.st_ctime, f"{status.st_ctime_ns:x}")


def _leads_inside(store: Store, path: str) -> bool:
    with suppress(ConnectorError):
        return store.stat(path) is not None
    return False


def _unreadable(store: Store, path: str, error: OSError) -> ConnectorError:
    return ConnectorError(f"Cannot read {store.describe(path)}: {error.strerror}.")
