"""Bringing a table's rows to a changed layout."""

from typing import TYPE_CHECKING, Any

from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.tsql.tables import integrity, making
from factory.connectors.databases.tsql.tables.edits import DEFAULT, Change, Edit
from factory.connectors.databases.tsql.tables.layouts import ColumnLayout, Layout
from factory.connectors.databases.tsql.tables.stores import Record, TableStore
from factory.connectors.databases.tsql.types.base import Type
from factory.connectors.databases.tsql.types.conversion import How, converter

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database


def reshape(
    database: "Database",
    old: TableStore,
    layout: Layout,
    *,
    checks_rows: bool = True,
    fills_nulls: bool = False,
) -> None:
    before = {each.name: each for each in old.layout.columns}
    rows = [(row_id, dict(zip(before, row, strict=True))) for row_id, row in old.rows()]
    is_rewritten = layout.columns != old.layout.columns
    if is_rewritten and layout.history:
        raise Untranslatable("a change of a temporal table's columns")
    database.catalog.drop_indexes(old)
    _change_columns(database, old, layout)
    edit = Edit(database, database.catalog.save(layout))
    changes = []
    for row_id, named in rows:
        row: Record = list(named.values())
        if is_rewritten:
            cells = (
                _cell(each, before.get(each.name), named, fills=fills_nulls)
                for each in layout.columns
            )
            row = edit.completed(dict(enumerate(cells)), keeps_generated=True)
            integrity.check_nulls(layout, row)
            edit.store.put(row_id, None, row)
        changes.append(Change(row_id, None, row))
    # Rows that were let in unchecked do not stand in the way of other changes.
    added = [each for each in layout.constraints if each not in old.layout.constraints]
    integrity.check(
        edit,
        changes,
        among=[c for c in added if checks_rows or not (c.parent or c.kind == "CHECK")],
    )
    database.changed(edit.store)


def converge(database: "Database", old: TableStore, layout: Layout) -> None:
    """To what a project says of a table that is there. No data is given up for that."""
    making.settle_references(database, layout)
    spelled = {each.name.lower(): each.name for each in old.layout.columns}
    for column in layout.columns:
        column.name = spelled.pop(column.name.lower(), column.name)
    types = {each.name: each.type for each in layout.columns if not each.computed}
    for at, was in enumerate(old.layout.columns):
        if was.computed or was.type == types.get(was.name):
            continue
        held = (row[at] for _, row in old.rows() if row[at] is not None)
        if not all(_survives(each, was.type, types.get(was.name)) for each in held):
            raise SqlError(
                f"The table {layout.name} would lose values of its column '{was.name}'. Alter or "
                "drop that column, or reset the sandbox."
            )
    if layout != old.layout:
        reshape(database, old, layout)


def _survives(value: Any, old: Type, new: Type | None) -> bool:
    how = How(is_explicit=True)
    return bool(new and converter(new, old, how)(converter(old, new, how)(value)) == value)


def _cell(
    column: ColumnLayout, was: ColumnLayout | None, row: dict[str, Any], *, fills: bool
) -> Any:
    if not was or column.computed:
        return DEFAULT if fills or not column.nullable else None
    convert = converter(was.type, column.type, How(column=column.name))
    return None if row[column.name] is None else convert(row[column.name])


def _change_columns(database: "Database", old: TableStore, layout: Layout) -> None:
    session, declared = database.session, database.catalog.declared
    before = {each.name: declared(each) for each in old.layout.columns}
    after = {each.name: declared(each) for each in layout.columns}
    gone = [name for name in before if before[name] != after.get(name)]
    steps = [
        *(f"RENAME COLUMN {session.quote(name)} TO `headrace:{n}`" for n, name in enumerate(gone)),
        *(f"ADD COLUMN {sql}" for name, sql in after.items() if sql != before.get(name)),
        *(f"DROP COLUMN `headrace:{n}`" for n in range(len(gone))),
    ]
    for step in steps:
        session.execute(f"ALTER TABLE {old.sql} {step}")
