"""A session for a preview. Its database refuses to write, or else doubtful SQL is never sent."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from factory.connectors.databases.backends.sqlite import authorize
from factory.connectors.databases.session import Session
from factory.connectors.resolve import unheard

PROCEDURE = "its stored procedure"
_CHANGES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_READ_ONLY_TRANSACTION = "25006"


@contextmanager
def read_only(session: Session) -> Iterator[None]:
    """The session's `before_effect` raises. It is spared only what cannot have an effect."""
    refuse, denied = session.before_effect, list[bool]()
    if session.dialect == "sqlite":
        _of_sqlite(session, lambda: denied.append(True))
    elif session.dialect == "postgres":
        _of_postgres(session, lambda: denied.append(True))
    elif session.dialect == "mysql":
        session.execute("SET SESSION TRANSACTION READ ONLY")
    try:
        yield
    finally:
        if denied:  # even if a CATCH went on, as its rows are then not those of a run
            refuse("its SQL")


def _of_sqlite(session: Session, on_denial: Callable[[], None]) -> None:
    """Temporary tables may be written. CREATE and DROP count as changes to sqlite_master."""

    def decide(action: int, a: str | None, b: str | None, place: str | None, *_: object) -> int:
        # SQLite asks this on first use of a function such as pragma_table_info, and writes nothing.
        is_declaring = (action, a) == (sqlite3.SQLITE_UPDATE, "sqlite_master")
        changes = action in _CHANGES and place != "temp" and not is_declaring
        if changes or (action == sqlite3.SQLITE_ALTER_TABLE and a != "temp"):
            on_denial()
            return sqlite3.SQLITE_DENY
        return authorize(action, a, b)

    session.before_effect = unheard
    session.connection.set_authorizer(decide)


def _of_postgres(session: Session, on_denial: Callable[[], None]) -> None:
    """Inside a transaction a procedure cannot commit, and after a query it stays read-only."""
    refuse, explain = session.before_effect, session.explain

    def before_effect(effect: str, *, sole_copy: UUID | None = None) -> None:
        if effect != PROCEDURE:
            refuse(effect)

    def noting(error: Any) -> BaseException:
        if error.sqlstate == _READ_ONLY_TRANSACTION:
            on_denial()
        return explain(error)

    session.execute("SET default_transaction_read_only = on")
    session.begin()
    session.fetch("SELECT 1")
    session.before_effect = before_effect
    session.explain = noting  # type: ignore[method-assign]
