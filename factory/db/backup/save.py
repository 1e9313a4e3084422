import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from factory.db.backup import FORMAT, MANIFEST, tables
from factory.errors import Refused
from factory.keys import backups as keys


def save(path: Path) -> None:
    """Write a consistent backup, while the server goes on working."""
    if path.exists():
        raise Refused(f"{path} exists already. Choose another name.")
    draft = path.with_name(f"{path.name}.partial")
    draft.touch(mode=0o600)
    try:
        with draft.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, _snapshot():
                _fill(archive)
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def _fill(archive: ZipFile) -> None:
    migrations = MigrationLoader(connection).graph.leaf_nodes()
    archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "migrations": migrations}))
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
