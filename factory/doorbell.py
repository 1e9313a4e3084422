"""Tells the scheduling loops to look. The database is the truth: a lost ring costs a second."""

import select
import time
from typing import Any

from django.db import connection

CHANNEL = "headrace"
NOTIFY = f"NOTIFY {CHANNEL}"

# Rings from this process, which SQLite does not report to the connection that made them.
_rings = 0


def ring() -> None:
    """Call in the transaction that gives a loop something to do."""
    global _rings
    _rings += 1
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(NOTIFY)


def rings() -> int:
    """How often this process has rung."""
    return _rings


class Listener:
    """Waits for a ring: NOTIFY on PostgreSQL, and any other connection's commit on SQLite."""

    def __init__(self) -> None:
        self._rings = _rings
        self._connection: Any = None
        self._data_version = 0
        self._last_ring = 0.0

    def wait(self, seconds: float) -> bool:
        """Return whether the bell has rung since the last call, waiting up to `seconds` for it."""
        rang_here, self._rings = self._rings != _rings, _rings
        connection.ensure_connection()
        if connection.connection is not self._connection:
            self._connection = connection.connection
            if connection.vendor == "postgresql":
                with connection.wrap_database_errors:
                    self._connection.execute(f"LISTEN {CHANNEL}")
            return True
        wait = self._notified if connection.vendor == "postgresql" else self._committed
        with connection.wrap_database_errors:
            return wait(0 if rang_here else seconds) or rang_here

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
                self._data_version, self._last_ring = version, now
                return True
            if now >= deadline:
                return False
            # One commit is soon followed by another, so look more often just after one.
            time.sleep(min(0.003 if now - self._last_ring < 0.2 else 0.02, deadline - now))
