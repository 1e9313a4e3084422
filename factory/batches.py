"""Tools for the loop's steps, which handle many rows in one transaction."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.db import InterfaceError, OperationalError, connections, models, transaction

logger = logging.getLogger("headrace.loop")

Row = TypeVar("Row", bound=models.Model)
Key = TypeVar("Key")

# These say nothing about a row, so no row is blamed: the step fails and is tried again.
OUTAGES = (OperationalError, InterfaceError, ImproperlyConfigured)


def together_or_alone(
    keys: Sequence[Key],
    handle: Callable[[Sequence[Key]], object],
    set_aside: Callable[[Key, Exception], object],
) -> None:
    """Handle `keys` in one transaction, without letting a row that raises block the others.

    `handle` must read and lock its rows itself, as it may be called again after a rollback.
    """
    if not keys:
        return
    try:
        with transaction.atomic():
            handle(keys)
    except OUTAGES:
        raise
    except Exception as error:
        if len(keys) == 1:
            logger.exception("Setting %s aside", keys[0])
            with transaction.atomic():
                set_aside(keys[0], error)
            return
        middle = len(keys) // 2
        together_or_alone(keys[:middle], handle, set_aside)
        together_or_alone(keys[middle:], handle, set_aside)


def update_rows(rows: Sequence[Row], field_names: Iterable[str]) -> None:
    """Like `bulk_update`, whose CASE expressions cost many times more than these statements."""
    if not rows:
        return
    connection = connections["default"]
    meta, quote = rows[0]._meta, connection.ops.quote_name
    fields: list[Any] = [meta.get_field(name) for name in field_names]
    assignments = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    fields.append(meta.pk)
    key = quote(fields[-1].column)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quote(meta.db_table)} SET {assignments} WHERE {key} = %s",
            [
                [
                    field.get_db_prep_save(getattr(row, field.attname), connection)
                    for field in fields
                ]
                for row in rows
            ],
        )
