"""Workers wait out a database that is busy or down, so that it costs them no attempt."""

import logging
import time
from collections.abc import Callable
from typing import Any, TypeVar

from django import db

from factory import encryption
from factory.db.bulk import OUTAGES

logger = logging.getLogger("headrace.worker")

T = TypeVar("T")

PAUSE_SECONDS = 1.0
REPEATABLE = ("SELECT", "UPDATE")


def persistently(action: Callable[[], T], again: Callable[[], T] | None = None) -> T:
    """Call `action` until it succeeds, or after its first failure `again`."""
    failed = False
    while True:
        try:
            return again() if failed and again else action()
        except OUTAGES as error:
            if not failed:
                logger.error("The database cannot be used; trying again: %s", error)
            failed = True
            db.connection.close()
            time.sleep(PAUSE_SECONDS)


def patient_statements(
    execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]
) -> Any:
    """An `execute_wrapper` for an activity's own use of the database, such as reading a secret."""
    connection, cursor = context["connection"], context["cursor"]
    if connection.in_atomic_block or not sql.lstrip().startswith(REPEATABLE):
        return execute(sql, params, many, context)

    def on_a_new_connection() -> Any:
        cursor.cursor = connection.cursor().cursor
        is_listed = isinstance(params, list | tuple)
        renewed = list(map(encryption.renewed, params)) if is_listed else params
        return execute(sql, renewed, many, context)

    return persistently(lambda: execute(sql, params, many, context), on_a_new_connection)
