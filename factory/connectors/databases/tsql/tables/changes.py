"""INSERT, UPDATE and DELETE. Each reads all its rows, and then changes the table."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import calls
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import commons as common_tables
from factory.connectors.databases.tsql.queries import ordering, parsing, sources
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Row, Scope
from factory.connectors.databases.tsql.queries.values import Cells, Value
from factory.connectors.databases.tsql.state import Rows
from factory.connectors.databases.tsql.statements import QUERIES, Simple
from factory.connectors.databases.tsql.tables import outputs
from factory.connectors.databases.tsql.tables.edits import editing
from factory.connectors.databases.tsql.tables.outputs import Output
from factory.connectors.databases.tsql.tables.results import Assignments
from factory.connectors.databases.tsql.tables.targets import (
    Setting,
    Subject,
    read_name,
    read_top,
    set_items,
)
from factory.connectors.databases.tsql.tables.work import Work, each_row
from factory.connectors.databases.tsql.types.conversion import How, converter
from factory.connectors.databases.tsql.words import Reader, Words, items, joined

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database


class Step(NamedTuple):
    row_id: int | None  # None inserts
    given: dict[int, Any] | None  # None deletes
    cells: Cells


def computed(setting: Setting, cells: Cells) -> dict[int, Any]:
    return {at: value.compute(cells) for at, value in setting.items()}


def changing(
    plan: Plan,
    subject: Subject,
    actions: set[str],
    shown: list[Output],
    steps: Callable[[], Iterable[Step]],
) -> Work:
    database = plan.database

    def run() -> int:
        rows: list[list[list[Any]]] = [[] for _ in shown]
        pending = list(database.state.limited(steps()))
        with editing(database, subject.target.store(), *actions) as edit:
            for row_id, given, cells in pending:
                if row_id is None:
                    change = edit.insert(given or {})
                else:
                    change = edit.delete(row_id) if given is None else edit.update(row_id, given)
                for output, found in zip(shown, rows, strict=True) if change else ():
                    found.append(output.row(change, cells))  # type: ignore[arg-type]
        for output, found in zip(shown, rows, strict=True):
            output.deliver(found)
        return database.affected(len(edit.changes))

    shared = [
        subject.is_shared,
        plan.writes,
        *(each.into and each.into.is_shared for each in shown),
    ]
    return Work(run, any(shared), outputs=shown)


def insert(database: "Database", commons: Words, reader: Reader) -> Work:
    plan, top = Plan(database), read_top(reader)
    reader.take("INTO")
    name = read_name(reader)
    has_columns = reader.peek() == "(" and reader.peek(1) not in ("SELECT", "(")
    names = reader.names() if has_columns else []
    subject, scope = Subject.named(Plan(database), commons, name, names), Scope(plan)
    shown = [Output(scope, subject, clause, {"INSERT"}) for clause in outputs.read(reader)]
    positions, before = subject.inserted(names), None
    rows: Callable[[], Iterable[dict[int, Any]]]
    if reader.take("DEFAULT VALUES"):
        positions, rows = [], lambda: [{}]
    elif reader.peek() == "VALUES" and not top:
        rows = _listed(
            common_tables.with_commons(scope, parsing.query(joined(commons, "SELECT 1"))),
            subject,
            positions,
            reader,
        )
    elif reader.peek() in ("EXEC", "EXECUTE") and not top:
        before, rows = _executed(database, subject, positions, reader.rest())
    else:
        rows = _selected(scope, subject, positions, commons, reader.rest(), top)
    reader.end()

    def steps() -> Iterator[Step]:
        subject.require_identity_setting(scope, positions)
        return (Step(None, given, {}) for given in rows())

    work = changing(plan, subject, {"INSERT"}, shown, steps)
    work.before = before or work.before
    return work


def _listed(
    scope: Scope, subject: Subject, positions: list[int], reader: Reader
) -> Callable[[], Any]:
    reader.expect("VALUES")
    rows = [Reader(each).bracketed() for each in items(reader.until({"OPTION"}))]
    reader.rest()
    settings = subject.values(scope, positions, rows)
    readers = [scope.plan.cells(each.values()) for each in settings]
    return lambda: [computed(each, cells()) for each, cells in zip(settings, readers, strict=True)]


def _composed(scope: Scope, commons: Words, query: Words) -> tuple[Words, Callable[[], object]]:
    """For `FROM (MERGE ... OUTPUT ...)`: the query with a name in its place, and what runs it."""
    reader = Reader(query)
    start = len(reader.until({"FROM"})) + 1
    if not (
        reader.take("FROM") and reader.peek() == "(" and reader.peek(1) in QUERIES - {"SELECT"}
    ):
        return query, lambda: None
    inside, rows = reader.bracketed(), list[list[Any]]()
    work = scope.database.compile(Simple(inside[0].key, joined(commons, inside)))
    if len(work.outputs) != 1 or work.outputs[0].into:
        raise failure(10716, "A statement that an INSERT selects from needs one OUTPUT clause.")
    [output] = work.outputs
    output.send = lambda result: rows.extend(result.rows)
    columns = [(each.name, each.value.type) for each in output.fields]
    scope.commons["$output"] = lambda: sources.computed(scope.plan, columns, lambda: rows)
    scope.plan.writes |= bool(work.is_shared)

    def run() -> None:
        rows.clear()
        work.run()

    return joined(query[:start], "(SELECT * FROM $output)", reader.rest()), run


def _selected(
    scope: Scope, subject: Subject, positions: list[int], commons: Words, query: Words, top: Words
) -> Callable[[], Any]:
    query, run_inner = _composed(scope, commons, query)
    relation = scope.query(parsing.query(joined(commons, query)))
    subject.require_count(positions, len(relation.fields))
    if top:
        source, limit = relation.open(), parsing.query(joined("SELECT", top, "1"))
        relation = ordering.arranged(scope, limit, source.fields, f"FROM {source}", [])
    row = Row()
    fields = zip(positions, row.fields(relation.fields), strict=True)
    setting = {at: subject.fitted(scope, at, each.value) for at, each in fields}

    def rows() -> Iterator[dict[int, Any]]:
        run_inner()
        for values in relation.rows():
            row.values = values
            yield computed(setting, {})

    return rows


def _executed(
    database: "Database", subject: Subject, positions: list[int], words: Words
) -> tuple[Callable[[], None], Callable[[], Any]]:
    call, state, columns = (
        calls.prepare(database.interpreter, words),
        database.state,
        subject.layout.columns,
    )

    def receive(result: Rows) -> None:
        subject.require_count(positions, len(result.types))
        pairs = zip(positions, result.types, strict=True)
        converts = {
            at: converter(kind, columns[at].type, How(column=columns[at].name))
            for at, kind in pairs
        }
        for row in result.rows:
            cells = zip(converts.items(), row, strict=True)
            state.received.append({at: None if it is None else to(it) for (at, to), it in cells})

    def before() -> None:
        if state.receiver:
            raise failure(8164, "An INSERT EXEC statement cannot be nested.")
        state.receiver, state.received = receive, []
        try:
            call()
        finally:
            state.receiver = None

    return before, lambda: state.received


def _mentions(node: exp.Expr) -> Iterator[exp.Expr]:
    """The items of a FROM."""
    for each in node.find_all(exp.Table, exp.Subquery):
        if each.parent_select is node and isinstance(
            each.parent, exp.From | exp.Join | exp.Subquery
        ):
            yield each


def _located(plan: Plan, name: Words, listed: Words) -> tuple[str, Words]:
    """What qualifies the target's columns, and a FROM that has the target in it."""
    wanted = name[-1].value.lower()
    schema = name[-3].value.lower() if name[1:] else ""
    found = list(_mentions(parsing.query(joined("SELECT 1 FROM", listed)))) if listed else []
    if not schema and any(each.alias.lower() == wanted for each in found):
        return wanted, listed
    tables = (each for each in found if isinstance(each, exp.Table) and each.name.lower() == wanted)
    key = plan.in_scope(Name(schema, wanted)).key
    same = [each for each in tables if plan.in_scope(Name(each.db, wanted)).key == key]
    same = [each for each in same if not each.alias] or same
    if len(same) > 1:
        raise failure(8154, f"The table '{wanted}' is ambiguous.")
    if same:
        return same[0].alias_or_name, listed
    return wanted, joined(name, ",", listed) if listed else name


