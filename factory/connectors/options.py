"""Reading settings whose values may have come from expressions, and so be text."""

from datetime import datetime
from typing import Any

from factory.connectors.errors import ConnectorError
from factory.definitions.base import describe, member
from factory.definitions.shapes.spelling import refuse_harmful, slips_in
from factory.definitions.times import parse_time
from factory.errors import Refused
from factory.expressions import to_text


def text(settings: Any, *keys: str, default: str = "") -> str:
    value = member(settings, *keys)
    return default if value is None else to_text(value)


def name(settings: Any, *keys: str) -> str:
    """Text that names something. An object's JSON would name nothing, or something else."""
    value = member(settings, *keys)
    if isinstance(value, dict | list) and text(value, "type").lower() != "securestring":
        kind = "an object" if isinstance(value, dict) else "an array"
        raise ConnectorError(
            f"'{keys[-1]}' must be text, but it is {kind}: {to_text(value)[:200]}. An expression "
            "may lack its last step, as with @item() for @item().name.",
            "InvalidParameter",
        )
    return text(settings, *keys)


def flag(settings: Any, *keys: str, default: bool = False) -> bool:
    word = text(settings, *keys).strip().lower()
    if word not in ("", "true", "false"):
        raise _invalid(settings, keys, "true or false")
    return word == "true" if word else default


def number(settings: Any, *keys: str, default: int = 0) -> int:
    digits = text(settings, *keys).strip()
    if digits and not (digits.isdecimal() and len(digits) <= 18):
        raise _invalid(settings, keys, "a whole number, 0 or more")
    return int(digits) if digits else default


def moment(settings: Any, *keys: str) -> datetime | None:
    written = text(settings, *keys).strip()
    try:
        return parse_time(written) if written else None
    except ValueError:
        raise _invalid(settings, keys, "a time such as 2027-03-26T06:00:00Z") from None


def choice(settings: Any, *keys: str, among: tuple[str, ...]) -> str:
    """The option as `among` spells it. The first is the default."""
    written = text(settings, *keys).strip().lower() or among[0].lower()
    for option in among:
        if option.lower() == written:
            return option
    raise _invalid(settings, keys, f"one of {', '.join(filter(None, among))}")


def refuse_misspelt(kind: str, value: Any, owner: str) -> None:
    try:
        refuse_harmful(slips_in(kind, value), owner)
    except Refused as refusal:
        raise ConnectorError(refusal.message, refusal.code) from None


def _invalid(settings: Any, keys: tuple[str, ...], expected: str) -> ConnectorError:
    found = describe(member(settings, *keys))
    return ConnectorError(f"'{keys[-1]}' must be {expected}, not {found}.", "InvalidParameter")
