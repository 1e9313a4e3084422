"""A select list."""

from dataclasses import replace

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import parsing
from factory.connectors.databases.tsql.queries.expressions import special_name
from factory.connectors.databases.tsql.queries.scopes import Field, Scope


def fields_of(scope: Scope, nodes: list[exp.Expr]) -> list[Field]:
    if not nodes:
        raise Untranslatable("a SELECT of nothing")
    return [field for node in nodes for field in _fields(scope, node)]


def _fields(scope: Scope, node: exp.Expr) -> list[Field]:
    if isinstance(node, exp.Star | exp.Column) and node.is_star:
        parsing.only(node if isinstance(node, exp.Star) else node.this)
        table = node.text("table").lower()
        found = [each for each in scope.fields if table in ("", each.table) and not each.is_hidden]
        if not found:
            raise failure(107, f"There is no table to select {node.sql('tsql')} from.")
        is_unread = isinstance(node.parent and node.parent.parent, exp.Exists)
        return [] if is_unread else [replace(each, value=scope.value_of(each)) for each in found]
    inside = node.unalias()
    while isinstance(inside, exp.Paren):
        inside = inside.this
    value, name = scope.value(inside), node.alias if isinstance(node, exp.Alias) else ""
    if not isinstance(inside, exp.Column) or special_name(inside):
        return [Field(name, value)]
    return [replace(scope.find(inside)[1], name=name or inside.name, value=value, is_hidden=False)]
