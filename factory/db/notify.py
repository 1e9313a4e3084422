"""Tells the scheduling loops to look. The database is the truth: a lost message costs a second."""

import select
import time
from typing import Any

from django.db import connection

CHANNEL = "headrace"
NOTIFY = f"NOTIFY {CHANNEL}"

# Messages from this process, which SQLite does not report to the connection that made them.
_sent = 0


def send() -> None:
    """Call in the transaction that gives a loop something to do."""
    global _sent
    _sent += 1
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(NOTIFY)


def sent() -> int:
    """How many messages this process has sent."""
    return _sent


class Listener:
    """Waits for a message: NOTIFY on PostgreSQL, and any other connection's commit on SQLite."""

    def __init__(self) -> None:
        self._sent = _sent
        self._connection: Any = None
        self._data_version = 0
        self._last_commit = 0.0

    def wait(self, seconds: float) -> bool:
        """Return whether a message has come since the last call, waiting up to `seconds` for it."""
        sent_here, self._sent = self._sent != _sent, _sent
        connection.ensure_connection()
        if connection.connection is not self._connection:
            self._connection = connection.connection
            if connection.vendor == "postgresql":
                with connection.wrap_database_errors:
                    self._connection.execute(f"LISTEN {CHANNEL}")
            return True
        wait = self._notified if connection.vendor == "postgresql" else self._committed
        with connection.wrap_database_errors:
            return wait(0 if sent_here else seconds) or sent_here

    def _notified(self, seconds: float) -> bool:
        if list(self._connection.notifies(timeout=0)):
            return True
        select.select([self._connection], [], [], seconds)
        return bool(list(self._connection.notifies(timeout=0)))

    def _committed(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while True:
            now = time.monotonic()
            (version,) = self._connection.execute("PRAGMA data_version").fetchone()
            if version != self._data_version:
                self._data_version, self._last_commit = version, now
                return True
            if now >= deadline:
                return False
            # One commit is soon followed by another, so look more often just after one.
            time.sleep(min(0.003 if now - self._last_commit < 0.2 else 0.02, deadline - now))
