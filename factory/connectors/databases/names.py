"""The names of tables and procedures."""

import re
from dataclasses import dataclass
from typing import Self

from factory.connectors import options
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.resolve import Dataset

QUOTED = r'\[(?:[^\]]|\]\])*\]|"(?:[^"]|"")*"|`(?:[^`]|``)*`'
PART = re.compile(rf"\s*({QUOTED}|[^.]*?)\s*(?:\.|\Z)", re.DOTALL)
DEFAULT_SCHEMAS = ("", "dbo")
# Where older datasets name a table, and those of the services that a database can stand in for.
ONE_PIECE = ("tableName", "collection", "collectionName", "entityName", "objectApiName")


@dataclass(frozen=True)
class Name:
    schema: str
    name: str
    temporary: bool = False
    database: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """`[database].[schema].name`, quoted in any dialect's way."""
        return cls.from_parts([unquoted(part) for part in PART.findall(text.strip())[:-1]] or [""])

    @classmethod
    def from_parts(cls, parts: list[str]) -> Self:
        *qualifiers, name = parts
        if name.startswith("#"):
            return cls("", name, temporary=True)
        if len(qualifiers) > 2:
            raise Unsupported(
                f"{'.'.join(parts)} is on a linked server. Use a query, or a synonym."
            )
        database, schema = ["", "", *qualifiers][-2:]
        return cls(schema, name, database=database)

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        schema, table, *others = (
            options.name(dataset.properties, key).strip() for key in ("schema", "table", *ONE_PIECE)
        )
        legacy = next(filter(None, others), "")
        if not table and not legacy:
            raise ConnectorError(
                f"The dataset '{dataset.name}' names no table. Give it one, or give a query.",
                "InvalidParameter",
            )
        if schema and table:
            return cls(unquoted(schema), unquoted(table))
        return cls.parse(table or legacy)

    @property
    def in_default_schema(self) -> bool:
        return self.schema.lower() in DEFAULT_SCHEMAS

    @property
    def key(self) -> str:
        """The same for every spelling of one name."""
        return f"{self.schema or 'dbo'}.{self.name}".lower()

    @property
    def bracketed(self) -> str:
        """As T-SQL quotes it."""
        parts = filter(None, (self.schema, self.name))
        return ".".join(f"[{part.replace(']', ']]')}]" for part in parts)

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


def spelling(wanted: str, existing: list[str]) -> str | None:
    """The name among `existing`, preferring its exact letter case."""
    if wanted in existing:
        return wanted
    return next((name for name in existing if name.lower() == wanted.lower()), None)


def unquoted(part: str) -> str:
    return part[1:-1].replace(part[-1] * 2, part[-1]) if re.fullmatch(QUOTED, part) else part
