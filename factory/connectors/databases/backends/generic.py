"""Any database that SQLAlchemy has a dialect for."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

import sqlalchemy
from sqlalchemy.engine import URL
from sqlalchemy.exc import (
    DataError,
    DBAPIError,
    IntegrityError,
    NoSuchModuleError,
    SQLAlchemyError,
    StatementError,
)
from sqlglot import Dialect, TokenType

from factory.connectors.databases import types, values
from factory.connectors.databases.backends.server import Server
from factory.connectors.databases.errors import BadData, SqlError
from factory.connectors.databases.names import Name
from factory.connectors.databases.session import Batch, Result, ScriptOutput, Table
from factory.connectors.databases.tokens import tokenize
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.rows.base import Column
from factory.connectors.rows.types import TEXT, USUAL_DECIMAL

ALCHEMY_TYPES: dict[str, Any] = {
    "BIGINT": sqlalchemy.BigInteger(),
    "BLOB": sqlalchemy.LargeBinary(),
    "BOOLEAN": sqlalchemy.Boolean(),
    "DATE": sqlalchemy.Date(),
    "DOUBLE": sqlalchemy.Double(),
    "FLOAT": sqlalchemy.Double(),
    "INTEGER": sqlalchemy.Integer(),
    "SMALLINT": sqlalchemy.SmallInteger(),
    "TIME": sqlalchemy.Time(),
    "TIMESTAMP": sqlalchemy.TIMESTAMP(),
    "TIMESTAMPTZ": sqlalchemy.TIMESTAMP(timezone=True),
    "UTINYINT": sqlalchemy.SmallInteger(),
}


class Generic(Server):
    # A driver may have no other way, so each statement outside a transaction is committed here.
    isolation = None
    has_savepoints = False
    rolls_back_schema = False
    has_stages = False
    type_names = {}
    # The types that are sent as text, each with SQL that reads it.
    spelled_types: ClassVar[dict[str, str]] = {}
    substitutes = {
        **Server.substitutes,
        types.ANY_DECIMAL: USUAL_DECIMAL,
        "JSON": TEXT,
        "UUID": TEXT,
    }

    @staticmethod
    def load_driver(url: URL) -> Any:
        try:
            return url.get_dialect().import_dbapi()
        except (NoSuchModuleError, ImportError, AttributeError) as error:
            raise ConnectorError(
                f"A database's binding must be a URL such as sqlite:///, postgresql://, mysql:// "
                f"or mssql://, or of a SQLAlchemy dialect that is installed with its driver. For "
                f"{url.drivername}://, this is lacking: {error}",
                "DriverNotInstalled",
            ) from None

    def __init__(self, url: URL, timeout: float | None, *, bound: bool, **arguments: Any) -> None:
        self.product = url.get_backend_name()
        self.dialect = self.product if Dialect.get(self.product) else ""
        super().__init__(self.load_driver(url), url, **arguments)
        self.preparer = self.alchemy.dialect.identifier_preparer

    def quote(self, name: str) -> str:
        return self.preparer.quote(name).replace("%%", "%")

    def begin(self, statement: str = "") -> None:
        self.alchemy.commit()
        self.alchemy.begin()
        self.depth += 1

    def commit(self) -> None:
        self.depth -= 1
        self._commit()

    def _commit(self) -> None:
        if not self.depth:
            try:
                self.alchemy.commit() if self.alchemy.in_transaction() else self.connection.commit()
            except (DBAPIError, self.driver.Error) as error:
                raise SqlError(self.message(getattr(error, "orig", error))) from None

    def roll_back(self, to_depth: int) -> None:
        self.depth = 0
        with suppress(DBAPIError):  # closing the connection does the same
            self.alchemy.rollback()

    def new_cursor(self) -> Any:
        return self.alchemy.connection.cursor()

    def execute(self, sql: str, *parameters: Any) -> int:
        count = super().execute(sql, *parameters)
        self._commit()
        return count

    def next_result(self, cursor: Any, log: Any = None) -> bool:
        return False

    def run_native(self, sql: str, outcome: ScriptOutput) -> None:
        for statement in self.statements(sql):
            self.run(statement, outcome)
            self._commit()

    def statements(self, sql: str) -> list[str]:
        """Most drivers take one at a time, without its semicolon. A block has some of its own."""
        tokens = tokenize(sql, self.dialect)
        if {"BEGIN", "DECLARE"} & {
            each.text.upper() for each in tokens if each.token_type is not TokenType.STRING
        }:
            return [sql]
        found, start = [], None
        for token in tokens:
            if token.token_type is not TokenType.SEMICOLON:
                start = token.start if start is None else start
            elif start is not None:
                found.append(sql[start : token.start])
                start = None
        return found if start is None else [*found, sql[start:]]

    def isolate(self, level: str) -> None:
        try:
            self.alchemy.rollback()
            self.alchemy.execution_options(isolation_level=level)
        except (SQLAlchemyError, NotImplementedError):
            raise Unsupported(
                f"The isolationLevel {level} cannot be set on {self.label}."
            ) from None

    def call(self, name: Name, arguments: dict[str, Any], outcome: ScriptOutput) -> None:
        raise Unsupported(f"Call the procedures of {self.label} from a Script activity.")

    def described_types(self, cursor: Any) -> list[str | None]:
        """The DB-API leaves a column's type to each driver. Some give its name."""
        found = (self.column("", str(each[1]), True).type for each in cursor.description)
        return [None if each in (TEXT, types.ANY_DECIMAL) else each for each in found]

    def read_table(self, table: Table, limit: int | None, outcome: ScriptOutput) -> None:
        query: Any = sqlalchemy.select(sqlalchemy.text("*"))
        query = query.select_from(sqlalchemy.text(self._plain(table.sql))).limit(limit)
        sql = str(query.compile(self.alchemy, compile_kwargs={"literal_binds": True}))

        def on_result(result: Result) -> None:
            declared = (table.column(name) for name in result.names)
            known = [
                a or (b and b.type) or None for a, b in zip(result.types, declared, strict=True)
            ]
            outcome.on_result(replace(result, types=known))

        self.run(sql.replace("%%", "%"), replace(outcome, on_result=on_result))

    def _plain(self, sql: str) -> str:
        """For SQLAlchemy's `text`, in which a colon starts a parameter."""
        return sql.replace(":", "\\:")

    def declare(self, column: Column) -> str:
        type_name = types.portable(column.type)
        if type_name in self.type_names:
            return self.type_names[type_name]
        return str((_alchemy_type(type_name) or sqlalchemy.Text()).compile(self.alchemy.dialect))

    def insert(self, table: Table, columns: list[str], batch: Batch) -> None:
        kinds = [(table.column(name) or Column(name)).type for name in columns]
        marks = (
            self.spelled_types.get(kind, "{}").format(f":v{n}") for n, kind in enumerate(kinds)
        )
        head = self._plain(f"INSERT INTO {table.sql} ({self.quoted(columns)})")
        statement = sqlalchemy.text(f"{head} VALUES ({', '.join(marks)})").bindparams(
            *(sqlalchemy.bindparam(f"v{n}", type_=_alchemy_type(k)) for n, k in enumerate(kinds))
        )
        rows = [
            {f"v{n}": self._native(*each) for n, each in enumerate(zip(row, kinds, strict=True))}
            for row in batch
        ]
        try:
            self.alchemy.execute(statement, rows)
        except StatementError as error:
            is_data = isinstance(error, DataError | IntegrityError)
            raise (BadData if is_data else SqlError)(self.message(error.orig)) from None

    def cell(self, column: Column, value: str) -> str:
        return value if column.type in self.spelled_types else super().cell(column, value)

    def _native(self, cell: Any, type_name: str) -> Any:
        if not isinstance(cell, str) or type_name in self.spelled_types:
            return cell
        if isinstance(value := values.convert(cell, type_name), values.Ticks):
            raise BadData(f"The driver would cut the seventh digit off {value}.")
        return value


def _alchemy_type(type_name: str) -> Any:
    size = types.decimal_size(type_name)
    return sqlalchemy.Numeric(*size) if size else ALCHEMY_TYPES.get(type_name)
