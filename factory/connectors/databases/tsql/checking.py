"""Finding what in a routine will not run, without running it."""

from collections.abc import Iterator
from dataclasses import replace

from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.tsql import commands, statements
from factory.connectors.databases.tsql.database import DEFINITIONS, Database
from factory.connectors.databases.tsql.functions.defined import blank_frame
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.routines import Routine
from factory.connectors.databases.tsql.statements import Simple
from factory.connectors.databases.tsql.tables.stores import MemoryStore
from factory.connectors.errors import ConnectorError

Problem = tuple[int, ConnectorError]  # with its line in the routine's text


def problems(database: Database, routine: Routine) -> list[Problem]:
    """The tables that it makes are made, empty, and undone afterwards."""
    session, depth = database.session, database.session.depth
    session.begin()
    database.is_checking = True
    try:
        frame = blank_frame(Plan(database), routine)
        if routine.kind == "TRIGGER":
            layout = database.catalog.require(routine.subject[0]).layout
            frame.routine = replace(routine.name, schema=layout.name.schema)
            frame.tables |= dict.fromkeys(("inserted", "deleted"), MemoryStore(layout))
        with database.interpreter.within(frame):
            return list(_of_body(database, routine))
    except ConnectorError as error:
        return [(1, error)]
    finally:
        database.is_checking = False
        session.roll_back(depth)
        database.forget()


def _of_body(database: Database, routine: Routine) -> Iterator[Problem]:
    for statement in statements.simple_parts(routine.body):
        try:
            _try(database, statement)
        except RecursionError:
            yield statement.line, Untranslatable("SQL that is nested so deeply")
        except ConnectorError as error:
            # The caller may have made a temporary table.
            if not error.message.startswith("There is no table #"):
                yield getattr(error, "line", 0) or statement.line, error


def _try(database: Database, statement: Simple) -> None:
    if statement.head == "DECLARE":
        commands.declare(database, statement.words)
    database.interpreter.prepare(statement)
    may_define = statement.head in ("SELECT", *DEFINITIONS.keys() - {"DROP", "ROUTINE"})
    is_own = may_define and not commands.prepare(database.interpreter, statement)
    if is_own and (work := database.compile(statement)).defines:
        try:
            with database.atomic():
                work.run()
        except SqlError as error:
            if error.number not in (1913, 2705, 2714, 3728):  # another branch may have done it
                raise
