"""A session for a preview. Its database refuses to write, or else doubtful SQL is never sent."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from factory.connectors.databases.backends.sqlite import Sqlite, authorize
from factory.connectors.databases.session import Session
from factory.connectors.resolve import unheard

PROCEDURE = "its stored procedure"
_CHANGES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)


@contextmanager
def read_only(session: Session) -> Iterator[None]:
    """The session's `before_effect` raises. It is spared only what cannot have an effect."""
    if isinstance(session, Sqlite):
        with _of_sqlite(session):
            yield
        return
    if session.dialect == "mysql":
        session.execute("SET SESSION TRANSACTION READ ONLY")
    elif session.dialect == "postgres":
        _of_postgres(session)
    yield


@contextmanager
def _of_sqlite(session: Sqlite) -> Iterator[None]:
    """Temporary tables may be written. Any change of the schema is one of sqlite_master."""
    refuse, denied = session.before_effect, False

    def decide(action: int, a: str | None, b: str | None, place: str | None, *_: object) -> int:
        nonlocal denied
        if action in _CHANGES and place != "temp" and not _is_declaring(action, a):
            denied = True
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_ALTER_TABLE and a != "temp":
            denied = True
            return sqlite3.SQLITE_DENY
        return authorize(action, a, b)

    session.before_effect = unheard
    session.connection.set_authorizer(decide)
    try:
        yield
    finally:
        if denied:  # even if a CATCH went on, as its rows are then not those of a run
            refuse("its SQL")


def _is_declaring(action: int, table: str | None) -> bool:
    """SQLite asks this on first use of a function such as pragma_table_info, and writes nothing."""
    return action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"


def _of_postgres(session: Session) -> None:
    """Inside a transaction a procedure cannot commit, and after a query it stays read-only."""
    refuse = session.before_effect

    def before_effect(effect: str, *, sole_copy: UUID | None = None) -> None:
        if effect != PROCEDURE:
            refuse(effect)

    session.execute("SET default_transaction_read_only = on")
    session.begin()
    session.fetch("SELECT 1")
    session.before_effect = before_effect
