"""Column types. Inside Headrace they have DuckDB's names, whichever database declared them."""

import re

from factory.connectors.rows.base import Column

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
MOMENTS = ("DATE", "TIMESTAMP", "TIMESTAMPTZ")
MAX_PRECISION = 38
FLOAT_DIGITS = 15  # how many decimal digits survive a trip through a float
# A decimal of any size. DuckDB has no such type, so it travels as text or is measured first.
ANY_DECIMAL = "DECIMAL"
# A SQLite column that takes any value.
UNDECLARED = "ANY"

_SPELLINGS = {
    "BIGINT": "bigint int8 bigserial",
    "BLOB": "blob binary varbinary bytea image rowversion tinyblob mediumblob longblob",
    "BOOLEAN": "bit bool boolean",
    "DATE": "date",
    "DECIMAL(10,4)": "smallmoney",
    "DECIMAL(19,4)": "money",
    "DOUBLE": "double float float4 float8 real",
    "INTEGER": "int integer int4 mediumint serial",
    "SMALLINT": "smallint int2 year",
    "TIME": "time",
    "TIMESTAMP": "datetime datetime2 smalldatetime timestamp timestampntz",
    "TIMESTAMPTZ": "datetimeoffset timestamptz timestampltz",
    "UTINYINT": "tinyint utinyint",
    "UUID": "uuid uniqueidentifier",
}
_TYPES = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_TEXT = {"char", "character", "nchar", "nvarchar", "varchar", "bpchar"}
_DECLARED = re.compile(r"\s*(\w*)[^(]*(?:\(\s*(\d+)?\s*(?:,\s*(\d+))?[^)]*\))?")


def declared_column(name: str, declared: str, *, nullable: bool = True) -> Column:
    """From a type as SQL declares it. One that we do not know is left to the database, as text."""
    declared = declared.lower()
    parts = _DECLARED.match(declared)
    assert parts
    word, size, scale = parts.groups()
    if "[" in declared:
        return Column(name, nullable=nullable)
    if word in _TEXT:
        return Column(name, "VARCHAR", nullable, int(size) if size else None)
    type_name = _TYPES.get(word, "VARCHAR")
    if word in ("decimal", "numeric"):
        fits = size and int(scale or 0) <= int(size) <= MAX_PRECISION
        type_name = f"DECIMAL({size},{scale or 0})" if fits else ANY_DECIMAL
    elif "with time zone" in declared:
        type_name = "TIMESTAMPTZ" if word == "timestamp" else "VARCHAR"
    elif "unsigned" in declared and f"U{type_name}" in INTEGERS:
        type_name = f"U{type_name}"
    elif word == "bit" and size not in (None, "1"):
        type_name = "VARCHAR"
    return Column(name, type_name, nullable)


def decimal_size(type_name: str) -> tuple[int, int] | None:
    size = re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", type_name)
    return (int(size[1]), int(size[2])) if size else None


def outgrows_floats(type_name: str) -> bool:
    size = decimal_size(type_name)
    return type_name == ANY_DECIMAL or bool(size and size[0] > FLOAT_DIGITS)


def is_fractional(type_name: str | None) -> bool:
    return (type_name or "").startswith(("DECIMAL", "DOUBLE", "FLOAT"))


def is_number(type_name: str | None) -> bool:
    return type_name in INTEGERS or is_fractional(type_name)


def portable(type_name: str) -> str:
    """The nearest type that every database has, for the rarer ones that Parquet can bring."""
    wider = {
        "TINYINT": "SMALLINT",
        "USMALLINT": "INTEGER",
        "UINTEGER": "BIGINT",
        "UBIGINT": "DECIMAL(20,0)",
        "HUGEINT": "DECIMAL(38,0)",
        "FLOAT": "DOUBLE",
        "TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ",
    }
    return "TIMESTAMP" if type_name.startswith("TIMESTAMP_") else wider.get(type_name, type_name)
