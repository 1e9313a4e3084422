"""PRINT, RAISERROR and THROW."""

import re
from typing import Any

from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.errors import RAISED, failure
from factory.connectors.databases.tsql.state import Action
from factory.connectors.databases.tsql.types.base import INT
from factory.connectors.databases.tsql.words import Reader, items

_PLACE = re.compile(r"%%|%([-+0 ]*\d{0,3}(?:\.\d{1,4})?)(?:h|l|I64)?([diosuxX])")


def filled(message: str, arguments: list[Any]) -> str:
    rest = iter(arguments)

    def fill(place: re.Match[str]) -> str:
        if place[0] == "%%":
            return "%"
        if (value := next(rest, None)) is None:
            return "(null)"
        if isinstance(value, str) != (place[2] == "s") or not isinstance(value, str | int):
            raise failure(2786, f"The type of a substitution parameter does not match {place[0]}.")
        return f"%{place[1]}{place[2]}" % value

    return _PLACE.sub(fill, message)


def show(engine: Engine, reader: Reader) -> Action:
    value = engine.expression(reader.rest())

    def act() -> int:
        engine.interpreter.outcome.log.add(value().text)
        return 0

    return act


def raise_error(engine: Engine, reader: Reader) -> Action:
    given = list(map(engine.expression, items(reader.bracketed())))
    if reader.take("WITH"):
        reader.rest()
    if len(given) < 3:
        raise failure(102, "RAISERROR takes a message, a severity and a state.")

    def act() -> int:
        message, severity, state, *rest = (each() for each in given)
        if message.type.family == "integer":
            raise Untranslatable("RAISERROR with the number of a stored message")
        fillers = [each.text if isinstance(each.value, str) else each.value for each in rest]
        error = SqlError(filled(message.text, fillers))
        error.severity, error.state = severity.to(INT) or 0, state.to(INT) or 0
        error.ends_batch = error.severity >= 20
        if error.severity > 10:
            raise error
        engine.interpreter.outcome.log.add(error.message)
        return 0

    return act


def throw(engine: Engine, reader: Reader) -> Action:
    given = list(map(engine.expression, items(reader.rest())))

    def act() -> None:
        if not given and (caught := engine.state.caught):
            caught.ends_batch = True
            raise caught
        if len(given) != 3:
            raise failure(
                102, "Outside a CATCH block, THROW takes a number, a message and a state."
            )
        number, message, state = (each() for each in given)
        if (number.to(INT) or 0) < RAISED:
            raise failure(35100, f"The number of an error in THROW must be at least {RAISED}.")
        error = SqlError(message.text.replace("%%", "%"))
        error.number, error.state = number.to(INT), state.to(INT)
        raise error

    return act
