"""PIVOT and UNPIVOT."""

from sqlglot import exp

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import aggregates, conditions, parsing
from factory.connectors.databases.tsql.queries.expressions import sized
from factory.connectors.databases.tsql.queries.scopes import Field, Scope, Source, layer
from factory.connectors.databases.tsql.queries.values import apply, leaf
from factory.connectors.databases.tsql.queries.windows import sort_key
from factory.connectors.databases.tsql.types.base import INT, SYSNAME

# How sqlglot would name the columns.
_NAMING = ("columns", "pivot_column_naming", "value_columns_first")


def turned(outer: Scope, source: Source, pivots: list[exp.Pivot]) -> Source:
    for pivot in pivots:
        parsing.only(pivot, "expressions", "fields", "unpivot", "alias", *_NAMING)
        if len(pivot.expressions) != 1 or len(pivot.fields) != 1:
            raise parsing.unknown(pivot)
        turn = _unpivot if pivot.unpivot else _pivot
        source = turn(outer.inner(source.fields), source, *pivot.expressions, *pivot.fields)
        source = source.named(pivot.alias)
    return source


def _others(scope: Scope, *nodes: exp.Expr) -> list[Field]:
    used = {scope.find(each)[1] for node in nodes for each in node.find_all(exp.Column)}
    return [Field(f.name, f.value) for f in scope.fields if f not in used and not f.is_hidden]


def _pivot(scope: Scope, source: Source, call: exp.Expr, among: exp.Expr) -> Source:
    fields, subject = _others(scope, call, among.this), scope.value(among.this)
    keys = ", ".join(sort_key(scope, each.value) for each in fields)
    for name in (each.name for each in among.expressions):
        wanted = scope.convert(sized("nvarchar", name), subject.type)
        holds = scope.plan.emit(conditions.compare(scope, "=", subject, wanted))
        filtered = f"{{}} FILTER (WHERE {holds.replace('{', '{{').replace('}', '}}')})".format
        fields.append(Field(name, aggregates.aggregate(scope, call, filtered)))
    return layer(scope.plan, fields, f"FROM {source}" + f" GROUP BY {keys}" * bool(keys)).open()


def _unpivot(scope: Scope, source: Source, holder: exp.Expr, among: exp.Expr) -> Source:
    columns = [scope.find(exp.column(each.name))[1] for each in among.expressions]
    if len({str(each.value.type) for each in columns}) > 1:
        raise failure(8167, "The columns in an UNPIVOT's list must have the same type.")
    alias = scope.plan.name("s")
    at = leaf(INT, f"{alias}.key")
    value = apply(
        columns[0].value.type,
        lambda n, *cells: cells[n],
        at,
        *(c.value for c in columns),
        strict=False,
    )
    name = apply(SYSNAME, lambda n: columns[n].name, at)
    others = _others(scope, *(exp.column(each.name) for each in columns))
    fields = [*others, Field(holder.name, value), Field(among.this.name, name)]
    places = f"json_each('{[0] * len(columns)}') AS {alias}"
    rest = f"FROM {source} CROSS JOIN {places} WHERE {scope.plan.emit(value)} IS NOT NULL"
    return layer(scope.plan, fields, rest).open()
