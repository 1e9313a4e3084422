"""Reads and writes many rows at once, for the loop's steps, without the ORM's cost."""

import json
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.db import InterfaceError, OperationalError, connections, models, transaction

logger = logging.getLogger("headrace.loop")

Row = TypeVar("Row", bound=models.Model)
Key = TypeVar("Key")

# These say nothing about a row, so no row is blamed: the step fails and is tried again.
OUTAGES = (OperationalError, InterfaceError, ImproperlyConfigured)

_STORED_AS_GIVEN = {
    models.BigAutoField,
    models.BooleanField,
    models.CharField,
    models.PositiveIntegerField,
    models.PositiveSmallIntegerField,
    models.TextField,
}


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


def unlocked(rows: models.QuerySet[Row]) -> models.QuerySet[Row]:
    """Those that nobody has locked. Changing only these waits for no one, so cannot deadlock."""
    free = rows.select_for_update(skip_locked=True, of=["self"])
    return rows.model._base_manager.filter(pk__in=free.values("pk"))


def insert_rows(rows: Sequence[Row]) -> None:
    """Like `bulk_create`, at a fraction of its cost. For tables with a numeric key."""
    if not rows:
        return
    connection, meta = connections["default"], rows[0]._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    table, columns = meta.db_table, ", ".join(f'"{field.column}"' for field in fields)
    values = stored_values(rows, fields)
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                f"INSERT INTO {table} ({columns}) SELECT {columns} FROM {_unpacked(table)} "
                "RETURNING id",
                [_packed(fields, values)],
            )
            keys: Iterable[int] = [key for (key,) in cursor.fetchall()]
        else:
            placeholders = ", ".join(["%s"] * len(fields))
            cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({placeholders})", values)
            (last,) = cursor.execute("SELECT last_insert_rowid()").fetchone()
            keys = range(last - len(rows) + 1, last + 1)  # SQLite has one writer at a time
    for row, key in zip(rows, keys, strict=True):
        row.pk, row._state.adding, row._state.db = key, False, connection.alias


def update_rows(rows: Sequence[Row], field_names: Iterable[str]) -> None:
    """Like `bulk_update`, whose CASE expressions cost many times more than these statements."""
    if not rows:
        return
    connection, meta = connections["default"], rows[0]._meta
    fields: list[Any] = [*map(meta.get_field, field_names), meta.pk]
    *columns, key = (f'"{field.column}"' for field in fields)
    table, values = meta.db_table, stored_values(rows, fields)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            changes = ", ".join(f"{column} = given.{column}" for column in columns)
            # The planner cannot see into the JSON, and without the list would read the table.
            cursor.execute(
                f"UPDATE {table} stored SET {changes} FROM {_unpacked(table)} given "
                f"WHERE stored.{key} = given.{key} AND stored.{key} = ANY(%s)",
                [_packed(fields, values), [row[-1] for row in values]],
            )
        else:
            changes = ", ".join(f"{column} = %s" for column in columns)
            cursor.executemany(f"UPDATE {table} SET {changes} WHERE {key} = %s", values)


def delete_rows(rows: Sequence[Row]) -> None:
    """For those that nothing refers to."""
    if rows:
        table, places = rows[0]._meta.db_table, ", ".join(["%s"] * len(rows))
        with connections["default"].cursor() as cursor:
            cursor.execute(f"DELETE FROM {table} WHERE id IN ({places})", [r.pk for r in rows])


def stored_values(rows: Sequence[Row], fields: Sequence[Any]) -> list[list[Any]]:
    """Each row's values of these fields, as the database takes them."""
    columns = []
    for field in fields:
        column = [getattr(row, field.attname) for row in rows]
        if type(field) not in _STORED_AS_GIVEN:
            prepare = _preparer(field)
            column = [value if value is None else prepare(value) for value in column]
        columns.append(column)
    return [list(values) for values in zip(*columns, strict=True)]


def _preparer(field: Any) -> Callable[[Any], Any]:
    if type(field) is models.DateTimeField:
        return _stored_time
    return partial(field.get_db_prep_save, connection=connections["default"])


@lru_cache(maxsize=256)  # most of a batch's times are the same `now`
def _stored_time(time: datetime) -> str:
    return str(connections["default"].ops.adapt_datetimefield_value(time))


def _packed(fields: Sequence[Any], values: list[list[Any]]) -> str:
    """All the rows as one parameter, as the driver spends most of its time on each parameter."""
    columns = [field.column for field in fields]
    records = [
        {column: value for column, value in zip(columns, row, strict=True) if value is not None}
        for row in values
    ]
    return json.dumps(records, ensure_ascii=False, separators=(",", ":"), default=_as_text)


def _as_text(value: object) -> str:
    if isinstance(value, UUID):
        return value.hex
    raise TypeError(f"A {type(value).__name__} cannot be saved in a batch.")


def _unpacked(table: str) -> str:
    return f"json_populate_recordset(NULL::{table}, %s)"


class Columns(Generic[Row]):
    """One model's part of a hand-written SELECT. Unlike `raw()`, it finds its conversions once."""

    def __init__(
        self, model: type[Row], alias: str, *, only: Collection[str] = (), but: Collection[str] = ()
    ) -> None:
        self._model, self._alias = model, alias
        self._fields: list[Any] = [
            field
            for field in model._meta.concrete_fields
            if field.name not in but and (field.name in only or not only)
        ]
        self._names = [field.attname for field in self._fields]

    def __str__(self) -> str:
        return ", ".join(f'{self._alias}."{field.column}"' for field in self._fields)

    def read(self, row: Iterator[Any]) -> Row:
        """Takes its own columns from `row`, and leaves the rest."""
        connection, values = connections["default"], list(islice(row, len(self._fields)))
        for position, column, convert in self._conversions:
            if values[position] is not None:
                values[position] = convert(values[position], column, connection)
        return self._model.from_db(connection.alias, self._names, values)

    @cached_property
    def _conversions(self) -> list[tuple[int, Any, Any]]:
        connection = connections["default"]
        columns = [field.get_col(self._alias) for field in self._fields]
        return [
            (position, column, convert)
            for position, column in enumerate(columns)
            for convert in connection.ops.get_db_converters(column)
            + column.get_db_converters(connection)
        ]
