"""Folders on this machine: sandboxes, bindings to a folder, and FileServer linked services."""

import errno
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from os.path import lexists
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from django.conf import settings as site

from factory.connectors import folders, local_paths, registry
from factory.connectors.errors import ConnectorError, PathNotFound
from factory.connectors.files.stores import names
from factory.connectors.files.stores.base import DRAFT, Entry, Store, draft_name, join
from factory.connectors.resolve import LinkedService
from factory.definitions.base import Json
from factory.models import Factory
from factory.site import clock
from factory.site.swaps import exchange


@registry.stores.register("FileServer")
@registry.store_schemes.register("", "file")
class LocalStore(Store):
    shows_uploads = True
    owner: Factory | None = None

    def __init__(self, root: Path, factory: str = "") -> None:
        """`factory` is the one whose definition names the root, if no admin has."""
        self.root = local_paths.allowed(str(root), site.STORAGE_ROOT, factory)

    @classmethod
    def from_service(cls, service: LinkedService, settings: Json) -> Store:
        host = service.text("host")
        if not host or re.match(r"\\\\|[A-Za-z]:", host):
            raise ConnectorError(
                f"The linked service '{service.name}' names '{host}', which is not a folder on "
                "this machine. Mount the share, and bind the linked service to its folder.",
                "InvalidParameter",
            )
        return cls(Path(host), service.factory.name)

    @classmethod
    def from_binding(cls, service: LinkedService, url: str, settings: Json) -> Store:
        return cls(Path(unquote(urlsplit(url).path) if url.startswith("file:") else url))

    @classmethod
    def sandbox(cls, factory: Factory, account: str) -> "LocalStore":
        home = site.STORAGE_ROOT / factory.name
        name = join(account).replace("/", "_") or "_"
        # A trigger's scope and a definition may spell one account in different cases.
        if not (home / name).exists():
            others = (each.name for each in home.glob("*") if each.name.lower() == name.lower())
            name = next(others, name)
        return cls(home / name)

    def describe(self, path: str) -> str:
        return str(self.root / path)

    def name_of(self, path: str) -> str:
        return path or self._folder

    def readable(self, path: str) -> str:
        return names.readable(path, self._exists)

    def actual(self, path: str) -> str:
        return names.actual(path, self._exists)

    def not_found(self, path: str) -> PathNotFound:
        # With the store's folder, as that is where the file has to be put.
        return PathNotFound(f"There is no file or folder at {Path(self._folder, path)}")

    @property
    def _folder(self) -> str:
        """The root, without the home's own path."""
        home = site.STORAGE_ROOT.resolve().parent
        return str(self.root.relative_to(home) if self.root.is_relative_to(home) else self.root)

    def stat(self, path: str) -> Entry | None:
        with self._explained(path), suppress(FileNotFoundError, NotADirectoryError):
            return _entry(path, self._locate(path).stat())
        return None

    def children(self, folder: str) -> Iterator[Entry]:
        parent = f"{folder}/" if folder else ""
        with self._explained(folder), os.scandir(place := self._locate(folder)) as found:
            for item in found:
                path = parent + names.readable(item.name, lambda twin: lexists(place / twin))
                is_hidden = item.name.startswith(DRAFT) or (
                    self.closed and Path(item) in self.closed
                )
                if is_hidden or (item.is_symlink() and not self._follows(item)):
                    continue
                with suppress(FileNotFoundError):
                    if entry := _entry(path, item.stat()):
                        yield entry

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        with self._explained(path):
            file = self._file(path).open("rb")
        with file:
            yield file

    def fetch(self, path: str, spare: Path) -> Path:
        # DuckDB opens only paths in UTF-8.
        file = self._file(path)
        return file if names.is_utf8(str(file)) else super().fetch(path, spare)

    def put(self, file: Path, path: str) -> None:
        self._check_owner()
        target = self._locate(path)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            _move(file, target)
            clock.stamp(target)
        except OSError as error:
            reason = error.strerror
            if isinstance(error, FileExistsError | NotADirectoryError):
                reason = "a file is where one of its folders should be"
            raise ConnectorError(f"Cannot write {self.name_of(path)}: {reason}.") from error

    def put_new(self, file: Path, path: str) -> bool:
        self.put(file, draft := join(path.rpartition("/")[0], draft_name()))
        try:
            with self._explained(path), suppress(FileExistsError):
                self._locate(path).hardlink_to(self._locate(draft))
                return True
            return False
        finally:
            self.delete(draft)

    def put_folder(
        self,
        files: Mapping[str, Path],
        path: str,
        spare: Path,
        ready: Callable[[], None],
        *,
        replaces: bool,
    ) -> bool:
        """Publish a folder of files in one step, once `ready` is told. False if that cannot be.

        Unless it `replaces` what is there, which ends up at `spare`, there must be nothing.
        """
        self._check_owner()
        target = self._locate(path)
        try:
            spare.mkdir()
            near = next(each for each in (target, *target.parents) if each.exists())
            owners = {(x.st_dev, x.st_uid, x.st_gid) for x in (near.stat(), spare.stat())}
            is_taken = not replaces and near == target and any(target.iterdir())
            if is_taken or len(owners) > 1 or target == self.root:
                return False
            for name, file in files.items():
                (spare / name).parent.mkdir(parents=True, exist_ok=True)
                clock.stamp(_flush(file))
                (spare / name).hardlink_to(file)
            if near == target:
                shutil.copymode(target, spare)
            target.parent.mkdir(parents=True, exist_ok=True)
            ready()
            return exchange(spare, target) if replaces else bool(spare.rename(target))
        except OSError:
            return False

    def move(self, path: str, new_path: str) -> None:
        self._check_owner()
        folder, _, name = self.actual(join(path)).rpartition("/")
        target = self._locate(new_path)
        with self._explained(new_path):
            target.parent.mkdir(parents=True, exist_ok=True)
        with self._explained(path):
            file = self._locate(folder) / name
            try:
                file.rename(target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                _move(file, target)
                file.unlink()

    def delete(self, path: str) -> None:
        self._check_owner()
        folder, _, name = self.actual(join(path)).rpartition("/")
        with self._explained(path):
            (self._locate(folder) / name).unlink(missing_ok=True)

    def delete_folder(self, path: str) -> None:
        self._check_owner()
        # A folder that has gained a file in the meantime stays.
        for folder, _, _ in os.walk(self._locate(path), topdown=False):
            if Path(folder) != self.root:
                with suppress(OSError):
                    Path(folder).rmdir()

    def make_folder(self, path: str) -> None:
        self._check_owner()
        with self._explained(path):
            self._locate(path).mkdir(parents=True, exist_ok=True)

    def check(self) -> None:
        if self.root.is_relative_to(site.STORAGE_ROOT.resolve()):
            with self._explained(""):
                self.root.mkdir(parents=True, exist_ok=True)
        super().check()

    def _check_owner(self) -> None:
        """A worker outlasts its deleted factory for a moment, in which a namesake may be made."""
        if self.owner:
            folders.check_exists(self.owner)

    def _file(self, path: str) -> Path:
        entry = self.stat(path)
        if entry is None or entry.is_folder:
            raise self.not_found(path)
        return self._locate(path)

    def _locate(self, path: str) -> Path:
        # Only our own slashes separate here: a listed name may hold a backslash.
        join(path)
        real = Path(os.path.realpath(self.root / self.actual(path.lstrip("/"))))
        if not self._holds(real):
            message = f"{self.name_of(path)} leads outside its store, {self._folder}."
            raise ConnectorError(message, "PathOutsideStore")
        return real

    def _exists(self, path: str) -> bool:
        return lexists(self.root / path)

    @cached_property
    def closed(self) -> list[Path]:
        """A listed root may contain the home, which stays closed."""
        return [
            each
            for each in local_paths.closed()
            if each.is_relative_to(self.root) and each != self.root
        ]

    def _holds(self, real: Path) -> bool:
        return real.is_relative_to(self.root) and not local_paths.is_in(real, self.closed)

    def _follows(self, link: os.DirEntry[str]) -> bool:
        """Links to files in the store are listed. Links to folders are not: they can loop."""
        real = Path(os.path.realpath(link.path))
        return self._holds(real) and real.is_file()

    @contextmanager
    def _explained(self, path: str) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, NotADirectoryError):
            raise self.not_found(path) from None
        except OSError as error:
            raise ConnectorError(f"Cannot use {self.name_of(path)}: {error.strerror}.") from error


def _entry(path: str, status: os.stat_result) -> Entry | None:
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    if stat.S_ISDIR(status.st_mode):
        return Entry(path, True, modified=modified)
    if not stat.S_ISREG(status.st_mode):
        return None  # reading a pipe or a device may never end
    etag = f"{status.st_ino:x}-{status.st_mtime_ns:x}-{status.st_size:x}"
    return Entry(path, False, status.st_size, modified, etag)


def _move(file: Path, target: Path) -> None:
    try:
        _flush(file).replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        draft = target.with_name(draft_name())
        try:
            _flush(shutil.copyfile(file, draft)).replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _flush(file: Path) -> Path:
    """Without this, a power cut can leave the final name on an empty file."""
    with file.open("rb") as handle:
        os.fsync(handle.fileno())
    return file
