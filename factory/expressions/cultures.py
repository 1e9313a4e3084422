"""The names and standard date patterns of a locale, in .NET's notation."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from .errors import ExpressionError


class Culture(NamedTuple):
    months: list[str]
    short_months: list[str]
    genitive_months: list[str]  # as used beside a day, where the language declines them
    short_genitive_months: list[str]
    days: list[str]  # from Monday
    short_days: list[str]
    halves: list[str]
    era: str
    date_separator: str
    time_separator: str
    patterns: dict[str, str]  # the standard formats d, D, t, T, m and y


_MONTHS = [
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
]
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]

ENGLISH = Culture(
    months=_MONTHS,
    short_months=[name[:3] for name in _MONTHS],
    genitive_months=_MONTHS,
    short_genitive_months=[name[:3] for name in _MONTHS],
    days=_DAYS,
    short_days=[name[:3] for name in _DAYS],
    halves=["AM", "PM"],
    era="AD",
    date_separator="/",
    time_separator=":",
    patterns={
        "d": "M/d/yyyy",
        "D": "dddd, MMMM d, yyyy",
        "t": "h:mm tt",
        "T": "h:mm:ss tt",
        "m": "MMMM d",
        "y": "MMMM yyyy",
    },
)

_CLDR_FIELD = re.compile(r"'[^']*'|([a-zA-Z])\1*")
_CLDR_TO_DOTNET = {"y": "yyyy", "E": "dddd", "c": "dddd", "a": "tt", "B": "tt", "G": "g"}


def find_culture(name: str) -> Culture:
    if name.lower() == "en-us":
        return ENGLISH
    culture = (
        _load(name) if re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,4}){0,2}", name) else None
    )
    if culture is None:
        raise ExpressionError("The locale is unknown. Use a name such as 'fr-FR'.", found=name)
    return culture


@lru_cache(maxsize=64)
def _load(name: str) -> Culture | None:
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(name.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return None
    skeletons = locale.datetime_skeletons
    patterns = {
        "d": locale.date_formats["short"],
        "D": locale.date_formats["full"],
        "t": locale.time_formats["short"],
        "T": locale.time_formats["medium"],
        "m": skeletons.get("MMMMd", "MMMM d"),
        "y": skeletons.get("yMMMM", "MMMM y"),
    }
    patterns = {letter: _dotnet_pattern(pattern) for letter, pattern in patterns.items()}
    periods = locale.day_periods["format"]["abbreviated"]
    return Culture(
        months=_in_order(locale.months["stand-alone"]["wide"]),
        short_months=_in_order(locale.months["stand-alone"]["abbreviated"]),
        genitive_months=_in_order(locale.months["format"]["wide"]),
        short_genitive_months=_in_order(locale.months["format"]["abbreviated"]),
        days=_in_order(locale.days["stand-alone"]["wide"]),
        short_days=_in_order(locale.days["stand-alone"]["abbreviated"]),
        halves=[periods.get("am", "AM"), periods.get("pm", "PM")],
        era=locale.eras["abbreviated"][1],
        date_separator=_separator(patterns["d"], "dMy") or "/",
        time_separator=_separator(patterns["T"], "Hhms") or ":",
        patterns=patterns,
    )


def _in_order(names: Any) -> list[str]:
    return [names[number] for number in sorted(names)]


def _dotnet_pattern(pattern: Any) -> str:
    def respell(field: re.Match[str]) -> str:
        if field[1] is None:
            return field[0]
        return _CLDR_TO_DOTNET.get(field[1]) or field[0].replace("L", "M").replace("K", "h")

    return _CLDR_FIELD.sub(respell, getattr(pattern, "pattern", pattern)).replace("\u202f", " ")


def _separator(pattern: str, fields: str) -> str | None:
    between = re.search(f"[{fields}]([^{fields}]+)[{fields}]", pattern)
    return between[1].replace("'", "") if between else None
