"""Django's SQLite backend, with writers that take turns."""

import sqlite3
import time

from django.db import OperationalError
from django.db.backends.sqlite3 import base

POLL_MILLISECONDS = 1


class DatabaseWrapper(base.DatabaseWrapper):
    """SQLite lets a waiting writer sleep ever longer, up to 100 ms at a time.

    On a busy cluster, whoever has waited longest is then the least likely to get the lock.
    """

    def _start_transaction_under_autocommit(self) -> None:
        timeout = self.settings_dict["OPTIONS"]["timeout"]
        deadline = time.monotonic() + timeout
        self.connection.execute(f"PRAGMA busy_timeout = {POLL_MILLISECONDS}")
        try:
            while True:
                try:
                    self.connection.execute("BEGIN IMMEDIATE")
                    return
                except sqlite3.OperationalError as error:
                    if not _is_busy(error) or time.monotonic() > deadline:
                        raise OperationalError(*error.args) from error
        finally:
            self.connection.execute(f"PRAGMA busy_timeout = {1000 * timeout}")


def _is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorname.startswith("SQLITE_BUSY")
