"""Calls of the functions that users define, and of a value's methods."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from lxml import etree
from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import calls
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import parsing, sources
from factory.connectors.databases.tsql.queries.expressions import special_name
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import (
    Relation,
    Scope,
    Source,
    compiles,
    require_names,
)
from factory.connectors.databases.tsql.queries.values import (
    UNSTEADY,
    VOLATILE,
    Value,
    apply,
    changing,
)
from factory.connectors.databases.tsql.routines import Routine
from factory.connectors.databases.tsql.state import Frame, Slot
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import ANY, LONG_TEXT, NULL, XML
from factory.connectors.databases.tsql.words import Reader, words_of


def _find(scope: Scope, name: Name, *codes: str) -> Routine:
    definitions = scope.database.definitions
    found = definitions.routine(definitions.meant(scope.plan.in_scope(name)))
    if found and found.code in codes:
        return found
    if name.schema.lower() == "sys" or not (found or name.schema):
        raise Untranslatable(f"the function {name}")
    kind = "scalar" if codes == ("FN",) else "table-valued"
    raise failure(208, f"There is no {kind} function {name} in {scope.database.session.label}.")


def _framer(
    scope: Scope, routine: Routine, nodes: list[exp.Expr]
) -> tuple[Callable[..., Frame], list[Value]]:
    """What makes the frame of a call from its arguments' values, and those."""
    if len(nodes) != len(routine.parameters):
        raise failure(
            313, f"The function {routine.name} takes {len(routine.parameters)} arguments."
        )
    state, values = scope.state, []
    for node in nodes:
        if (name := special_name(node).lower()) in state.frame.tables:
            values.append(changing(ANY, lambda name=name: state.frame.table(name)))  # type: ignore[misc]
        elif isinstance(node, exp.Column) and node.name.upper() == "DEFAULT":
            values.append(changing(ANY, lambda: None))
        else:
            values.append(scope.value(node))

    def frame(*given: Any) -> Frame:
        pairs = zip(values, given, strict=True)
        arguments = [
            calls.Argument("", it if v.type == ANY else Slot(v.type, it)) for v, it in pairs
        ]
        made = Frame(routine=routine.name, owner=routine)
        calls.fill(scope.database, made, routine.parameters, arguments)
        return made

    return frame, values


@contextmanager
def _running(scope: Scope) -> Iterator[None]:
    state = scope.state
    row_count, state.functions = state.row_count, state.functions + 1
    try:
        yield
    finally:
        state.row_count, state.functions = row_count, state.functions - 1


@compiles(exp.Dot)
def _qualified(scope: Scope, node: exp.Dot) -> Value:
    owner, call = node.this, node.expression
    if not isinstance(call, exp.Anonymous):
        raise parsing.unknown(node)
    if call.name in ("value", "query", "exist", "nodes", "modify"):
        return _xml_method(scope, owner, call)
    parts = owner.flatten() if isinstance(owner, exp.Dot) else getattr(owner, "parts", [owner])
    routine = _find(scope, Name.from_parts([*(each.name for each in parts), call.name]), "FN")
    heading, database = Reader(routine.heading), scope.database
    heading.expect("RETURNS")
    kind = database.definitions.read_type(heading.until({"WITH"}))
    is_strict = any(word.key == "RETURNS" for word in heading.rest())  # NULL ON NULL INPUT
    frame, values = _framer(scope, routine, call.expressions)

    def run(*given: Any) -> Any:
        with _running(scope):
            returned = database.interpreter.enter(routine.body, frame(*given))
        return returned and returned.to(kind)

    found = apply(kind, run, *values, strict=is_strict)
    return replace(found, is_constant=False, traits=found.traits | {UNSTEADY, VOLATILE})


@compiles("", among=sources.TABLE_FUNCTIONS)
def _table_function(scope: Scope, call: exp.Anonymous, name: Name) -> Source:
    database, routine = scope.database, _find(scope, name, "IF", "TF")
    interpreter, (frame, values) = database.interpreter, _framer(scope, routine, call.expressions)
    if table := routine.table:
        variable, declared = table
        columns = [
            (each.name, each.type) for each in database.table_variable(declared).layout.columns
        ]
    else:
        relation = inline(scope.plan, routine)
        columns = [(each.name, each.value.type.plain) for each in relation.visible]

    def rows(*given: Any) -> list[Any]:
        with _running(scope):
            own = frame(*given)
            if not table:
                with interpreter.within(own):
                    return list(relation.rows())
            own.tables[variable] = filled = database.table_variable(declared)
            interpreter.enter(routine.body, own)
            return [row for _, row in filled.rows()]

    return sources.computed(scope.plan, columns, rows, *values)


def inline(outer: Plan, routine: Routine) -> Relation:
    """An inline function's query, in a plan of its own."""
    with outer.database.interpreter.within(blank_frame(outer, routine)):
        relation = Scope(Plan(outer.database)).query(parsing.query(routine.query))
    require_names((relation := sources.as_created(relation, routine)).fields, routine.name)
    return relation


def blank_frame(plan: Plan, routine: Routine) -> Frame:
    """With a routine's parameters, and no values, to compile in."""
    frame = Frame(routine=routine.name)
    arguments = [calls.Argument("", Slot(NULL))] * len(routine.parameters)
    calls.fill(plan.database, frame, routine.parameters, arguments)
    if routine.kind == "FUNCTION" and (table := routine.table):
        frame.tables[table[0]] = plan.database.table_variable(table[1])
    return frame


def _xml_method(scope: Scope, owner: exp.Expr, call: exp.Anonymous) -> Value:
    """Only what undoes FOR XML's escaping."""
    path, *declared = [each.name.replace(" ", "") for each in call.expressions] or [""]
    whole = path in (".", ".[1]", "(.)[1]")
    if call.name != "value" or not (
        whole or path in ("text()[1]", "(./text())[1]", "(text())[1]", "./text()[1]")
    ):
        raise Untranslatable(f"the XML method {call.name} with this XQuery")
    value = scope.value(
        exp.Column(this=owner.copy()) if isinstance(owner, exp.Identifier) else owner
    )
    if value.type != XML:
        raise failure(258, f"Cannot call methods on {value.type.name}.")

    def text(xml: str) -> str | None:
        try:
            root = etree.fromstring(f"<r>{storage.characters(xml)}</r>")
        except etree.XMLSyntaxError as error:
            raise failure(9400, f"XML parsing: {error}") from None
        found = "".join(root.itertext()) if whole else root.text  # type: ignore[arg-type]
        return found and storage.units(found)

    kind = scope.database.definitions.read_type(words_of(*declared))
    return scope.convert(apply(LONG_TEXT, text, value), kind, is_explicit=True)
