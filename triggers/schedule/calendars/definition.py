"""A calendar as headrace.json writes it."""

import re
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from factory.definitions.base import describe
from factory.text import listed
from triggers.definition import OneOrMany, Settings
from triggers.schedule.calendars import holidays
from triggers.schedule.calendars.holidays import FIRST_YEAR, LAST_YEAR, Place
from triggers.schedule.recurrence.days import WeekDay

KIND = "calendar"
MOST_DAYS = 2000
LONGEST_NAME = 60
_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?:\s+(.*))?", re.ASCII)
# These have holidays that all of their people keep, and that the package lists only by region.
_NEED_SUBDIVISION = {"GB"}


class Day(NamedTuple):
    date: date
    name: str = ""

    def __str__(self) -> str:
        return f"{self.date} {self.name}".rstrip()


def read_day(value: Any) -> Day:
    found, day = _DAY.fullmatch(value.strip()) if isinstance(value, str) else None, None
    with suppress(ValueError):
        day = found and Day(date.fromisoformat(found[1]), found[2] or "")
    if not day or _DAY.search(day.name):  # a second date may be meant as the end of a range
        raise ValueError(
            f"must be one date such as 2027-12-24, which a name may follow, not {describe(value)}"
        )
    if not FIRST_YEAR <= day.date.year <= LAST_YEAR:
        raise ValueError(f"must lie in the years {FIRST_YEAR} to {LAST_YEAR}, not {day.date}")
    if len(day.name) > LONGEST_NAME or not day.name.isprintable():
        raise ValueError(f"may have a name of up to {LONGEST_NAME} printable characters")
    return day


Days = Annotated[list[Annotated[Day, BeforeValidator(read_day)]], Field(max_length=MOST_DAYS)]


class Spec(Settings):
    country: str = ""
    market: str = ""
    subdivision: str = ""
    weekend: Annotated[list[WeekDay], OneOrMany] | None = None
    closed: Days = []
    open: Days = []

    @field_validator("country", "market")
    @classmethod
    def _is_known(cls, given: str, info: ValidationInfo) -> str:
        code, is_market = given.strip().upper(), info.field_name == "market"
        usual = code and holidays.usual_code(code, is_market=is_market)
        if usual is None:
            example = "XNYS or XLON" if is_market else "GB, NL or US"
            raise ValueError(f"must be a known code, such as {example}, not {describe(given)}")
        return usual

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if self.country and self.market:
            raise ValueError("may have a country or a market, but not both")
        code = self.country or self.market
        known = holidays.subdivisions(Place(code, "", bool(self.market))) if code else ()
        spelled = {each.casefold(): each for each in known}
        wanted = self.subdivision.strip().casefold().removeprefix(f"{code.casefold()}-")
        if wanted and wanted not in spelled:
            has = f"{code} has {listed(known)}" if known else f"{code or 'it'} has none"
            raise ValueError(f"has the unknown subdivision {describe(self.subdivision)}: {has}")
        if not wanted and self.country in _NEED_SUBDIVISION:
            raise ValueError(
                f"needs the subdivision {listed(known, 'or')}, as Easter Monday and the summer "
                "bank holiday would be missing without one"
            )
        self.subdivision = spelled.get(wanted, "")
        return self

    @property
    def place(self) -> Place | None:
        code = self.country or self.market
        return Place(code, self.subdivision, bool(self.market)) if code else None
