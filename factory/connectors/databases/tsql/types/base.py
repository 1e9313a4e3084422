"""A type, and the type that SQL Server gives to a mixture."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import reduce

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.words import Reader

MAX = 2**31 - 1
MAX_PRECISION = 38
DEFAULT_COLLATION = "sql_latin1_general_cp1_ci_as"
INTEGERS = {
    "bigint": range(-(2**63), 2**63),
    "int": range(-(2**31), 2**31),
    "smallint": range(-(2**15), 2**15),
    "tinyint": range(2**8),
    "bit": range(2),
}
# The highest precedence first.
FAMILIES = {
    # Columns may have these, but no value converts to them.
    **dict.fromkeys(("geography", "geometry", "hierarchyid", "sql_variant"), "opaque"),
    "xml": "xml",
    **dict.fromkeys(("datetimeoffset", "datetime2", "datetime", "smalldatetime"), "moment"),
    **dict.fromkeys(("date", "time"), "moment"),
    **dict.fromkeys(("float", "real"), "float"),
    **dict.fromkeys(("decimal", "money", "smallmoney"), "decimal"),
    **dict.fromkeys(INTEGERS, "integer"),
    "rowversion": "binary",
    "uniqueidentifier": "guid",
    **dict.fromkeys(("nvarchar", "nchar", "varchar", "char"), "text"),
    **dict.fromkeys(("varbinary", "binary"), "binary"),
    "null": "null",  # of the bare word
    "boolean": "boolean",  # of a condition
    "any": "any",  # of what is passed on as SQLite holds it
}
NUMBERS = ("integer", "decimal", "float")
_RANKS = {name: rank for rank, name in enumerate(FAMILIES)}
_DIGITS = {"bigint": 19, "int": 10, "smallint": 5, "tinyint": 3, "bit": 1, "null": 1}


@dataclass(frozen=True)
class Type:
    name: str
    size: int = 0  # a length or a precision. Of the integers, only a literal has one.
    scale: int = 0  # of a decimal, or of a second
    # In lower case, after a ! where COLLATE has just asked for it. Empty where it gives way.
    collation: str = ""
    holds_json: bool = field(default=False, compare=False)  # which FOR JSON does not quote

    @property
    def family(self) -> str:
        return FAMILIES[self.name]

    @property
    def is_unicode(self) -> bool:
        return self.name in ("nvarchar", "nchar")

    @property
    def longest(self) -> int:
        """Short of MAX."""
        return 4000 if self.is_unicode else 8000

    @property
    def digits(self) -> tuple[int, int]:
        """The precision and scale that it has beside a decimal."""
        return self.size or _DIGITS[self.name], self.scale

    @property
    def plain(self) -> "Type":
        """As a column gets it."""
        if self.family in ("integer", "null"):
            return INT if self.name == "null" else Type(self.name)
        named = self.collation.lstrip("!")
        return Type(self.name, self.size, self.scale, named * (named != DEFAULT_COLLATION))

    @property
    def of_column(self) -> "Type":
        """As it is read from one, whose collation does not give way to another column's."""
        is_default = self.family == "text" and not self.collation
        return replace(self, collation=DEFAULT_COLLATION) if is_default else self

    def varying(self, size: int | None = None) -> "Type":
        """Text or bytes of the same sort that are not padded."""
        name = self.name if "var" in self.name else _VARYING[self.name]
        wanted = self.size if size is None else size
        size = wanted if MAX in (wanted, self.size) else min(wanted, self.longest)
        return Type(name, max(1, min(size, MAX)), 0, self.collation)

    def __str__(self) -> str:
        if self.name == "decimal":
            return f"decimal({self.size},{self.scale})"
        if self.name in ("datetime2", "datetimeoffset", "time"):
            return f"{self.name}({self.scale})"
        if self.family in ("text", "binary") and self.name != "rowversion":
            return f"{self.name}({'max' if self.size == MAX else self.size})"
        return self.name


