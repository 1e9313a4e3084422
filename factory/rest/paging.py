"""Keyset paging: a page costs the same however far in it lies, and new rows do not shift it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import urlencode

from django.core import signing
from django.db.models import F, Model, OrderBy, Q, QuerySet
from django.utils.encoding import escape_uri_path

from factory.access import hosts
from factory.definitions.base import Json
from factory.errors import Refused
from factory.rest.calls import Call
from factory.seeking import unindexed, within

M = TypeVar("M", bound=Model)

PAGE_SIZE = 100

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


def page(rows: QuerySet[M], keys: Sequence[Key], token: str | None) -> tuple[list[M], str | None]:
    """The rows that follow `token`, and the token for those after them, if there are any."""
    keys = [*keys, Key("pk", keys[-1].descending)]
    salt = f"{rows.model._meta.label} {[(key.field, key.descending) for key in keys]}"
    # No stretch mixes nulls with values in the first column, so its index needs no NULLS clause.
    first = replace(keys[0], nullable=False)
    rows = rows.order_by(*(key.ordering() for key in [first, *keys[1:]]))
    rows = rows.filter(*(unindexed(k.values()) for k in keys[1:] if k.span and not k.nullable))
    found: list[M] = []
    for stretch in _stretches(keys, _position(token, salt)) if token else keys[0].everything():
        found += within(rows, stretch)[: PAGE_SIZE + 1 - len(found)]
        if len(found) > PAGE_SIZE:
            last = [getattr(found[PAGE_SIZE - 1], key.field) for key in keys]
            position = [each.isoformat() if isinstance(each, datetime) else each for each in last]
            return found[:PAGE_SIZE], signing.dumps(position, salt=salt)
    return found, None


def _stretches(keys: list[Key], position: list[Any]) -> Iterator[Q]:
    """What follows a position, in order. An index can seek each part, but not their union."""
    for depth in reversed(range(len(keys))):
        same = Q(*(key.equal(value) for key, value in zip(keys[:depth], position, strict=False)))
        for further in keys[depth].beyond(position[depth]):
            yield same & further


def _position(token: str, salt: str) -> list[Any]:
    try:
        return list(signing.loads(token, salt=salt))
    except signing.BadSignature:
        raise Refused(
            "The continuation token is damaged, or belongs to a query with another order.",
            code="InvalidContinuationToken",
        ) from None


def continued(value: list[Json], token: str | None) -> Json:
    return {"value": value, "continuationToken": token} if token else {"value": value}


def listing(call: Call, rows: QuerySet[M], field: str, show: Callable[[M], Json]) -> Json:
    found, token = page(rows, [Key(field)], call.option("skipToken"))
    reply: Json = {"value": [show(row) for row in found]}
    if token:
        query = {"api-version": call.option("api-version") or "2018-06-01", "skipToken": token}
        address = hosts.origin(call.request) + escape_uri_path(call.request.path)
        reply["nextLink"] = f"{address}?{urlencode(query)}"
    return reply
