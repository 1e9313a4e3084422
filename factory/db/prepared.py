"""Queries that the loop makes in every turn. The ORM takes far longer over them than the database.

`prepared` turns a function that gives a queryset into one that gives its rows, and has the ORM
write its SQL only once. It does so from marked values, whose places it then fills with real ones.
So the function may only pass its positional arguments on to filters: keys, text, times, None, or
collections of those. Its keyword arguments are taken as they are, and should have few values.
"""

from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime, timedelta
from functools import wraps
from itertools import count
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.db import connections
from django.db.models import QuerySet

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

FEW = 4  # values in a collection. A larger batch shares the ORM's cost.
_MARKS: dict[type, Callable[[int], Any]] = {
    int: lambda n: 2_000_000_000 + n,
    str: lambda n: f"\x01{n}",
    UUID: lambda n: UUID(int=n + 1),
    datetime: lambda n: datetime(9000, 1, 1, tzinfo=UTC) + timedelta(seconds=n),
}


def _is_many(argument: Any) -> bool:
    return isinstance(argument, Collection) and not isinstance(argument, str)


def _values(arguments: Collection[Any]) -> list[Any]:
    groups = (each if _is_many(each) else [each] for each in arguments)
    return [value for group in groups for value in group if value is not None]


def _marked(argument: Any, numbers: Iterator[int]) -> Any:
    if _is_many(argument):
        return [_marked(each, numbers) for each in argument]
    return argument if argument is None else _MARKS[type(argument)](next(numbers))


def _stored(value: Any, connection: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    is_spelled = isinstance(value, UUID) and not connection.features.has_native_uuid_field
    return value.hex if is_spelled else value


class _Statement:
    """A queryset that keeps its compiler, which keeps its SQL."""

    def __init__(self, rows: Any, marks: list[Any], connection: Any) -> None:
        self._rows, self._connection = rows.all(), connection
        compiler = self._rows.query.get_compiler(connection=connection)
        sql, self._parameters = compiler.as_sql()
        numbers = {_stored(mark, connection): n for n, mark in enumerate(marks)}
        self._places = [numbers.get(each) for each in self._parameters]
        if set(numbers.values()) - set(self._places):
            raise ValueError(f"An argument does not reach the database as it is: {sql}")
        converters = compiler.get_converters([each for each, *_ in compiler.select])
        compiler.as_sql = lambda: (sql, self._parameters)
        compiler.get_converters = lambda _: converters
        self._rows.query.get_compiler = lambda *_, **__: compiler

    def rows(self, values: list[Any]) -> list[Any]:
        self._parameters = [
            each if n is None else _stored(values[n], self._connection)
            for each, n in zip(self._parameters, self._places, strict=True)
        ]
        return list(self._rows._iterable_class(self._rows))


def prepared(build: Callable[Arguments, "QuerySet[Any, Row]"]) -> Callable[Arguments, list[Row]]:
    @wraps(build)
    def rows(*arguments: Any, **fixed: Any) -> list[Row]:
        values, connection = _values(arguments), connections["default"]
        sizes = [len(each) if _is_many(each) else each is not None for each in arguments]
        if any(_is_many(each) and not 0 < len(each) <= FEW for each in arguments):
            return list(build(*arguments, **fixed))
        # A connection belongs to one thread.
        known = vars(connection).setdefault("prepared_statements", {})
        if (shape := (build, *sizes, *map(type, values), *fixed.items())) not in known:
            numbers = count()
            marked: Any = [_marked(each, numbers) for each in arguments]
            known[shape] = _Statement(build(*marked, **fixed), _values(marked), connection)
        return known[shape].rows(values)  # type: ignore[no-any-return]

    return rows
