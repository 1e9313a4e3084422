"""Dates and times as text: the literals that SQL Server reads, and CONVERT's styles."""

import re
from functools import lru_cache

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.types import moments
from factory.connectors.databases.tsql.types.base import Type
from factory.connectors.databases.tsql.types.moments import BASE, HOUR, MINUTE, SECOND, Moment
from factory.definitions.base import describe
from factory.expressions.cultures import ENGLISH

_CLOCK = re.compile(
    r"""(?:^|\s|(?<=\d{4}-\d\d-\d\d)(?P<iso>T)(?=\d\d:\d\d:\d\d)|(?<=\d{8})T)
    (?P<hour>\d\d?)
    (?: :(?P<minute>\d\d?) (?: :(?P<second>\d\d?) (?:(?P<mark>[.:])(?P<fraction>\d*))? )?
      | (?=\s*[AP]M) )
    \s*(?P<half>[AP]M)?
    \s*(?: Z | (?P<sign>[-+])(?P<hours>\d\d?):(?P<minutes>\d\d?) )?(?=\s|$)""",
    re.VERBOSE | re.ASCII,
)
_NUMBERS = re.compile(r"(\d{1,4}) ?([-/.]) ?(\d{1,4}) ?\2 ?(\d{1,4})", re.ASCII)
_MONTHS = {
    name.upper(): index % 12 + 1
    for index, name in enumerate((*ENGLISH.months, *ENGLISH.short_months))
}
_ORDERS = {"dmy": (3, 4, 5, 6, 13), "mdy": (1, 7, 10, 22), "ymd": (2, 11, 12, 20, 21, 23, 25, 26)}
# A style under 100 has two digits of the year where these have Y. A time has the part after |.
_STYLES = {
    0: "{b} {d:2} {y:04}|{I:2}:{M:02}{p}",
    1: "{m:02}/{d:02}/{Y}|",
    2: "{Y}.{m:02}.{d:02}|",
    3: "{d:02}/{m:02}/{Y}|",
    4: "{d:02}.{m:02}.{Y}|",
    5: "{d:02}-{m:02}-{Y}|",
    6: "{d:02} {b} {Y}|",
    7: "{b} {d:02}, {Y}|",
    8: "|{H:02}:{M:02}:{S:02}",
    9: "{b} {d:2} {y:04}|{I:2}:{M:02}:{S:02}{colon}{p}",
    10: "{m:02}-{d:02}-{Y}|",
    11: "{Y}/{m:02}/{d:02}|",
    12: "{Y}{m:02}{d:02}|",
    13: "{d:02} {b} {y:04}|{H:02}:{M:02}:{S:02}{colon}",
    14: "|{H:02}:{M:02}:{S:02}{colon}",
    20: "{y:04}-{m:02}-{d:02}|{H:02}:{M:02}:{S:02}",
    21: "{y:04}-{m:02}-{d:02}|{H:02}:{M:02}:{S:02}{dot}",
    22: "{m:02}/{d:02}/{Y}|{I:2}:{M:02}:{S:02} {p}",
    23: "{y:04}-{m:02}-{d:02}|",
}
_STYLES |= {24: _STYLES[8], 25: _STYLES[21]}
STYLES = {*_STYLES, *range(100, 115), 120, 121, 126, 127}


@lru_cache(maxsize=1024)
def read(text: str, target: Type, order: str = "mdy", style: int | None = None) -> Moment:
    """`order` is SET DATEFORMAT's, which a style replaces."""
    styled = next((key for key, among in _ORDERS.items() if (style or 0) % 100 in among), "")
    is_old = target.name in moments.RANGES
    written = text.strip().upper() if len(text) < 9000 else "?"
    try:
        clock = _CLOCK.search(written)
        day = f"{written[: clock.start()]} {written[clock.end() :]}" if clock else written
        if clock and clock["iso"]:
            order, styled = "ymd", ""
        ticks = _day(day.strip(), styled or order, is_old=is_old, is_styled=bool(styled))
        moment = _with_clock(ticks, clock, is_old=is_old) if clock else Moment(ticks)
    except (ValueError, KeyError):
        raise failure(
            241,
            "Conversion failed when converting date and/or time from character string "
            f"{describe(text)} to {target.name}.",
        ) from None
    return moments.fitted(moment, target)


