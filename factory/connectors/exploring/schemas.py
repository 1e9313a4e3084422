"""A dataset's `schema`, in the form that Studio gives it for each type of dataset."""

from typing import Any

from factory.connectors.databases.kinds import dialect_of
from factory.connectors.databases.types import portable
from factory.connectors.exploring.columns import has_header, holds_documents
from factory.connectors.files.datasets import format_name
from factory.connectors.rows import types
from factory.connectors.rows.base import Column
from factory.connectors.rows.types import Kind
from factory.definitions.base import Json, member

_JSON = {
    Kind.BOOLEAN: "boolean",
    Kind.FLOAT: "number",
    Kind.INTEGER: "integer",
    Kind.JSON: "array",
}
_SYSTEMS = ("tsql", "postgres", "mysql", "oracle", "snowflake", "parquet")
# What each of them calls a type. Connectors keep a column's meaning, and not its declaration.
_NAMES = {
    "BIGINT": "bigint bigint bigint NUMBER NUMBER INT64",
    "BLOB": "varbinary bytea longblob BLOB BINARY BINARY",
    "BOOLEAN": "bit boolean bit BOOLEAN BOOLEAN BOOLEAN",
    "DATE": "date date date DATE DATE DATE",
    "DECIMAL": "decimal numeric decimal NUMBER NUMBER DECIMAL",
    "DOUBLE": "float float8 double BINARY_DOUBLE FLOAT DOUBLE",
    "FLOAT": "real real float BINARY_FLOAT FLOAT FLOAT",
    "INTEGER": "int integer int NUMBER NUMBER INT32",
    "SMALLINT": "smallint smallint smallint NUMBER NUMBER INT_16",
    "TIME": "time time time VARCHAR2 TIME TIME_MICROS",
    "TIMESTAMP": "datetime2 timestamp datetime TIMESTAMP TIMESTAMP_NTZ INT96",
    "TIMESTAMPTZ": "datetimeoffset timestamptz datetime TIMESTAMP TIMESTAMP_TZ INT96",
    "UTINYINT": "tinyint smallint smallint NUMBER NUMBER UINT_8",
    "UUID": "uniqueidentifier uuid char VARCHAR2 VARCHAR UTF8",
    "VARCHAR": "nvarchar text varchar VARCHAR2 VARCHAR UTF8",
}
_DIGITS = {"bigint": 19, "int": 10, "smallint": 5, "tinyint": 3}


def schema_of(properties: Json, service_type: str, columns: list[Column]) -> Any:
    kind, settings = str(member(properties, "type")), member(properties, "typeProperties")
    if holds_documents(kind, settings):
        return _of_documents(columns)
    if not has_header(kind, settings):
        return [{"type": "String"} for _ in columns]
    files = format_name(kind, settings)
    system = files.lower() if files else dialect_of(service_type)
    if system not in _SYSTEMS:
        return [{"name": each.name, "type": types.to_interim(each.type)} for each in columns]
    return [_declared(each, system) for each in columns]


def types_in(schema: Any, columns: list[Column]) -> list[str]:
    """What `schema_of` has called each column's type."""
    if isinstance(schema, dict):
        return [_json_type(each) for each in columns]
    sizes = ("({precision},{scale})" * ({"precision", "scale"} <= each.keys()) for each in schema)
    return [each["type"] + size.format(**each) for each, size in zip(schema, sizes, strict=True)]


def _declared(column: Column, system: str) -> Json:
    size = types.decimal_size(exact := portable(column.type))
    general = "TIME" if exact == types.DURATION else types.IN_MICROSECONDS.get(exact, exact)
    names = _NAMES.get("DECIMAL" if size else general, _NAMES["VARCHAR"])
    name = names.split()[_SYSTEMS.index(system)]
    declared: Json = {"name": column.name, "type": name}
    if size:
        return declared | {"precision": size[0], "scale": size[1]}
    if system != "tsql":
        return declared
    if name in _DIGITS:
        return declared | {"precision": _DIGITS[name]}
    if exact == "TIMESTAMP" and column.digits is None:
        return declared | {"type": "datetime", "precision": 23, "scale": 3}
    if types.kind_of(exact) in types.TIMES - {Kind.DATE}:
        return declared | {"scale": 7 if column.digits is None else column.digits}
    return declared


def _json_type(column: Column) -> str:
    return _JSON.get(types.kind_of(column.type), "string")


def _of_documents(columns: list[Column]) -> Json:
    schema: Json = {"type": "object", "properties": {}}
    for column in columns:
        parent = schema
        for step in column.path[:-1]:
            parent = parent.setdefault("properties", {}).setdefault(step, {"type": "object"})
        parent.setdefault("properties", {}).setdefault(
            column.path[-1], {"type": _json_type(column)}
        )
    return schema
