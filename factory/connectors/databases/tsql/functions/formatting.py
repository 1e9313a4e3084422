"""FORMAT, which takes .NET's formats."""

import re
from decimal import Decimal
from typing import Any, NamedTuple

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.functions.registry import TEXT, Call, function
from factory.connectors.databases.tsql.queries.values import Value
from factory.connectors.databases.tsql.types import moments
from factory.connectors.databases.tsql.types.base import NUMBERS, Type
from factory.connectors.databases.tsql.types.moments import Moment
from factory.connectors.databases.values import EXACT, number
from factory.expressions import ExpressionError
from factory.expressions.cultures import find_culture
from factory.expressions.dateformats import format_timestamp, read_format
from factory.expressions.timestamps import Timestamp

# Where .NET's standard formats are those of the locale data that we have.
_CHECKED_FORMATS = {"de-de": "dT", "en-gb": "dT", "fr-fr": "dT"}
_CUSTOM = re.compile(r"([^#0.,]*)([#0](?:[^.]*[#0])?)?(?:\.([#0]*))?([^#0.,]*)")


class Notation(NamedTuple):
    point: str
    group: str
    currency: str
    amounts: tuple[str, str]  # one that is not negative, and one that is


_AFTER = ("{} €", "-{} €")
_NOTATIONS = {
    "de-de": Notation(",", ".", "€", _AFTER),
    "en-au": Notation(".", ",", "$", ("${}", "-${}")),
    "en-gb": Notation(".", ",", "£", ("£{}", "-£{}")),
    "en-us": Notation(".", ",", "$", ("${}", "(${})")),
    "es-es": Notation(",", ".", "€", _AFTER),
    "pt-br": Notation(",", ".", "R$", ("R$ {}", "-R$ {}")),
}


def notation_of(culture: str) -> Notation:
    if culture.lower() not in _NOTATIONS:
        raise Untranslatable(f"the culture '{culture}'")
    return _NOTATIONS[culture.lower()]


@function("FORMAT", 2, 3)
def _format(call: Call) -> Value:
    value, kind = call.values[0], call.values[0].type
    if kind.family not in (*NUMBERS, "moment") or kind.name == "bit":
        raise failure(8116, f"Argument data type {kind.name} is invalid for FORMAT.")

    def formatted(given: Any, layout: str, culture: str = "") -> str | None:
        culture = culture or call.scope.state.settings.culture
        if isinstance(given, Moment):
            return _moment(moments.shown(given, kind), kind, layout, culture)
        if kind.family == "integer" and given >= 0 and re.fullmatch(r"[Xx]\d?\d?", layout):
            return format(given, f"0{layout[1:]}{layout[0]}")
        return _number(
            number(given), layout, notation_of(culture), is_whole=kind.family == "integer"
        )

    texts = (call.converted(each, TEXT) for each in call.values[1:])
    return call.giving(Type("nvarchar", 4000), formatted, value, *texts)


def _moment(moment: Moment, kind: Type, layout: str, culture: str) -> str | None:
    is_zoned = kind.name == "datetimeoffset"
    if (
        len(layout) == 1
        and culture.lower() != "en-us"
        and layout not in _CHECKED_FORMATS.get(culture.lower(), "")
    ):
        raise Untranslatable(f"FORMAT's standard format '{layout}' for the culture '{culture}'")
    if kind.name == "time":
        # It is a TimeSpan, which has only these letters, and wants all else escaped.
        if len(layout) < 2:
            raise Untranslatable(f"FORMAT's standard format '{layout}' for a time")
        if not re.fullmatch(r"(?:[hmsfF]|\\.|'[^']*')*", layout):
            return None
        layout = re.sub(
            r"\\.|'[^']*'|h",
            lambda part: part[0].replace("h", "H") if part[0] == "h" else part[0],
            layout,
        )
    elif is_zoned:
        moment = moment.at(0) if layout in ("u", "r", "R") else moment
        layout = re.sub(
            r"\\.|'[^']*'|zzz+|K", lambda p: f"'{moment.zone}'" if p[0][0] in "zK" else p[0], layout
        )
    try:
        if is_zoned and any(getattr(part, "letter", "") == "z" for part in read_format(layout)):
            raise Untranslatable(f"FORMAT with the format '{layout}'")
        stamp = Timestamp(moment.clock, moment.fraction, moment.zone * is_zoned)
        return format_timestamp(stamp, layout, find_culture(culture))
    except ExpressionError as error:
        raise Untranslatable(f"this FORMAT ({error})") from None


def _fixed(amount: Decimal, places: int, commas: bool = False) -> str:
    return f"{EXACT.quantize(amount.copy_abs(), Decimal(1).scaleb(-places)):{',' * commas}f}"


def _number(amount: Decimal, layout: str, notation: Notation, *, is_whole: bool) -> str | None:
    marks = str.maketrans({".": notation.point, ",": notation.group})
    if not (standard := re.fullmatch(r"([CDFNP])(\d\d?)?", layout.upper())):
        return _custom(amount, layout).translate(marks)
    letter, places = standard[1], int(standard[2] or 2)
    if letter == "D":
        return (
            "-" * (amount < 0) + _fixed(amount, 0).zfill(int(standard[2] or 0))
            if is_whole
            else None
        )
    text = _fixed(EXACT.scaleb(amount, 2 * (letter == "P")), places, letter != "F")
    is_negative = amount < 0 and bool(text.strip("0.,"))
    if letter == "C":
        return notation.amounts[is_negative].format(text.translate(marks))
    if letter == "P" and notation.point != ".":
        raise Untranslatable("FORMAT of a percentage for this culture")
    return "-" * is_negative + text.translate(marks) + "%" * (letter == "P")


def _custom(amount: Decimal, layout: str) -> str:
    found = _CUSTOM.fullmatch(layout)
    if not found or not (found[2] or found[3]) or re.search(r"""[;\\'"‰]|[eE][-+0]""", layout):
        raise Untranslatable(f"FORMAT with the number format '{layout}'")
    before, whole, fraction, after = found.groups("")
    amount = EXACT.scaleb(amount, 2 * layout.count("%"))
    digits, _, places = _fixed(amount, len(fraction)).partition(".")
    places = places.rstrip("0").ljust(len(fraction.rstrip("#")), "0")
    is_negative = amount < 0 and bool((digits + places).strip("0"))
    digits = digits.lstrip("0").zfill(len(re.sub("[^#0]", "", whole).lstrip("#")))
    if "," in whole:
        if whole.strip("#0,"):
            raise Untranslatable(f"FORMAT with the number format '{layout}'")
        text = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    else:
        rest = list(digits)
        filled = [
            (rest.pop() if rest else "") if mark in "#0" else mark for mark in reversed(whole)
        ]
        text = "".join([*rest, *reversed(filled)])
    return f"{'-' * is_negative}{before}{text}{'.' * bool(places)}{places}{after}"
