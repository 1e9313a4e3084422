"""Django's SQLite backend, with writers that take turns.

SQLite lets a waiting writer sleep ever longer, up to 100 ms at a time, so whoever has waited
longest is the least likely to get the lock. Here every writer asks each millisecond, and one that
has had the lock stays away for a while, so that the others find it free.
"""

import sqlite3
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db.backends.sqlite3 import base

from factory.db import fence

POLL_MILLISECONDS = 1
REST = 0.05  # as a part of the time for which it had the lock
LONGEST_REST_SECONDS = 0.25
WRITES = ("INSERT", "UPDATE", "DELETE")


class DatabaseWrapper(base.DatabaseWrapper):
    _locked_at = _rested_at = 0.0

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        made = super().get_new_connection(conn_params)
        made.create_function(fence.password(), 0, int)
        made.execute("PRAGMA trusted_schema = ON")  # or a trigger may not name our function
        return made

    def create_cursor(self, name: str | None = None) -> Any:
        cursor = self.connection.cursor(factory=Cursor)
        cursor.database = self
        return cursor

    def _start_transaction_under_autocommit(self) -> None:
        with self.wrap_database_errors:
            self.in_turn(partial(self.connection.execute, "BEGIN IMMEDIATE"))

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]
        self.rest()

    def in_turn(self, write: Callable[[], Any]) -> Any:
        """Run a statement that takes the write lock. One that finds it busy has done nothing."""
        if (rest := self._rested_at - time.monotonic()) > 0:
            time.sleep(rest)
        timeout = self.settings_dict["OPTIONS"]["timeout"]
        deadline = time.monotonic() + timeout
        self.connection.execute(f"PRAGMA busy_timeout = {POLL_MILLISECONDS}")
        try:
            while True:
                self._locked_at = time.monotonic()
                try:
                    return write()
                except sqlite3.OperationalError as error:
                    if not _is_busy(error) or time.monotonic() > deadline:
                        raise
        finally:
            self.connection.execute(f"PRAGMA busy_timeout = {int(1000 * timeout)}")

    def rest(self) -> None:
        now = time.monotonic()
        self._rested_at = now + min(REST * (now - self._locked_at), LONGEST_REST_SECONDS)


class Cursor(base.SQLiteCursorWrapper):
    """A write outside a transaction takes its turn too."""

    database: DatabaseWrapper

    def execute(self, query: str, params: Any = None) -> Any:
        if self.connection.in_transaction or not query.lstrip().startswith(WRITES):
            return super().execute(query, params)
        self.database.in_turn(partial(super().execute, query, params))
        self.database.rest()
        return self


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
