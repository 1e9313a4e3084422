"""WITH, and its recursion."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import lists, parsing
from factory.connectors.databases.tsql.queries.scopes import (
    QUERIES,
    Field,
    Relation,
    Scope,
    Source,
    layer,
    renamed,
    require_names,
)
from factory.connectors.databases.tsql.queries.values import apply, constant
from factory.connectors.databases.tsql.types.base import BIGINT


def branches(node: exp.Expr) -> list[tuple[str, exp.Expr]]:
    """The queries that are combined, each with the operator before it."""
    found = []
    while isinstance(node, exp.SetOperation):
        word = node.key.upper() + " ALL" * (not node.args.get("distinct"))
        if word in ("EXCEPT ALL", "INTERSECT ALL"):
            raise Untranslatable(word)
        found.append((word, node.expression))
        node = node.this
    return [("", node), *reversed(found)]


def with_commons(outer: Scope, node: exp.Expr) -> Scope:
    for option in node.args.get("options") or ():
        if option.name.upper() == "MAXRECURSION":
            outer.plan.max_recursion = int(option.expression.name)
    for each in clause.expressions if (clause := node.args.get("with_")) else ():
        parsing.only(each, "this", "alias")
        is_recursive = _reads(each.this, each.alias)
        relation = _recursive(outer, each) if is_recursive else outer.query(each.this)
        relation = replace(relation, fields=renamed(relation.fields, each.alias_column_names))
        require_names(relation.fields, each.alias)
        outer = _knowing(outer, each.alias, relation.open)
    return outer


def _knowing(scope: Scope, name: str, source: Callable[[], Source]) -> Scope:
    return Scope(scope.plan, [], scope, {**scope.commons, name.lower(): source})


def _reads(query: exp.Expr, name: str) -> bool:
    tables = (each for each in query.find_all(exp.Table) if isinstance(each.this, exp.Identifier))
    return any(not each.db and each.name.lower() == name.lower() for each in tables)


def _recursive(outer: Scope, common: exp.CTE) -> Relation:
    plan, parts = outer.plan, branches(common.this.unnest())
    steps = [query.unnest() for _, query in parts if _reads(query, common.alias)]
    first = common.this.unnest()
    for _ in steps:
        first = first.this
    if (
        len(steps) == len(parts)
        or _reads(first, common.alias)
        or any(word != "UNION ALL" for word, _ in parts[-len(steps) :])
    ):
        raise failure(252, f"'{common.alias}' needs its first rows, and then UNION ALL.")
    anchor = outer.query(first).open()
    fields = [
        Field(each.name, outer.convert(each.value, each.value.type.plain))
        for each in renamed(anchor.fields, common.alias_column_names)
        if not each.is_hidden
    ]
    start = layer(plan, [*fields, Field("", constant(BIGINT, 0), is_hidden=True)], f"FROM {anchor}")
    whole = Relation(plan, plan.name("q"), start.fields)
    terms = [f"SELECT * FROM {start.name}", *(_step(outer, common, whole, each) for each in steps)]
    plan.layer(" UNION ALL ".join(terms), name=whole.name)
    return replace(whole, fields=fields)


def _step(outer: Scope, common: exp.CTE, whole: Relation, node: exp.Expr) -> str:
    parsing.only(node, "expressions", "from_", "joins", "laterals", "where")
    plan, source = outer.plan, replace(whole.open(), is_fixed=True)

    def deeper(depth: int) -> int:
        if 0 < plan.max_recursion <= depth:
            raise failure(530, f"The maximum recursion {plan.max_recursion} has been exhausted.")
        return depth + 1

    def items(scope: Scope) -> list[Field]:
        fields = lists.fields_of(scope, node.expressions)
        if len(fields) != len(whole.visible):
            raise failure(205, f"The parts of '{common.alias}' must have as many columns.")
        for own, wanted in zip(fields, whole.visible, strict=True):
            if own.value.type.name != "null" and str(own.value.type) != str(wanted.value.type):
                raise failure(
                    240,
                    "Types don't match between the anchor and the recursive part in column "
                    f"'{wanted.name}' of '{common.alias}': {wanted.value.type} and "
                    f"{own.value.type}.",
                )
        return [*fields, Field("", apply(BIGINT, deeper, source.fields[-1].value))]

    step = QUERIES[exp.Select](_knowing(outer, common.alias, lambda: source), node, items)
    # SQLite wants the recursion named in the select itself.
    return plan.layers.pop(step.name).partition("(")[2][:-1]
