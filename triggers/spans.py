"""Lengths of time as headrace.json writes them."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from factory.definitions.base import describe
from factory.definitions.times import format_timespan, parse_timespan

SHORTEST, LONGEST = timedelta(seconds=1), timedelta(days=400)
_WORDS = re.compile(r"([0-9]{1,8}) *(s|m|h|d|(?:sec|second|min|minute|hr|hour|day)s?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def read_span(value: object) -> timedelta:
    """Reads "10 minutes", "2h" or Data Factory's "00:10:00", or raises ValueError."""
    if isinstance(value, timedelta):
        return value
    if match := _WORDS.fullmatch(str(value).strip().lower()):
        span = timedelta(seconds=int(match[1]) * _SECONDS[match[2][0]])
    elif ":" in str(value):
        span = parse_timespan(value)
    else:
        raise ValueError(
            f"must be a whole number with a unit, such as 90 minutes, 2 hours or 1 day, "
            f"not {describe(value)}"
        )
    if not SHORTEST <= span <= LONGEST:
        raise ValueError(f"must be between 1 second and {LONGEST.days} days")
    return timedelta(seconds=round(span.total_seconds()))


Span = Annotated[timedelta, BeforeValidator(read_span), PlainSerializer(format_timespan)]
