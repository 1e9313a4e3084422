"""Amounts in words."""

from collections.abc import Iterable
from datetime import timedelta

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def counted(count: int, noun: str) -> str:
    if count != 1:
        noun = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{count:,} {noun}"


def listed(words: Iterable[str], conjunction: str = "and", *, most: int | None = None) -> str:
    shown = list(words) or [""]
    if most and len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    *others, last = shown
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def duration(length: timedelta) -> str:
    seconds, parts = int(abs(length).total_seconds()), []
    for unit, size in _UNITS.items():
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(counted(count, unit))
    return " ".join(parts) or "0 seconds"
