"""Completing a layout, and making its table."""

from typing import TYPE_CHECKING

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import defining
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Row, Scope
from factory.connectors.databases.tsql.tables import reading
from factory.connectors.databases.tsql.tables.layouts import KEYS, ColumnLayout, Layout
from factory.connectors.databases.tsql.tables.rules import Rules, computed_value, fields_of
from factory.connectors.databases.tsql.words import Words

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database


def layout_of(database: "Database", name: Name, words: Words) -> Layout:
    layout = Layout(name)
    reading.read_parts(database.definitions, layout, words)
    type_computed(database, layout)
    return layout


def type_computed(database: "Database", layout: Layout) -> None:
    stored = [
        each
        for each, column in zip(fields_of(layout), layout.columns, strict=True)
        if not column.computed
    ]
    scope = Scope(Plan(database), Row().fields(stored))
    for column in layout.columns:
        if column.computed:
            column.type = computed_value(scope, column).type.plain


def make(database: "Database", layout: Layout) -> None:
    name, catalog = layout.name, database.catalog
    database.require_schema(name)
    layout.depth = database.state.calls if name.temporary and name.name[:2] != "##" else 0
    if (callers := catalog.find(name)) and callers.layout.depth < layout.depth:
        catalog.hide(callers)
    elif callers or database.definitions.routine(name):
        raise defining.taken(name)
    if not database.state.settings.ansi_padding:
        raise Untranslatable("a table that is made under SET ANSI_PADDING OFF")
    settle_references(database, layout)
    database.catalog.create(layout)
    Rules.of(database, database.catalog.require(layout.name))  # so that a bad one is refused now
    if layout.history and not database.has_table(layout.history):
        database.require_schema(layout.history)
        columns = [ColumnLayout(each.name, each.type, each.nullable) for each in layout.columns]
        database.catalog.create(Layout(layout.history, columns))


def settle_references(database: "Database", layout: Layout) -> None:
    """A temporary table has no foreign keys, whatever it declares."""
    if layout.name.temporary:
        layout.constraints = [each for each in layout.constraints if not each.parent]
    for key in layout.constraints:
        own = [layout.columns[at].type for at in layout.positions(key.columns)]
        if key.parent:
            is_own = key.parent.key == layout.name.key
            parent = layout if is_own else database.catalog.require(key.parent).layout
            key.parent_columns = key.parent_columns or parent.primary_key
            theirs = parent.positions(key.parent_columns)
            keys = [set(parent.positions(c.columns)) for c in parent.constraints if c.kind in KEYS]
            if set(theirs) not in keys:
                raise failure(
                    1776, f"{parent.name} has no key that the foreign key could refer to."
                )
            if [(t.name, t.scale) for t in own] != [
                (parent.columns[at].type.name, parent.columns[at].type.scale) for at in theirs
            ] and database.definitions.text(parent.name, "table"):
                raise failure(
                    1778, f"The foreign key to {parent.name} has other types than its key."
                )
