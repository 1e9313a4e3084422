"""SQL that reads, converts and writes dates and times. It gives null for one that does not fit."""

import re
from dataclasses import dataclass, replace

from factory.connectors.rows import types
from factory.connectors.rows.style import Style
from factory.connectors.rows.types import DATETIME2, DATETIMEOFFSET, DURATION, TIME7, Kind
from factory.connectors.rows.workspace import literal, matches
from factory.expressions.cultures import Culture, find_culture
from factory.expressions.dateformats import Field, read_format
from factory.expressions.strptime import to_strptime

# Its groups are the first number, the second, the year and what follows.
YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})($|[ T].*)"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
_DURATION = r"-?\d{2,3}:[0-5]\d:[0-5]\d(\.\d{1,6}0*)?"
_USUAL = r"[1-9]\d{3}-\d\d-\d\d[ T](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,DIGITS})?"
_ISO = rf"\d{{4}}[-/]\d\d?[-/]\d\d?([T ]{_CLOCK} ?(Z|[+-]\d\d(:?\d\d)?)?)?"
# Its second group is the digits past a microsecond.
_FINE = r"((?::\d\d?[.,:]|\d{14}[.,]?)\d{6})(\d+)"
_OFFSET = r"(?::\d\d|\d{6})[\d.,]*(?: ?[AaPp][Mm])? ?(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?$"
_CLOCKS = ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S.%f", "%I:%M:%S.%f %p")
_NAMED_MONTHS = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y")
_UNPADDED = {("d", 1): "%-d", ("M", 1): "%-m", ("H", 1): "%-H", ("h", 1): "%-I", ("m", 1): "%-M"}
_NO_OFFSET = "'+00:00'"
_SOME_DAY = "DATE '2000-01-01'"


@dataclass(frozen=True)
class _Parts:
    """SQL for the pieces of a time."""

    clock: str  # a TIMESTAMP, as a clock at its offset showed it
    rest: str = "'0'"  # the digits past a microsecond
    offset: str = _NO_OFFSET

    @property
    def utc(self) -> str:
        return self.clock if self.offset == _NO_OFFSET else f"({self.clock} - {_span(self.offset)})"


def read(text: str, target: str, style: Style) -> str:
    """The usual spelling has a short cut, which saves most of the time."""
    kind, slowly = types.kind_of(target), _read(text, target, style)
    if kind is not Kind.TIMESTAMP or style.format_for(kind):
        return slowly
    usual, cast = (
        _USUAL.replace("DIGITS", "7" if target == DATETIME2 else "6"),
        f"TRY_CAST({text} AS TIMESTAMP)",
    )
    if target != DATETIME2:
        return f"if({matches(text, usual)}, {cast}, {slowly})"
    spelled = f"{text}[:10] || ' ' || {text}[12:19] || '.' || rpad({text}[21:], 7, '0')"
    return f"if({matches(text, usual)} AND {cast} IS NOT NULL, {spelled}, {slowly})"


def _read(text: str, target: str, style: Style) -> str:
    kind = types.kind_of(target)
    rest = f"regexp_extract({text}, {literal(_FINE)}, 2)"
    parts = _Parts("", f"coalesce(nullif(rtrim({rest}, '0'), ''), '0')")
    coarse = rf"regexp_replace({text}, {literal(_FINE)}, '\1')"
    if kind is Kind.TIME:
        clock = f"({_SOME_DAY} + CAST({_clock(coarse, style)} AS TIME))"
        time = _assembled(replace(parts, clock=clock), target, style)
        if target == DURATION:
            return f"if({matches(text, _DURATION)}, {types.with_seven_digits(text)}, {time})"
        return time
    utc = _moment(coarse, kind, style)
    if style.truncates and target in ("TIMESTAMP", "TIMESTAMPTZ"):
        return f"CAST({utc} AS {target})"
    if style.truncates and target == DATETIME2:
        return _assembled(replace(parts, clock=utc), target, style)
    sign, hours, minutes = (f"regexp_extract({text}, {literal(_OFFSET)}, {n})" for n in (1, 2, 3))
    offset = f"lpad({sign}, 1, '+') || lpad({hours}, 2, '0') || ':' || lpad({minutes}, 2, '0')"
    clock = f"({utc} + {_span(offset)})"
    return _assembled(replace(parts, clock=clock, offset=f"({offset})"), target, style)


def change(value: str, source: str, target: str, style: Style) -> str:
    return _assembled(_parts(value, source), target, style)


def write(value: str, source: str, style: Style) -> str:
    """In the style's format."""
    culture = find_culture(style.culture_name or "en-US")
    parts = _parts(value, source)
    fields = read_format(style.format_for(types.kind_of(source)), culture)
    pieces = ", ".join(_written(parts, field, culture) for field in fields)
    # A duration of over a day has no clock.
    return f"if({parts.clock} IS NULL, {types.as_text(value, source)}, concat({pieces}))"


def _parts(value: str, source: str) -> _Parts:
    if source in (TIME7, DURATION):
        clock = f"({_SOME_DAY} + TRY_CAST(left({value}, 15) AS TIME))"
        is_clock = f"regexp_matches({value}, '^([01][0-9]|2[0-3]):')"
        return _Parts(f"if({is_clock}, {clock}, NULL)", f"substr({value}, 16)")
    if source == "TIME":
        return _Parts(f"({_SOME_DAY} + {value})")
    if not types.is_spelled(source):
        return _Parts(f"CAST({value} AS TIMESTAMP)")
    return _Parts(
        f"TRY_CAST(left({value}, 26) AS TIMESTAMP)",
        f"split_part(substr({value}, 27), ' ', 1)",
        f"right({value}, 6)" if source == DATETIMEOFFSET else _NO_OFFSET,
    )


