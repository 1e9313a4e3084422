"""Pages of history that cost the same however long it is: no COUNT and no OFFSET."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from factory.db import keyset
from factory.db.index_hints import unindexed, within
from factory.errors import Refused

M = TypeVar("M", bound=Model)

SIFTED_AT_ONCE = 25_000


@dataclass
class Page(Generic[M]):
    rows: list[M]
    previous: str | None
    next: str | None
    # Where a search stopped with the page not full: the value of the column it goes by.
    searched_to: Any = None

    def __iter__(self) -> Iterator[M]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def cursor_of(row: Model, field: str) -> str:
    return _cursor(getattr(row, field), row.pk)


def _cursor(value: object, pk: object) -> str:
    return f"{value.isoformat() if isinstance(value, datetime) else value}~{pk}"


def beyond(rows: QuerySet[M], order: str, cursor: str | None) -> QuerySet[M]:
    """The rows that follow the cursor in `order`, a field that is never null."""
    value, _, pk = (cursor or "").rpartition("~")
    try:
        return keyset.after(rows, order, (value, pk) if cursor else None)
    except (ValidationError, ValueError, OverflowError):
        raise Refused("This link to a page of the list is damaged.") from None


def paginate(request: HttpRequest, rows: QuerySet[M], order: str, size: int = 50) -> Page[M]:
    field = order.lstrip("-")
    after, before = request.GET.get("after"), request.GET.get("before")
    if before:
        backwards = field if order.startswith("-") else f"-{field}"
        found = list(beyond(rows, backwards, before)[: size + 1])
        if len(found) > size:
            found = found[:size][::-1]
            return Page(found, cursor_of(found[0], field), cursor_of(found[-1], field))
        after = None  # that is the first page, which is shown full
    found = list(beyond(rows, order, after)[: size + 1])
    return Page(
        found[:size],
        after and (cursor_of(found[0], field) if found else after),
        cursor_of(found[size - 1], field) if len(found) > size else None,
    )


def sift(request: HttpRequest, rows: QuerySet[M], wanted: Q, order: str, size: int = 50) -> Page[M]:
    """Like `paginate`, forwards only, for a condition that no index serves.

    A page looks at one stretch of the rows. `components/pager.html` says how far the search came,
    and goes on by itself while it finds nothing.
    """
    if not wanted:
        return paginate(request, rows, order, size)
    field = order.lstrip("-")
    ahead = beyond(rows, order, request.GET.get("after"))
    edge = list(ahead.values_list(field, "pk")[SIFTED_AT_ONCE - 1 : SIFTED_AT_ONCE + 1])
    last = edge[0] if len(edge) == 2 else None
    if last:
        reach, past = ("gte", "lt") if order.startswith("-") else ("lte", "gt")
        ahead = within(ahead, Q((f"{field}__{reach}", last[0])))
        ahead = ahead.exclude(**{field: last[0], f"pk__{past}": last[1]})
    found = list(ahead.filter(unindexed(wanted))[: size + 1])
    if len(found) > size:
        return Page(found[:size], None, cursor_of(found[size - 1], field))
    return Page(found, None, _cursor(*last), last[0]) if last else Page(found, None, None)
