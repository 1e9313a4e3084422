"""A rule as headrace.json writes it."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from factory.definitions import limits
from factory.definitions.base import Model, Problem, describe, problems_from
from factory.definitions.times import format_timespan, parse_timespan
from triggers.alerts.models import DEFAULT_REPEAT, NAME_LENGTH

SHORTEST, LONGEST = timedelta(seconds=1), timedelta(days=400)
MOST_DESTINATIONS = 20

_WORDS = re.compile(r"([0-9]{1,8}) *(s|m|h|d|(?:sec|second|min|minute|hr|hour|day)s?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def clean_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= NAME_LENGTH or not name.isprintable():
        raise ValueError(f"must be a name of 1 to {NAME_LENGTH} printable characters")
    if "://" in name:
        raise ValueError("must be a name, not an address: addresses are secrets")
    return name


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError(f"must be a name, not {describe(name)}")
    return name.strip()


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


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Name = Annotated[str, AfterValidator(clean_name)]
Subject = Annotated[str, Field(max_length=limits.NAME_LENGTH), AfterValidator(_printable)]
Span = Annotated[timedelta, BeforeValidator(read_span), PlainSerializer(format_timespan)]


class Spec(Model):
    pipeline: Subject = ""
    trigger: Subject = ""
    failed: bool = False
    longer_than: Span | None = None
    late_by: Span | None = None
    no_success_for: Span | None = None
    recovery: bool = True
    repeat_every: Span = DEFAULT_REPEAT
    to: Annotated[list[Name], BeforeValidator(_listed), Field(max_length=MOST_DESTINATIONS)] = []

    @model_validator(mode="after")
    def _watches_something(self) -> Self:
        if unknown := ", ".join(map(describe, self.model_extra or ())):
            known = ", ".join(str(field.alias) for field in Spec.model_fields.values())
            raise ValueError(f"has no option {unknown}; use {known}")
        if not (self.failed or self.longer_than or self.late_by or self.no_success_for):
            raise ValueError("needs one of failed, longerThan, lateBy and noSuccessFor")
        return self


def problems_of(name: str, value: Any, path: str) -> Iterator[Problem]:
    try:
        clean_name(name)
    except ValueError as error:
        yield Problem(path, str(error))
    try:
        Spec.model_validate(value)
    except ValidationError as error:
        yield from problems_from(error, path)
