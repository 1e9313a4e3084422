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
def _registry(*, markets: bool) -> dict[str, tuple[str, str]]:
    """The usual code and the name, by each code. The package's own lists import every country."""
    from holidays import registry

    known = registry.FINANCIAL if markets else registry.COUNTRIES
    return {
        code: (codes[1], name.replace("_", " ").title())
        for name, codes in known.items()
        for code in codes[1:]
    }


def names(*, markets: bool) -> dict[str, str]:
    """By the usual code."""
    return dict(_registry(markets=markets).values())


def usual_code(code: str, *, is_market: bool) -> str | None:
    """GB for UK or GBR."""
    return _registry(markets=is_market).get(code, (None,))[0]


@cache
def subdivisions(place: Place) -> tuple[str, ...]:
    return tuple(_of(place).subdivisions)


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
    years = range(max(empty.start_year, FIRST_YEAR), min(empty.end_year, LAST_YEAR) + 1)
    if all(year(place, each).is_whole for each in (years[0], years[-1])):
        return years
    earlier, later = range(years.start, _SURE_YEAR), range(_SURE_YEAR, years.stop)
    return range(
        earlier.start + bisect_left(earlier, True, key=lambda n: year(place, n).is_whole),
        later.start + bisect_left(later, True, key=lambda n: not year(place, n).is_whole),
    )
