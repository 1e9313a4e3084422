"""The run filter that queries of pipeline runs, activity runs and trigger runs share."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, TypeVar

from django.db import models
from django.db.models import Q, QuerySet
from pydantic import BeforeValidator, Field

from factory.api.base import pagination
from factory.db.index_hints import are_few, by_id, unindexed
from factory.db.keyset import Key, Span
from factory.definitions.base import Choice, Model, describe
from factory.definitions.times import parse_time
from factory.errors import Refused

M = TypeVar("M", bound=models.Model)
T = TypeVar("T")
Time = Annotated[datetime, BeforeValidator(parse_time)]

MAX_FILTERS = 20
MAX_VALUES = 500


class Operator(Choice):
    EQUALS = "Equals"
    NOT_EQUALS = "NotEquals"
    IN = "In"
    NOT_IN = "NotIn"


class Direction(Choice):
    ASC = "ASC"
    DESC = "DESC"


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, bool | int) else value


class Filter(Model):
    operand: str
    operator: Operator
    values: list[Annotated[str, BeforeValidator(_as_text)]] = Field([], max_length=MAX_VALUES)


class Order(Model):
    order_by: str
    order: Direction = Direction.ASC


class RunFilter(Model):
    last_updated_after: Time
    last_updated_before: Time
    continuation_token: str | None = None
    filters: list[Filter] = Field([], max_length=MAX_FILTERS)
    order_by: list[Order] = Field([], max_length=MAX_FILTERS)

    @property
    def period(self) -> Span:
        return self.last_updated_after, self.last_updated_before


# Given a filter's values, the rows that have one of them. May raise ValueError.
Operand = Callable[[list[str]], Q]


def one_of(column: str, read: Callable[[str], Any]) -> Operand:
    return lambda values: Q(**{f"{column}__in": [read(value) for value in values]})


def status_in(statuses: list[str], **aliases: list[str]) -> Operand:
    """A status that Headrace never gives matches nothing."""
    known = {status.lower(): [status] for status in statuses} | aliases
    return lambda values: Q(
        status__in=[s for value in values for s in known.get(value.lower(), [])]
    )


@dataclass(frozen=True)
class Query:
    """What one kind of run can be filtered and sorted by, under ADF's names."""

    operands: Mapping[str, Operand]
    orders: Mapping[str, str]
    default_order: Key
    times: Collection[str]
    nullable: Collection[str] = ()

    def page(
        self,
        rows: QuerySet[M],
        asked: RunFilter,
        period: Q,
        span: Callable[[], Span | None] = lambda: None,
        most: Q | None = None,
    ) -> tuple[list[M], str | None]:
        """`period` picks the rows that were updated as asked, and `span` bounds their times.

        `most` holds for nearly all rows. It is tested last, so that indexes alone can count them.
        """
        filters = [each for each in map(self._condition, asked.filters) if each]
        keys = self._keys(asked.order_by)
        if few := next((each for each in [period, *filters] if are_few(rows.filter(each))), None):
            rows = by_id(rows.filter(few)).filter(unindexed(Q(period, *filters)))
        else:
            # Too many to sort for every page: walk the index of the order until the page is full.
            rows, bounds = rows.filter(unindexed(period), *filters), span()
            keys = [replace(key, span=bounds) if key.field in self.times else key for key in keys]
        return pagination.page(rows.filter(most or Q()), keys, asked.continuation_token)

    def _keys(self, orders: list[Order]) -> list[Key]:
        keys: dict[str, Key] = {}
        for order in orders:
            column = _named(self.orders, order.order_by, "orderBy")
            descending = order.order is Direction.DESC
            keys.setdefault(column, Key(column, descending, column in self.nullable))
        if not keys:
            return [self.default_order]
        chosen = list(keys.values())
        if keys.keys().isdisjoint(self.times):  # ties go by time, as they lie in the indexes
            chosen.append(replace(self.default_order, descending=chosen[-1].descending))
        return chosen

    def _condition(self, asked: Filter) -> Q:
        try:
            matching = _named(self.operands, asked.operand, "operand")(asked.values)
        except ValueError as error:
            raise Refused(f"A value for {asked.operand} {error}.", target="filters") from None
        return matching if asked.operator in (Operator.EQUALS, Operator.IN) else ~matching


def _named(choices: Mapping[str, T], name: str, what: str) -> T:
    for known, choice in choices.items():
        if known.lower() == name.lower():
            return choice
    message = f"The {what} must be one of {', '.join(choices)}, not {describe(name)}."
    raise Refused(message, target=what)
