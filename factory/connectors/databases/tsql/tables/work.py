"""A compiled statement, and reading a query's rows for one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.queries import selects
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Field, Scope
from factory.connectors.databases.tsql.queries.values import Cells, Value, leaf
from factory.connectors.databases.tsql.types.base import ANY

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.tables.outputs import Output


@dataclass
class Work:
    run: Callable[[], int]
    # Whether it writes what other connections see, and so waits its turn. None if it only reads.
    is_shared: bool | None = True
    defines: bool = False  # tables, which later statements need in order to be compiled
    # Runs ahead of it, outside its transaction.
    before: Callable[[], None] = lambda: None
    outputs: Sequence["Output"] = ()


def each_row(
    plan: Plan, node: exp.Expr, wanted: Callable[[Scope], Iterable[Value]]
) -> Callable[[], Iterator[Cells]]:
    """What `wanted` compiles can then be computed for each row, in turn and only if needed."""
    leaves: dict[str, None] = {}
    if not isinstance(node, exp.Select):
        raise Untranslatable("this kind of query here")

    def items(scope: Scope) -> list[Field]:
        leaves.update(dict.fromkeys(each for value in wanted(scope) for each in value.leaves))
        return [Field("", leaf(ANY, each)) for each in leaves or ["1"]]

    relation = selects.select(Scope(plan), node, items)
    return lambda: (dict(zip(leaves, row, strict=False)) for row in relation.rows())
