"""What database servers share: SQLAlchemy connects to them and describes their tables."""

import re
import warnings
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, ClassVar

import sqlalchemy
from sqlalchemy.engine import URL
from sqlalchemy.exc import CompileError, DBAPIError, SAWarning
from sqlglot import TokenType

from factory.connectors.databases import types
from factory.connectors.databases.errors import CannotConnect, SqlError, no_file_access
from factory.connectors.databases.names import Name, spelling
from factory.connectors.databases.session import Result, ScriptOutput, Session, Table, label_of
from factory.connectors.databases.tokens import tokenize, without_ending
from factory.connectors.rows.base import Column

QUERY_STARTS = (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN)


@lru_cache(maxsize=32)
def _engine(url: URL, arguments: tuple[tuple[str, Any], ...], level: Any) -> sqlalchemy.Engine:
    chosen = {"isolation_level": level} if level else {}
    return sqlalchemy.create_engine(
        url, connect_args=dict(arguments), poolclass=sqlalchemy.NullPool, **chosen
    )


class Server(Session):
    product: str
    isolation: ClassVar[str | None] = "AUTOCOMMIT"
    # How SQL reaches the server's files or other servers.
    file_access: ClassVar[re.Pattern[str] | None] = None

    def __init__(self, driver: Any, url: URL, **arguments: Any) -> None:
        label = label_of(self.product, url)
        self.driver = driver
        try:
            self.alchemy = _engine(url, tuple(arguments.items()), self.isolation).connect()
        except Exception as error:  # drivers raise whatever they like at a setting
            reason = self.message(error.orig if isinstance(error, DBAPIError) else error)
            raise CannotConnect(f"Cannot connect to {label}: {reason}") from None
        super().__init__(driver, self.alchemy.connection.driver_connection, label)

    def close(self) -> None:
        self.alchemy.invalidate()  # closes it without another word, whatever state it is in
        self.alchemy.close()

    def run(self, sql: str, outcome: ScriptOutput, *parameters: Any) -> None:
        self.refuse_file_access(sql)
        if outcome.keeps_rows and self.cut_types and not parameters:
            sql, outcome = self._whole(sql, outcome)
        super().run(sql, outcome, *parameters)

    def _whole(self, sql: str, outcome: ScriptOutput) -> tuple[str, ScriptOutput]:
        """A single query, inside another that asks in full for what the driver would cut."""
        tokens = without_ending(tokenize(sql, self.dialect))
        kinds, found = [token.token_type for token in tokens], list[Result]()
        if not kinds or kinds[0] not in QUERY_STARTS or TokenType.SEMICOLON in kinds:
            return sql, outcome
        inner = f"FROM ({self.keeping_order(sql[: tokens[-1].end + 1], kinds)}) q"
        with suppress(SqlError):  # it cannot stand inside another, or it will fail again
            super().run(f"SELECT * {inner} WHERE 1 = 0", ScriptOutput(found.append))
        if not found or not self.cut_types.keys() & set(found[0].types):
            return sql, outcome
        names = map(partial(Session.quote, self), found[0].names)
        cells = ", ".join(
            f"{self.cut_types.get(type_name or '', '{}').format(name)} AS {name}"
            for name, type_name in zip(names, found[0].types, strict=True)
        )
        return f"SELECT {cells} {inner}", outcome.with_types(found[0].types)

    def keeping_order(self, query: str, kinds: list[TokenType]) -> str:
        return query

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
        sql = self.qualified(schema, found)
        declared = self.declared_types(sql, described)
        return Table(
            sql,
            [self.column(x["name"], declared[x["name"]], x["nullable"]) for x in described],
            inspector.get_pk_constraint(found, schema)["constrained_columns"],
            next((each["name"] for each in described if each.get("autoincrement") is True), None),
        )

    def table_names(self, inspector: sqlalchemy.Inspector, schema: str | None) -> list[str]:
        return inspector.get_table_names(schema) + inspector.get_view_names(schema)

    def column(self, name: str, declared: str, nullable: bool) -> Column:
        return types.declared_column(name, declared, self.dialect, nullable=nullable)

    def declared_types(self, table: str, described: list[Any]) -> dict[str, str]:
        return {each["name"]: self._declared(each["type"]) for each in described}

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
        self.require_own(name)
        absent = None if name.in_default_schema else name.schema
        return self.existing_schema(name) or absent, name.name

    def place(self, name: Name) -> str:
        return self.qualified(*self.locate(name))

    def qualified(self, schema: str | None, name: str) -> str:
        return ".".join(self.quote(part) for part in (schema, name) if part)
