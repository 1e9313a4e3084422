"""SQL that converts a value, and gives null for one that does not fit.

DuckDB's own casts are too forgiving: they read 1.5 as the integer 2, and 01/02/03 as the year 1.
"""

import re
from dataclasses import dataclass

from factory.connectors import options
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.rows import types
from factory.connectors.rows.types import MOMENTS, NUMBERS, Kind
from factory.connectors.rows.workspace import literal
from factory.definitions.base import Json
from factory.expressions import ExpressionError
from factory.expressions.cultures import Culture, find_culture
from factory.expressions.dateformats import Field, read_format
from factory.expressions.strptime import to_strptime

_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
_ISO = rf"\d{{4}}[-/]\d\d?[-/]\d\d?([T ]{_CLOCK} ?(Z|[+-]\d\d(:?\d\d)?)?)?"
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S.%n")
_NAMED_MONTHS = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y")
_SETTINGS = {
    Kind.DATE: ("dateFormat", "dateTimeFormat"),
    Kind.TIMESTAMP: ("dateTimeFormat",),
    Kind.INSTANT: ("dateTimeOffsetFormat",),
    Kind.TIME: ("timeFormat", "timeSpanFormat"),
}
_UNPADDED = {("d", 1): "%-d", ("M", 1): "%-m", ("H", 1): "%-H", ("h", 1): "%-I", ("m", 1): "%-M"}
_OFFSETS = {1: "+0", 2: "+00"}


@dataclass(frozen=True)
class Style:
    settings: Json  # typeConversionSettings
    format: str = ""
    culture: str = ""

    @property
    def truncates(self) -> bool:
        return options.flag(self.settings, "allowDataTruncation", default=True)

    @property
    def culture_name(self) -> str:
        return self.culture or options.text(self.settings, "culture")

    def format_for(self, kind: Kind) -> str:
        named = (options.text(self.settings, key) for key in _SETTINGS.get(kind, ()))
        return self.format or next(filter(None, named), "")


def convert(value: str, source: str, target: str, style: Style) -> str:
    have, want = types.kind_of(source), types.kind_of(target)
    try:
        if source == target or have is want is Kind.TEXT:
            return value
        if want is Kind.TEXT:
            return _to_text(value, source, style)
        if want is Kind.JSON and have is not Kind.TEXT:
            return f"if({value} IS NULL, NULL, CAST({types.as_json(value, source)} AS JSON))"
        if have in (Kind.TEXT, Kind.JSON):
            return _from_text(f"CAST({value} AS VARCHAR)", target, style)
    except ExpressionError as error:
        raise ConnectorError(f"In the mapping: {error}", "InvalidParameter") from None
    if have in NUMBERS and want in NUMBERS:
        return _narrowed(value, source, target, style)
    if have is want or {have, want} <= MOMENTS or {have, want} <= {Kind.BOOLEAN, *NUMBERS}:
        return f"TRY_CAST({value} AS {target})"
    return _from_text(types.as_text(value, source), target, style)


def _narrowed(value: str, source: str, target: str, style: Style) -> str:
    drops_fraction = (
        types.kind_of(target) is Kind.INTEGER and types.kind_of(source) is not Kind.INTEGER
    )
    narrow = f"TRY_CAST({f'trunc({value})' if drops_fraction else value} AS {target})"
    return (
        narrow
        if style.truncates
        else f"if(TRY_CAST({narrow} AS {source}) = {value}, {narrow}, NULL)"
    )


def _from_text(text: str, target: str, style: Style) -> str:
    kind = types.kind_of(target)
    if kind in NUMBERS:
        return _number(text, target, style)
    if kind in MOMENTS or kind is Kind.TIME:
        return _moment(f"trim({text})", target, style)
    if kind is Kind.BLOB:
        return f"try(from_base64({text}))"
    return f"TRY_CAST(trim({text}) AS {target})"


def _number(text: str, target: str, style: Style) -> str:
    if style.culture_name:
        point, group = _symbols(style.culture_name)
        grouped = rf"\s*[+-]?\d{{1,3}}([{group}]\d{{3}})+({re.escape(point)}\d*)?\s*"
        bare = f"regexp_replace({text}, {literal(f'[{group}]')}, '', 'g')"
        text = f"if({_is(text, grouped)}, {bare}, {text})"
        if point != ".":
            text = f"translate({text}, {literal(point + '.')}, '.!')"
    kind = types.kind_of(target)
    pattern = r"[+-]?\d+(\.0*)?" if kind is Kind.INTEGER else _NUMBER
    pattern += "|-?(?i:nan|inf|infinity)" if kind is Kind.FLOAT else ""
    fits = _is(text, rf"\s*({pattern})\s*")
    if kind is Kind.DECIMAL and not style.truncates:
        scale = target.rstrip(")").partition(",")[2].strip() or "0"
        fits += " AND NOT " + _is(text, rf".*\.\d{{{scale}}}0*[1-9].*")
    return f"if({fits}, TRY_CAST({text} AS {target}), NULL)"


