"""Seeks the rows that follow a position: the cost is the same however far in it lies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import F, Model, OrderBy, Q, QuerySet

from factory.db.index_hints import unindexed, within

M = TypeVar("M", bound=Model)
Span = tuple[datetime, datetime]


@dataclass(frozen=True)
class Key:
    """A column to sort by. A null, such as the end of a run under way, sorts as the latest."""

    field: str
    descending: bool = False
    nullable: bool = False
    # Where the values are known to lie, so that a walk along its index need not pass the rest.
    span: Span | None = None

    def ordering(self) -> OrderBy:
        nulls = self.nullable or None
        column = F(self.field)
        return column.desc(nulls_first=nulls) if self.descending else column.asc(nulls_last=nulls)

    def equal(self, value: Any) -> Q:
        return Q(**{self.field: value})

    def values(self) -> Q:
        if self.span:
            return Q((f"{self.field}__range", self.span))
        return ~self.equal(None) if self.nullable else Q()

    def everything(self) -> list[Q]:
        if not self.nullable:
            return [self.values()]
        nulls = self.equal(None)
        return [nulls, self.values()] if self.descending else [self.values(), nulls]

    def beyond(self, value: Any) -> Iterator[Q]:
        if value is not None:
            yield Q(**{f"{self.field}__{'lt' if self.descending else 'gt'}": value}) & self.values()
            if self.nullable and not self.descending:
                yield self.equal(None)
        elif self.descending:
            yield self.values()


def after(rows: QuerySet[M], order: str, position: tuple[Any, Any] | None) -> QuerySet[M]:
    """The rows that follow a value and an id in `order`, a field that is never null."""
    field, descending = order.lstrip("-"), order.startswith("-")
    rows = rows.order_by(order, "-pk" if descending else "pk")
    if position is None:
        return rows
    value, pk = position
    onwards, behind = ("lte", "gte") if descending else ("gte", "lte")
    seen = {field: value, f"pk__{behind}": pk}
    return within(rows, Q((f"{field}__{onwards}", value))).exclude(**seen)


def seek(rows: QuerySet[M], keys: Sequence[Key], position: list[Any] | None, limit: int) -> list[M]:
    """Like `after` for several keys, which may be null. That takes a query for each stretch."""
    # No stretch mixes nulls with values in the first column, so its index needs no NULLS clause.
    first = replace(keys[0], nullable=False)
    rows = rows.order_by(*(key.ordering() for key in [first, *keys[1:]]))
    rows = rows.filter(*(unindexed(k.values()) for k in keys[1:] if k.span and not k.nullable))
    found: list[M] = []
    for stretch in keys[0].everything() if position is None else _stretches(keys, position):
        found += within(rows, stretch)[: limit - len(found)]
        if len(found) == limit:
            break
    return found


def _stretches(keys: Sequence[Key], position: list[Any]) -> Iterator[Q]:
    """What follows a position, in order. An index can seek each part, but not their union."""
    for depth in reversed(range(len(keys))):
        same = Q(*(key.equal(value) for key, value in zip(keys[:depth], position, strict=False)))
        for further in keys[depth].beyond(position[depth]):
            yield same & further
