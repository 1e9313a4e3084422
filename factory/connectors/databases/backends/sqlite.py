"""SQLite: a sandbox's databases, and files that are bound."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings

from factory.connectors import local_paths, patience
from factory.connectors.databases import types, values
from factory.connectors.databases.errors import WAY_OUT, BadData, CannotConnect, SqlError, timed_out
from factory.connectors.databases.names import Name, unquoted
from factory.connectors.databases.results import typed
from factory.connectors.databases.session import Batch, ScriptOutput, Session, Table
from factory.connectors.databases.translation import builtins
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.rows.base import Column
from factory.connectors.rows.types import DURATION

# Writers take turns. What ends the wait is the activity's own timeout.
LOCK_WAIT_SECONDS = 7 * 24 * 3600
MAX_VALUE_BYTES = 64 * 1024**2
_PRAGMAS = ("data_version", "foreign_key_list", "table_info")
NO_FILE_ACCESS = "A pipeline's SQL may not attach or write files, load code or use PRAGMA."


class Sqlite(Session):
    dialect = "sqlite"
    # SQLite takes a name in double quotes for a string when there is no such column.
    quotes = "``"
    row_id = "_rowid_"
    BEGIN = "BEGIN IMMEDIATE"
    type_names = {
        "BIGINT": "BIGINT",
        "BLOB": "BLOB",
        "BOOLEAN": "BIT",
        "DATE": "DATE",
        "DECIMAL": "DECIMAL",
        "DOUBLE": "FLOAT",
        "FLOAT": "FLOAT4",
        "INTEGER": "INT",
        "SMALLINT": "SMALLINT",
        "TIME": "TIME(6)",
        "TIMESTAMP": "DATETIME2(6)",
        "TIMESTAMPTZ": "DATETIMEOFFSET",
        types.DATETIME2: "DATETIME2",
        types.DATETIMEOFFSET: "DATETIMEOFFSET",
        types.TIME7: "TIME",
        "UTINYINT": "TINYINT",
        "UUID": "UNIQUEIDENTIFIER",
        "VARCHAR": "TEXT",
    }
    substitutes = {DURATION: "TIME"}

    def __init__(self, written_path: str, timeout: float | None) -> None:
        path = allowed_file(written_path)
        try:
            connection = _open(path)
        except (OSError, sqlite3.Error) as error:
            raise CannotConnect(f"Cannot open the SQLite database {path}: {error}") from None
        super().__init__(sqlite3, connection, f"the SQLite database {path}")
        self.failure: BaseException | None = None
        builtins.install(connection, self._remember)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        connection.set_authorizer(authorize)
        if timeout:
            connection.set_progress_handler(self.is_overdue, 100_000)

    def _remember(self, failure: BaseException) -> None:
        # SQLite would only say that "a user-defined function raised an exception".
        self.failure = failure

    def explain(self, error: Any) -> BaseException:
        failure, self.failure = self.failure, None
        message = str(error)
        if failure:
            return failure
        if message == "interrupted":
            return timed_out()
        if "authoriz" in message or "too many attached" in message:
            return ConnectorError(NO_FILE_ACCESS, "SqlNotAllowed")
        if message.startswith("no such table"):
            return SqlError(f"{message}, in {self.label}. Create it with a Script activity.")
        if any(sign in message for sign in ("no such function", "syntax error", "unrecognized")):
            return Unsupported(f"SQLite cannot run this SQL ({message}). {WAY_OUT}")
        return super().explain(error)

    def run(self, sql: str, outcome: ScriptOutput, *parameters: Any) -> None:
        # The driver counts no rows for a statement that starts with WITH.
        expected = outcome.records_affected - self.connection.total_changes
        super().run(sql, outcome, *parameters)
        outcome.records_affected = expected + self.connection.total_changes

    def find(self, name: Name) -> Table | None:
        self.require_own(name)
        for candidate in self._candidates(name):
            info = self.fetch(
                'SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_info(?)', candidate
            )
            if info:
                return self._table(candidate, info)
        return None

    def referrers(self, table: str) -> list[str]:
        query = (
            "SELECT t.name FROM sqlite_master t, pragma_foreign_key_list(t.name) k WHERE "
            "t.type = 'table' AND k.`table` = ? COLLATE NOCASE AND t.name <> ? COLLATE NOCASE"
        )
        return [name for (name,) in self.fetch(query, *[unquoted(table)] * 2)]

    def truncate(self, table: Table) -> None:
        super().truncate(table)
        if table.identity:
            counted = "DELETE FROM sqlite_sequence WHERE name = ? COLLATE NOCASE"
            self.execute(counted, unquoted(table.sql))

    def _candidates(self, name: Name) -> Iterator[str]:
        yield str(name)
        defaults = ("dbo", "public")
        if not name.temporary and name.schema.lower() in ("", *defaults):
            yield from (name.name, *(f"{schema}.{name.name}" for schema in defaults))

    def _table(self, name: str, info: list[Any]) -> Table:
        keys = [row for row in sorted(info, key=lambda row: row[4]) if row[4]]
        numbered = keys[0][0] if [row[1].upper() for row in keys] == ["INTEGER"] else None
        columns = [
            types.declared_column(row[0], row[1], "sqlite", nullable=not row[2]) for row in info
        ]
        counts = numbered and self.fetch(
            "SELECT 1 FROM (SELECT * FROM sqlite_master UNION ALL SELECT * FROM sqlite_temp_master)"
            " WHERE name = ? COLLATE NOCASE AND sql LIKE '%AUTOINCREMENT%'",
            name,
        )
        return Table(
            self.quote(name), columns, [row[0] for row in keys], numbered if counts else None
        )

    def read_table(self, table: Table, limit: int | None, outcome: ScriptOutput) -> None:
        own = ScriptOutput(lambda result: outcome.on_result(typed(self, result, table.columns)))
        super().read_table(table, limit, own)

    def place(self, name: Name) -> str:
        return self.quote(str(name))

    def declare(self, column: Column) -> str:
        if column.type == types.UNDECLARED:
            return ""
        declared = super().declare(column)
        # SQL Server compares text without regard to case, and its users' queries count on that.
        is_text = declared.startswith(("TEXT", "VARCHAR", "UNIQUEIDENTIFIER"))
        return f"{declared} COLLATE NOCASE" if is_text and self.written_in == "tsql" else declared

    def align_keys(self, stage: Table, table: Table, keys: list[str]) -> None:
        zoned = [c.name for c in table.columns if c.name in keys and c.type == types.DATETIMEOFFSET]
        if not zoned:
            return
        instant = f"tsql_cast({{}}, '{types.DATETIME2}', NULL, NULL)"
        forms = {self.quote(key): instant if key in zoned else "{}" for key in keys}
        indexed = ", ".join(form.format(key) for key, form in forms.items())
        match = " AND ".join(
            f"{form.format(f't.{key}')} = {form.format(f's.{key}')}" for key, form in forms.items()
        )
        index = self.quote(f"{unquoted(stage.sql)}_keys")
        self.execute(f"CREATE INDEX IF NOT EXISTS temp.{index} ON {stage.sql} ({indexed})")
        changes = ", ".join(f"{key} = t.{key}" for key in map(self.quote, zoned))
        self.execute(f"UPDATE {stage.sql} AS s SET {changes} FROM {table.sql} AS t WHERE {match}")

    def create_temporary(
        self, name: str, like: Table, columns: list[str], keys: list[str]
    ) -> Table:
        copied = [column for column in map(like.column, columns) if column]
        declared = ", ".join(f"{self.quote(each.name)} {self.declare(each)}" for each in copied)
        self.execute(f"CREATE TEMPORARY TABLE {self.quote(name)} ({declared})")
        return Table(self.quote(name), copied)

    def insert(self, table: Table, columns: list[str], batch: Batch) -> None:
        for position, column in enumerate(map(table.column, columns)):
            if column and types.outgrows_floats(column.type):
                batch = [_with_exact(row, position, column) for row in batch]
            elif (
                column
                and column.type in ("DOUBLE", "FLOAT", types.UNDECLARED)
                and any(row[position] != row[position] for row in batch)
            ):
                raise BadData(f"Column '{columns[position]}': SQLite would store NaN as null.")
        super().insert(table, columns, batch)


def _with_exact(row: Any, position: int, column: Column) -> Any:
    cell = row[position]
    if cell is None or (len(str(cell)) <= types.FLOAT_DIGITS and column.type != types.ANY_DECIMAL):
        return row
    try:
        return (*row[:position], values.stored(values.number(cell)), *row[position + 1 :])
    except BadData as error:
        raise BadData(f"Column '{column.name}': {error}") from None


def allowed_file(written: str) -> Path:
    path = local_paths.allowed(written, settings.DATABASES_ROOT)
    with suppress(OSError):
        if path.samefile(str(settings.DATABASES["default"]["NAME"])):
            raise CannotConnect("That is Headrace's own database, which pipelines may not use.")
    return path


def _open(path: Path) -> sqlite3.Connection:
    if not path.exists():
        _create(path)
    connection = sqlite3.connect(
        path, timeout=patience.seconds(LOCK_WAIT_SECONDS), isolation_level=None
    )
    connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _create(path: Path) -> None:
    """In WAL mode, where readers never wait. Changing mode takes no turns, so it is done aside."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}")
    try:
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
        with suppress(FileExistsError):
            path.hardlink_to(draft)
    finally:
        draft.unlink(missing_ok=True)


def authorize(action: int, first: str | None, second: str | None, *_: object) -> int:
    refused = (
        action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_CREATE_VTABLE)
        or (action == sqlite3.SQLITE_PRAGMA and first not in _PRAGMAS)
        or (action == sqlite3.SQLITE_FUNCTION and second in ("load_extension", "fts3_tokenizer"))
    )
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK
