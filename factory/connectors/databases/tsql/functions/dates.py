"""Functions on dates and times."""

from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil.relativedelta import relativedelta
from sqlglot import exp

from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.functions.registry import TEXT, Call, function
from factory.connectors.databases.tsql.queries.scopes import Scope, compiles
from factory.connectors.databases.tsql.queries.values import Value, changing
from factory.connectors.databases.tsql.types import moments
from factory.connectors.databases.tsql.types.base import (
    BIGINT,
    DATE,
    DATETIME,
    DATETIME2,
    DATETIMEOFFSET,
    INT,
    INTEGERS,
    Type,
)
from factory.connectors.databases.tsql.types.moments import DAY, HOUR, MINUTE, SECOND, Moment
from factory.expressions.cultures import ENGLISH
from factory.expressions.zones import find_zone, is_windows_zone

_SPELLINGS = {
    "year": "yy yyyy", "quarter": "qq q", "month": "mm m", "dayofyear": "dy y", "day": "dd d",
    "week": "wk ww", "iso_week": "isowk isoww", "weekday": "dw w", "hour": "hh",
    "minute": "mi n", "second": "ss s", "millisecond": "ms", "microsecond": "mcs",
    "nanosecond": "ns", "tzoffset": "tz",
}  # fmt: skip
UNITS = {short: unit for unit, shorts in _SPELLINGS.items() for short in (unit, *shorts.split())}
MONTHS = {"year": 12, "quarter": 3, "month": 1}
OF_CLOCK = {
    "hour": HOUR,
    "minute": MINUTE,
    "second": SECOND,
    "millisecond": 10_000,
    "microsecond": 10,
}
TICKS = {"dayofyear": DAY, "day": DAY, "weekday": DAY, "week": 7 * DAY, **OF_CLOCK, "nanosecond": 1}
_NOW = {
    **dict.fromkeys(("CURRENT_TIMESTAMP", "GETDATE", "GETUTCDATE"), DATETIME),
    **dict.fromkeys(("SYSDATETIME", "SYSUTCDATETIME"), DATETIME2),
    "SYSDATETIMEOFFSET": DATETIMEOFFSET, "CURRENT_DATE": DATE,
}  # fmt: skip


@function(" ".join(_NOW), 0)
def _now(call: Call) -> Value:
    kind, state = _NOW[call.name], call.scope.state
    return changing(kind, lambda: moments.fitted(Moment.of(state.now), kind))


def as_moment(call: Call, value: Value, of_text: Type) -> Value:
    if value.type.family == "moment":
        return value
    return call.scope.convert(value, of_text if value.type.family == "text" else DATETIME)


def _unit(call: Call, *refused: str, of: Type | None = None) -> str:
    unit = UNITS.get(call.nodes[0].name.lower(), "")
    if not unit or unit in refused:
        raise failure(155, f"'{call.nodes[0].name}' is not a date part that {call.name} knows.")
    is_of_clock = unit in (*OF_CLOCK, "nanosecond")
    lacks = of and (
        (of.name == "date" and (is_of_clock or unit == "tzoffset"))
        or (of.name == "time" and not is_of_clock)
        or (of.name in moments.RANGES and unit == "tzoffset")
        or (
            of.name in moments.RANGES
            and unit.endswith(("rosecond", "nosecond"))
            and "PART" not in call.name
        )
    )
    if of and lacks:
        raise failure(9810, f"The date part {unit} is not supported by {call.name} for {of.name}.")
    return unit


def _part(unit: str, moment: Moment, first_day: int) -> int:
    clock = moment.clock
    day_of_year, weekday = clock.timetuple().tm_yday, (clock.isoweekday() - first_day) % 7
    computed = {
        "dayofyear": day_of_year,
        "iso_week": clock.isocalendar().week,
        "microsecond": moment.fraction // 10,
        "millisecond": moment.fraction // 10_000,
        "nanosecond": moment.fraction * 100,
        "quarter": (clock.month + 2) // 3,
        "tzoffset": moment.offset,
        "week": (day_of_year - weekday + 12) // 7,
        "weekday": weekday + 1,
    }
    return computed[unit] if unit in computed else int(getattr(clock, unit))


