"""A script's variables, and the parameters that become them."""

from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from factory.connectors.databases import types, values
from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.rows.base import Column


@dataclass
class Variable:
    column: Column  # its type
    value: Any = None

    def set(self, value: Any) -> None:
        if self.column.type != types.UNDECLARED:
            value = values.convert(value, self.column.type)
        self.value = value[: self.column.length] if self.column.length and value else value


@dataclass
class Frame:
    """What a batch or a procedure has declared, by name in lower case with its @."""

    variables: dict[str, Variable] = field(default_factory=dict)
    tables: dict[str, Name] = field(default_factory=dict)

    def variable(self, name: str) -> Variable:
        if name.lower() not in self.variables:
            if name.startswith("@@"):
                raise Untranslatable(name)
            raise SqlError(f"The variable {name} has not been declared or given as a parameter.")
        return self.variables[name.lower()]


def untyped(value: Any) -> Variable:
    names = {
        "bool": "BOOLEAN",
        "datetime": "TIMESTAMP",
        "date": "DATE",
        "int": "BIGINT",
        "str": "VARCHAR",
        "Ticks": types.DATETIME2,
    }
    if getattr(value, "tzinfo", None) or (isinstance(value, values.Ticks) and value[-3] == ":"):
        return Variable(Column("", types.DATETIMEOFFSET), value)
    return Variable(Column("", names.get(type(value).__name__, types.UNDECLARED)), value)


def variable_name(node: exp.Expr) -> str:
    return f"@{variable_name(node.this)}" if isinstance(node, exp.Parameter) else node.name


# A procedure's argument: the parameter's name if it was given, and a value or a table.
Argument = tuple[str | None, Variable | Name]
