"""Looks at the database without making, migrating or writing to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django import db
from django.db import connection
from django.db.backends.signals import connection_created

from factory.db import schema
from factory.site import membership

_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET default_transaction_read_only = on",
}


@contextmanager
def read_only() -> Iterator[None]:
    """Holds for the connections that are opened inside it."""
    options = connection.settings_dict["OPTIONS"]
    # It sets the journal mode, which is stored in the file.
    connection.settings_dict["OPTIONS"] = {k: v for k, v in options.items() if k != "init_command"}
    connection_created.connect(_forbid_writes)
    try:
        yield
    finally:
        connection_created.disconnect(_forbid_writes)
        connection.settings_dict["OPTIONS"] = options


def _forbid_writes(connection: Any, **_: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_READ_ONLY[connection.vendor])


def sqlite_file() -> Path | None:
    return Path(connection.settings_dict["NAME"]) if connection.vendor == "sqlite" else None


def is_absent() -> bool:
    """Connecting to SQLite would make the file."""
    return (file := sqlite_file()) is not None and not file.exists()


def lack() -> str:
    """Why the tables cannot be read as this release's, if they cannot."""
    try:
        if is_absent() or not schema.is_made():
            return "Headrace has no tables here."
        if membership.is_later():
            return "The database is of a later release."
        if schema.is_behind():
            return "The database is of an earlier release."
    except (db.Error, OSError):
        return "The database cannot be read."
    return ""
