"""Copies storage/ and databases/ into a backup, while pipelines write to them.

Each folder at their top is read until two passes agree. What is saved of it then existed at one
moment, so a moved file is not missed and a Delta table has the files that its log names.
"""

import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import quote
from zipfile import ZipFile

from factory.db.backup.items import Item, Kind, roots
from factory.errors import Refused
from factory.notebooks.job import DRAFT

PASSES = 10
LONGEST_PATH = 3072  # or it might not fit under the home that it is restored into
CHUNK = 1024**2
_GONE = (FileNotFoundError, NotADirectoryError)
_BESIDE_DATABASE = ("-wal", "-shm", "-journal")

Stamp = tuple[int, ...]


class Seen(NamedTuple):
    stamp: Stamp  # empty if it is to be read again
    item: Item | None
    trouble: str = ""


class Unreadable(Exception):
    """Unlike a full disk, it does not end the backup."""


class Packer:
    def __init__(self, archive: ZipFile, spare: Path) -> None:
        """`spare` is a free name for the copy of one database at a time."""
        self._archive, self._spare = archive, spare
        self._tops: dict[str, dict[str, Seen]] = {}
        self._passes, self._pass = count(1), 0
        self._restless: list[str] = []

    def begin(self) -> None:
        """Does the long part early, so that the data is little newer than the history."""
        for top in _tops("storage"):
            self._go_over(top)

    def finish(self) -> list[Item]:
        tops = [*_tops("databases"), *_tops("storage")]
        for top in dict.fromkeys([*tops, *self._tops]):
            if not any(self._go_over(top) for _ in range(PASSES)):
                self._restless.append(top)
        return [each.item for top in self._tops.values() for each in top.values() if each.item]

    def flaws(self) -> list[str]:
        seen = (each for top in self._tops.values() for each in top.items())
        return [
            *(f"{top} kept changing, so its files may not fit together." for top in self._restless),
            *(f"{path} {each.trouble}." for path, each in seen if each.trouble),
        ]

    def _go_over(self, top: str) -> bool:
        """Whether it is as the last pass found it."""
        before, self._pass = self._tops.get(top, {}), next(self._passes)
        now = self._tops[top] = dict(self._walk(top, before))
        return now.keys() == before.keys() and all(
            each.stamp and each.stamp == before[path].stamp for path, each in now.items()
        )

    def _walk(self, top: str, before: dict[str, Seen]) -> Iterator[tuple[str, Seen]]:
        pending = [top]
        while pending:
            path = pending.pop()
            try:
                if seen := self._look(path, before.get(path, Seen((), None)), pending):
                    yield path, seen
            except Unreadable as error:
                if not isinstance(error.__cause__, _GONE):
                    yield path, Seen((0,), None, f"is left out: {error}")

    def _look(self, path: str, known: Seen, pending: list[str]) -> Seen | None:
        """None if it has no place in a backup. What a folder holds is added to `pending`."""
        root, _, rest = path.partition("/")
        place = roots()[root] / rest
        if len(os.fsencode(path)) > LONGEST_PATH:
            raise Unreadable("Its path is too long")
        with _reading():
            status = place.lstat()
            if stat.S_ISDIR(status.st_mode):
                pending += (f"{path}/{each.name}" for each in sorted(place.iterdir())[::-1])
                return Seen((status.st_ino,), _item(path, "folder", "", status))
            if stat.S_ISLNK(status.st_mode):
                target = _target(place, roots()[root])
                return Seen(_stamp(status), _item(path, "link", target, status))
            if not stat.S_ISREG(status.st_mode) or _is_passing(place, root):
                return None
            is_database = root == "databases" and _is_database(place)
        # One copy of a database is whole, however much is written afterwards.
        stamp = (status.st_ino,) if is_database else _stamp(status)
        if stamp == known.stamp:
            return known
        if item := self._database(path, place, status) if is_database else self._file(path, place):
            return Seen(stamp, item)
        fate = "an earlier version is saved" if known.item else "it is left out"
        return Seen((), known.item, f"was being written, so {fate}")

    def _file(self, path: str, place: Path) -> Item | None:
        """None if it changes meanwhile."""
        with _reading():
            file = _open(place)
        status = os.fstat(file.fileno())
        name, size = f"data/{self._pass}/{quote(os.fsencode(path), safe='/ @=')}", 0
        with file, self._archive.open(name, "w", force_zip64=True) as member:
            while chunk := file.read(CHUNK):
                size += member.write(chunk)
                now = os.fstat(file.fileno())
                if (now.st_size, now.st_mtime_ns) != (status.st_size, status.st_mtime_ns):
                    return None
        return _item(path, "file", name, status) if size == status.st_size else None

    def _database(self, path: str, place: Path, status: os.stat_result) -> Item | None:
        try:
            self._spare.unlink(missing_ok=True)
            self._spare.touch(mode=0o600)
            with (
                closing(sqlite3.connect(f"{place.as_uri()}?mode=rw", 60, uri=True)) as origin,
                closing(sqlite3.connect(self._spare)) as copy,
            ):
                copy.execute("PRAGMA journal_mode=OFF")
                # Left to take the lock itself, the copying would wait for it without end.
                origin.execute("BEGIN")
                origin.execute("SELECT count(*) FROM sqlite_master").fetchall()
                origin.backup(copy)
            item = self._file(path, self._spare)
            return item and _item(path, "file", item.content, status)._replace(size=item.size)
        except sqlite3.Error as error:
            if not place.exists():
                return None
            raise Refused(f"The database {path} cannot be copied: {error}.") from None
        finally:
            self._spare.unlink(missing_ok=True)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unreadable(error.strerror) from error


def _tops(root: str) -> list[str]:
    return sorted(f"{root}/{each.name}" for each in roots()[root].iterdir())


def _item(path: str, kind: Kind, content: str, status: os.stat_result) -> Item:
    size = status.st_size if kind == "file" else 0
    mode = status.st_mode & 0o777
    return Item(path, kind, content, size, mode, status.st_mtime_ns, status.st_ctime)


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _open(place: Path) -> IO[bytes]:
    """It may have become a link or a pipe since it was looked at."""
    return os.fdopen(os.open(place, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def _is_passing(place: Path, root: str) -> bool:
    """A half-written file, or one of SQLite's own. Folders of drafts hold what an undo needs."""
    if root == "databases" and place.name.endswith(_BESIDE_DATABASE):
        with suppress(OSError):
            return _is_database(place.with_name(place.name.rpartition("-")[0]))
    return place.name.startswith(DRAFT)


def _is_database(place: Path) -> bool:
    with _open(place) as file:
        return file.read(16) == b"SQLite format 3\0"


def _target(link: Path, root: Path) -> str:
    """One that leads inside must do so in another home too."""
    target = link.readlink()
    if target.is_absolute() and (real := Path(os.path.realpath(target))).is_relative_to(
        root.resolve()
    ):
        return os.path.relpath(real, link.parent.resolve())
    return str(target)
