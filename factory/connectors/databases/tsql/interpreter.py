"""Runs a script's branches, loops and procedures here, and its SQL through an engine."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from factory.connectors.databases.errors import SqlError, Untranslatable, timed_out
from factory.connectors.databases.session import ScriptOutput
from factory.connectors.databases.tsql import calls, commands, errors, statements
from factory.connectors.databases.tsql.commands import Jump
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.state import Frame, Slot
from factory.connectors.databases.tsql.statements import (
    Block,
    If,
    Label,
    Simple,
    Statement,
    Try,
    While,
)
from factory.connectors.databases.tsql.words import Reader, text_of

MAX_CALL_DEPTH = 32
MAX_PREPARED = 500


class Interpreter:
    def __init__(self, engine: Engine, outcome: ScriptOutput) -> None:
        self.engine, self.state, self.session = engine, engine.state, engine.session
        self.outcome = outcome
        self.trying = 0
        self._line = 0  # of the script's own statement that is under way
        # SQL Server goes on after many errors. The first is what its client then hears.
        self._first_error: SqlError | None = None
        engine.interpreter = self

    def run(self, sql: str, given: Mapping[str, Slot]) -> None:
        with self.as_script():
            for batch in statements.batches(sql):
                self.enter(batch, Frame(dict(given)))
                if self._first_error:
                    break

    @contextmanager
    def as_script(self) -> Iterator[None]:
        """Ends as a client would see it end, with no transaction left open."""
        try:
            yield
        except SqlError as error:
            self._first_error = self._first_error or error
        finally:
            left_open = self.state.transactions.finish()
            failed, self._first_error = self._first_error or left_open, None
        if failed:
            raise failed

    @contextmanager
    def within(self, frame: Frame) -> Iterator[None]:
        state = self.state
        if state.calls > MAX_CALL_DEPTH:
            raise errors.failure(217, f"Routines call each other more than {MAX_CALL_DEPTH} deep.")
        caller, settings, state.frame = state.frame, state.settings, frame
        state.calls += 1
        try:
            yield
        finally:
            state.frame = caller
            state.calls -= 1
            if state.calls:
                self.engine.leave(frame)
                self.engine.change_settings(settings)

    def enter(self, body: Block, frame: Frame) -> Slot | None:
        """Gives what it returns."""
        with self.within(frame):
            self.declare(body)
            try:
                self._run(body)
            except Jump as jump:
                if jump.word != "RETURN":
                    raise Untranslatable(
                        f"this {jump.word}, whose target is not around it"
                    ) from None
                return jump.value
        return None

    def declare(self, body: Block) -> None:
        """A variable exists in its whole batch, whether or not its DECLARE is reached."""
        for statement in statements.simple_parts(body):
            if statement.head == "DECLARE":
                with self.explaining(statement):
                    commands.declare(self.engine, statement.words)

    def _run(self, statement: Statement) -> None:
        match statement:
            case Block():
                self._block(statement.body)
            case If(condition, then, otherwise):
                self._run(then if self._perform(condition) else otherwise)
            case While():
                self._loop(statement)
            case Try():
                self._try(statement)
            case Simple():
                self._perform(statement)

    def _block(self, body: tuple[Statement, ...]) -> None:
        at = 0
        while at < len(body):
            try:
                self._run(body[at])
                at += 1
            except Jump as jump:
                if jump.word != "GOTO" or Label(jump.label) not in body:
                    raise
                at = body.index(Label(jump.label))

    def _loop(self, loop: While) -> None:
        while self._perform(loop.condition):
            try:
                self._run(loop.body)
            except Jump as jump:
                if jump.word == "BREAK":
                    break
                if jump.word != "CONTINUE":
                    raise

    def _try(self, statement: Try) -> None:
        earlier, depth = self.state.caught, self.state.calls
        self.trying += 1
        try:
            self._run(statement.body)
            return
        except SqlError as error:
            if error.number in errors.OF_COMPILING and error.depth == depth:
                raise
            self.state.caught = error
        finally:
            self.trying -= 1
        try:
            self._run(statement.handler)
        finally:
            self.state.caught = earlier

    def prepare(self, statement: Simple) -> Callable[[], Any]:
        if statement.head == "IF":
            return self.engine.condition(statement.words)
        if statement.head in ("EXEC", "EXECUTE"):
            return calls.prepare(self, statement.words)
        self._require_one_meaning(Reader(statement.words))
        return commands.prepare(self, statement) or self.engine.statement(statement)

    def _require_one_meaning(self, reader: Reader) -> None:
        """We do not know in which schema SQL Server looks for a bare name in these."""
        if reader.choice("ALTER", "CREATE", "DROP", "TRUNCATE") and reader.take("TABLE"):
            reader.take("IF EXISTS")
            if (own := self.engine.in_scope(name := reader.name())) != name:
                raise Untranslatable(f"{name} without its schema, beside {own}")

    def _perform(self, statement: Simple) -> Any:
        state, prepared = self.state, self.engine.prepared
        if self.session.is_overdue():
            raise timed_out()
        if not state.functions:
            state.now, state.statements = datetime.now(UTC), state.statements + 1
        try:
            with self.explaining(statement), self.engine.ready_for(statement):
                if not (action := prepared.get(key := (statement, state.frame.owner))):
                    if len(prepared) > MAX_PREPARED:
                        prepared.clear()
                    action = prepared[key] = self.prepare(statement)
                result = action()
        except SqlError as error:
            self._fail(error)
            return None
        if result is not None:
            state.row_count, state.error = 0 if statement.head == "IF" else result, 0
        return result

    def _fail(self, error: SqlError) -> None:
        state = self.state
        state.row_count, state.error = 0, error.number
        is_raised = error.number == errors.RAISED and not error.ends_batch
        aborts = (state.settings.xact_abort or bool(state.triggers)) and not is_raised
        if (aborts or error.number in errors.BAD_CONVERSIONS) and state.transactions.count:
            state.transactions.is_doomed = True
        if self.trying or error.ends_batch or aborts or state.functions:
            raise error
        self._first_error = self._first_error or error

    @contextmanager
    def explaining(self, statement: Simple) -> Iterator[None]:
        """Gives an error its place."""
        self._line = statement.line if self.state.calls == 1 else self._line
        try:
            yield
        except SqlError as error:
            if error.depth:
                raise
            if error.number in errors.WARNINGS and not self.state.settings.ansi_warnings:
                what = f"this error under SET ANSI_WARNINGS OFF ({error.message})"
                raise self._refusal(what, statement) from None
            error.line, error.depth = error.line or statement.line, self.state.calls
            error.procedure = str(self.state.frame.routine or "")
            error.script_line = error.line if error.depth == 1 else self._line
            raise
        except RecursionError:
            raise self._refusal("SQL that is nested so deeply", statement) from None
        except Untranslatable as error:
            if error.statement:
                raise
            raise self._refusal(error.what, statement, error.line) from None

    def _refusal(self, what: str, statement: Simple, line: int = 0) -> Untranslatable:
        line, routine = line or statement.line, str(self.state.frame.routine or "")
        refusal = Untranslatable(what, text_of(statement.words), line, routine)
        refusal.script_line = line if self.state.calls == 1 else self._line
        return refusal