def _moment(text: str, target: str, style: Style) -> str:
    kind = types.kind_of(target)
    if kind is Kind.TIME:
        readings = [f"if({_is(text, _CLOCK)}, TRY_CAST({text} AS TIME), NULL)"]
        patterns = ["%I:%M %p", "%I:%M:%S %p"]
    else:
        # The day is the one written; a time with an offset becomes UTC.
        joined = rf"regexp_replace({text}, ' ([+-][\d:]+)$', '\1')"
        zoned = f"TRY_CAST(TRY_CAST({joined} AS TIMESTAMPTZ) AS {target})"
        plain = f"TRY_CAST(TRY_CAST({text} AS TIMESTAMP) AS {target})"
        has_offset = "false" if kind is Kind.DATE else _is(text, r".*:.*[+-][\d:]+")
        readings = [f"if({_is(text, _ISO)}, if({has_offset}, {zoned}, {plain}), NULL)"]
        days = [*_NAMED_MONTHS]
        if style.culture_name:
            short = find_culture(style.culture_name).patterns["d"]
            days.insert(0, to_strptime(re.sub("y+", "yyyy", short)))
        patterns = [day + clock for day in days for clock in _CLOCKS]
    if written := style.format_for(kind):
        pattern = literal(to_strptime(written).replace("%f", "%n"))
        readings.insert(0, f"TRY_CAST(try_strptime({text}, {pattern}) AS {target})")
    else:
        parsed = f"try_strptime({text}, [{', '.join(map(literal, patterns))}])"
        # %Y would take the 27 of 1/2/27 for the year 27.
        has_year = "true" if kind is Kind.TIME else _is(text, r".*\d{4}.*")
        readings.append(f"if({has_year}, TRY_CAST({parsed} AS {target}), NULL)")
    return f"coalesce({', '.join(readings)})"


def _to_text(value: str, source: str, style: Style) -> str:
    kind = types.kind_of(source)
    if kind is Kind.BOOLEAN and options.flag(style.settings, "treatBooleanAsNumber"):
        return f"CAST(CAST({value} AS INTEGER) AS VARCHAR)"
    if kind in _SETTINGS and (written := style.format_for(kind)):
        culture = find_culture(style.culture_name or "en-US")
        moment = f"(DATE '2000-01-01' + {value})" if kind is Kind.TIME else value
        parts = [_part(moment, part, culture) for part in read_format(written, culture)]
        return f"if({value} IS NULL, NULL, concat({', '.join(parts)}))"
    if kind in NUMBERS and style.format:
        raise Unsupported(f"Headrace does not write numbers in a format such as '{style.format}'.")
    if kind in NUMBERS and style.culture_name:
        point = literal(_symbols(style.culture_name)[0])
        return f"replace({types.as_text(value, source)}, '.', {point})"
    return types.as_text(value, source)


def _part(moment: str, part: str | Field, culture: Culture) -> str:
    if isinstance(part, str):
        return literal(part)
    letter, width = part
    if letter in "fF":
        digits = f"left(strftime({moment}, '%f0'), {width})"
        return digits if letter == "f" else f"rtrim({digits}, '0')"
    if letter in "zK":
        return literal(_OFFSETS.get(width, "+00:00") if letter == "z" else "Z")
    if letter == "M" and width > 2:
        names = culture.short_months if width == 3 else culture.months
        return f"[{', '.join(map(literal, names))}][month({moment})]"
    directive = _UNPADDED.get((letter, width)) or to_strptime("%" * (width == 1) + letter * width)
    return f"strftime({moment}, {literal(directive)})"


def _symbols(culture: str) -> tuple[str, str]:
    """The decimal point, and the characters that may stand between thousands."""
    from babel import numbers

    find_culture(culture)
    locale = "en_US" if culture.lower() == "en-us" else culture.replace("-", "_")
    group = numbers.get_group_symbol(locale)
    return numbers.get_decimal_symbol(locale), " \u00a0\u202f" if group.isspace() else group


def _is(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"
