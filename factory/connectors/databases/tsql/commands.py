"""The statements that need no database of their own kind: variables, messages, transactions."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from factory.connectors.databases.errors import SqlError, Untranslatable, timed_out
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import cursors, defining, messages, options
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.state import Action, Slot
from factory.connectors.databases.tsql.statements import PERMISSIONS, Simple
from factory.connectors.databases.tsql.types.base import DATETIME
from factory.connectors.databases.tsql.types.moments import DAY, SECOND
from factory.connectors.databases.tsql.words import Reader, Words, items, joined
from factory.site import clock

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.interpreter import Interpreter

# Users, permissions and upkeep change nothing that can be seen here.
PASSED_OVER = re.compile(
    rf"({'|'.join(PERMISSIONS)}|REVERT|CHECKPOINT|EXEC(UTE)? AS|ALTER AUTHORIZATION"
    r"|(CREATE|ALTER|DROP) (USER|LOGIN|(APPLICATION |SERVER )?ROLE|MASTER KEY"
    r"|DATABASE SCOPED CREDENTIAL)|(CREATE|UPDATE|DROP) STATISTICS)\b"
)
COMPOUND = ("+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=")


class Jump(Exception):
    """BREAK, CONTINUE, GOTO or RETURN, on its way out."""

    def __init__(self, word: str, value: Slot | None = None, label: str = "") -> None:
        self.word, self.value, self.label = word, value, label


def is_passed_over(words: Words) -> bool:
    return bool(PASSED_OVER.match(" ".join(word.key for word in words[:4])))


def prepare(interpreter: "Interpreter", statement: Simple) -> Action | None:
    """None for a statement that is the engine's."""
    engine, reader = interpreter.engine, Reader(statement.words)
    if is_passed_over(statement.words):
        return lambda: 0
    if action := defining.prepare(engine, statement.words):
        return action
    command = _COMMANDS.get(reader.word().key)
    if not command:
        return None
    action = command(engine, reader)
    reader.end()
    return action


def declare(engine: Engine, words: Words) -> None:
    frame = engine.state.frame
    if words[1:] and words[1].kind != "variable":  # a cursor
        return
    for reader in map(Reader, items(words[1:])):
        name = reader.variable().lower()
        reader.take("AS")
        if reader.take("TABLE"):
            frame.tables[name] = engine.table_variable(reader.bracketed())
        elif columns := engine.definitions.table_type(declared := reader.until({"="})):
            frame.tables[name] = engine.table_variable(columns)
        elif not Reader(declared).take("CURSOR"):
            frame.variables[name] = Slot(engine.definitions.read_type(declared))


def _initialize(engine: Engine, reader: Reader) -> Action:
    if reader.kind != "variable":
        return cursors.declare(engine, reader)
    actions = []
    for item in map(Reader, items(reader.rest())):
        name = item.variable()
        if item.until({"="}) and item.take("="):
            actions.append(assignment(engine, name, item.rest()))
    return lambda: [action() for action in actions][-1] if actions else None


def assignment(engine: Engine, name: str, words: Words) -> Action:
    state, value = engine.state, engine.expression(words)
    state.frame.variable(name)

    def assign() -> int:
        state.assign(state.frame.variable(name), value())
        return 1

    return assign


def assigned(target: Words, reader: Reader) -> Words:
    """The new value, after = or an operator such as +=."""
    operator = reader.expect("=", *COMPOUND)[:-1]
    return joined(target, operator, "(", reader.rest(), ")") if operator else reader.rest()


def _set(engine: Engine, reader: Reader) -> Action:
    if reader.kind != "variable":
        return options.prepare(engine, reader)
    variable = reader.word()
    if reader.peek(1) == "CURSOR":
        reader.expect("=")
        return cursors.define(engine, variable.text, reader)
    return assignment(engine, variable.text, assigned((variable,), reader))


def _jump(engine: Engine, reader: Reader) -> Action:
    word = reader.words[0].key
    label = reader.identifier().upper() if word == "GOTO" else ""
    value = engine.expression(reader.rest()) if word == "RETURN" and not reader.is_done else None

    def jump() -> None:
        raise Jump(word, value() if value else None, label)

    return jump


def _transaction(engine: Engine, reader: Reader) -> Action:
    word, state = reader.words[0].key, engine.state
    reader.expect("TRAN", "TRANSACTION") if word in ("BEGIN", "SAVE") else reader.choice(
        "TRAN", "TRANSACTION", "WORK"
    )
    named = None if reader.is_done else reader.word("name", "quoted", "variable")

    def act() -> int:
        transactions, name = state.transactions, named.value if named else ""
        name = state.frame.variable(name).text if name.startswith("@") else name
        if state.triggers:
            if word == "ROLLBACK":
                raise failure(3609, "The transaction ended in the trigger. The batch was aborted.")
            raise Untranslatable("a transaction inside a trigger")
        if word == "COMMIT":
            transactions.commit()
        else:
            {"BEGIN": transactions.begin, "SAVE": transactions.save}.get(
                word, transactions.roll_back
            )(name)
        return 0

    return act


def _use(engine: Engine, reader: Reader) -> Action:
    database = reader.identifier()
    engine.session.require_own(replace(Name("", f"USE {database}"), database=database))
    return lambda: 0


def _wait(engine: Engine, reader: Reader) -> Action:
    if not reader.take("DELAY"):
        raise Untranslatable("a WAITFOR that is no DELAY")
    delay = engine.expression(reader.rest())

    def wait() -> int:
        if (moment := delay().to(DATETIME)) is None:
            raise SqlError("WAITFOR DELAY needs a time.")
        seconds = moment.ticks % DAY / SECOND
        allowed = max(engine.session.deadline - time.monotonic(), 0)
        clock.sleep(min(seconds, allowed))
        if seconds > allowed:
            raise timed_out()
        return 0

    return wait


_COMMANDS: dict[str, Callable[[Engine, Reader], Action]] = {
    **dict.fromkeys(("BREAK", "CONTINUE", "GOTO", "RETURN"), _jump),
    **dict.fromkeys(("BEGIN", "COMMIT", "ROLLBACK", "SAVE"), _transaction),
    **dict.fromkeys(("CLOSE", "DEALLOCATE", "OPEN"), cursors.change),
    "DECLARE": _initialize,
    "FETCH": cursors.fetch,
    "PRINT": messages.show,
    "RAISERROR": messages.raise_error,
    "SET": _set,
    "THROW": messages.throw,
    "USE": _use,
    "WAITFOR": _wait,
}
