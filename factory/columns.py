"""Reads model instances out of the rows of a hand-written join."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, Generic, TypeVar

from django.db import connections, models

Row = TypeVar("Row", bound=models.Model)


class Columns(Generic[Row]):
    """One table's part of a SELECT list. Unlike `raw()`, it works out its conversions only once."""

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
