"""A parameter's value, with its type."""

from dataclasses import dataclass
from typing import Any

from factory.connectors.databases import types, values
from factory.connectors.rows.base import Column


@dataclass
class Variable:
    column: Column  # its type
    value: Any = None

    def set(self, value: Any) -> None:
        if self.column.type != types.UNDECLARED:
            value = values.convert(value, self.column.type)
        self.value = value[: self.column.length] if self.column.length and value else value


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
