"""SELECT as a statement: its rows go to the client, into variables, or into a new table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import commons, documents, parsing, sources
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Field, Scope, require_names
from factory.connectors.databases.tsql.queries.values import Cells, Value
from factory.connectors.databases.tsql.state import Rows
from factory.connectors.databases.tsql.tables import making
from factory.connectors.databases.tsql.tables.edits import editing
from factory.connectors.databases.tsql.tables.layouts import ColumnLayout, Layout
from factory.connectors.databases.tsql.tables.work import Work, each_row
from factory.connectors.databases.tsql.types.base import Type
from factory.connectors.databases.tsql.words import Reader, Words, words_of

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database


def select(database: "Database", words: Words) -> Work:
    node = parsing.query(words)
    first = commons.branches(node.unnest())[0][1].unnest()
    if into := first.args.get("into"):
        return select_into(database, words, sources.name_of(into.this))
    if any(map(_assigned, first.expressions)):
        return _assign(database, node)
    plan = Plan(database)
    relation = Scope(plan).query(node)
    names, types = [f.name for f in relation.fields], [f.value.type for f in relation.fields]
    is_cut = bool(node.args.get("for_")) and bool(names[0])

    def run() -> int:
        return database.send(
            Rows(names, types, _pieces(relation.rows()) if is_cut else relation.rows())
        )

    return Work(run, plan.writes or None)


def _pieces(rows: Iterator[list[Any]]) -> Iterator[list[Any]]:
    [[text]], size = rows, documents.ROW_CHARACTERS
    start = 0
    while start < len(text or ""):
        end = start + size - ("\ud800" <= text[start + size - 1 : start + size] < "\udc00")
        yield [text[start:end]]
        start = end


def _assigned(node: exp.Expr) -> str:
    is_variable = isinstance(node, exp.Alias) and not node.args["alias"].args.get("quoted")
    return node.alias.lower() if is_variable and node.alias.startswith("@") else ""


class Assignments:
    """Of variables, row by row, each seeing those before it."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.state = plan, plan.database.state
        self.values: list[tuple[str, Value]] = []

    def add(self, scope: Scope, name: str, value: Value) -> None:
        self.values.append(
            (name.lower(), scope.convert(value, self.state.frame.variable(name).type))
        )

    def require_fresh(self) -> None:
        """SQLite has read all rows before the first is assigned."""
        if self.plan.emitted & {name for name, _ in self.values}:
            raise Untranslatable(
                "a subquery or an aggregate that reads a variable as it is assigned"
            )

    def apply(self, cells: Cells) -> None:
        for name, value in self.values:
            self.state.frame.variables[name].value = value.compute(cells)


def _assign(database: "Database", node: exp.Expr) -> Work:
    if not isinstance(node, exp.Select) or not all(map(_assigned, node.expressions)):
        raise failure(141, "A SELECT that assigns to a variable cannot also give rows.")
    plan = Plan(database)
    assignments = Assignments(plan)

    def wanted(scope: Scope) -> list[Value]:
        plan.emitted.clear()
        for each in node.expressions:
            assignments.add(scope, each.alias, scope.value(each.this))
            if not node.args.get("from_") and plan.emitted & {
                n for n, _ in assignments.values[:-1]
            }:
                assignments.require_fresh()
        if node.args.get("from_"):
            assignments.require_fresh()
        return [value for _, value in assignments.values]

    rows = each_row(plan, node, wanted)

    def run() -> int:
        found = list(database.state.limited(rows()))
        for cells in found:
            assignments.apply(cells)
        return len(found)

    return Work(run, plan.writes or None)


def _column(field: Field, *, is_copy: bool) -> ColumnLayout:
    """That of a single table keeps its identity and its NOT NULL."""
    kind = field.value.type.plain
    column = ColumnLayout(field.name, Type("binary", 8) if kind.name == "rowversion" else kind)
    if not (is_copy and field.target):
        return column
    layout = field.target.store().layout
    own = layout.columns[layout.position(field.column)]
    return replace(column, nullable=own.nullable, identity=own.identity)


def _without_identity(node: exp.Expr) -> tuple[exp.Expr, dict[str, tuple[int, int]]]:
    """With a null in the place of IDENTITY(type, seed, step), and what that column counts."""
    for at, each in enumerate(node.expressions):
        if isinstance(call := each.this, exp.Anonymous) and call.name == "IDENTITY":
            kind, *given = call.expressions
            seed, step = [Reader(words_of(n.sql())).integer() for n in given] or (1, 1)
            null = exp.Anonymous(this="CAST", expressions=[kind.copy(), exp.Null()])
            (node := node.copy()).expressions[at].set("this", null)
            return node, {each.alias: (seed, step)}
    return node, {}


def select_into(database: "Database", words: Words, name: Name) -> Work:
    database.session.require_own(name)
    plan, node = Plan(database), parsing.query(words)
    node, counted = _without_identity(node)
    relation = Scope(plan).query(node)
    require_names(relation.fields, name)
    is_copy = words[0].key == "SELECT" and bool(node.args.get("into")) and not node.find(exp.Join)
    columns = [_column(each, is_copy=is_copy and len(plan.tables) == 1) for each in relation.fields]
    if counted or sum(bool(each.identity) for each in columns) > 1:
        columns = [replace(each, identity=None) for each in columns]
    for column in (each for each in columns if each.name in counted):
        column.identity, column.nullable = counted[column.name], False

    def run() -> int:
        rows = [] if database.is_checking else list(database.state.limited(relation.rows()))
        making.make(database, Layout(replace(name, database=""), columns))
        with editing(database, database.catalog.require(name)) as edit:
            for row in rows:
                edit.insert(dict(enumerate(row)))
        return database.affected(len(rows))

    return Work(run, is_shared=plan.writes or not name.temporary, defines=True)
