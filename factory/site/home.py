"""HEADRACE_HOME: the folder that holds the database, the keys and local stores."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from factory.keys import files as key_files

MIGRATION_LOCK = 0x48524143  # any number that no other program on the database uses


def prepare(*, migrate: bool = True) -> None:
    """Create whatever is missing. Several processes may do so at once."""
    create_folders()
    with (settings.HOME / "prepare.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        key_files.create()
        if migrate and _unapplied_migrations():
            with _one_machine_at_a_time():
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def create_folders() -> None:
    settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in (settings.KEYS_ROOT, settings.STORAGE_ROOT, settings.DATABASES_ROOT):
        folder.mkdir(exist_ok=True)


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
