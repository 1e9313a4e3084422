"""Running a project's scripts in an order that works, and finding all that will not run."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from factory.connectors.databases import scripts
from factory.connectors.databases.backends.sandbox import TsqlOnSqlite
from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.projects.reading import (
    AFTER,
    BEFORE,
    MAIN,
    Problem,
    Project,
    Script,
)
from factory.connectors.databases.session import ScriptOutput, Session
from factory.connectors.databases.tsql import checking, commands, routines, statements
from factory.connectors.databases.tsql.interpreter import Interpreter
from factory.connectors.databases.tsql.state import Frame
from factory.connectors.databases.tsql.statements import Block
from factory.connectors.databases.tsql.tables import creating
from factory.connectors.databases.tsql.words import text_of
from factory.connectors.errors import ConnectorError

# What only describes the database. Such files go before those that bring rows.
DEFINING = {"ALTER", "CREATE", "ROUTINE", "SET", "USE"}


@dataclass(eq=False)
class Unit:
    """What is run, or undone, together: a batch, unless a transaction spans several."""

    script: Script
    batches: list[Block]
    problem: Problem | None = None

    @property
    def parts(self) -> list[statements.Simple]:
        return [each for batch in self.batches for each in statements.simple_parts(batch)]

    @property
    def only_defines(self) -> bool:
        return all(
            each.head in DEFINING
            or commands.is_passed_over(each.words)
            or "extendedproperty" in text_of(each.words[:4]).lower()
            for each in self.parts
        )


def deploy(session: Session, project: Project) -> list[Problem]:
    """What can be deployed is, in one transaction."""
    with session.transaction():
        is_tsql = isinstance(session, TsqlOnSqlite)
        found = list(_Deployment(session).run(project) if is_tsql else _plainly(session, project))  # type: ignore[arg-type]
    return sorted(dict.fromkeys([*project.problems, *found]), key=lambda it: (it.file, it.line))


def _plainly(session: Session, project: Project) -> Iterator[Problem]:
    """Another dialect's files run in the order of their names."""
    for script in sorted(project.scripts, key=lambda it: (BEFORE, MAIN, AFTER).index(it.stage)):
        try:
            with session.transaction():
                scripts.run(session, "\n".join(script.lines), [], ScriptOutput())
        except ConnectorError as error:
            yield script.problem(1, error.message)


def _said(error: ConnectorError, label: str) -> str:
    if isinstance(error, Untranslatable):
        return f"Headrace cannot translate {error.what}."
    inside = f"In {error.procedure}, line {error.line}: " if getattr(error, "procedure", "") else ""  # type: ignore[attr-defined]
    return inside + error.message.replace(f" in {label}", "").partition(" Create it with")[0]


class _Deployment:
    def __init__(self, session: TsqlOnSqlite) -> None:
        self.session, self.database = session, session.database
        self.interpreter = Interpreter(session.database, ScriptOutput())
        self.unread: list[Problem] = []

    def run(self, project: Project) -> Iterator[Problem]:
        files = [(each.stage, self._units(each)) for each in project.scripts]
        self._in_turn([unit for stage, units in files if stage == BEFORE for unit in units])
        main = [units for stage, units in files if stage == MAIN]
        self.database.redefined = set()
        self._in_rounds(
            sorted(main, key=lambda units: not all(each.only_defines for each in units))
        )
        self._refresh_views(self.database.redefined)
        self.database.redefined = None
        self._in_turn([unit for stage, units in files if stage == AFTER for unit in units])
        yield from self.unread
        for unit in (each for _, units in files for each in units):
            yield from [unit.problem] if unit.problem else self._inside(unit)

    def _refresh_views(self, made: set[str]) -> None:
        """One may have been made again before its table got a new column."""
        definitions = self.database.definitions
        views = [each for each in definitions.routines() if each.is_query and each.name.key in made]
        for each in views:
            definitions.store(each.name, None, "columns")
        for each in views:
            with suppress(SqlError, Untranslatable):  # whoever reads it is told
                creating.fix_columns(self.database, each)

    def _units(self, script: Script) -> list[Unit]:
        units = []
        try:
            listed = list(statements.batch_words("\n".join(script.lines)))
        except SqlError as error:
            listed = []
            self.unread.append(script.problem(error.line, error.message))
        for words in filter(None, listed):
            try:
                units.append(Unit(script, [statements.batch(words)]))
            except SqlError as error:
                self.unread.append(script.problem(error.line, error.message))
        heads = (Counter(each.head for each in unit.parts) for unit in units)
        is_spanned = any(each["BEGIN"] and not each["COMMIT"] + each["ROLLBACK"] for each in heads)
        return [Unit(script, [unit.batches[0] for unit in units])] if is_spanned else units

    def _in_turn(self, units: list[Unit]) -> None:
        for unit in units:
            self._try(unit)

    def _in_rounds(self, files: list[list[Unit]]) -> None:
        """A file that lacks something waits for the others. Only then is its batch given up."""
        while files := [list(units) for units in files if units]:
            before = sum(map(len, files))
            for units in files:
                while units and self._try(units[0]):
                    del units[0]
            if sum(map(len, files)) == before:
                for units in files:
                    del units[0]

    def _try(self, unit: Unit) -> bool:
        interpreter, redefined = self.interpreter, self.database.redefined
        self.database.redefined = None if redefined is None else set(redefined)
        try:
            with self.session.transaction(), interpreter.as_script():
                for batch in unit.batches:
                    interpreter.enter(batch, Frame())
        except ConnectorError as error:
            if error.code == "SqlTimeout":
                raise
            self.database.counters.settle()
            self.database.redefined = redefined
            line = getattr(error, "script_line", 0) or unit.parts[0].line
            unit.problem = unit.script.problem(line, _said(error, self.session.label))
            return False
        unit.problem = None
        return True

    def _inside(self, unit: Unit) -> Iterator[Problem]:
        for part in (each for each in unit.parts if each.head == "ROUTINE"):
            routine = routines.read(text_of(part.words))
            if not (routine.is_query or routine.name.temporary):
                for line, error in checking.problems(self.database, routine):
                    yield unit.script.problem(
                        part.line + line - 1, _said(error, self.session.label)
                    )
