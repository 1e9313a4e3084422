"""What a FROM can name: tables, views, subqueries, and rows that Python gives."""

import json
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import parsing
from factory.connectors.databases.tsql.queries.plans import Plan, pack, unpack
from factory.connectors.databases.tsql.queries.scopes import (
    Field,
    Relation,
    Scope,
    Source,
    layer,
    renamed,
    require_names,
)
from factory.connectors.databases.tsql.queries.values import Value, apply, leaf
from factory.connectors.databases.tsql.routines import Routine
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import ANY, Type
from factory.connectors.databases.tsql.words import Reader

MAX_NESTING = 32
Columns = Sequence[tuple[str, Type]]
# Functions that give rows, by name. That for "" takes the ones that users define.
TABLE_FUNCTIONS: dict[str, Callable[[Scope, exp.Anonymous, Name], Source]] = {}


def read(outer: Scope, node: exp.Expr) -> Source:
    parsing.only(node, "this", "db", "catalog", "alias", "hints", "joins", "pivots", "expressions")
    if isinstance(node, exp.Subquery | exp.Values):
        return _derived(outer.query(node).open(), node)
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Anonymous):
        qualifiers = [node.text("catalog"), node.db]
        return _aliased(_function(outer, node.this, qualifiers), node)
    if not isinstance(node, exp.Table):
        raise parsing.unknown(node)
    if not node.db and (common := outer.commons.get(node.name.lower())):
        return common().named(node.alias_or_name)
    name = outer.plan.in_scope(name_of(node))
    source = named(outer.plan, name).named(node.alias_or_name)
    schema = "" if node.alias else (name.schema or "dbo").lower()
    return replace(source, fields=[replace(each, schema=schema) for each in source.fields])


def name_of(node: exp.Table) -> Name:
    if isinstance(node.this, exp.Dot):
        return Name.from_parts([each.name for each in node.parts])
    return Name.from_parts([node.text("catalog"), node.db, node.name])


def named(plan: Plan, name: Name) -> Source:
    database = plan.database
    name = database.definitions.meant(name)
    if source := database.table_source(plan, name):
        return source
    routine = database.definitions.routine(name)
    if not (routine and routine.kind == "VIEW"):
        raise database.no_table(name)
    return view(plan, routine).open()


def view(plan: Plan, routine: Routine) -> Relation:
    if plan.nesting == MAX_NESTING:
        raise failure(217, f"Views are nested more than {MAX_NESTING} levels deep.")
    heading, body = Reader(routine.heading), routine.words
    if Reader(body[-3:]).take("WITH CHECK OPTION"):
        raise Untranslatable("a view WITH CHECK OPTION")
    plan.nesting += 1
    outer, plan.schema = plan.schema, routine.name.schema
    relation = Scope(plan).query(parsing.query(body))
    plan.nesting, plan.schema = plan.nesting - 1, outer
    names = heading.names() if heading.peek() == "(" else ()
    relation = as_created(relation, routine, is_named=bool(names))
    fields = renamed(relation.fields, names)
    require_names(fields, routine.name)
    return replace(relation, fields=fields)


def as_created(relation: Relation, view: Routine, *, is_named: bool = False) -> Relation:
    """SQL Server matches a view's columns by position, so only new ones at the end are harmless."""
    text = relation.plan.database.definitions.text(view.name, "columns")
    now = [each.name.lower() for each in relation.visible]
    if now == (created := json.loads(text) if text else now):
        return relation
    if len(now) < len(created) or (now[: len(created)] != created and not is_named):
        raise Untranslatable(f"{view.name}, whose * has changed (run sp_refreshsqlmodule)")
    source = relation.open()
    kept = [*source.fields[: len(created)], *source.fields[len(now) :]]
    return layer(relation.plan, kept, f"FROM {source}")


def _derived(source: Source, node: exp.Expr) -> Source:
    source = _aliased(source, node)
    require_names(source.fields, node.alias)
    return source


def _aliased(source: Source, node: exp.Expr) -> Source:
    return source.named(node.alias or (source.fields[0].table), node.alias_column_names)


def _function(scope: Scope, call: exp.Anonymous, qualifiers: list[str]) -> Source:
    name = Name.from_parts([*qualifiers, call.name])
    built_in = None if name.schema else TABLE_FUNCTIONS.get(call.name.upper())
    return (built_in or TABLE_FUNCTIONS[""])(scope, call, name).named(call.name)


def applied(left: Scope, node: exp.Lateral) -> Source:
    """For APPLY. Only json_each can read the row before it, so the rows travel through that."""
    parsing.only(node, "this", "alias", "cross_apply")
    inside = node.this
    if not isinstance(inside, exp.Subquery):
        *qualifiers, call = inside.flatten() if isinstance(inside, exp.Dot) else [inside]
        if not isinstance(call, exp.Anonymous):
            raise parsing.unknown(inside)
        names = [part.name for each in qualifiers for part in getattr(each, "parts", [each])]
        return _aliased(_function(left, call, names), node)
    source = left.inner().query(inside).open()
    cells = [leaf(ANY, each.value.sql) for each in source.fields]
    packed = left.plan.emit(apply(ANY, pack, *cells, strict=False))
    rows = _unpacked(left.plan, f"(SELECT json_group_array({packed}) FROM {source})", source.fields)
    return _derived(replace(rows, is_fixed=True), node if node.alias else inside)


def _unpacked(plan: Plan, sql: str, fields: list[Field]) -> Source:
    alias = plan.name("s")
    packed = leaf(ANY, f"{alias}.value")

    def cell(at: int, kind: Type) -> Value:
        decode = storage.decoder(kind)
        return apply(kind, lambda text: decode(unpack(text)[at]), packed)

    fields = [replace(each, value=cell(n, each.value.type)) for n, each in enumerate(fields)]
    return Source(f"json_each({sql})", alias, fields)


def computed(
    plan: Plan, columns: Columns, rows: Callable[..., Iterable[Sequence[Any]]], *arguments: Value
) -> Source:
    encoders = [storage.encoder(kind) for _, kind in columns]

    def listed(*given: Any) -> str:
        return json.dumps([pack(*map(operator.call, encoders, row)) for row in rows(*given)])

    value = replace(apply(ANY, listed, *arguments, strict=False), is_constant=False)
    source = _unpacked(plan, plan.emit(value), [Field(n, leaf(kind, "")) for n, kind in columns])
    return replace(source, is_fixed=bool(value.leaves))
