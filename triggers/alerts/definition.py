"""A rule as headrace.json writes it."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationError,
    model_validator,
)

from factory.definitions import limits
from factory.definitions.base import Problem, describe, problems_from
from triggers.alerts.models import DEFAULT_REPEAT, NAME_LENGTH
from triggers.definition import OneOrMany, Settings
from triggers.spans import Span

MOST_DESTINATIONS = 20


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


Name = Annotated[str, AfterValidator(clean_name)]
Subject = Annotated[str, Field(max_length=limits.NAME_LENGTH), AfterValidator(_printable)]


class Spec(Settings):
    pipeline: Subject = ""
    trigger: Subject = ""
    failed: bool = False
    longer_than: Span | None = None
    late_by: Span | None = None
    no_success_for: Span | None = None
    recovery: bool = True
    repeat_every: Span = DEFAULT_REPEAT
    to: Annotated[list[Name], OneOrMany, Field(max_length=MOST_DESTINATIONS)] = []

    @model_validator(mode="after")
    def _watches_something(self) -> Self:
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
