"""Cursors. Each reads its rows when it is opened."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.state import Action, Slot
from factory.connectors.databases.tsql.types.base import INT
from factory.connectors.databases.tsql.words import Reader, items


@dataclass
class Cursor:
    read: Callable[[], list[list[Slot]]]
    stamp: Callable[[], object]  # changes when one of its tables does
    rows: list[list[Slot]] | None = None
    position: int = 0  # from 1
    seen: object = None

    def check_rest(self, rows: list[list[Slot]]) -> None:
        """Whether SQL Server shows a change to the rows that are left depends on its plan."""
        if self.seen != (stamp := self.stamp()):
            fresh, rest, self.seen = self.read(), rows[self.position :], stamp
            if len(fresh) > len(rows) or (rest and fresh[-len(rest) :] != rest):
                raise Untranslatable("a cursor that is not STATIC, whose later rows have changed")


def declare(engine: Engine, reader: Reader) -> Action:
    return define(engine, reader.identifier(), reader)


def define(engine: Engine, name: str, reader: Reader) -> Action:
    options = {word.key for word in reader.until({"FOR"})}
    if "CURSOR" not in options:
        raise reader.unexpected()
    reader.expect("FOR")
    query = reader.rest()
    tail = Reader(query)
    if (before := tail.until({"FOR"})) and tail.choice("FOR READ ONLY", "FOR UPDATE"):
        query = before
    (read, stamp), state = engine.cursor(query), engine.state
    is_static = options & {"STATIC", "INSENSITIVE"}

    def act() -> int:
        is_variable, frame = name.startswith("@"), state.frame
        cursors = frame.cursors if "LOCAL" in options or is_variable else state.cursors
        if name.lower() in cursors and not is_variable:
            raise failure(16915, f"A cursor with the name '{name}' already exists.")
        # Its query keeps the values that the variables have now.
        own = replace(frame, variables={key: copy(each) for key, each in frame.variables.items()})

        def read_as_declared() -> list[list[Slot]]:
            current, state.frame = state.frame, own
            try:
                return read()
            finally:
                state.frame = current

        cursors[name.lower()] = Cursor(read_as_declared, tuple if is_static else stamp)
        return 0

    return act


def _named(engine: Engine, reader: Reader) -> Callable[[], tuple[dict[str, Cursor], str]]:
    reader.take("GLOBAL")
    name, state = reader.word("name", "quoted", "variable").value.lower(), engine.state

    def find() -> tuple[dict[str, Cursor], str]:
        for cursors in (state.frame.cursors, state.cursors):
            if name in cursors:
                return cursors, name
        raise failure(16916, f"A cursor with the name '{name}' does not exist.")

    return find


def change(engine: Engine, reader: Reader) -> Action:
    word, find = reader.words[0].key, _named(engine, reader)

    def act() -> int:
        cursors, name = find()
        cursor = cursors[name]
        if word == "DEALLOCATE":
            del cursors[name]
        elif (cursor.rows is None) != (word == "OPEN"):
            raise failure(16905, f"The cursor is {'already' if word == 'OPEN' else 'not'} open.")
        else:
            cursor.rows, cursor.position = cursor.read() if word == "OPEN" else None, 0
            cursor.seen = cursor.stamp()
        return 0

    return act


def fetch(engine: Engine, reader: Reader) -> Action:
    way = reader.choice("NEXT", "PRIOR", "FIRST", "LAST", "ABSOLUTE", "RELATIVE") or "NEXT"
    count = engine.expression(reader.until({"FROM"})) if way in ("ABSOLUTE", "RELATIVE") else None
    reader.take("FROM")
    find, state = _named(engine, reader), engine.state
    if not reader.take("INTO"):
        raise Untranslatable("a FETCH without INTO")
    names = [Reader(item).variable() for item in items(reader.rest())]

    def act() -> int:
        cursors, name = find()
        cursor = cursors[name]
        if cursor.rows is None:
            raise failure(16917, "The cursor is not open.")
        cursor.check_rest(cursor.rows)
        step = count().to(INT) if count else 1 if way in ("NEXT", "FIRST") else -1
        after = len(cursor.rows) + 1
        start = cursor.position if way in ("NEXT", "PRIOR", "RELATIVE") else after * (step < 0)
        cursor.position = min(max(start + step, 0), after)
        state.fetch_status = 0 if 0 < cursor.position < after else -1
        if state.fetch_status:
            return 0
        row = cursor.rows[cursor.position - 1]
        if len(row) != len(names):
            raise failure(16924, "FETCH needs as many variables as the cursor has columns.")
        for variable, cell in zip(names, row, strict=True):
            state.assign(state.frame.variable(variable), cell)
        return 1

    return act