_VARYING = {
    "char": "varchar",
    "nchar": "nvarchar",
    "binary": "varbinary",
    "rowversion": "varbinary",
}
ANY, BIGINT, BIT, BOOLEAN = Type("any"), Type("bigint"), Type("bit"), Type("boolean")
DATE, DATETIME, DATETIME2 = Type("date"), Type("datetime", 0, 3), Type("datetime2", 0, 7)
DATETIMEOFFSET, TIME = Type("datetimeoffset", 0, 7), Type("time", 0, 7)
FLOAT, GUID, INT, NULL = Type("float"), Type("uniqueidentifier"), Type("int"), Type("null")
MONEY, XML = Type("money", 19, 4), Type("xml")
SYSNAME, LONG_TEXT, LONG_BINARY = (
    Type("nvarchar", 128),
    Type("nvarchar", MAX),
    Type("varbinary", MAX),
)
JSON_TEXT = Type("nvarchar", MAX, holds_json=True)
_FIXED = {
    "datetime": DATETIME,
    "image": LONG_BINARY,
    "integer": INT,
    "money": MONEY,
    "ntext": LONG_TEXT,
    "rowversion": Type("rowversion", 8),
    "smallmoney": Type("smallmoney", 10, 4),
    "sysname": SYSNAME,
    "text": Type("varchar", MAX),
    "timestamp": Type("rowversion", 8),
}
_PHRASES = {
    "BINARY VARYING": "varbinary",
    "CHAR VARYING": "varchar",
    "CHARACTER VARYING": "varchar",
    "CHARACTER": "char",
    "DOUBLE PRECISION": "float",
    "NATIONAL CHAR VARYING": "nvarchar",
    "NATIONAL CHARACTER VARYING": "nvarchar",
}
# Gives the type that CREATE TYPE has defined under a name, if any.
Aliases = Callable[[str], Type | None]


def read_type(reader: Reader, aliases: Aliases, length: int = 1) -> Type:
    """`length` is for text that states none: 1 in a declaration, and 30 in a CAST."""
    if not (name := _PHRASES.get(reader.choice(*_PHRASES))):
        written = reader.name()
        name = {"numeric": "decimal", "dec": "decimal"}.get(
            written.name.lower(), written.name.lower()
        )
        if written.schema.lower() not in ("", "sys") or name not in (*_FIXED, *[*FAMILIES][:-3]):
            if found := aliases(written.bracketed):
                return found
            raise Untranslatable(f"the type {written}, which is not defined here")
    inside = reader.bracketed() if reader.peek() == "(" else ()
    if name in _FIXED or name == "xml":
        return _FIXED.get(name, XML)
    sizes = [word.text.lower() for word in inside if word.key != ","]
    if not all(size == "max" or size.isdecimal() for size in sizes):
        raise Reader(inside).unexpected()
    return _sized(name, [MAX if size == "max" else int(size) for size in sizes], length)


def _sized(name: str, sizes: list[int], length: int) -> Type:
    found, fits = Type(name), not sizes
    if name == "decimal":
        found = Type(name, *(sizes[:2] or [18]))  # type: ignore[arg-type]
        fits = found.scale <= found.size and 0 < found.size <= MAX_PRECISION
    elif name == "float":
        found, fits = Type("real" if sizes and sizes[0] <= 24 else name), sizes < [54]
    elif name in ("datetime2", "datetimeoffset", "time"):
        found, fits = Type(name, 0, sizes[0] if sizes else 7), sizes < [8]
    elif found.family in ("text", "binary"):
        found = Type(name, sizes[0] if sizes else length)
        fits = 0 < found.size <= found.longest or (found.size == MAX and "var" in name)
    if not fits:
        raise failure(102, f"The type {name} cannot have the size {', '.join(map(str, sizes))}.")
    return found


def higher(one: Type, other: Type) -> Type:
    return one if _RANKS[one.name] <= _RANKS[other.name] else other


def common(types: Iterable[Type]) -> Type:
    """Of the branches of a CASE or a UNION."""
    return reduce(_common, types, NULL)


def _common(one: Type, other: Type) -> Type:
    top = higher(one, other)
    low = other if top is one else one
    if low.family == "null":
        return top
    if top.name == "decimal" and low.family in ("decimal", "integer"):
        (p1, s1), (p2, s2) = top.digits, low.digits
        whole = max(p1 - s1, p2 - s2)
        scale = min(max(s1, s2), max(MAX_PRECISION - whole, 0))
        return Type("decimal", whole + scale, scale)
    if top.family == "integer":
        return Type(
            top.name,
            max(top.size, low.size) if low.size and low.name == top.name and top.size else 0,
        )
    if top.name in ("datetime2", "datetimeoffset", "time") and low.family == "moment":
        return replace(top, scale=max(top.scale, low.scale))
    if top.family == low.family and top.family in ("text", "binary"):
        size = max(top.size, low.size)
        size = size if size == MAX else min(size, top.longest)
        name = top.name if size != MAX else top.varying().name
        return Type(name, size, 0, shared_collation(one, other))
    return top


def shared_collation(*types: Type) -> str:
    named = {each.collation for each in types if each.collation}
    named = {each for each in named if each.startswith("!")} or named
    if len(named) > 1:
        listed = " and ".join(sorted(each.lstrip("!") for each in named))
        raise failure(468, f"Cannot resolve the collation conflict between {listed}. Use COLLATE.")
    return named.pop() if named else ""
