"""CREATE, ALTER and DROP of what is kept as its text."""

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import routines
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.state import Action
from factory.connectors.databases.tsql.words import Reader, Words, items, text_of

_CHANGES = ("CREATE OR ALTER", "CREATE", "ALTER", "DROP")


def prepare(engine: Engine, words: Words) -> Action | None:
    """For procedures and types, which every engine keeps so."""
    reader = Reader(words)
    change, kind = reader.choice(*_CHANGES), reader.choice("PROCEDURE", "PROC", "TYPE")
    if not (change and kind):
        return None
    if change == "DROP":
        return drop(engine, "TYPE" if kind == "TYPE" else "PROCEDURE", reader)
    return _create_type(engine, reader) if kind == "TYPE" else create(engine, words)


def create(engine: Engine, words: Words) -> Action:
    routine, text = routines.read(text_of(words)), text_of(words)
    name, change = routine.name, Reader(words).choice(*_CHANGES)
    if routine.kind in ("PROCEDURE", "TRIGGER") or (
        routine.kind == "FUNCTION" and not routine.query
    ):
        _ = routine.body  # so that a broken one is refused now

    def act() -> int:
        existing = engine.definitions.routine(name)
        may_replace = engine.may_redefine(name) or change != "CREATE"
        is_taken = existing and (not may_replace or existing.kind != routine.kind)
        if is_taken or engine.has_table(name):
            raise taken(name)
        if change == "ALTER" and not existing:
            raise failure(208, f"There is no {routine.kind.lower()} {name} to alter.")
        engine.require_schema(name)
        engine.definitions.store(name, text)
        engine.forget()
        return 0

    return act


def taken(name: Name) -> Exception:
    return failure(2714, f"There is already an object named '{name}' in the database.")


def _create_type(engine: Engine, reader: Reader) -> Action:
    name = reader.name()
    if reader.take("AS TABLE"):
        text = f"({text_of(columns := reader.bracketed())})"
        engine.columns_of(columns)
    elif reader.take("FROM"):
        text = text_of(declared := reader.until({"NULL", "NOT"}))
        text += " NOT NULL" * reader.take("NOT NULL")
        engine.definitions.read_type(declared)
    else:
        raise Untranslatable("a type that is written in .NET")

    def act() -> int:
        engine.require_schema(name)
        engine.definitions.store(name, text, "type")
        engine.forget()
        return 0

    return act


def dropped(reader: Reader) -> tuple[list[Name], bool]:
    """The names after DROP, and whether they must exist."""
    must_exist = not reader.take("IF EXISTS")
    return [Reader(item).name() for item in items(reader.rest())], must_exist


def not_dropped(kind: str, name: Name) -> Exception:
    return failure(3701, f"Cannot drop the {kind.lower()} {name}, because it does not exist.")


def drop(engine: Engine, kind: str, reader: Reader) -> Action:
    names, must_exist = dropped(reader)
    definitions, space = engine.definitions, "type" * (kind == "TYPE")

    def act() -> int:
        for name in names:
            text = definitions.text(name, space)
            if text and (space or routines.read(text).kind == kind):
                definitions.store(name, None, space)
                definitions.store(name, None, "counter")
                definitions.store(name, None, "columns")
                engine.forget()
            elif must_exist or text:
                raise not_dropped(kind, name)
        return 0

    return act
