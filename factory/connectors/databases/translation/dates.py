"""DATEADD, DATEDIFF and DATEPART. SQL Server counts boundaries crossed, not time gone by."""

from factory.connectors.databases.errors import Untranslatable

_SPELLINGS = {
    "year": "yy yyyy",
    "quarter": "qq q",
    "month": "mm m",
    "dayofyear": "dy y",
    "day": "dd d",
    "week": "wk ww",
    "iso_week": "isowk isoww",
    "weekday": "dw w",
    "hour": "hh",
    "minute": "mi n",
    "second": "ss s",
    "millisecond": "ms",
}
UNITS = {short: unit for unit, shorts in _SPELLINGS.items() for short in (unit, *shorts.split())}
MULTIPLES = {
    "dayofyear": ("day", 1),
    "millisecond": ("microsecond", 1000),
    "quarter": ("month", 3),
    "week": ("day", 7),
    "weekday": ("day", 1),
}
ADD = {
    "mysql": "(CAST({value} AS DATETIME(6)) + INTERVAL {amount} {unit})",
    "postgres": "(CAST({value} AS TIMESTAMP) + {amount} * INTERVAL '1 {unit}')",
    "sqlite": "tsql_dateadd('{unit}', {amount}, {value})",
}
# `days` counts from a Sunday.
PARTS = {
    "mysql": {
        "days": "(TO_DAYS({value}) - 1)",
        "dayofyear": "DAYOFYEAR({value})",
        "iso_week": "WEEK({value}, 3)",
        "millisecond": "(MICROSECOND({value}) DIV 1000)",
        "week": "((DAYOFYEAR({value}) + DAYOFWEEK(MAKEDATE(YEAR({value}), 1)) + 5) DIV 7)",
        "weekday": "DAYOFWEEK({value})",
        "": "{unit}({value})",
    },
    "postgres": {
        "days": "CAST(CAST({value} AS DATE) - DATE '0001-01-07' AS BIGINT)",
        "dayofyear": "CAST(EXTRACT(doy FROM {value}) AS INT)",
        "iso_week": "CAST(EXTRACT(week FROM {value}) AS INT)",
        "millisecond": "(CAST(FLOOR(EXTRACT(milliseconds FROM {value})) AS INT) % 1000)",
        "week": "(CAST(EXTRACT(doy FROM {value}) + EXTRACT(dow FROM date_trunc('year', {value})) "
        "+ 6 AS INT) / 7)",
        "weekday": "CAST(EXTRACT(dow FROM {value}) + 1 AS INT)",
        "": "CAST(FLOOR(EXTRACT({unit} FROM {value})) AS INT)",
    },
    "sqlite": {"": "tsql_datepart('{unit}', {value})"},
}
# How many of a unit there are in the next larger one.
WITHIN = {
    "quarter": ("year", 4),
    "month": ("year", 12),
    "hour": ("day", 24),
    "minute": ("hour", 60),
    "second": ("minute", 60),
    "millisecond": ("second", 1000),
}


def unit_of(written: str) -> str:
    if written.lower() not in UNITS:
        raise Untranslatable(f"the date part '{written}'")
    return UNITS[written.lower()]


def add(dialect: str, unit: str, amount: str, value: str) -> str:
    unit, times = MULTIPLES.get(unit, (unit, 1))
    return ADD[dialect].format(unit=unit, amount=f"(({amount}) * {times})", value=value)


def part(dialect: str, unit: str, value: str) -> str:
    if dialect == "postgres":
        value = f"CAST({value} AS TIMESTAMP)"
    return PARTS[dialect].get(unit, PARTS[dialect][""]).format(unit=unit, value=value)


def difference(dialect: str, unit: str, start: str, end: str) -> str:
    return f"({_count(dialect, unit, end)} - {_count(dialect, unit, start)})"


def _count(dialect: str, unit: str, value: str) -> str:
    if unit in WITHIN:
        larger, size = WITHIN[unit]
        return f"({_count(dialect, larger, value)} * {size} + {part(dialect, unit, value)})"
    if unit == "week":
        return f"({part(dialect, 'days', value)} {'DIV' if dialect == 'mysql' else '/'} 7)"
    return part(dialect, "year" if unit == "year" else "days", value)
