"""One statement's SQL for SQLite, and the Python functions that it calls."""

import marshal
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING, Any

from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.queries.values import VOLATILE, Cells, Value
from factory.connectors.databases.tsql.types import storage

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

MAX_ARGUMENTS = 100  # SQLite's functions take 127


def pack(*cells: Any) -> str:
    """Several values as one, for where SQLite has room for only one."""
    return b2a_base64(marshal.dumps(cells, 2), newline=False).decode()


@lru_cache(maxsize=8)
def unpack(packed: str) -> tuple[Any, ...]:
    return marshal.loads(a2b_base64(packed))  # type: ignore[no-any-return]


class Plan:
    """Each layer of a query is a common table expression, since SQLite's parser nests little."""

    def __init__(self, database: "Database") -> None:
        self.database = database
        self.layers: dict[str, str] = {}
        self.tracks_rows = False  # whether layers pass on the ids of their tables' rows
        self.writes = False  # as NEXT VALUE FOR does
        self.tables: set[str] = set()  # that it reads
        self.emitted: set[str] = set()  # the traits of all that SQLite computes
        self.max_recursion = 100
        self.nesting = 0  # of views
        self.schema = database.state.frame.schema  # of the routine or the view that is compiled
        self._names = count(1)
        self._functions: list[Callable[..., Any]] = []  # the database holds them weakly

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._names)}"

    def in_scope(self, name: Name) -> Name:
        return self.database.in_scope(name, self.schema)

    def layer(self, sql: str, *, once: bool = False, name: str = "") -> str:
        name = name or self.name("q")
        self.layers[name] = f"{'' if once else 'NOT '}MATERIALIZED ({sql})"
        return name

    def emit(self, value: Value) -> str:
        self.emitted |= value.traits
        if value.sql:
            return value.sql
        encode, compute, leaves = storage.encoder(value.type), value.compute, value.leaves
        is_long = len(leaves) > MAX_ARGUMENTS

        def function(*given: Any) -> Any:
            cells = [cell for part in given for cell in unpack(part)] if is_long else given
            return encode(compute(dict(zip(leaves, cells, strict=False))))

        self._functions.append(function)
        groups = (leaves[n : n + MAX_ARGUMENTS] for n in range(0, len(leaves), MAX_ARGUMENTS))
        arguments = [f"tsql_pack({', '.join(each)})" for each in groups] if is_long else leaves
        name = "tsql_each" if VOLATILE in value.traits else "tsql"
        return f"{name}({', '.join([str(self.database.register(function)), *arguments])})"

    def read(self, sql: str) -> Iterator[Sequence[Any]]:
        layers = ", ".join(f"{name} AS {body}" for name, body in self.layers.items())
        session = self.database.session
        with session.explained(), closing(session.new_cursor()) as cursor:
            yield from cursor.execute(f"WITH RECURSIVE {layers} {sql}" if layers else sql)

    def cells(self, values: Iterable[Value]) -> Callable[[], Cells]:
        """For expressions outside any query. Only their subqueries need SQLite."""
        leaves = list(dict.fromkeys(each for value in values for each in value.leaves))
        sql = f"SELECT {', '.join(leaves)}"
        return (lambda: dict(zip(leaves, *self.read(sql), strict=True))) if leaves else dict

    def evaluator(self, value: Value) -> Callable[[], Any]:
        cells = self.cells([value])
        return lambda: value.compute(cells())
