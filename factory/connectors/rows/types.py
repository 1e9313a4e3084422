"""Data Factory's types in DuckDB's terms, and values as text or JSON."""

import re
from collections.abc import Mapping
from enum import Enum, auto

from factory.connectors.errors import ConnectorError

TEXT = "VARCHAR"
MAX_PRECISION = 38
# DuckDB lacks these, and decimals of over 38 digits, so their values travel as text.
ANY_DECIMAL = "DECIMAL"  # a number as JSON spells it, or PostgreSQL's NaN or Infinity
DATETIME2 = "DATETIME2"  # 2027-03-26 06:00:00.1234567, with up to two more digits
DATETIMEOFFSET = "DATETIMEOFFSET"  # the same, and then " +02:00"
TIME7 = "TIME7"  # 06:00:00.1234567
DURATION = "TIMESPAN"  # MySQL's TIME: -838:59:59.1234560
# Of a column that takes any value, as SQLite's may.
UNDECLARED = "ANY"
# Data Factory's choice for a decimal whose precision nobody gave.
USUAL_DECIMAL = "DECIMAL(38,18)"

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
    "DateTime": DATETIME2,
    "DateTimeOffset": DATETIMEOFFSET,
    "TimeSpan": TIME7,
    "Guid": "UUID",
    "Byte[]": "BLOB",
}
_SYNONYMS = {
    "int": "INTEGER",
    "integer": "BIGINT",
    "number": "DOUBLE",
    "bool": "BOOLEAN",
    "time": TIME7,
    "bytearray": "BLOB",
    "binary": "BLOB",
}
IN_MICROSECONDS = {DATETIME2: "TIMESTAMP", DATETIMEOFFSET: "TIMESTAMPTZ", TIME7: "TIME"}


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
TIMES = {*MOMENTS, Kind.TIME}

