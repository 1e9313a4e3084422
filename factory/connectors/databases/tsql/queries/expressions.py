"""Literals, names, CASE and subqueries."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import conditions, parsing
from factory.connectors.databases.tsql.queries.scopes import Scope, compiles
from factory.connectors.databases.tsql.queries.values import (
    SUBQUERY,
    UNSTEADY,
    VOLATILE,
    Cells,
    Value,
    apply,
    changing,
    constant,
    fused,
    leaf,
)
from factory.connectors.databases.tsql.state import SYSTEM
from factory.connectors.databases.tsql.types import code_pages, collation, storage
from factory.connectors.databases.tsql.types.base import (
    ANY,
    FLOAT,
    INTEGERS,
    MAX,
    MAX_PRECISION,
    MONEY,
    NULL,
    Type,
)
from factory.connectors.databases.tsql.types.numbers import fit_number

# Functions that are written without brackets.
BARE = {"CURRENT_TIMESTAMP", "CURRENT_USER", "SESSION_USER", "SYSTEM_USER", "USER", "CURRENT_DATE"}


def sized(name: str, value: Any) -> Value:
    kind = Type(name, max(len(value), 1))
    return constant(kind if kind.size <= kind.longest else Type(name, MAX), value)


@compiles(exp.Literal, exp.National)
def _literal(scope: Scope, node: exp.Expr) -> Value:
    text = node.name
    if isinstance(node, exp.National):
        return sized("nvarchar", storage.units(text))
    if node.is_string:
        return sized("varchar", code_pages.narrowed(storage.units(text)))
    if text[0] in "$£€¥":
        return constant(MONEY, fit_number(MONEY)(Decimal(text[1:])))
    if "e" in text.lower():
        return constant(FLOAT, fit_number(FLOAT)(text))
    number = Decimal(text)
    kind = storage.type_of_value(number)
    if kind.size > MAX_PRECISION:
        raise failure(1007, f"The number '{text[:60]}' has more than {MAX_PRECISION} digits.")
    is_int = "." not in text and int(number) in INTEGERS["int"]
    return constant(Type("int", kind.size), int(number)) if is_int else constant(kind, number)


@compiles(exp.HexString)
def _binary(scope: Scope, node: exp.Expr) -> Value:
    return sized("varbinary", bytes.fromhex("0" * (len(node.name) % 2) + node.name))


@compiles(exp.Null)
def _null(scope: Scope, node: exp.Expr) -> Value:
    return constant(NULL, None)


@compiles(exp.Paren)
def _bracketed(scope: Scope, node: exp.Expr) -> Value:
    return scope.compile(node.this)


def special_name(node: exp.Expr) -> str:
    """That of a variable, or of a function without brackets. Empty for a column."""
    if not isinstance(node, exp.Column) or node.table or node.this.args.get("quoted"):
        return ""
    return node.name if node.name.startswith("@") or node.name.upper() in BARE else ""


@compiles(exp.Column)
def _column(scope: Scope, node: exp.Column) -> Value:
    state, name = scope.state, special_name(node).lower()
    if not name:
        owner, found = scope.find(node)
        return owner.value_of(found)
    if name in SYSTEM:
        kind, read = SYSTEM[name]
        return changing(kind, lambda: read(state))
    if not name.startswith("@") or name.startswith("@@"):
        return scope.compile(exp.Anonymous(this=name))
    kind = state.frame.variable(node.name).type
    return changing(kind, lambda: state.frame.variables[name].value, name)


@compiles(exp.Collate)
def _collated(scope: Scope, node: exp.Collate) -> Value:
    value = scope.value(node.this)
    if value.type.family not in ("text", "null"):
        raise failure(447, f"COLLATE cannot be applied to a value of type {value.type.name}.")
    named = collation.checked(node.expression.name)
    return replace(value, type=replace(value.type, collation=f"!{named}"))


@compiles(exp.Case)
def _case(scope: Scope, node: exp.Case) -> Value:
    subject = node.this and scope.value(node.this)
    tests = [
        conditions.compare(scope, "=", subject, scope.value(each.this))
        if subject
        else scope.condition(each.this)
        for each in node.args["ifs"]
    ]
    results = [each.args["true"] for each in node.args["ifs"]]
    return case(
        scope, tests, [*map(scope.value, [*results, node.args.get("default") or exp.Null()])]
    )


def case(scope: Scope, tests: list[Value], results: list[Value]) -> Value:
    """The last result is for when no test holds."""
    *chosen, otherwise = results = scope.unified(results)
    branches = list(zip(tests, chosen, strict=True))

    def compute(cells: Cells) -> Any:
        return next((then for test, then in branches if test.compute(cells)), otherwise).compute(
            cells
        )

    found = fused(otherwise.type, compute, [*tests, *results])
    if not any(SUBQUERY in each.traits for each in (*tests[1:], *results)):
        return found
    # Only SQLite can leave a subquery unread.
    emit = scope.plan.emit
    whens = " ".join(f"WHEN {emit(test)} THEN {emit(then)}" for test, then in branches)
    return leaf(found.type, f"CASE {whens} ELSE {emit(otherwise)} END", *found.traits)


@compiles(exp.Subquery, exp.Select)
def _subquery(scope: Scope, node: exp.Expr) -> Value:
    relation = conditions.single_column(scope, node)

    def only(count: int, cell: Any) -> Any:
        if count > 1:
            raise failure(512, "Subquery returned more than 1 value, where one is needed.")
        return cell

    checked = apply(ANY, only, leaf(ANY, "count(*)"), leaf(ANY, "c0"), strict=False)
    sql = f"(SELECT {scope.plan.emit(checked)} FROM (SELECT c0 FROM {relation.name} LIMIT 2))"
    return leaf(relation.fields[0].value.type, sql, SUBQUERY, UNSTEADY)


@compiles(exp.NextValueFor)
def _next_value(scope: Scope, node: exp.NextValueFor) -> Value:
    parsing.only(node, "this")
    if _is_repeated(node):
        raise Untranslatable("NEXT VALUE FOR the same sequence twice in a row")
    name = scope.plan.in_scope(Name.from_parts([each.name for each in node.this.parts]))
    kind, advance = scope.database.counters.sequence(name)
    scope.plan.writes = True
    return changing(kind, advance, VOLATILE)


def _is_repeated(node: exp.Expr) -> bool:
    row = node.find_ancestor(exp.Tuple, exp.Select) or node
    return sum(each == node for each in row.find_all(exp.NextValueFor)) > 1