def _assembled(parts: _Parts, target: str, style: Style) -> str:
    """A day is the one on the clock. A time whose offset has no place becomes UTC."""
    layout = "'%Y-%m-%d %H:%M:%S.%f'"
    whole = f"{parts.rest} = '0'"
    at_utc = f"right({parts.offset}, 5) = '00:00'"
    value, keeps_all = {
        DATETIMEOFFSET: (
            f"{_spelled(parts.clock, layout)} || {parts.rest} || ' ' || {parts.offset}",
            "",
        ),
        DATETIME2: (f"{_spelled(parts.utc, layout)} || {parts.rest}", at_utc),
        TIME7: (f"strftime({parts.clock}, '%H:%M:%S.%f') || {parts.rest}", ""),
        DURATION: (f"strftime({parts.clock}, '%H:%M:%S.%f0')", whole),
        "TIME": (f"CAST({parts.clock} AS TIME)", whole),
        "DATE": (
            f"CAST({parts.clock} AS DATE)",
            f"{whole} AND CAST({parts.clock} AS TIME) = TIME '00:00'",
        ),
        "TIMESTAMP": (parts.utc, f"{whole} AND {at_utc}"),
        "TIMESTAMPTZ": (f"CAST({parts.utc} AS TIMESTAMPTZ)", f"{whole} AND {at_utc}"),
    }[target]
    return value if style.truncates or not keeps_all else f"if({keeps_all}, {value}, NULL)"


def _spelled(moment: str, layout: str) -> str:
    """Null outside the years 1 to 9999."""
    text = f"strftime({moment}, {layout})"
    return rf"nullif(regexp_extract(replace({text}, '0000-', '-'), '^\d{{4}}-.*'), '')"


def _span(offset: str) -> str:
    minutes = f"TRY_CAST(substr({offset}, 2, 2) AS INT) * 60 + TRY_CAST(right({offset}, 2) AS INT)"
    return f"to_minutes(({minutes}) * if(left({offset}, 1) = '-', -1, 1))"


def _clock(text: str, style: Style) -> str:
    plain = f"if({matches(text, _CLOCK)}, TRY_CAST('2000-01-01 ' || {text} AS TIMESTAMP), NULL)"
    plain = f"if(starts_with({text}, '24'), NULL, {plain})"
    if written := style.format_for(Kind.TIME):
        return f"coalesce({_by_patterns(text, [to_strptime(written)])}, {plain})"
    return f"coalesce({plain}, {_by_patterns(text, [each for each in _CLOCKS if '%p' in each])})"


def _moment(text: str, kind: Kind, style: Style) -> str:
    """A TIMESTAMP in UTC."""
    if style.day_first is not None:
        order = r"\3-\2-\1\4" if style.day_first else r"\3-\1-\2\4"
        text = f"regexp_replace({text}, {literal(YEAR_LAST)}, '{order}')"
    joined = rf"regexp_replace({text}, '(:\d\d[\d.]*) ([+-][\d:]+|Z)$', '\1\2')"
    zoned = f"TRY_CAST(TRY_CAST({joined} AS TIMESTAMPTZ) AS TIMESTAMP)"
    has_offset = matches(text, r".*:.*([+-][\d:]+|Z)")
    either = f"if({has_offset}, {zoned}, TRY_CAST({text} AS TIMESTAMP))"
    iso = f"if({matches(text, _ISO)}, {either}, NULL)"
    if written := style.format_for(kind):
        return f"coalesce({_by_patterns(text, [to_strptime(written)])}, {iso})"
    days = ["%Y-%m-%d", *_NAMED_MONTHS]
    if style.culture_name:
        short = find_culture(style.culture_name).patterns["d"]
        days.insert(0, to_strptime(re.sub("y+", "yyyy", short)))
    clocks = [f"{day} {clock}" for day in days for clock in _CLOCKS]
    others = (
        f"coalesce({_by_patterns(text, days + clocks)}, "
        f"{_by_patterns(text, [f'{each} %z' for each in clocks])})"
    )
    # %Y would take the 27 of 1/2/27 for the year 27, and the 1 of 1-2-27 10:00 +0200 too.
    has_year = matches(text, r"(\d{4}|[^:]*[^:\d]\d{4})([^:\d].*)?")
    return f"coalesce({iso}, if({has_year}, {others}, NULL))"


def _by_patterns(text: str, patterns: list[str]) -> str:
    return f"TRY_CAST(try_strptime({text}, [{', '.join(map(literal, patterns))}]) AS TIMESTAMP)"


def _written(parts: _Parts, field: str | Field, culture: Culture) -> str:
    if isinstance(field, str):
        return literal(field)
    letter, width = field
    if letter in "fF":
        digits = f"left(strftime({parts.clock}, '%f') || {parts.rest}, {width})"
        return digits if letter == "f" else f"rtrim({digits}, '0')"
    if letter == "K":
        return f"replace({parts.offset}, '+00:00', 'Z')"
    if letter == "z":
        hours = f"left({parts.offset}, 3)"
        short = rf"regexp_replace({hours}, '0(\d)', '\1')"
        return {1: short, 2: hours}.get(width, parts.offset)
    if letter == "M" and width > 2:
        names = culture.short_months if width == 3 else culture.months
        return f"[{', '.join(map(literal, names))}][month({parts.clock})]"
    directive = _UNPADDED.get((letter, width)) or to_strptime("%" * (width == 1) + letter * width)
    return f"strftime({parts.clock}, {literal(directive)})"
