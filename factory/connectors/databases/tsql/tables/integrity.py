"""NOT NULL, CHECK, keys and foreign keys."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.state import Slot
from factory.connectors.databases.tsql.tables.layouts import Constraint, Layout
from factory.connectors.databases.tsql.tables.rules import OfRow
from factory.connectors.databases.tsql.tables.stores import Positions, Record, Store

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.tables.edits import Change, Edit


def check_nulls(layout: Layout, row: Record) -> None:
    for column, value in zip(layout.columns, row, strict=True) if None in row else ():
        if value is None and not column.nullable:
            raise failure(
                515,
                f"Cannot insert the value NULL into column '{column.name}', table '{layout.name}'; "
                "column does not allow nulls.",
            )


def _label(constraint: Constraint, layout: Layout) -> str:
    named = constraint.name or ", ".join(constraint.columns) or constraint.expression
    return f"{constraint.kind} constraint '{named}' of the table '{layout.name}'"


def _holders(store: Store, positions: Positions, applies: OfRow, row: Record) -> int:
    """How many rows have this one's key, among those that an index's filter takes."""
    found = store.matching(positions, [row[at] for at in positions]) if applies(row) else []
    return len(found) if len(found) < 2 else sum(bool(applies(store.get(n) or ())) for n in found)


def is_ignored(edit: "Edit", row: Record) -> bool:
    keys = (rest for key, *rest in edit.rules.keys if key.ignores_duplicates)
    return any(_holders(edit.store, *rest, row) for rest in keys)  # type: ignore[arg-type, call-arg]


def check(edit: "Edit", changes: Sequence["Change"], among: list[Constraint]) -> None:
    """As in SQL Server, a rule is tried only where a column of its own has changed."""
    written = [(each.old, each.new) for each in changes if each.new]
    for constraint, holds in edit.rules.checks:
        is_spared = _is_spared(edit, constraint)
        tried = (new for old, new in written if not (old and is_spared))
        if constraint in among and any(holds(row) in (False, 0) for row in tried):
            raise failure(
                547, f"The statement conflicted with the {_label(constraint, edit.layout)}."
            )
    for constraint, positions, applies in edit.rules.keys:
        for old, new in written if constraint in among else ():
            is_same = old and not constraint.expression and all(old[n] == new[n] for n in positions)
            if not is_same and _holders(edit.store, positions, applies, new) > 1:
                raise _duplicate(edit.layout, constraint, new)
    for constraint in edit.layout.enabled("FOREIGN KEY"):
        _check_parents(edit, constraint, written if constraint in among else [])


def _duplicate(layout: Layout, key: Constraint, row: Record) -> Exception:
    shown = (Slot(layout.columns[at].type, row[at]).shown for at in layout.positions(key.columns))
    return failure(
        2601 if "INDEX" in key.kind else 2627,
        f"Violation of {_label(key, layout)}. Cannot insert duplicate key. The duplicate key "
        f"value is ({', '.join(shown)}).",
    )


def _is_spared(edit: "Edit", constraint: Constraint) -> bool:
    names = (edit.layout.columns[at].name.lower() for at in edit.updated)
    return not edit.rules.computed and all(
        name not in constraint.expression.lower() for name in names
    )


def _check_parents(
    edit: "Edit", key: Constraint, rows: Sequence[tuple[Record | None, Record]]
) -> None:
    assert key.parent
    parent, own = edit.database.catalog.require(key.parent), edit.layout.positions(key.columns)
    theirs = parent.layout.positions(key.parent_columns)
    for old, new in rows:
        given = [new[at] for at in own]
        is_new = not old or given != [old[at] for at in own]
        if is_new and None not in given and not parent.matching(theirs, given):
            raise failure(
                547,
                f"The statement conflicted with the {_label(key, edit.layout)}: '{key.parent}' "
                "has no such row.",
            )


def pass_on(edit: "Edit", editor: Callable[[Store], "Edit"]) -> None:
    """Does to the rows that refer to changed ones what their foreign keys say."""
    replaced = [(each.old, each.new) for each in edit.changes if each.old]
    for store, key in edit.rules.children if replaced else ():
        own, theirs = edit.layout.positions(key.parent_columns), store.layout.positions(key.columns)
        affected = [
            (store.matching(theirs, was), was, new and [new[at] for at in own])
            for old, new in replaced
            if None not in (was := [old[at] for at in own])
            and (not new or edit.store.key(own, old) != edit.store.key(own, new))
        ]
        child = editor(store)
        for row_ids, was, now in affected:
            action = key.on_update if now else key.on_delete
            if action != "NO ACTION":
                _follow(child, row_ids, action, theirs, now)
            elif row_ids and not edit.store.matching(own, was):
                raise failure(
                    547,
                    f"The statement conflicted with a row under the {_label(key, store.layout)}.",
                )
        if child.changes:
            child.finish({change.action for change in child.changes})


def _follow(
    child: "Edit", row_ids: list[int], action: str, columns: Positions, now: Record | None
) -> None:
    defaults = child.rules.defaults if action == "SET DEFAULT" else {}
    given = (
        now
        if action == "CASCADE"
        else [defaults[at](()) if at in defaults else None for at in columns]
    )
    for row_id in row_ids:
        if given is None:
            child.delete(row_id)
        else:
            child.update(row_id, dict(zip(columns, given, strict=True)))
