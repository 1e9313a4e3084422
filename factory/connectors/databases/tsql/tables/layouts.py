"""A table's columns and rules. SQLite holds its rows, and Headrace applies the rules."""

from dataclasses import dataclass, field
from functools import cache

from pydantic import TypeAdapter

from factory.connectors.databases.names import Name
from factory.connectors.databases.session import Table
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import Type

KEYS = ("PRIMARY KEY", "UNIQUE", "UNIQUE INDEX")


@dataclass
class ColumnLayout:
    name: str
    type: Type
    nullable: bool = True
    identity: tuple[int, int] | None = None  # its seed and its step
    computed: str = ""
    period: str = ""  # START or END, in a temporal table
    is_hidden: bool = False
    sqlite_default: str = ""  # where another client has made the table

    @property
    def is_generated(self) -> bool:
        return bool(self.computed or self.period) or self.type.name == "rowversion"


@dataclass
class Constraint:
    kind: str  # one of KEYS, or INDEX, DEFAULT, CHECK or FOREIGN KEY
    name: str = ""
    columns: list[str] = field(default_factory=list)
    expression: str = ""  # a default, a check, or an index's filter
    parent: Name | None = None
    parent_columns: list[str] = field(default_factory=list)
    on_delete: str = "NO ACTION"
    on_update: str = "NO ACTION"
    is_enabled: bool = True
    ignores_duplicates: bool = False
    included: list[str] = field(default_factory=list)
    is_clustered: bool | None = None  # where it says so


@dataclass
class Layout:
    name: Name
    columns: list[ColumnLayout] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    history: Name | None = None
    disabled_triggers: list[str] = field(default_factory=list)
    depth: int = 0  # of the calls that a #table was made in, and ends with

    @classmethod
    def of(cls, name: Name, table: Table, defaults: dict[str, str]) -> "Layout":
        """Of a table that T-SQL did not make here. SQLite applies the rules that it has."""
        columns = [
            ColumnLayout(
                each.name,
                storage.type_of(each),
                each.nullable or each.name == table.identity,
                (1, 1) if each.name == table.identity else None,
                sqlite_default=defaults.get(each.name) or "",
            )
            for each in table.columns
        ]
        key = Constraint("PRIMARY KEY", columns=table.primary_key, is_enabled=False)
        return cls(name, columns, [key] if table.primary_key else [])

    @classmethod
    def read(cls, text: str) -> "Layout":
        return _adapter().validate_json(text)

    def write(self) -> str:
        return _adapter().dump_json(self, exclude_defaults=True).decode()

    def position(self, name: str) -> int:
        for at, column in enumerate(self.columns):
            if column.name.lower() == name.lower():
                return at
        raise failure(207, f"Invalid column name '{name}', of the table {self.name}.")

    def positions(self, names: list[str]) -> tuple[int, ...]:
        return tuple(map(self.position, names))

    def enabled(self, *kinds: str) -> list[Constraint]:
        return [each for each in self.constraints if each.kind in kinds and each.is_enabled]

    @property
    def primary_key(self) -> list[str]:
        return next((each.columns for each in self.constraints if each.kind == "PRIMARY KEY"), [])

    @property
    def identity(self) -> ColumnLayout | None:
        return next((each for each in self.columns if each.identity), None)


@cache
def _adapter() -> TypeAdapter[Layout]:
    return TypeAdapter(Layout)
