"""Data Factory's types in DuckDB's terms, and values as text or JSON."""

from enum import Enum, auto

from factory.connectors.errors import ConnectorError
from factory.connectors.rows.workspace import literal

TEXT = "VARCHAR"
# Data Factory's choice for a decimal whose precision nobody gave.
ANY_DECIMAL = "DECIMAL(38,18)"

_INTERIM = {
    "String": TEXT,
    "Boolean": "BOOLEAN",
    "Byte": "UTINYINT",
    "SByte": "TINYINT",
    "Int16": "SMALLINT",
    "Int32": "INTEGER",
    "Int64": "BIGINT",
    "UInt16": "USMALLINT",
    "UInt32": "UINTEGER",
    "UInt64": "UBIGINT",
    "Single": "FLOAT",
    "Double": "DOUBLE",
    "Decimal": ANY_DECIMAL,
    "Date": "DATE",
    "DateTime": "TIMESTAMP",
    "DateTimeOffset": "TIMESTAMPTZ",
    "TimeSpan": "TIME",
    "Guid": "UUID",
    "Byte[]": "BLOB",
}
_SYNONYMS = {
    "int": "INTEGER",
    "integer": "BIGINT",
    "number": "DOUBLE",
    "bool": "BOOLEAN",
    "time": "TIME",
    "bytearray": "BLOB",
    "binary": "BLOB",
}


class Kind(Enum):
    TEXT = auto()
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    INSTANT = auto()  # a timestamp with a zone
    TIME = auto()
    BLOB = auto()
    JSON = auto()
    OTHER = auto()


NUMBERS = {Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT}
MOMENTS = {Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT}

_KINDS_BY_START = {
    ("VARCHAR", "TEXT"): Kind.TEXT,
    ("DECIMAL", "NUMERIC"): Kind.DECIMAL,
    ("FLOAT", "DOUBLE", "REAL"): Kind.FLOAT,
    ("BOOL",): Kind.BOOLEAN,
    ("TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"): Kind.INSTANT,
    ("TIMESTAMP", "DATETIME"): Kind.TIMESTAMP,
    ("DATE",): Kind.DATE,
    ("TIME",): Kind.TIME,
    ("BLOB",): Kind.BLOB,
    ("JSON",): Kind.JSON,
}


def kind_of(type_name: str) -> Kind:
    if type_name.endswith(("INT", "INTEGER")):
        return Kind.INTEGER
    found = (kind for starts, kind in _KINDS_BY_START.items() if type_name.startswith(starts))
    return next(found, Kind.OTHER)


def from_interim(name: str, precision: int = 0, scale: int = 0) -> str | None:
    """None where the name leaves the type as it is."""
    if name.lower() in ("", "object", "array", "any"):
        return None
    known = {key.lower(): value for key, value in _INTERIM.items()} | _SYNONYMS
    if name.lower() not in known:
        message = f"The mapping's type '{name}' is not one of {', '.join(_INTERIM)}."
        raise ConnectorError(message, "InvalidParameter")
    if name.lower() == "decimal" and 0 < precision <= 38 and scale <= precision:
        return f"DECIMAL({precision},{scale})"
    return known[name.lower()]


def to_interim(type_name: str) -> str:
    same_kind = (name for name, each in _INTERIM.items() if kind_of(each) == kind_of(type_name))
    exact = (name for name, each in _INTERIM.items() if each == type_name)
    return next(exact, None) or next(same_kind, "String")


def as_text(value: str, type_name: str) -> str:
    """SQL for the text that Data Factory writes by default."""
    text = f"CAST({value} AS VARCHAR)"
    if type_name == ANY_DECIMAL:
        return f"rtrim(rtrim({text}, '0'), '.')"
    return {
        Kind.TEXT: value,
        Kind.FLOAT: rf"regexp_replace({text}, '\.0$', '')",
        Kind.BOOLEAN: f"CASE {value} WHEN true THEN 'True' WHEN false THEN 'False' END",
        Kind.TIMESTAMP: f"strftime({value}, '%Y-%m-%d %H:%M:%S.%f0')",
        Kind.INSTANT: f"strftime({value}, '%Y-%m-%d %H:%M:%S.%f0 +00:00')",
        Kind.BLOB: f"to_base64({value})",
    }.get(kind_of(type_name), text)


def as_json(value: str, type_name: str, *, zoned: bool = False) -> str:
    """SQL for a value's JSON text. `zoned` writes every date as a UTC time, as Lookup does."""
    kind = kind_of(type_name)
    if kind is Kind.JSON:
        # A raw line break can only be between tokens. Parsing would round long numbers.
        text = rf"regexp_replace(CAST({value} AS VARCHAR), '\s*[\r\n]\s*', '', 'g')"
    elif kind is Kind.BOOLEAN:
        text = f"CAST({value} AS VARCHAR)"
    elif kind is Kind.FLOAT:
        number = as_text(value, type_name)
        text = f"""if(isfinite({value}), {number}, '"' || {number} || '"')"""
    elif kind in NUMBERS:
        text = as_text(value, type_name)
    elif kind in MOMENTS and (zoned or kind is not Kind.DATE):
        clock = f"rtrim(rtrim(strftime({value}, '%Y-%m-%dT%H:%M:%S.%f'), '0'), '.')"
        end = 'Z"' if zoned or kind is Kind.INSTANT else '"'
        text = f"""'"' || {clock} || {literal(end)}"""
    else:
        text = f"CAST(to_json({as_text(value, type_name)}) AS VARCHAR)"
    return f"coalesce({text}, 'null')"