@function("DATEPART DATENAME", 2)
def _date_part(call: Call) -> Value:
    value = as_moment(call, call.scope.value(call.nodes[1]), DATETIMEOFFSET)
    unit, state = _unit(call, of=value.type), call.scope.state

    def part(moment: Moment) -> Any:
        moment = moments.shown(moment, value.type) if unit == "millisecond" else moment
        number = _part(unit, moment, state.settings.datefirst)
        if call.name == "DATEPART":
            return number
        names = {"weekday": ENGLISH.days[moment.clock.weekday()], "tzoffset": moment.zone}
        return ENGLISH.months[number - 1] if unit == "month" else names.get(unit, str(number))

    return call.giving(INT if call.name == "DATEPART" else Type("nvarchar", 30), part, value)


@function("DAY MONTH YEAR", 1)
def _named_part(call: Call) -> Value:
    return _date_part(Call("DATEPART", call.scope, [exp.Var(this=call.name), *call.nodes]))


def _plus_months(moment: Moment, count: int) -> Moment:
    moved = Moment.of(moment.clock + relativedelta(months=count), moment.fraction)
    return moved._replace(offset=moment.offset)


@function("DATEADD", 3)
def _add(call: Call) -> Value:
    amount, value = map(call.scope.value, call.nodes[1:])
    value = as_moment(call, value, DATETIME)
    kind, unit = value.type, _unit(call, "iso_week", "tzoffset", of=value.type)

    def add(count: int, moment: Moment) -> Moment:
        if unit in MONTHS:
            return moments.fitted(_plus_months(moment, count * MONTHS[unit]), kind)
        ticks = moments.rounded(count, 100) // 100 if unit == "nanosecond" else count * TICKS[unit]
        return moments.fitted(moment._replace(ticks=moment.ticks + ticks), kind)

    return call.giving(kind, add, call.scope.convert(amount, INT), value)


@function("DATEDIFF DATEDIFF_BIG", 3)
def _difference(call: Call) -> Value:
    """It counts the boundaries that are crossed, and its weeks always start on Sunday."""
    unit, kind = _unit(call, "iso_week", "tzoffset"), INT if call.name == "DATEDIFF" else BIGINT
    ends = [as_moment(call, call.scope.value(node), DATETIMEOFFSET) for node in call.nodes[1:]]

    def count(moment: Moment, source: Type) -> int:
        moment = moments.shown(moment, source).at(0)
        if unit in MONTHS:
            return (moment.clock.year * 12 + moment.clock.month - 1) // MONTHS[unit]
        return (moment.ticks + DAY) // TICKS[unit] * (100 if unit == "nanosecond" else 1)

    def difference(start: Moment, end: Moment) -> int:
        if (found := count(end, ends[1].type) - count(start, ends[0].type)) not in INTEGERS[
            kind.name
        ]:
            raise failure(535, f"The {call.name} function resulted in an overflow.")
        return found

    return call.giving(kind, difference, *ends)


@function("DATETRUNC", 2)
def _truncate(call: Call) -> Value:
    value, state = as_moment(call, call.scope.value(call.nodes[1]), DATETIME2), call.scope.state
    unit = _unit(call, "weekday", "tzoffset", "nanosecond", of=value.type)

    def truncate(moment: Moment) -> Moment:
        clock, ticks = moment.clock, moments.shown(moment, value.type).ticks
        if unit in MONTHS:
            ticks = moments.day_ticks(clock.year, clock.month - (clock.month - 1) % MONTHS[unit], 1)
        elif unit.endswith("week"):
            first_day = state.settings.datefirst if unit == "week" else 1
            ticks -= ticks % DAY + (clock.isoweekday() - first_day) % 7 * DAY
        else:
            ticks -= ticks % TICKS[unit]
        return moments.fitted(moment._replace(ticks=ticks), value.type)

    return call.giving(value.type, truncate, value)


@function("DATE_BUCKET", 3, 4)
def _bucket(call: Call) -> Value:
    width, value, *given = map(call.scope.value, call.nodes[1:])
    kind = value.type
    if kind.family != "moment":
        raise failure(8116, f"Argument data type {kind.name} is invalid for DATE_BUCKET.")
    refused = ("dayofyear", "iso_week", "microsecond", "nanosecond", "tzoffset", "weekday")
    unit = _unit(call, *refused, of=kind)

    def start(count: int, moment: Moment, origin: Moment = Moment(moments.BASE)) -> Moment:  # noqa: B008
        if count <= 0:
            raise ValueError("the width must be positive")
        own = moments.shown(moment, kind).at(origin.offset)
        if unit in MONTHS:
            step, a, b = count * MONTHS[unit], origin.clock, own.clock
            months = ((b.year - a.year) * 12 + b.month - a.month) // step * step
            found = _plus_months(origin, months - step * (_plus_months(origin, months) > own))
        else:
            found = own._replace(
                ticks=own.ticks - (own.ticks - origin.ticks) % (count * TICKS[unit])
            )
        return moments.fitted(found.at(moment.offset), kind)

    origins = (call.scope.convert(each, kind) for each in given)
    return call.giving(kind, start, call.scope.convert(width, INT), value, *origins)


