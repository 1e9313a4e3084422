"""Tables of numbers that are made from the many rows that SQL Server's own objects have in sys."""

import math
from collections.abc import Iterable

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.queries import sources
from factory.connectors.databases.tsql.queries.aggregates import is_aggregate
from factory.connectors.databases.tsql.queries.scopes import Scope, Source, compiles
from factory.connectors.databases.tsql.types.base import BIGINT

# Fewer than any database has.
ROWS = {"sys.all_columns": 4000, "sys.all_objects": 1700, "sys.columns": 400, "sys.objects": 50}
MOST = 2_000_000
_FUNCTION = "SYSTEM ROWS"


def replaced(node: exp.Select) -> exp.Select:
    """Where it reads such views whole, an equal query that does not, as their rows are not here."""
    first, joins = node.args.get("from_"), node.args.get("joins") or []
    if not first or node.args.get("where") or any(each.args.get("on") for each in joins):
        return node
    tables = [each.this for each in (first, *joins)]
    names = [sources.name_of(t).key for t in tables if isinstance(t, exp.Table) and t.db]
    if not (known := [name for name in names if name in ROWS]):
        return node
    node, limit = node.copy(), node.args.get("limit")
    node.set("joins", None)
    for window in node.find_all(exp.Window):
        if window.this.name.upper() == "ROW_NUMBER" and not window.args.get("partition_by"):
            window.set("order", exp.Order(expressions=[exp.Ordered(this=exp.Literal.number(0))]))
    is_counted = limit and limit.expression and not limit.args.get("limit_options")
    is_plain = not any(node.args.get(key) for key in ("distinct", "group", "laterals", "order"))
    if not (is_counted and is_plain and len(known) == len(tables)) or any(
        map(_reads_rows, node.expressions)
    ):
        raise _refusal(f"all the rows of {known[0]}")
    sure = exp.Literal.number(min(math.prod(ROWS[name] for name in known), MOST))
    rows = exp.Anonymous(this=_FUNCTION, expressions=[node.args["limit"].expression.copy(), sure])
    node.set("from_", exp.From(this=exp.Table(this=rows)))
    return node


def _reads_rows(node: exp.Expr) -> bool:
    def reads(part: exp.Expr) -> bool:
        if isinstance(part, exp.Window):
            return bool(part.this.name.upper() != "ROW_NUMBER")
        return isinstance(part, exp.Column | exp.Star) or is_aggregate(part)

    return any(map(reads, node.walk()))


def _refusal(what: str) -> Untranslatable:
    return Untranslatable(f"{what} (GENERATE_SERIES gives numbers)")


@compiles(_FUNCTION, among=sources.TABLE_FUNCTIONS)
def _rows(scope: Scope, node: exp.Anonymous, name: Name) -> Source:
    wanted, sure = scope.value(node.expressions[0]), int(node.expressions[1].name)

    def rows(count: int | None) -> Iterable[tuple[int]]:
        if (count or 0) > sure:
            raise _refusal(f"more than {sure:,} rows of these system views")
        return zip(range(count or 0), strict=True)

    return sources.computed(scope.plan, [("n", BIGINT)], rows, scope.convert(wanted, BIGINT))
