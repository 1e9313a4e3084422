"""The engine for translated SQL: T-SQL for a server, or another dialect for any database."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from itertools import groupby
from typing import Any
from uuid import uuid4

from sqlglot import TokenType, UnsupportedError, exp

from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.session import Batch, Result, ScriptOutput, Session
from factory.connectors.databases.tokens import tokenize
from factory.connectors.databases.translation import changes, merging, schema
from factory.connectors.databases.translation.translator import Translator, variable_name
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.state import Action, Expression, Settings, Slot
from factory.connectors.databases.tsql.statements import Simple
from factory.connectors.databases.tsql.words import Words, text_of
from factory.connectors.databases.variables import untyped
from factory.connectors.rows.base import Column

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


class Translation(Engine):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        session.round_times()

    def _translator(self) -> Translator:
        """A new one for each statement, since it remembers what the tables are like."""
        return Translator(self)

    def ready_for(self, statement: Simple) -> AbstractContextManager[object]:
        self.forget()
        return _refusing()

    def expression(self, words: Words) -> Expression:
        return lambda: Slot.of(untyped(self._translator().value(text_of(words))))

    def condition(self, words: Words) -> Callable[[], bool]:
        return lambda: bool(
            self._translator().value(f"CASE WHEN {text_of(words)} THEN 1 ELSE 0 END")
        )

    def statement(self, statement: Simple) -> Action:
        def act() -> int:
            # After an error, PostgreSQL accepts nothing more in a transaction, not even a CATCH.
            session = self.session
            recoverable = (
                self.interpreter.trying and session.depth and session.dialect == "postgres"
            )
            with session.transaction() if recoverable else nullcontext():
                return self._run(text_of(statement.words), self.interpreter.outcome)

        return (lambda: 0) if text_of(statement.words[:2]).upper() == "ALTER INDEX" else act

    def obeys(self, setting: str, value: object) -> bool:
        is_own = setting in ("ansi_padding", "identity_insert", "xact_abort")
        return is_own or value == getattr(Settings, setting)

    def system_procedure(self, name: str) -> tuple[str, Callable[..., int]] | None:
        return ("@viewname nvarchar(776)", lambda _: 0) if name == "sp_refreshview" else None

    def has_table(self, name: Name) -> bool:
        return self.session.has(name)

    def table_variable(self, columns: Words, rows: Name | None = None) -> Name:
        if rows and not columns:
            return rows
        translator, name = self._translator(), Name("", f"#t{uuid4().hex}", temporary=True)
        definition = translator.parse(
            schema.without_storage(f"CREATE TABLE t ({text_of(columns)})")
        )
        schema.create_table(translator, name, definition.this.expressions)
        if rows:
            given, wanted = (len(self.session.require(each).columns) for each in (rows, name))
            if given != wanted:
                raise SqlError(f"The table type has {wanted} columns, but {given} came.")
            self._run(f"INSERT INTO {name} SELECT * FROM {rows}", ScriptOutput())
        return name

    def columns_of(self, columns: Words) -> list[Column]:
        return self.session.require(self.table_variable(columns)).columns

    def run_plain(self, sql: str, outcome: ScriptOutput) -> None:
        """A script in a dialect that has semicolons, and no control flow here."""
        transactions, tokens = self.state.transactions, tokenize(sql, self.session.written_in)
        ends = {
            "BEGIN": lambda: transactions.begin(""),
            "COMMIT": transactions.commit,
            "ROLLBACK": transactions.roll_back,
        }
        try:
            for is_end, group in groupby(tokens, lambda it: it.token_type is TokenType.SEMICOLON):
                part = list(group)
                text, head = sql[part[0].start : part[-1].end + 1], part[0].text.upper()
                words = " ".join(text.upper().split())
                if end := ends.get(head.replace("START", "BEGIN")):
                    end()
                elif not (
                    is_end
                    or (
                        words.startswith(("USE ", "ALTER SESSION ", "SET "))
                        and "SEARCH_PATH" not in words
                    )
                ):
                    with _refusing(text):
                        self._run(text, outcome)
        finally:
            left_open = transactions.finish()
        if left_open:
            raise left_open

    def _run(self, text: str, outcome: ScriptOutput) -> int:
        translator, counts = self._translator(), list[int]()
        tree = translator.parse(schema.without_storage(text))

        def counted(result: Result) -> Iterator[Batch]:
            for batch in result.batches:
                counts.append(len(batch))
                yield batch

        def on_result(result: Result) -> None:
            outcome.on_result(replace(result, batches=counted(result)))

        own = replace(outcome, on_result=on_result, records_affected=0)
        if handler := HANDLERS.get(type(tree)):
            handler(translator, tree, own)
        elif not isinstance(tree, exp.Query):
            raise Untranslatable("this kind of statement")
        elif into := tree.find(exp.Into):
            schema.select_into(translator, tree, translator.name(into.pop().this), own)
        elif isinstance(tree.selects[0], exp.EQ) and isinstance(
            tree.selects[0].this, exp.Parameter
        ):
            return self._assign(translator, tree)
        else:
            translator.run(tree, own)
        outcome.records_affected += own.records_affected
        return own.records_affected or sum(counts)

    def _assign(self, translator: Translator, query: exp.Query) -> int:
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
        rows = translator.rows(query)
        for name, value in zip(names, rows[-1], strict=True) if rows else ():
            self.state.assign(self.state.frame.variable(name), Slot.of(untyped(value)))
        return len(rows)


@contextmanager
def _refusing(statement: str = "") -> Iterator[None]:
    try:
        yield
    except Untranslatable as error:
        raise (Untranslatable(error.what, statement) if statement else error) from None
    except (UnsupportedError, RecursionError) as error:
        raise Untranslatable(f"this ({error})", statement) from None
