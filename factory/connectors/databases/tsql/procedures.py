"""On another database, T-SQL's procedures and table types are kept as text, in a table."""

import re
from dataclasses import dataclass

from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.session import Session
from factory.connectors.databases.tsql import statements
from factory.connectors.databases.tsql.variables import Argument, Variable

TABLE = Name("", "headrace_procedures")
PARAMETER = re.compile(
    r"(@\w+)\s+(?:AS\s+)?(.+?)(?:\s*=\s*(.+?))?(?:\s+(OUT|OUTPUT|READONLY))?", re.I | re.DOTALL
)


@dataclass(frozen=True)
class Parameter:
    name: str
    declared: str
    default: str | None
    mode: str | None


@dataclass(frozen=True)
class Procedure:
    name: Name
    parameters: list[Parameter]
    body: statements.Block


def read(text: str) -> Procedure:
    words = statements.words_of(text)
    keys = [word.key for word in words]
    start = next(n for n, key in enumerate(keys) if key in ("PROC", "PROCEDURE")) + 1
    # AS may also stand between a parameter and its type, and in WITH EXECUTE AS.
    ends = (
        n
        for n, key in enumerate(keys)
        if key == "AS" and keys[n - 2] != "@" and keys[n - 1] != "EXECUTE"
    )
    end = next(ends, None)
    if end is None:
        raise SqlError("CREATE PROCEDURE needs AS before its body.")
    first = next(n for n in range(start, end + 1) if keys[n] in ("(", "@", "WITH", "AS"))
    last = keys.index("WITH", first) if "WITH" in keys[first:end] else end
    listed = words[first + 1 : last - 1] if keys[first] == "(" else words[first:last]
    parameters = []
    for item in map(statements.text_of, statements.split(listed, ",")):
        if not (parts := PARAMETER.fullmatch(item)):
            raise Untranslatable(f"the parameter {item}")
        parameters.append(Parameter(parts[1], parts[2], parts[3], parts[4]))
    body = statements.batches(statements.text_of(words[end + 1 :]), "tsql")
    return Procedure(
        Name.parse(statements.text_of(words[start:first])), parameters, statements.Block(body)
    )


def find(session: Session, name: Name) -> Procedure | None:
    return read(text) if (text := _stored(session, name)) else None


def table_type(session: Session, written: str) -> str | None:
    """Its columns, in their brackets."""
    return _stored(session, _type_name(written))


def change_type(session: Session, text: str) -> None:
    """CREATE TYPE or DROP TYPE. Only the types of tables are kept."""
    if made := re.fullmatch(r"CREATE\s+TYPE\s+(.+?)\s+AS\s+TABLE\s*(\(.*)", text, re.I | re.S):
        _store(session, _type_name(made[1]), made[2], replacing=True)
    elif gone := re.fullmatch(r"DROP\s+TYPE\s+(?:IF\s+EXISTS\s+)?(.+)", text, re.I | re.S):
        drop(session, _type_name(gone[1]))


def _type_name(written: str) -> Name:
    name = Name.parse(written)
    return Name(name.schema, f"type:{name.name}")


def _stored(session: Session, name: Name) -> str | None:
    session.require_own(name)
    table = session.find(TABLE)
    if table is None:
        return None
    query = f"SELECT definition FROM {table.sql} WHERE name = {session.placeholder}"
    return next((text for (text,) in session.fetch(query, name.key)), None)


def create(session: Session, text: str) -> None:
    replacing = bool(re.match(r"(CREATE\s+OR\s+)?ALTER", text, re.IGNORECASE))
    _store(session, read(text).name, text, replacing=replacing)


def _store(session: Session, name: Name, text: str, *, replacing: bool) -> None:
    session.execute(
        f"CREATE TABLE IF NOT EXISTS {TABLE} (name VARCHAR(300) PRIMARY KEY, definition TEXT)"
    )
    with session.transaction():
        if drop(session, name) and not replacing:
            raise SqlError(f"There is already a procedure named {name}. Use CREATE OR ALTER.")
        marks = f"{session.placeholder}, {session.placeholder}"
        session.execute(f"INSERT INTO {TABLE} VALUES ({marks})", name.key, text)


def drop(session: Session, name: Name) -> bool:
    statement = f"DELETE FROM {TABLE} WHERE name = {session.placeholder}"
    return bool(session.find(TABLE) and session.execute(statement, name.key))


def matched(procedure: Procedure, arguments: list[Argument]) -> dict[str, Variable | Name]:
    names = [parameter.name.lower() for parameter in procedure.parameters]
    if len(arguments) > len(names):
        raise SqlError(f"The procedure {procedure.name} takes only {len(names)} parameters.")
    given = {(name or names[n]).lower(): value for n, (name, value) in enumerate(arguments)}
    if unknown := sorted(given.keys() - set(names)):
        raise SqlError(f"The procedure {procedure.name} has no parameter {', '.join(unknown)}.")
    return given