def update(database: "Database", commons: Words, reader: Reader) -> Work:
    """Or DELETE."""
    action, plan, top = reader.words[reader.at - 1].key, Plan(database), read_top(reader)
    plan.tracks_rows, clause = True, joined()
    if action == "DELETE":
        reader.take("FROM")
    name = read_name(reader)
    if action == "UPDATE":
        reader.expect("SET")
        clause = reader.until({"OUTPUT", "FROM", "WHERE", "OPTION"})
    clauses = outputs.read(reader)
    table, listed = _located(
        plan, name, reader.until({"WHERE", "OPTION"}) if reader.take("FROM") else ()
    )
    if reader.take("WHERE CURRENT OF"):
        raise Untranslatable("WHERE CURRENT OF")
    if reader.peek() not in (None, "WHERE", "OPTION"):
        raise reader.unexpected()
    variables, found = Assignments(plan), list[tuple[Subject, Setting, list[Output]]]()

    def wanted(scope: Scope) -> list[Value]:
        subject = Subject.among(scope, table, [column for _, column, _ in set_items(clause)])
        plan.emitted.clear()
        setting = subject.setting(scope, clause, variables)
        variables.require_fresh()
        found.append(
            (subject, setting, [Output(scope, subject, each, {action}) for each in clauses])
        )
        shown = (value for output in found[0][2] for value in output.values)
        return [subject.row_id, *setting.values(), *(v for _, v in variables.values), *shown]

    rows = each_row(
        plan,
        parsing.query(joined(commons, "SELECT", top, "1 FROM", listed, reader.rest())),
        wanted,
    )
    [(subject, setting, shown)] = found

    def steps() -> Iterator[Step]:
        seen, row_id = {None}, subject.row_id
        for cells in list(rows()):
            if (key := row_id.compute(cells)) not in seen:
                seen.add(key)
                variables.apply(cells)
                yield Step(key, computed(setting, cells) if action == "UPDATE" else None, cells)

    return changing(plan, subject, {action}, shown, steps)
