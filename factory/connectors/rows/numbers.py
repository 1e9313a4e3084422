"""SQL that reads, converts and writes numbers. It gives null for one that does not fit."""

import re

from factory.connectors.errors import Unsupported
from factory.connectors.rows import types
from factory.connectors.rows.style import Style
from factory.connectors.rows.types import Kind
from factory.connectors.rows.workspace import literal, matches
from factory.expressions.cultures import find_culture

_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?"
_NO_NUMBER = "-?(?i:nan|inf|infinity)"


def read(text: str, target: str, style: Style) -> str:
    if style.culture_name:
        point, group = _symbols(style.culture_name)
        grouped = rf"\s*[+-]?\d{{1,3}}([{group}]\d{{3}})+({re.escape(point)}\d*)?\s*"
        bare = f"regexp_replace({text}, {literal(f'[{group}]')}, '', 'g')"
        text = f"if({matches(text, grouped)}, {bare}, {text})"
        if point != ".":
            text = f"translate({text}, {literal(point + '.')}, '.!')"
    return _parsed(text, target, style)


def change(value: str, source: str, target: str, style: Style) -> str:
    """Between numbers and booleans."""
    have, want = types.kind_of(source), types.kind_of(target)
    if have is Kind.BOOLEAN:
        return change(f"CAST({value} AS INTEGER)", "INTEGER", target, style)
    if types.is_spelled(target) or (have is Kind.FLOAT and want in (Kind.DECIMAL, Kind.FLOAT)):
        # By way of its shortest digits, so that 0.1 does not become 0.100000001.
        changed = _parsed(types.as_text(value, source), target, style)
    elif want is Kind.INTEGER and types.is_spelled(source):
        whole = rf"regexp_replace({value}, '\.\d*$', '')" if style.truncates else value
        changed = _parsed(whole, target, style)
    elif want is Kind.BOOLEAN:
        changed = f"(TRY_CAST({value} AS DOUBLE) <> 0)"
    elif types.is_spelled(source):
        changed = _parsed(value, target, style)
    else:
        drops_fraction = want is Kind.INTEGER and have is not Kind.INTEGER
        changed = f"TRY_CAST({f'trunc({value})' if drops_fraction else value} AS {target})"
    if style.truncates:
        return changed
    after = f"CAST({changed} AS INTEGER)" if want is Kind.BOOLEAN else changed
    before, after = (significant(f"CAST({each} AS VARCHAR)") for each in (value, after))
    return f"if({before} = {after}, {changed}, NULL)"


def write(value: str, source: str, style: Style) -> str:
    if style.format:
        raise Unsupported(f"Headrace does not write numbers in a format such as '{style.format}'.")
    text = types.as_text(value, source)
    if style.culture_name:
        return f"replace({text}, '.', {literal(_symbols(style.culture_name)[0])})"
    return text


def significant(text: str) -> str:
    """A number's digits without outer zeros, which rounding or cutting it would change."""
    return f"trim(regexp_replace({text}, '[eE].*|[^0-9]', '', 'g'), '0')"


def _parsed(text: str, target: str, style: Style) -> str:
    kind = types.kind_of(target)
    pattern = r"[+-]?\d+(\.0*)?" if kind is Kind.INTEGER else _NUMBER
    fits, number = matches(text, rf"\s*({pattern})\s*"), f"TRY_CAST({text} AS {target})"
    if types.is_spelled(target):
        number = _tidied(text)
    if style.is_exact and kind is not Kind.DECIMAL:  # 007 is a code
        fits += rf" AND NOT regexp_matches({text}, '^[\s+-]*0\d')"
    if kind is Kind.FLOAT and not style.truncates:
        # Some programs print a double with 17 digits, and others with as few as will do.
        spellings = (f"CAST({number} AS VARCHAR)", f"printf('%.17g', {number})")
        fits += f" AND {significant(text)} IN ({', '.join(map(significant, spellings))})"
    if kind is Kind.FLOAT:
        # DuckDB reads 1e400 as infinity.
        special = matches(text, rf"\s*{_NO_NUMBER}\s*")
        return f"if({special} OR ({fits} AND isfinite({number})), {number}, NULL)"
    if target == types.ANY_DECIMAL:
        special = matches(text, "NaN|-?Infinity")
        return f"CASE WHEN {fits} THEN {number} WHEN {special} THEN {text} END"
    if (size := types.decimal_size(target)) and not style.truncates:
        fits += f" AND {_scale(text)} <= {size[1]}"
    return f"if({fits}, {number}, NULL)"


def _tidied(text: str) -> str:
    """As JSON allows it: without +, zeros in front, or a point at either end."""
    parts = r"^\s*\+?(-?)0*(\d*)(?:(\.\d+)|\.)?(\S*)\s*$"
    padded = rf"regexp_replace({text}, '{parts}', '\10\2\3\4')"
    return rf"regexp_replace({padded}, '^(-?)0(\d)', '\1\2')"


def _scale(text: str) -> str:
    """How many digits the number needs after its point."""
    fraction = rf"length(rtrim(regexp_extract({text}, '\.(\d*)', 1), '0'))"
    exponent = f"TRY_CAST(regexp_extract({text}, '[eE]([+-]?[0-9]+)', 1) AS INTEGER)"
    return f"{fraction} - coalesce({exponent}, 0)"


def _symbols(culture: str) -> tuple[str, str]:
    """The decimal point, and the characters that may stand between thousands."""
    from babel import numbers

    find_culture(culture)
    locale = "en_US" if culture.lower() == "en-us" else culture.replace("-", "_")
    group = numbers.get_group_symbol(locale)
    return numbers.get_decimal_symbol(locale), " \u00a0\u202f" if group.isspace() else group
