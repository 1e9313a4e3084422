""".NET date formats in the notation of strptime, for reading dates out of files."""

from .dateformats import Field, read_format
from .errors import ExpressionError

# By letter, then by width; longer runs read like the longest.
_DIRECTIVES = {
    "y": ("%y", "%y", "%Y"),
    "M": ("%m", "%m", "%b", "%B"),
    "d": ("%d", "%d", "%a", "%A"),
    "H": ("%H",),
    "h": ("%I",),
    "m": ("%M",),
    "s": ("%S",),
    "f": ("%f",),
    "F": ("%f",),
    "t": (None, "%p"),
    "z": ("%z",),
    "K": ("%z",),
    "g": (None,),
    "/": ("/",),
    ":": (":",),
}


def to_strptime(format: str) -> str:
    """The pattern that reads this format, in Python and in DuckDB.

    Both read at most six fraction digits with %f. Not for writing: use `format_datetime`.
    """
    return "".join(
        part.replace("%", "%%") if isinstance(part, str) else _directive(part)
        for part in read_format(format)
    )


def _directive(field: Field) -> str:
    directive = _DIRECTIVES[field.letter][: field.width][-1]
    if directive is None:
        raise ExpressionError(f"Dates cannot be read with the specifier '{field.letter}'.")
    return directive
