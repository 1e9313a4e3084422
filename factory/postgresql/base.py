"""Django's PostgreSQL backend, reading times with the driver's compiled code."""

from typing import Any

import psycopg
from django.db.backends.postgresql import base

_TIMESTAMP = psycopg.adapters.types["timestamptz"].oid
_LOADER: Any = psycopg.adapters.get_loader(_TIMESTAMP, psycopg.pq.Format.TEXT)


class DatabaseWrapper(base.DatabaseWrapper):
    """Django's own loader is Python, and only adds a zone. Our connections are always in UTC."""

    def create_cursor(self, name: str | None = None) -> Any:
        cursor = super().create_cursor(name)
        cursor.adapters.register_loader(_TIMESTAMP, _LOADER)
        return cursor
