"""PARSE and TRY_PARSE, which read text as .NET does for a culture."""

import re
from decimal import Decimal
from typing import Any

from factory.connectors.databases.errors import BadData, Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.functions.formatting import notation_of
from factory.connectors.databases.tsql.functions.registry import TEXT, Call, function
from factory.connectors.databases.tsql.queries.values import Value
from factory.connectors.databases.tsql.types import moments
from factory.connectors.databases.tsql.types.base import NUMBERS, Type
from factory.connectors.databases.tsql.types.moments import Moment
from factory.connectors.databases.tsql.types.numbers import fit_number
from factory.connectors.databases.tsql.words import words_of
from factory.expressions import ExpressionError
from factory.expressions.timestamps import parse_timestamp

_DAY_FIRST = re.compile(r"^\s*(\d\d?)([-/.])(\d\d?)(?=\2\d)")
_WHOLE_DATE = re.compile(r"\s*\d+([-/.])\d+\1\d+([\sT]\d+:[\d:.]+)?\s*")


def _number(text: str, kind: Type, culture: str) -> Any:
    notation = notation_of(culture)
    is_money, text = "money" in kind.name, text.strip(" \t\n\v\f\r")
    if is_money:
        text = re.sub(r"^\((.*)\)$", r"-\1", text.replace(notation.currency, "", 1)).strip(" ")
    text = re.sub(r"^([^-+]*)([-+])$", r"\2\1", text) if kind.family != "float" else text
    whole, _, fraction = text.partition(notation.point)
    whole = re.sub(rf"(?<=[0-9]){re.escape(notation.group)}+", "", whole)
    exponent = "([eE][-+]?[0-9]{1,4})?" * (kind.family == "float")
    plain = f"{whole}.{fraction}" if fraction else whole
    if "." in whole or not re.fullmatch(rf"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+){exponent}", plain):
        return None
    is_cut = kind.family == "integer" and bool(fraction.strip("0"))
    return None if is_cut else fit_number(kind)(Decimal(plain))


def _moment(text: str, kind: Type, culture: str) -> Moment | None:
    notation_of(culture)  # all that it knows but en-US have the day first
    written = text if culture.lower() == "en-us" else _DAY_FIRST.sub(r"\3\2\1", text)
    try:
        stamp = parse_timestamp(written)
    except ExpressionError:
        stamp = None
    is_foreign = not culture.lower().startswith("en") and re.search(r"[^\W\dT]", text)
    is_sure = stamp or _WHOLE_DATE.fullmatch(text) or not re.search(r"\d", text)
    if (stamp and stamp.suffix) or (is_foreign and re.search(r"\d", text)) or not is_sure:
        raise Untranslatable(f"PARSE of '{text[:60]}' to a {kind.name}")
    return stamp and moments.fitted(Moment.of(stamp.clock, stamp.fraction), kind)


@function("PARSE TRY_PARSE", 2, 3)
def _parse(call: Call) -> Value:
    scope, (written, *nodes) = call.scope, call.nodes
    kind = scope.database.definitions.read_type(words_of(written.name))
    if kind.family not in (*NUMBERS, "moment") or kind.name == "bit":
        raise failure(10761, f"{call.name} cannot give a {kind.name}.")

    def parse(text: str, culture: str = "") -> Any:
        culture = culture or scope.state.settings.culture
        try:
            found = (_moment if kind.family == "moment" else _number)(text, kind, culture)
        except BadData:
            found = None
        if found is None and call.name == "PARSE":
            raise failure(9819, f"Error converting '{text[:100]}' into {kind.name} for {culture}.")
        return found

    return call.giving(kind, parse, *Call(call.name, scope, nodes).taking(TEXT))
