"""Runs a script's variables, branches, loops and procedures here, and its SQL in the database."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any
from uuid import uuid4

from sqlglot import UnsupportedError, exp

from factory.connectors.databases import values
from factory.connectors.databases.errors import SqlError, Untranslatable, no_procedure, timed_out
from factory.connectors.databases.names import Name
from factory.connectors.databases.session import Batch, Result, ScriptOutput, Session
from factory.connectors.databases.tsql import changes, merging, procedures, schema, statements
from factory.connectors.databases.tsql.inference import declared
from factory.connectors.databases.tsql.statements import Block, If, Simple, Statement, Try, While
from factory.connectors.databases.tsql.translator import Translator
from factory.connectors.databases.tsql.variables import (
    Argument,
    Frame,
    Variable,
    untyped,
    variable_name,
)
from factory.connectors.rows.base import Column

MAX_CALL_DEPTH = 32
FLAGS = re.IGNORECASE | re.DOTALL
DECLARATION = re.compile(r"(@\w+)\s+(?:AS\s+)?(.+?)(?:\s*=\s*(.+))?", FLAGS)
ASSIGNMENT = re.compile(r"SET\s+(@\w+)\s*([-+*/%]?)=(.+)", FLAGS)
CALL = re.compile(r"(?:(@\w+)\s*=\s*)?((?:\[[^\]]*\]|[\w.#@])+)(.*)", FLAGS)
ARGUMENT = re.compile(r"(?:(@\w+)\s*=\s*)?(.+?)(\s+OUT(?:PUT)?)?", FLAGS)
# These change nothing that can be seen here.
IGNORED = re.compile(
    r"(USE|ALTER SESSION|UPDATE STATISTICS|ALTER INDEX)\b"
    r"|SET (?!@|ROWCOUNT|DATE|LANGUAGE|SEARCH_PATH)",
    FLAGS,
)
HANDLERS: dict[type[exp.Expr], Callable[[Translator, Any, ScriptOutput], None]] = {
    exp.Alter: schema.alter,
    exp.Create: schema.create,
    exp.Delete: changes.delete,
    exp.Drop: schema.drop,
    exp.Insert: changes.insert,
    exp.Merge: merging.merge,
    exp.TruncateTable: changes.truncate,
    exp.Update: changes.update,
}


class _Jump(Exception):
    """BREAK, CONTINUE or RETURN, on its way out."""

    def __init__(self, word: str, status: Any = 0) -> None:
        self.word = word
        self.status = status


class Interpreter:
    def __init__(self, session: Session, outcome: ScriptOutput) -> None:
        self.session = session
        self.outcome = outcome
        self.frame = Frame()
        self.calls = 0
        self.trying = 0
        self.caught: SqlError | None = None
        self.row_count = 0
        self.outer_depth = session.depth  # transactions that are not the script's to end

    def run(self, sql: str, given: Frame) -> None:
        for batch in statements.batches(sql, self.session.written_in):
            self._enter(batch, Frame(dict(given.variables), dict(given.tables)))
        self.finish()

    def finish(self) -> None:
        if self.session.depth > self.outer_depth:
            self.session.roll_back(self.outer_depth)
            raise SqlError("The script began a transaction and did not commit it: it was undone.")

    def call(self, name: Name, arguments: list[Argument]) -> Any:
        """Output parameters change the variables that were passed for them."""
        procedure = procedures.find(self.session, name)
        if procedure is None:
            raise no_procedure(name, self.session.label)
        return self._invoke(procedure, arguments)

    def _invoke(self, procedure: procedures.Procedure, arguments: list[Argument]) -> Any:
        name, given = procedure.name, procedures.matched(procedure, arguments)
        frame = Frame()
        for parameter in procedure.parameters:
            key, passed = parameter.name.lower(), given.get(parameter.name.lower())
            if isinstance(passed, Name):
                frame.tables[key] = self._as_type(passed, parameter.declared)
            elif passed is None and parameter.default is None:
                raise SqlError(f"The procedure {name} expects the parameter {parameter.name}.")
            else:
                value = passed.value if passed else self._translator().value(str(parameter.default))
                frame.variables[key] = self._variable(parameter.name, parameter.declared, value)
        status = self._enter(procedure.body, frame)
        for parameter in procedure.parameters:
            passed = given.get(parameter.name.lower())
            if parameter.mode and isinstance(passed, Variable):
                passed.set(frame.variable(parameter.name).value)
        return status

    def columns_of_type(self, declared: str) -> list[Column] | None:
        columns = procedures.table_type(self.session, declared)
        return self.session.require(self._table_variable(columns)).columns if columns else None

    def _as_type(self, rows: Name, declared: str) -> Name:
        """SQL Server fills a table type by position, whatever the columns were called."""
        if not (columns := procedures.table_type(self.session, declared)):
            return rows
        name = self._table_variable(columns)
        given, wanted = (len(self.session.require(each).columns) for each in (rows, name))
        if given != wanted:
            raise SqlError(f"The table type {declared} has {wanted} columns, but {given} came.")
        self._sql(f"INSERT INTO {name} SELECT * FROM {rows}")
        return name

    def _table_variable(self, columns: str) -> Name:
        translator, name = self._translator(), Name("", f"#t{uuid4().hex}", temporary=True)
        definition = translator.parse(schema.without_storage(f"CREATE TABLE t {columns}"))
        schema.create_table(translator, name, definition.this.expressions)
        return name

    def _enter(self, body: Block, frame: Frame) -> Any:
        if self.calls == MAX_CALL_DEPTH:
            raise SqlError(f"Procedures call each other more than {MAX_CALL_DEPTH} levels deep.")
        caller, self.frame = self.frame, frame
        self.calls += 1
        try:
            self._run(body)
        except _Jump as jump:
            return jump.status
        finally:
            self.frame = caller
            self.calls -= 1
        return 0

    def _translator(self) -> Translator:
        """A new one for each statement, since it remembers what the tables are like."""
        state = {
            "@@error": 0,
            "@@rowcount": self.row_count,
            "@@trancount": self.session.depth - self.outer_depth,
            "xact_state()": int(self.session.depth > self.outer_depth),
            "error_message()": self.caught and self.caught.message,
            "error_number()": self.caught and self.caught.number,
            "error_severity()": self.caught and 16,
            "error_state()": self.caught and 1,
            "error_line()": None,
            "error_procedure()": None,
        }
        self.frame.variables |= {name: untyped(value) for name, value in state.items()}
        return Translator(self.session, self.frame)

    def _run(self, statement: Statement) -> None:
        match statement:
            case Block(body):
                for each in body:
                    self._run(each)
            case If(condition, then, otherwise):
                self._run(then if self._holds(condition) else otherwise)
            case While():
                self._loop(statement)
            case Try():
                self._try(statement)
            case Simple(_, text):
                with _translating(text):
                    self._simple(statement)

    def _holds(self, condition: str) -> bool:
        with _translating(condition):
            return bool(self._translator().value(f"CASE WHEN {condition} THEN 1 ELSE 0 END"))

    def _loop(self, loop: While) -> None:
        while self._holds(loop.condition):
            if self.session.is_overdue():
                raise timed_out()
            try:
                self._run(loop.body)
            except _Jump as jump:
                if jump.word == "RETURN":
                    raise
                if jump.word == "BREAK":
                    break

    def _try(self, statement: Try) -> None:
        failure, earlier = None, self.caught
        self.trying += 1
        try:
            self._run(statement.body)
        except SqlError as error:
            failure = error
        finally:
            self.trying -= 1
        if failure:
            self.caught = failure
            try:
                self._run(statement.handler)
            finally:
                self.caught = earlier

    def _simple(self, statement: Simple) -> None:
        head, text = statement.head, statement.text
        rest = text[len(head) :].strip()
        if IGNORED.match(text):
            return
        if re.match(r"(CREATE|DROP)\s+TYPE\b", text, FLAGS):
            procedures.change_type(self.session, text)
            return
        if head in ("BREAK", "CONTINUE", "RETURN"):
            raise _Jump(head, self._translator().value(rest) if rest else 0)
        actions: dict[str, Callable[[], object]] = {
            "BEGIN": self.session.begin,
            "COMMIT": lambda: self._end_transaction(self.session.commit),
            "DECLARE": lambda: self._declare_all(rest),
            "EXEC": lambda: self._execute(rest),
            "EXECUTE": lambda: self._execute(rest),
            "PRINT": lambda: self.outcome.log.add(
                values.text(self._translator().value(rest) or "")
            ),
            "PROCEDURE": lambda: procedures.create(self.session, text),
            "RAISERROR": lambda: self._raise_error(rest),
            "ROLLBACK": lambda: self._end_transaction(
                lambda: self.session.roll_back(self.outer_depth)
            ),
            "SET": lambda: self._set(text),
            "START": self.session.begin,
            "THROW": lambda: self._throw(rest),
        }
        actions.get(head, lambda: self._guarded(text))()

    def _end_transaction(self, end: Callable[[], None]) -> None:
        if self.session.depth == self.outer_depth:
            raise SqlError("COMMIT or ROLLBACK has no BEGIN TRANSACTION before it.")
        end()

    def _guarded(self, text: str) -> None:
        # After an error, PostgreSQL accepts nothing more in a transaction, not even a CATCH block.
        recoverable = self.trying and self.session.depth and self.session.dialect == "postgres"
        with self.session.transaction() if recoverable else nullcontext():
            self._sql(text)

    def _sql(self, text: str) -> None:
        translator = self._translator()
        self.row_count = 0
        tree = translator.parse(schema.without_storage(text))
        own = replace(self.outcome, on_result=self._counting, records_affected=0)
        if handler := HANDLERS.get(type(tree)):
            handler(translator, tree, own)
        elif not isinstance(tree, exp.Query):
            raise Untranslatable("this kind of statement")
        elif into := tree.find(exp.Into):
            schema.select_into(translator, tree, translator.name(into.pop().this), own)
        elif isinstance(tree.selects[0], exp.EQ) and isinstance(
            tree.selects[0].this, exp.Parameter
        ):
            self._select_variables(translator, tree)
        else:
            translator.run(tree, own)
        self.row_count = own.records_affected or self.row_count
        self.outcome.records_affected += own.records_affected

    def _counting(self, result: Result) -> None:
        def batches() -> Iterator[Batch]:
            for batch in result.batches:
                self.row_count += len(batch)
                yield batch

        self.outcome.on_result(replace(result, batches=batches()))

    def _select_variables(self, translator: Translator, query: exp.Query) -> None:
        names = [variable_name(each.this) for each in query.selects]
        query.set("expressions", [each.expression for each in query.selects])
        used = {
            variable_name(each).lower()
            for cell in query.selects
            for each in cell.find_all(exp.Parameter)
        }
        if query.args.get("from_") and used & {name.lower() for name in names}:
            raise Untranslatable(
                "a SELECT that adds to a variable row by row; use STRING_AGG or SUM"
            )

        def assign(result: Result) -> None:
            for batch in result.batches:
                self.row_count += len(batch)
                for name, value in zip(names, batch[-1], strict=True):
                    self.frame.variable(name).set(value)

        translator.run(query, ScriptOutput(assign))

    def _variable(self, name: str, type_text: str, value: Any) -> Variable:
        cast = self._translator().parse(f"CAST(NULL AS {type_text})")
        variable = Variable(declared(name, cast.args["to"], "tsql"))
        try:
            variable.set(value)
        except SqlError as error:
            raise SqlError(f"{name}: {error}") from None
        return variable

    def _declare_all(self, listed: str) -> None:
        for item in statements.items(listed):
            self._declare(item)

    def _declare(self, item: str) -> None:
        parts = DECLARATION.fullmatch(item)
        if table := re.fullmatch(r"(@\w+)\s+(?:AS\s+)?TABLE\s*(\(.*)", item, FLAGS):
            self.frame.tables[table[1].lower()] = self._table_variable(table[2])
        elif parts and (columns := procedures.table_type(self.session, parts[2])):
            self.frame.tables[parts[1].lower()] = self._table_variable(columns)
        elif parts and not parts[2].upper().startswith("CURSOR"):
            value = self._translator().value(parts[3]) if parts[3] else None
            self.frame.variables[parts[1].lower()] = self._variable(parts[1], parts[2], value)
        else:
            raise Untranslatable("a cursor, or this declaration")

    def _set(self, text: str) -> None:
        if not (parts := ASSIGNMENT.fullmatch(text)):
            raise Untranslatable("this setting")
        name, operator, value = parts.groups()
        value = f"{name} {operator} ({value})" if operator else value
        self.frame.variable(name).set(self._translator().value(value))

    def _values(self, listed: str) -> list[Any]:
        return [self._translator().value(item) for item in statements.items(listed)]

    def _raise_error(self, rest: str) -> None:
        given = self._values(rest[1 : rest.rfind(")")])
        if len(given) < 3:
            raise SqlError("RAISERROR takes a message, a severity and a state.")
        fillers = iter(given[3:])
        message = re.sub(r"%[sdi]", lambda _: values.text(next(fillers, "(null)")), str(given[0]))
        if (values.convert(given[1], "INTEGER") or 0) > 10:
            raise SqlError(message)
        self.outcome.log.add(message)

    def _throw(self, rest: str) -> None:
        if not rest and self.caught:
            raise self.caught
        if len(given := self._values(rest)) != 3:
            raise SqlError("Outside a CATCH block, THROW takes a number, a message and a state.")
        error = SqlError(str(given[1]))
        error.number = given[0]
        raise error

    def _execute(self, rest: str) -> None:
        if rest.startswith("("):
            self._enter(
                Block(statements.batches(self._translator().value(rest) or "", "tsql")), Frame()
            )
            return
        if not (parts := CALL.fullmatch(rest)):
            raise Untranslatable("this call")
        status, written, listed = parts.groups()
        name = Name.parse(self.frame.variable(written).value if written[0] == "@" else written)
        arguments = [self._argument(item) for item in statements.items(listed)]
        if name.name.lower() == "sp_executesql":
            returned = self._execute_text(arguments)
        else:
            returned = self.call(name, arguments)
        if status:
            self.frame.variable(status).set(returned)

    def _argument(self, item: str) -> Argument:
        parts = ARGUMENT.fullmatch(item)
        assert parts
        name, value, is_output = parts.groups()
        if is_output:
            return name, self.frame.variable(value)
        return name, self.frame.tables.get(value.lower()) or untyped(
            self._translator().value(value)
        )

    def _execute_text(self, arguments: list[Argument]) -> Any:
        """sp_executesql takes a body, then its parameters' declarations, then their values."""
        body, heading, *_ = [getattr(given, "value", "") or "" for _, given in arguments[:2]] + [
            "",
            "",
        ]
        return self._invoke(
            procedures.read(f"CREATE PROC sp_executesql {heading} AS {body}"), arguments[2:]
        )


@contextmanager
def _translating(statement: str) -> Iterator[None]:
    try:
        yield
    except Untranslatable as error:
        raise (error if error.statement else Untranslatable(error.what, statement)) from None
    except UnsupportedError as error:
        raise Untranslatable(f"this ({error})", statement) from None
    except RecursionError:
        raise Untranslatable("SQL that is nested so deeply", statement) from None
