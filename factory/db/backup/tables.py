"""Rows in a form that does not depend on the database. Encrypted values stay encrypted."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from django.db import connection, models
from django.db.models.functions import Cast

BATCH = 500

Model = type[models.Model]


def tables_of(apps: Any) -> list[Model]:
    return [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]


def file_of(model: Model) -> str:
    return f"tables/{model._meta.db_table}.jsonl"


def read(model: Model) -> Iterator[Iterable[Any]]:
    """The column names, then each row."""
    fields = model._meta.concrete_fields
    yield [field.column for field in fields]
    stored = [Cast(f.attname, models.TextField()) if _is_text(f) else f.attname for f in fields]
    yield from model._base_manager.order_by("pk").values_list(*stored).iterator(BATCH)


def write(model: Model, lines: Iterator[list[Any]]) -> int:
    by_column = {field.column: field for field in model._meta.concrete_fields}
    fields, quote = [by_column[column] for column in next(lines)], connection.ops.quote_name
    insert = (
        f"INSERT INTO {quote(model._meta.db_table)} "
        f"({', '.join(quote(str(field.column)) for field in fields)}) "
        f"VALUES ({', '.join(['%s'] * len(fields))})"
    )
    count = 0
    with connection.cursor() as cursor:
        while rows := list(islice(lines, BATCH)):
            cursor.executemany(insert, [list(map(_prepare, fields, row)) for row in rows])
            count += len(rows)
    return count


def _prepare(field: Any, value: Any) -> Any:
    if value is None or _is_text(field):
        return value
    return field.get_db_prep_save(field.to_python(value), connection)


def _is_text(field: Any) -> bool:
    return bool(field.get_internal_type() == "TextField")


def last_ids(all_models: Iterable[Model]) -> dict[str, int]:
    """The highest id that each table has given out, whether or not that row still exists."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
            last = dict(cursor.fetchall())
            return {table: last[table] for table in _numbered(all_models) if last.get(table)}
        last = {}
        for table in _numbered(all_models):
            cursor.execute(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))", [table]
            )
            last[table] = cursor.fetchone()[0]
        return {table: value for table, value in last.items() if value}


def continue_ids(last: dict[str, int]) -> None:
    """History refers to deleted triggers by id, so a new one must not get such an id."""
    with connection.cursor() as cursor:
        for table, value in last.items():
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, value])
            else:
                cursor.execute(
                    "SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, value]
                )


def _numbered(all_models: Iterable[Model]) -> list[str]:
    return [model._meta.db_table for model in all_models if model._meta.auto_field]
