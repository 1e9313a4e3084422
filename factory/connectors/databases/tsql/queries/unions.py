"""UNION, EXCEPT and INTERSECT, and VALUES."""

from dataclasses import replace

from sqlglot import exp

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import commons, ordering, parsing, selects
from factory.connectors.databases.tsql.queries.scopes import (
    QUERIES,
    Field,
    Relation,
    Scope,
    compiles,
    layer,
)
from factory.connectors.databases.tsql.queries.values import Value
from factory.connectors.databases.tsql.queries.windows import sort_key
from factory.connectors.databases.tsql.types.base import common

MAX_TERMS = 400  # SQLite takes 500
_KEPT = {
    "UNION": "",
    "EXCEPT": " HAVING max(side) = 0",
    "INTERSECT": " HAVING min(side) < max(side)",
}


@compiles(exp.Union, exp.Except, exp.Intersect, among=QUERIES)
def _combined(outer: Scope, node: exp.SetOperation) -> Relation:
    parsing.only(node, "this", "expression", "distinct", *selects.ENDINGS)
    outer = commons.with_commons(outer, node)
    terms: list[tuple[str, Relation]] = []
    for word, branch in commons.branches(node):
        relation = outer.query(branch)
        if word == "INTERSECT":  # which binds first
            word, before = terms.pop()
            relation = _of(outer, "INTERSECT", [before, relation])
        terms.append((word, relation))
    word, run = "UNION ALL", [terms[0][1]]
    for following, relation in terms[1:]:
        if following != word and len(run) > 1:
            run = [_of(outer, word, run)]
        word, run = following, [*run, relation]
    source = (_of(outer, word, run) if len(run) > 1 else run[0]).open()
    order = ordering.read(outer.inner(source.fields), node, source.fields)
    return selects.finish(outer, node, source.fields, f"FROM {source}", order)


def _of(scope: Scope, word: str, relations: list[Relation]) -> Relation:
    sources = [each.open() for each in relations]
    rows = [[each.value for each in source.fields if not each.is_hidden] for source in sources]
    stacked = stack(scope, rows, [f"FROM {source}" for source in sources])
    named = zip(stacked.fields, relations[0].visible, strict=True)
    stacked = replace(stacked, fields=[replace(a, name=b.name, table=b.table) for a, b in named])
    if word == "UNION ALL":
        return stacked
    source = stacked.open()
    keys = ", ".join(sort_key(scope, each.value) for each in source.fields)
    return layer(scope.plan, source.fields, f"FROM {source} GROUP BY {keys}{_KEPT[word]}")


def stack(scope: Scope, rows: list[list[Value]], rests: list[str]) -> Relation:
    """One select after the other, in common types. All but the first have the `side` 1."""
    if len({len(row) for row in rows}) != 1:
        raise failure(205, "All rows or queries that are combined must have as many columns.")
    plan, kinds = (
        scope.plan,
        [common(each.type for each in cells) for cells in zip(*rows, strict=True)],
    )
    terms: list[str] = []
    for row, rest in zip(rows, rests, strict=True):
        converted = list(map(scope.convert, row, kinds))
        cells = [f"{plan.emit(value)} AS c{n}" for n, value in enumerate(converted)]
        terms.append(f"SELECT {', '.join(cells)}, {int(bool(terms))} AS side {rest}")
    while len(terms) > MAX_TERMS:
        parts = (terms[n : n + MAX_TERMS] for n in range(0, len(terms), MAX_TERMS))
        terms = [f"SELECT * FROM {plan.layer(' UNION ALL '.join(part))}" for part in parts]
    return Relation(plan, plan.layer(" UNION ALL ".join(terms)), [Field("", v) for v in converted])


@compiles(exp.Values, among=QUERIES)
def _values(scope: Scope, node: exp.Values) -> Relation:
    rows = [list(map(scope.value, row.expressions)) for row in node.expressions]
    return stack(scope, rows, [""] * len(rows))
