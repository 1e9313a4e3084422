"""Column types. Inside Headrace they have DuckDB's names, whichever database declared them."""

import re

from factory.connectors.rows.base import Column
from factory.connectors.rows.types import (
    ANY_DECIMAL,
    DATETIME2,
    DATETIMEOFFSET,
    IN_MICROSECONDS,
    TIME7,
    UNDECLARED,
    decimal_size,
)

__all__ = ["ANY_DECIMAL", "DATETIME2", "DATETIMEOFFSET", "TIME7", "UNDECLARED", "decimal_size"]

INTEGERS = {
    "TINYINT": range(-(2**7), 2**7),
    "UTINYINT": range(2**8),
    "SMALLINT": range(-(2**15), 2**15),
    "USMALLINT": range(2**16),
    "INTEGER": range(-(2**31), 2**31),
    "UINTEGER": range(2**32),
    "BIGINT": range(-(2**63), 2**63),
    "UBIGINT": range(2**64),
}
# The widest first.
MOMENTS = (DATETIMEOFFSET, "TIMESTAMPTZ", DATETIME2, "TIMESTAMP", "DATE")
FLOAT_DIGITS = 15  # how many decimal digits survive a trip through a float

_SPELLINGS = {
    "BIGINT": "bigint int8 bigserial oid",
    "BLOB": "blob binary varbinary bytea image raw rowversion tinyblob mediumblob longblob",
    "BOOLEAN": "bit bool boolean",
    "DATE": "date",
    "DECIMAL(10,4)": "smallmoney",
    "DECIMAL(19,4)": "money",
    "DOUBLE": "binary_double double float float8",
    "FLOAT": "binary_float float4 real",
    "INTEGER": "int integer int4 mediumint serial",
    "SMALLINT": "smallint int2 year",
    "TIME": "time",
    "TIMESTAMP": "datetime smalldatetime timestamp timestampntz timestamp_ntz",
    "TIMESTAMPTZ": "timestamptz timestampltz timestamp_ltz",
    DATETIME2: "datetime2",
    DATETIMEOFFSET: "datetimeoffset timestamp_tz",
    "UBIGINT": "ubigint",
    "UINTEGER": "uinteger",
    "USMALLINT": "usmallint",
    "UTINYINT": "tinyint utinyint",
    "UUID": "uuid uniqueidentifier",
}
_TYPES = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
# The words that mean something else in a dialect. A sandbox's tables are declared in T-SQL's.
_OWN_TYPES = {
    "duckdb": {"tinyint": "TINYINT", "float": "FLOAT", "hugeint": ANY_DECIMAL},
    "mysql": {"tinyint": "TINYINT", "float": "FLOAT", "real": "DOUBLE"},
    "oracle": {
        "date": "TIMESTAMP",
        "float": ANY_DECIMAL,
        "integer": "DECIMAL(38,0)",
        "timestamp": DATETIME2,
    },
    "snowflake": {
        "real": "DOUBLE",
        "time": TIME7,
        **dict.fromkeys(("datetime", "timestamp", "timestamp_ntz", "timestampntz"), DATETIME2),
    },
    "sqlite": {"time": TIME7, "real": "DOUBLE", "integer": "BIGINT", "": UNDECLARED},
    "tsql": {"time": TIME7, "timestamp": "BLOB"},
}
# They count in 300ths of a second, and in minutes.
_CUTS = {"datetime": r"\.\d\d[^037]|\.\d{3}0*[1-9]", "smalldatetime": r":\d\d:[0.]*[1-9]"}
_TEXT = {"char", "character", "nchar", "nvarchar", "nvarchar2", "varchar", "varchar2", "bpchar"}
_DECLARED = re.compile(r"\s*(\w*)[^(]*(?:\(\s*(\d+)?\s*(?:,\s*(-?\d+))?[^)]*\))?")


def declared_column(name: str, declared: str, dialect: str, *, nullable: bool = True) -> Column:
    """From a type as SQL declares it. One that we do not know is left to the database, as text."""
    declared = declared.lower()
    parts = _DECLARED.match(declared)
    assert parts
    word, size, scale = parts.groups()
    if "[" in declared or (word == "bit" and size not in (None, "1")):
        return Column(name, nullable=nullable)
    if word in _TEXT:
        return Column(name, "VARCHAR", nullable, int(size) if size else None)
    type_name = _OWN_TYPES.get(dialect, {}).get(word) or _TYPES.get(word, "VARCHAR")
    if word in ("decimal", "numeric", "number"):
        type_name = decimal_type(int(size or 0), int(scale or 0))
        if int(scale or 0) < 0:
            return Column(
                name, type_name, nullable, cuts=rf"[1-9]\d{{0,{-int(scale) - 1}}}(\.|$)|\.0*[1-9]"
            )
    elif type_name in ("DOUBLE", "FLOAT") and scale:  # as MySQL allows
        return Column(name, type_name, nullable, cuts=rf"\.\d{{{scale}}}0*[1-9]")
    elif "time zone" in declared and "without" not in declared:
        zoned = DATETIMEOFFSET if dialect == "oracle" and "local" not in declared else "TIMESTAMPTZ"
        type_name = zoned if word == "timestamp" else "VARCHAR"
    elif "unsigned" in declared and f"U{type_name}" in INTEGERS:
        type_name = f"U{type_name}"
    if not type_name.startswith(("TIME", "DATETIME")):
        return Column(name, type_name, nullable)
    digits = int(size) if size else 0 if dialect == "mysql" else None
    cuts = _CUTS.get(word, "") if dialect == "tsql" else ""
    cuts = cuts if digits is None else rf"\.\d{{{digits}}}0*[1-9]"
    if digits is not None and digits < 7 and type_name != DATETIMEOFFSET:
        type_name = IN_MICROSECONDS.get(type_name, type_name)
    return Column(name, type_name, nullable, digits=digits, cuts=cuts)


def decimal_type(precision: int, scale: int) -> str:
    return f"DECIMAL({precision},{scale})" if precision and 0 <= scale <= precision else ANY_DECIMAL


def outgrows_floats(type_name: str) -> bool:
    size = decimal_size(type_name)
    return type_name == ANY_DECIMAL or bool(size and size[0] > FLOAT_DIGITS)


def is_fractional(type_name: str | None) -> bool:
    return (type_name or "").startswith(("DECIMAL", "DOUBLE", "FLOAT"))


def is_number(type_name: str | None) -> bool:
    return type_name in INTEGERS or is_fractional(type_name)


def portable(type_name: str) -> str:
    """The nearest type that every database has."""
    wider = {
        "TINYINT": "SMALLINT",
        "USMALLINT": "INTEGER",
        "UINTEGER": "BIGINT",
        "UBIGINT": "DECIMAL(20,0)",
    }
    return wider.get(type_name, type_name)