def _with_clock(day: int, clock: re.Match[str], *, is_old: bool) -> Moment:
    hour, minute, second, hours, minutes = (
        int(clock[key] or 0) for key in ("hour", "minute", "second", "hours", "minutes")
    )
    digits = clock["fraction"] or ""
    digits = digits.zfill(3) if clock["mark"] == ":" else digits  # thousandths
    if (half := clock["half"]) and hour <= 12:
        hour = hour % 12 + 12 * (half == "PM")
    offset = (hours * 60 + minutes) * (-1 if clock["sign"] == "-" else 1)
    too_fine = len(digits) > (3 if is_old or clock["mark"] == ":" else 9)
    if hour > (11 if half == "AM" else 23) or max(minute, second, minutes) > 59 or too_fine:
        raise ValueError
    if abs(offset) > 14 * 60 or (is_old and clock["sign"]):
        raise ValueError
    fraction = moments.rounded(int(digits.ljust(9, "0")), 100) // 100
    return Moment(day + hour * HOUR + minute * MINUTE + second * SECOND + fraction, offset)


def _day(text: str, order: str, *, is_old: bool, is_styled: bool) -> int:
    if not text:
        return BASE
    if re.fullmatch(r"[0-9]{4}|[0-9]{6}|[0-9]{8}", text):
        text = text + "0101" if len(text) == 4 else text
        return moments.day_ticks(_year(text[:-4]), int(text[-4:-2]), int(text[-2:]))
    if not (found := _NUMBERS.fullmatch(text)):
        return _named_day(text)
    parts = [found[1], found[3], found[4]]
    # Four digits are the year wherever they stand.
    if (at := next((n for n, part in enumerate(parts) if len(part) == 4), None)) is not None:
        if is_styled and not is_old and at != order.index("y"):
            raise ValueError
        rest = "md" if at == 0 and not is_old else order.replace("y", "")
        order = f"{rest[:at]}y{rest[at:]}"
    named = dict(zip(order, parts, strict=True))
    return moments.day_ticks(_year(named["y"]), int(named["m"]), int(named["d"]))


def _named_day(text: str) -> int:
    if not re.fullmatch(r"[A-Z0-9\s,./-]+", text):
        raise ValueError
    [month] = re.findall("[A-Z]+", text)
    numbers = re.findall("[0-9]+", text)
    if len(numbers) == 1 and len(numbers[0]) == 4:
        numbers.append("1")
    day, year = sorted(numbers, key=lambda number: len(number) == 4)
    return moments.day_ticks(_year(year), _MONTHS[month], int(day))


def _year(digits: str) -> int:
    if len(digits) == 3:
        raise ValueError
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 50 else 1900)


def write(moment: Moment, source: Type, style: int | None) -> str:
    is_old, is_zoned = source.name in moments.RANGES, source.name == "datetimeoffset"
    style = (0 if is_old else 121) if style is None else style
    digits = 3 if is_old else source.scale
    if style in (126, 127):
        moment = moment.at(0) if style == 127 else moment
        zone = ("Z" if style == 127 else moment.zone) * is_zoned
        return moments.iso(moment, source, digits if moment.fraction else 0, "T") + zone
    moment = moments.shown(moment, source)
    clock, fraction = moment.clock, f"{moment.fraction:07}"[:digits]
    parts = {
        "Y": f"{clock.year:04}"[0 if style > 100 else 2 :],
        "b": ENGLISH.short_months[clock.month - 1],
        "I": (clock.hour + 11) % 12 + 1,
        "p": ENGLISH.halves[clock.hour // 12],
        "dot": fraction and f".{fraction}",
        "colon": fraction and f"{':' if is_old else '.'}{fraction}",
        **dict(zip("ymdHMS", clock.timetuple(), strict=False)),
    }
    day, time = _STYLES[style % 100].format(**parts).split("|")
    time += f" {moment.zone}" if is_zoned and time else ""
    text = {"date": day, "time": time.lstrip()}.get(
        source.name, " ".join(filter(None, (day, time)))
    )
    if not text:
        raise Untranslatable(f"CONVERT's style {style} for a {source.name}")
    return text