@function("EOMONTH", 1, 2)
def _end_of_month(call: Call) -> Value:
    def last(moment: Moment, months: int = 0) -> Moment:
        return Moment.of(moment.clock + relativedelta(months=months, day=31), 0)

    return call.giving(DATE, last, *call.taking(DATE, INT))


def _from_parts(name: str, parts: str) -> None:
    """Of year, month, day, Hour, Minute, Second, fraction, offset hours and minutes, precision."""

    @function(f"{name.upper()}FROMPARTS", len(parts))
    def build(call: Call) -> Value:
        digits = call.scope.constant(call.nodes[-1], "a precision") if "p" in parts else 3
        kind = Type(name, 0, digits if "f" in parts else 0)

        def moment(*numbers: int) -> Moment:
            given = {"y": 1900, "m": 1, "d": 1} | dict(zip(parts, numbers, strict=True))
            year, month, day, *clock, fraction, hours, minutes = (
                given.get(k, 0) for k in "ymdHMSfoi"
            )
            if (
                not 0 <= fraction < 10**digits
                or hours * minutes < 0
                or abs(hours * 60 + minutes) > 840
            ):
                raise ValueError("a part is out of range")
            found = Moment.of(datetime(year, month, day, *clock), fraction * 10 ** (7 - digits))  # type: ignore[arg-type]  # noqa: DTZ001
            return moments.fitted(found._replace(offset=hours * 60 + minutes), kind)

        return call.giving(kind, moment, *call.taking(INT))


_from_parts("date", "ymd")
_from_parts("datetime", "ymdHMSf")
_from_parts("datetime2", "ymdHMSfp")
_from_parts("datetimeoffset", "ymdHMSfoip")
_from_parts("smalldatetime", "ymdHM")
_from_parts("time", "HMSfp")


def _zoned(call: Call, value: Value) -> Value:
    value = as_moment(call, value, DATETIMEOFFSET)
    return call.scope.convert(value, Type("datetimeoffset", 0, value.type.scale))


def _minutes(offset: int | str) -> int:
    if isinstance(offset, str):
        zone = datetime.strptime(offset.strip(), "%z").utcoffset() or timedelta()
        offset = zone // timedelta(minutes=1)
    if abs(offset) > 14 * 60:
        raise ValueError("the offset is more than 14 hours")
    return offset


@function("SWITCHOFFSET TODATETIMEOFFSET", 2)
def _with_offset(call: Call) -> Value:
    value, offset = _zoned(call, call.values[0]), call.values[1]
    move = (
        Moment.at if call.name == "SWITCHOFFSET" else lambda it, minutes: Moment(it.ticks, minutes)
    )
    offset = offset if offset.type.family == "text" else call.scope.convert(offset, INT)
    return call.giving(value.type, lambda it, given: move(it, _minutes(given)), value, offset)


@compiles(exp.AtTimeZone)
def _at_time_zone(scope: Scope, node: exp.AtTimeZone) -> Value:
    zones = [node.args["zone"]]
    while isinstance(zones[-1], exp.AtTimeZone):  # which sqlglot nests to the right
        zones[-1:] = [zones[-1].this, zones[-1].args["zone"]]
    value = scope.value(node.this)
    for zone in zones:
        value = _in_zone(Call("AT TIME ZONE", scope, [zone]), value)
    return value


def _in_zone(call: Call, value: Value) -> Value:
    if value.type.name not in ("datetime", "datetime2", "datetimeoffset", "smalldatetime", "null"):
        raise failure(8116, f"Argument data type {value.type.name} is invalid for AT TIME ZONE.")
    is_instant = value.type.name == "datetimeoffset"

    def move(moment: Moment, name: str) -> Moment:
        if not is_windows_zone(name):
            raise failure(9820, f"'{name}' is not the Windows name of a time zone.")
        zone = find_zone(name)
        clock = (
            moment.at(0).clock.replace(tzinfo=UTC)
            if is_instant
            else moment.clock.replace(tzinfo=zone)
        )
        return Moment.of(clock.astimezone(UTC).astimezone(zone), moment.fraction)

    zoned = _zoned(call, value)
    return call.giving(zoned.type, move, zoned, *call.taking(TEXT))
