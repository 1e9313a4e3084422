"""What database servers share: SQLAlchemy connects to them and describes their tables."""

import re
import warnings
from functools import lru_cache
from typing import Any, ClassVar

import sqlalchemy
from sqlalchemy.engine import URL
from sqlalchemy.exc import CompileError, DBAPIError, SAWarning, SQLAlchemyError

from factory.connectors.databases import types
from factory.connectors.databases.errors import CannotConnect, SqlError, no_file_access
from factory.connectors.databases.names import Name, spelling
from factory.connectors.databases.session import ScriptOutput, Session, Table
from factory.connectors.rows.base import Column

CONNECT_SECONDS = 20


@lru_cache(maxsize=32)
def _engine(url: URL, arguments: tuple[tuple[str, Any], ...]) -> sqlalchemy.Engine:
    return sqlalchemy.create_engine(
        url,
        connect_args=dict(arguments),
        isolation_level="AUTOCOMMIT",
        poolclass=sqlalchemy.NullPool,
    )


class Server(Session):
    product: ClassVar[str]
    # How SQL reaches the server's files or other servers.
    file_access: ClassVar[re.Pattern[str] | None] = None

    def __init__(self, driver: Any, url: URL, **arguments: Any) -> None:
        address = f"{url.host or 'a local socket'}{f':{url.port}' if url.port else ''}"
        label = f"the {self.product} database '{url.database or ''}' at {address}"
        self.driver = driver
        try:
            self.alchemy = _engine(url, tuple(arguments.items())).connect()
        except (SQLAlchemyError, TypeError, ValueError, OSError) as error:
            reason = self.message(error.orig if isinstance(error, DBAPIError) else error)
            raise CannotConnect(f"Cannot connect to {label}: {reason}") from None
        super().__init__(driver, self.alchemy.connection.driver_connection, label)

    def close(self) -> None:
        self.alchemy.invalidate()  # closes it without another word, whatever state it is in
        self.alchemy.close()

    def run(self, sql: str, outcome: ScriptOutput, *parameters: Any) -> None:
        self.refuse_file_access(sql)
        super().run(sql, outcome, *parameters)

    def refuse_file_access(self, sql: str) -> None:
        """Catches mistakes. Only the database user's rights stop a determined editor."""
        if found := self.file_access and self.file_access.search(sql):
            raise no_file_access(found[1])

    def find(self, name: Name) -> Table | None:
        try:
            with warnings.catch_warnings(action="ignore", category=SAWarning):
                return self._reflect(sqlalchemy.inspect(self.alchemy), name)
        except DBAPIError as error:
            raise SqlError(self.message(error.orig)) from None

    def _reflect(self, inspector: sqlalchemy.Inspector, name: Name) -> Table | None:
        schema, wanted = self.locate(name)
        # Temporary tables are in no list.
        found = spelling(wanted, self.table_names(inspector, schema)) or wanted
        try:
            described = inspector.get_columns(found, schema)
        except sqlalchemy.exc.NoSuchTableError:
            return None
        if not described:
            return None
        return Table(
            self.qualified(schema, found),
            [
                self.column(each["name"], self._declared(each["type"]), each["nullable"])
                for each in described
            ],
            inspector.get_pk_constraint(found, schema)["constrained_columns"],
            next((each["name"] for each in described if each.get("autoincrement") is True), None),
        )

    def table_names(self, inspector: sqlalchemy.Inspector, schema: str | None) -> list[str]:
        return inspector.get_table_names(schema) + inspector.get_view_names(schema)

    def column(self, name: str, declared: str, nullable: bool) -> Column:
        return types.declared_column(name, declared, nullable=nullable)

    def _declared(self, type_: Any) -> str:
        try:
            return str(type_.compile(self.alchemy.dialect))
        except CompileError:
            return ""

    def existing_schema(self, name: Name) -> str | None:
        if not name.schema:
            return None
        return spelling(name.schema, sqlalchemy.inspect(self.alchemy).get_schema_names())

    def locate(self, name: Name) -> tuple[str | None, str]:
        """The schema, None for the default one, and the table's name in it."""
        absent = None if name.in_default_schema else name.schema
        return self.existing_schema(name) or absent, name.name

    def place(self, name: Name) -> str:
        return self.qualified(*self.locate(name))

    def qualified(self, schema: str | None, name: str) -> str:
        return ".".join(self.quote(part) for part in (schema, name) if part)
