"""HEADRACE_HOME: the folder that holds the database, the keys and local stores."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cryptography.fernet import Fernet
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

MIGRATION_LOCK = 0x48524143  # any number that no other program on the database uses


def prepare(*, migrate: bool = True) -> None:
    """Create whatever is missing. Several processes may do so at once."""
    create_folders()
    with (settings.HOME / "prepare.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _create_keys()
        if migrate and _unapplied_migrations():
            with _one_machine_at_a_time():
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def create_folders() -> None:
    settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in (settings.KEYS_ROOT, settings.STORAGE_ROOT, settings.DATABASES_ROOT):
        folder.mkdir(exist_ok=True)


def _create_keys() -> None:
    if "HEADRACE_SIGNING_KEY" not in os.environ:
        settings.SECRET_KEY = keep_key("signing", settings.SECRET_KEY)
    if not settings.ENCRYPTION_KEYS:
        keep_key("encryption", Fernet.generate_key().decode())


def keep_key(name: str, new_key: str) -> str:
    """Return the key of that name, storing `new_key` if there is none."""
    path: Path = settings.KEYS_ROOT / name
    if not path.exists():
        draft = path.with_suffix(".new")
        draft.touch(mode=0o600)
        with draft.open("w") as file:
            file.write(f"{new_key}\n")
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)
    return path.read_text().strip()


def _unapplied_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def _one_machine_at_a_time() -> Iterator[None]:
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