_KINDS_BY_START = {
    ("VARCHAR", "TEXT"): Kind.TEXT,
    ("DECIMAL", "NUMERIC"): Kind.DECIMAL,
    ("FLOAT", "DOUBLE", "REAL"): Kind.FLOAT,
    ("BOOL",): Kind.BOOLEAN,
    ("TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE", DATETIMEOFFSET): Kind.INSTANT,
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


def decimal_size(type_name: str) -> tuple[int, int] | None:
    size = re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", type_name)
    return (int(size[1]), int(size[2])) if size else None


def is_spelled(type_name: str) -> bool:
    """Whether its values travel as text."""
    size = decimal_size(type_name)
    if size:
        return size[0] > MAX_PRECISION
    return type_name in (ANY_DECIMAL, DURATION, *IN_MICROSECONDS)


def carried(value: str, duck_type: str) -> tuple[str, str]:
    """SQL and a type for a value as DuckDB read it from a file, out of the types that Copy has."""
    text = f"CAST({value} AS VARCHAR)"
    if duck_type.endswith("]") or duck_type.startswith(("STRUCT", "MAP", "UNION", "VARIANT")):
        valid = with_quoted(f"to_json({value})", "NaN|-?Infinity", "NaN")
        return f"if({value} IS NULL, NULL, {valid})", "JSON"
    if duck_type in ("TIMESTAMP_NS", "TIMESTAMPTZ_NS"):
        return with_seven_digits(f"CAST(CAST({value} AS TIMESTAMP_NS) AS VARCHAR)"), DATETIME2
    if duck_type == "TIME_NS":
        return with_seven_digits(text), TIME7
    plainer = {
        "TIMESTAMP_S": "TIMESTAMP",
        "TIMESTAMP_MS": "TIMESTAMP",
        "TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ",
        "TIME WITH TIME ZONE": "TIME",  # Parquet's, which is always UTC
    }
    if duck_type in plainer:
        return f"CAST({value} AS {plainer[duck_type]})", plainer[duck_type]
    if "HUGEINT" in duck_type:
        return text, ANY_DECIMAL
    is_foreign = kind_of(duck_type) is Kind.OTHER and duck_type != "UUID"
    return (text, TEXT) if is_foreign else (value, duck_type)


def with_quoted(document: str, tokens: str, example: str, mark: str = "") -> str:
    """SQL for JSON in which each bare value that matches `tokens` is a string, after `mark`."""
    # It passes over whole strings. With an example added at the end, no search starts inside one.
    following = rf"""((?:[^"]|"(?:[^"\\]|\\.)*")*?[:,\[\s])({tokens})"""
    quoted = f"""regexp_replace({document} || ' {example}', '{following}', '\\1"{mark}\\2"', 'g')"""
    whole = f"CAST(left({quoted}, -{len(example + mark) + 3}) AS JSON)"
    return f"if(regexp_matches({document}, '{tokens}'), {whole}, {document})"


def with_seven_digits(text: str) -> str:
    """SQL that gives a time in ISO order seven digits of its second, or more if they are not 0."""
    padded = rf"regexp_replace({text}, '(:\d\d:\d\d)(?:\.(\d*))?', '\1.\20000000')"
    return rf"regexp_replace({padded}, '(\.\d{{7}}(?:\d*[1-9])?)0*', '\1')"


def stored_as(type_name: str, substitutes: Mapping[str, str]) -> str:
    """The type that a sink uses for one that it may lack."""
    size, usual = decimal_size(type_name), decimal_size(substitutes.get(ANY_DECIMAL, ""))
    if not size or not is_spelled(type_name):
        return substitutes.get(type_name, type_name)
    if usual and (size[0] > usual[0] or size[1] > usual[1]):
        return f"DECIMAL({usual[0]},{min(size[1], usual[1])})"
    return type_name if usual else substitutes.get(ANY_DECIMAL, type_name)


def common(one: str, other: str) -> str:
    """A type for the values of both."""
    both, kinds = {one, other}, {kind_of(one), kind_of(other)}
    if one == other:
        return one
    if kinds == {Kind.INTEGER} and "UBIGINT" not in both:
        return "BIGINT"
    if kinds <= NUMBERS:
        if Kind.FLOAT in kinds:
            return "DOUBLE"
        sizes = [decimal_size(each) or (20, 0) for each in both]
        whole, scale = max(p - s for p, s in sizes), max(s for _, s in sizes)
        fits = ANY_DECIMAL not in both and whole + scale <= MAX_PRECISION
        return f"DECIMAL({whole + scale},{scale})" if fits else ANY_DECIMAL
    if kinds <= MOMENTS:
        widest = DATETIMEOFFSET if Kind.INSTANT in kinds else DATETIME2
        return widest if any(map(is_spelled, both)) else IN_MICROSECONDS[widest]
    return TIME7 if both == {"TIME", TIME7} else TEXT


def from_interim(name: str, precision: int = 0, scale: int | None = None) -> str | None:
    """None where the name leaves the type as it is."""
    if name.lower() in ("", "object", "array", "any"):
        return None
    known = {key.lower(): value for key, value in _INTERIM.items()} | _SYNONYMS
    if name.lower() not in known:
        message = f"The mapping's type '{name}' is not one of {', '.join(_INTERIM)}."
        raise ConnectorError(message, "InvalidParameter")
    found = known[name.lower()]
    if found == ANY_DECIMAL and 0 < precision <= MAX_PRECISION and (scale or 0) <= precision:
        return f"DECIMAL({precision},{scale or 0})"
    return IN_MICROSECONDS.get(found, found) if scale is not None and scale < 7 else found


def to_interim(type_name: str) -> str:
    same_kind = (name for name, each in _INTERIM.items() if kind_of(each) == kind_of(type_name))
    exact = (name for name, each in _INTERIM.items() if each == type_name)
    return next(exact, None) or next(same_kind, "String")


def as_text(value: str, type_name: str) -> str:
    """SQL for the text that Data Factory writes by default."""
    text = f"CAST({value} AS VARCHAR)"
    if type_name in (TIME7, DURATION):
        return trimmed(value)
    if is_spelled(type_name):
        return value
    if (size := decimal_size(type_name)) and size[0] == size[1]:
        return rf"regexp_replace({text}, '^(-?)\.', '\10.')"
    return {
        Kind.TEXT: value,
        Kind.FLOAT: rf"regexp_replace({text}, '\.0$', '')",
        Kind.BOOLEAN: f"CASE {value} WHEN true THEN 'True' WHEN false THEN 'False' END",
        Kind.TIMESTAMP: f"strftime({value}, '%Y-%m-%d %H:%M:%S.%f0')",
        Kind.INSTANT: f"strftime({value}, '%Y-%m-%d %H:%M:%S.%f0 +00:00')",
        Kind.BLOB: f"to_base64({value})",
    }.get(kind_of(type_name), text)


def trimmed(text: str) -> str:
    """SQL that takes needless zeros from the end of a time's fraction."""
    return rf"regexp_replace({text}, '(\.\d*[1-9])0*|\.0+', '\1')"


def as_json(value: str, type_name: str, *, zoned: bool = False) -> str:
    """SQL for a value's JSON text. `zoned` writes every date as a UTC time, as Lookup does."""
    kind = kind_of(type_name)
    if kind is Kind.JSON:
        # A raw line break can only be between tokens. Parsing would round long numbers.
        text = rf"regexp_replace(CAST({value} AS VARCHAR), '\s*[\r\n]\s*', '', 'g')"
    elif kind is Kind.BOOLEAN:
        text = f"CAST({value} AS VARCHAR)"
    elif kind is Kind.FLOAT or (kind is Kind.DECIMAL and is_spelled(type_name)):
        number = as_text(value, type_name)
        text = f"""if(regexp_matches({number}, '[0-9]'), {number}, '"' || {number} || '"')"""
    elif kind in NUMBERS:
        text = as_text(value, type_name)
    elif kind in MOMENTS and (zoned or kind is not Kind.DATE):
        spelled = value if is_spelled(type_name) else as_text(value, "TIMESTAMP")
        clock = f"regexp_replace({trimmed(spelled)}, ' ', 'T')"
        if type_name == DATETIMEOFFSET:
            clock = f"replace(replace({clock}, ' +00:00', 'Z'), ' ', '')"
        elif zoned or kind is Kind.INSTANT:
            clock += " || 'Z'"
        text = f"""'"' || {clock} || '"'"""
    else:
        text = f"CAST(to_json({as_text(value, type_name)}) AS VARCHAR)"
    return f"coalesce({text}, 'null')"
