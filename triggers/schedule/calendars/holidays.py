"""What the `holidays` package knows of a country or a market."""

import threading
import warnings
from bisect import bisect_left
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Any, NamedTuple

FIRST_YEAR, LAST_YEAR = 1900, 2100
_SURE_YEAR = 2026  # which the package knows for every place
_lock = threading.Lock()  # catching warnings changes the whole process


class Place(NamedTuple):
    code: str
    subdivision: str
    is_market: bool


class Year(NamedTuple):
    """By each day's ordinal."""

    names: dict[int, str]
    weekends: frozenset[int]
    worked: frozenset[int]  # days of a weekend that make up for a holiday
    is_whole: bool


@cache
def places(*, markets: bool) -> dict[str, list[str]]:
    """The subdivisions of each, by its codes."""
    import holidays

    return holidays.list_supported_financial() if markets else holidays.list_supported_countries()


@cache
def names(*, markets: bool) -> dict[str, str]:
    """The name of each, by its usual code."""
    from holidays import registry

    known = registry.FINANCIAL if markets else registry.COUNTRIES
    return {codes[1]: name.replace("_", " ").title() for name, codes in known.items()}


def usual_code(place: Place) -> str:
    """GB for UK or GBR."""
    from holidays import registry

    known = registry.FINANCIAL if place.is_market else registry.COUNTRIES
    return next(codes[1] for codes in known.values() if place.code in codes)


def _of(place: Place, years: int | None = None) -> Any:
    import holidays

    find = holidays.financial_holidays if place.is_market else holidays.country_holidays
    return find(place.code, subdiv=place.subdivision or None, years=years, language="en_US")


@lru_cache(maxsize=4096)
def year(place: Place, number: int) -> Year:
    with _lock, warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        found = _of(place, number)
        first = date(number, 1, 1)
        days = (first + timedelta(n) for n in range((date(number + 1, 1, 1) - first).days))
        return Year(
            {day.toordinal(): name for day, name in found.items()},
            frozenset(day.toordinal() for day in days if found.is_weekend(day)),
            frozenset(day.toordinal() for day in found.weekend_workdays),
            # It warns of a year for which it lacks the moving feasts, as India's after 2035.
            not any(each.category is UserWarning for each in raised),
        )


@cache
def known_years(place: Place) -> range:
    """Outside them, the package would answer that no day is a holiday."""
    empty = _of(place)
    earlier = range(max(empty.start_year, FIRST_YEAR), _SURE_YEAR)
    later = range(_SURE_YEAR, min(empty.end_year, LAST_YEAR) + 1)
    return range(
        earlier.start + bisect_left(earlier, True, key=lambda n: year(place, n).is_whole),
        later.start + bisect_left(later, True, key=lambda n: not year(place, n).is_whole),
    )
