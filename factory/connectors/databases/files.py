"""Copying and joining whole SQLite files."""

import sqlite3
from contextlib import closing
from pathlib import Path

from factory.connectors.databases.translation import builtins

PROCEDURES = "headrace_procedures"


def copy(source: Path, target: Path) -> None:
    draft = target.with_name(f".{target.name}.new")
    with closing(sqlite3.connect(source)) as origin, closing(sqlite3.connect(draft)) as copied:
        origin.backup(copied)
    draft.replace(target)


def join(source: Path, target: Path) -> bool:
    """Moves all that one holds into the other, or does nothing if any names clash."""
    with closing(sqlite3.connect(target, timeout=60, isolation_level=None)) as database:
        builtins.install(database, lambda failure: None)
        try:
            database.execute("ATTACH ? AS other", [str(source)])
            database.execute("BEGIN IMMEDIATE")
            _take_all(database)
            database.execute("COMMIT")
        except sqlite3.Error:
            return False
    source.rename(source.with_name(f".{source.name}.joined"))
    return True


def _take_all(database: sqlite3.Connection) -> None:
    objects = database.execute(
        "SELECT type, name, sql FROM other.sqlite_master WHERE sql NOTNULL "
        "ORDER BY type <> 'table', rowid"
    ).fetchall()
    for kind, name, sql in objects:
        quoted = '"' + name.replace('"', '""') + '"'
        if name.startswith("sqlite_"):
            continue
        database.execute(
            sql.replace("TABLE", "TABLE IF NOT EXISTS", 1) if name == PROCEDURES else sql
        )
        if kind == "table":
            new = f" EXCEPT SELECT * FROM main.{quoted}" * (name == PROCEDURES)
            database.execute(f"INSERT INTO main.{quoted} SELECT * FROM other.{quoted}{new}")
    if any(name == "sqlite_sequence" for _, name, _ in objects):
        database.execute(
            "DELETE FROM main.sqlite_sequence WHERE name IN "
            "(SELECT name FROM other.sqlite_sequence)"
        )
        database.execute("INSERT INTO main.sqlite_sequence SELECT * FROM other.sqlite_sequence")
