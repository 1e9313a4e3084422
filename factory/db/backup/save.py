import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from factory.db.backup import FORMAT, FORMAT_WITH_DATA, MANIFEST, items, tables
from factory.db.backup.packer import Packer
from factory.errors import Refused
from factory.keys import backups as keys
from factory.site import membership


class Saved(NamedTuple):
    data: list[items.Item]
    flaws: list[str]  # sentences on data that is not saved as it was


def save(path: Path, *, with_data: bool = False) -> Saved:
    """Write a consistent backup, while the server goes on working."""
    if os.path.lexists(path):
        raise Refused(f"{path} exists already. Choose another name.")
    if any(path.resolve().is_relative_to(root.resolve()) for root in items.roots().values()):
        raise Refused(
            "A backup holds the keys, so it cannot go under the home's storage/ or databases/, "
            "where pipelines could read it."
        )
    try:
        with (
            _whole_or_absent(path) as file,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            if with_data:
                return _fill_with_data(archive, path.with_name(f"{path.name}.partial-database"))
            with _snapshot():
                _fill(archive, {"format": FORMAT})
            return Saved([], [])
    except OSError as error:
        raise Refused(f"{path} was not written: {error}") from None


@contextmanager
def _whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    """The draft has a fixed name, so that the next try replaces what a killed one left."""
    draft = path.with_name(f"{path.name}.partial")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        if _is_locked(file) or os.path.lexists(path):  # the other may just have finished
            raise Refused(f"Another backup is being written to {path}. Choose another name.")
        try:
            file.truncate()
            yield file
            file.flush()
            os.fsync(file.fileno())
            draft.rename(path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise


def _is_locked(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)  # or the file system has no locks
    return False


def _fill_with_data(archive: ZipFile, spare: Path) -> Saved:
    """The data is no older than the history, which would else claim work that it lacks."""
    packer = Packer(archive, spare)
    packer.begin()
    storage = str(settings.STORAGE_ROOT.resolve())
    with _snapshot():
        _fill(archive, {"format": FORMAT_WITH_DATA, "storage": storage})
    items.write(archive, found := packer.finish())
    return Saved(found, packer.flaws())


def _fill(archive: ZipFile, manifest: dict[str, object]) -> None:
    migrations = MigrationLoader(connection).graph.leaf_nodes()
    archive.writestr(MANIFEST, json.dumps({**manifest, "migrations": migrations}))
    keys.save(archive)
    models = tables.tables_of(apps)
    for model in models:
        with archive.open(tables.file_of(model), "w", force_zip64=True) as member:
            for row in tables.read(model):
                member.write(json.dumps(row, default=str).encode() + b"\n")
    archive.writestr("ids.json", json.dumps(tables.last_ids(models)))


@contextmanager
def _snapshot() -> Iterator[None]:
    """One view of every table. `atomic` would take SQLite's write lock for as long."""
    isolated = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    with connection.cursor() as cursor:
        cursor.execute(isolated if connection.vendor == "postgresql" else "BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
    membership.verify_schema()  # or a later release's rows could pass for this one's
