"""SELECT."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sqlglot import exp

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import (
    commons,
    documents,
    joins,
    lists,
    ordering,
    parsing,
    tallies,
)
from factory.connectors.databases.tsql.queries.aggregates import is_aggregate
from factory.connectors.databases.tsql.queries.grouping import Grouping
from factory.connectors.databases.tsql.queries.scopes import (
    QUERIES,
    Field,
    Relation,
    Scope,
    compiles,
    layer,
)
from factory.connectors.databases.tsql.queries.windows import sort_key

ENDINGS = ("with_", "order", "limit", "offset", "options", "for_")
CLAUSES = (
    "expressions",
    "distinct",
    "into",
    "from_",
    "joins",
    "laterals",
    "where",
    "group",
    "having",
)
# Gives what is selected, in place of the select list.
Items = Callable[[Scope], list[Field]]


def _own_nodes(node: exp.Select) -> Iterator[exp.Expr]:
    """Those that may be this query's aggregates."""
    for part in filter(None, (*node.expressions, node.args.get("order"))):
        yield from part.walk(prune=lambda each: isinstance(each, exp.Query))


@compiles(exp.Select, among=QUERIES)
def select(outer: Scope, node: exp.Select, items: Items | None = None) -> Relation:
    parsing.only(node, *CLAUSES, *ENDINGS)
    if distinct := node.args.get("distinct"):
        parsing.only(distinct)
    node = tallies.replaced(node)
    outer = commons.with_commons(outer, node)
    scope, rest = joins.read(outer, node)
    group, having = node.args.get("group"), node.args.get("having")
    if group or having or any(map(is_aggregate, _own_nodes(node))):
        scope = replace(scope, grouping=Grouping(scope, group))
    fields = items(scope) if items else lists.fields_of(scope, node.expressions)
    if not (scope.grouping or distinct or items):
        fields += [each for each in scope.fields if each.is_hidden and not each.name]
    order = ordering.read(scope, node, [] if items else fields)
    if distinct and order:
        _require_selected(node, order, fields)
    kept = f" WHERE {scope.plan.emit(scope.condition(having.this))}" if having else ""
    if scope.grouping:
        # Aggregates were gathered as all this was compiled.
        rest = scope.grouping.close(rest) + kept
    if scope.grouping or distinct:
        fields = [replace(each, target=None, column="") for each in fields]
    return finish(outer, node, fields, rest, order, is_distinct=bool(distinct))


def _require_selected(node: exp.Select, order: ordering.Order, fields: list[Field]) -> None:
    written, read = [each.unalias() for each in node.expressions], [f.value.leaves for f in fields]
    for (value, _), ordered in zip(order, node.args["order"].expressions, strict=True):
        if value.leaves not in read and ordered.this not in written:
            raise failure(145, "With SELECT DISTINCT, what is sorted by must be selected.")


def finish(
    outer: Scope,
    node: exp.Expr,
    fields: list[Field],
    rest: str,
    order: ordering.Order,
    *,
    is_distinct: bool = False,
) -> Relation:
    """DISTINCT, ORDER BY, TOP and FOR."""
    plan = outer.plan
    if order or is_distinct:
        more = [Field("", value) for value, _ in order if all(value is not f.value for f in fields)]
        source = layer(plan, [*fields, *more], rest).open()
        moved = {id(a.value): b.value for a, b in zip([*fields, *more], source.fields, strict=True)}
        fields, rest = source.fields[: len(fields)], f"FROM {source}"
        order = [(moved[id(value)], descends) for value, descends in order]
        if is_distinct:
            rest += f" GROUP BY {', '.join(sort_key(outer, each.value) for each in fields)}"
    relation = ordering.arranged(outer, node, fields, rest, order)
    return documents.of(relation, clause) if (clause := node.args.get("for_")) else relation


@compiles(exp.Subquery, among=QUERIES)
def _bracketed(outer: Scope, node: exp.Subquery) -> Relation:
    outer = commons.with_commons(outer, node)
    relation = outer.query(node.this)
    if not any(node.args.get(key) for key in ENDINGS[1:]):
        return relation
    source = relation.open()
    order = ordering.read(outer.inner(source.fields), node, source.fields)
    return finish(outer, node, source.fields, f"FROM {source}", order)
