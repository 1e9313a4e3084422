"""The file `restoring` in the home, which keeps a half-restored database from being opened."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from django.conf import settings
from django.db import connection

from factory.errors import Refused

_is_ours = ContextVar("is_ours", default=False)


def is_ours() -> bool:
    """Whether this process is restoring."""
    return _is_ours.get()


def refuse_if_present() -> None:
    """Another database opens, so a move to PostgreSQL that fails leaves SQLite in service."""
    with suppress(FileNotFoundError):
        if not is_ours() and _database() in _path().read_text().splitlines():
            raise Refused(
                "A restore into this home has not finished. Run it again, or restore into a new "
                "home and an empty database."
            )


@contextmanager
def alone() -> Iterator[None]:
    """For the whole of a restore."""
    descriptor, before = os.open(settings.HOME, os.O_RDONLY), _is_ours.set(True)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused("Another restore into this home is running.") from None
        yield
    finally:
        _is_ours.reset(before)
        os.close(descriptor)


def put() -> bool:
    """Whether it is new."""
    is_new = not _path().exists()
    with _path().open("a") as file:
        file.write(f"{_database()}\n")
        file.flush()
        os.fsync(file.fileno())
    return is_new


def remove() -> None:
    _path().unlink()


def _path() -> Path:
    return Path(settings.HOME, "restoring")


def _database() -> str:
    """SQLite's lies in the home, wherever that is moved."""
    given = connection.settings_dict
    return "sqlite" if connection.vendor == "sqlite" else f"postgresql {given['NAME']}"
