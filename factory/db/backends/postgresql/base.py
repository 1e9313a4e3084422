"""Django's PostgreSQL backend, with quicker times and one kind of error for every outage."""

from functools import cached_property
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from django.db.utils import DatabaseErrorWrapper, OperationalError

from factory.db import fence

_TIMESTAMP = psycopg.adapters.types["timestamptz"].oid
_LOADER: Any = psycopg.adapters.get_loader(_TIMESTAMP, psycopg.pq.Format.TEXT)

# Where the server reads and writes its files. Unlike its messages, these are never translated.
_STORAGE_SOURCES = {"buffile.c", "fd.c", "md.c", "slru.c", "xlog.c"}


class Errors(DatabaseErrorWrapper):
    """The driver gives some outages other names, for which the loop would blame a row."""

    wrapper: "DatabaseWrapper"

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        is_forbidden = isinstance(error, psycopg.errors.InsufficientPrivilege)
        if is_forbidden or (isinstance(error, psycopg.InternalError) and _is_outage(error)):
            self.wrapper.errors_occurred = True
            raise OperationalError(*error.args) from error
        super().__exit__(kind, error, traceback)


def _is_outage(error: psycopg.Error) -> bool:
    """A standby, a managed server that is nearly full, a quota or a read-only file system."""
    read_only = isinstance(error, psycopg.errors.ReadOnlySqlTransaction)
    session_ended = error.diag.severity_nonlocalized in {"FATAL", "PANIC"}
    return read_only or session_ended or error.diag.source_file in _STORAGE_SOURCES


class DatabaseWrapper(base.DatabaseWrapper):
    @cached_property
    def wrap_database_errors(self) -> Errors:
        return Errors(self)

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self.connection.execute(f"SET {fence.SETTING} = '{fence.password()}'")

    def create_cursor(self, name: str | None = None) -> Any:
        """Django's loader is Python, and only adds a zone. Our connections are always in UTC."""
        cursor = super().create_cursor(name)
        cursor.adapters.register_loader(_TIMESTAMP, _LOADER)
        return cursor
