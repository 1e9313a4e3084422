"""Steers the database to the right index. Planners guess badly about long, skewed histories."""

from collections.abc import Iterable
from typing import TypeVar

from django.db.models import Case, Model, Q, QuerySet, When

M = TypeVar("M", bound=Model)

QUICK_TO_SORT = 20_000


def are_few(rows: QuerySet[M]) -> bool:
    return not rows.order_by()[QUICK_TO_SORT:].exists()


def by_id(rows: QuerySet[M]) -> QuerySet[M]:
    """The same rows, found first and sorted afterwards: no order can draw the search elsewhere."""
    return QuerySet(rows.model).filter(pk__in=rows.values("pk"))


def in_any(lists: Iterable[QuerySet[M]]) -> Q:
    """The rows of up to 500 sliced lists, in one query. PostgreSQL would scan all for an OR."""
    ids = [by_id(rows).values("pk") for rows in lists]
    return Q(pk__in=ids[0].union(*ids[1:], all=True) if ids else [])


def unindexed(condition: Q) -> Case:
    """A condition that is tested row by row, and cannot tempt the database from another index."""
    return Case(When(condition, then=True), default=False)


def within(rows: QuerySet[M], bound: Q) -> QuerySet[M]:
    """Filter by a bound that is tighter than those before it: SQLite seeks by the first it sees."""
    earlier = len(rows.query.where.children)
    rows = rows.filter(bound)
    terms = rows.query.where.children
    terms[:] = terms[earlier:] + terms[:earlier]
    return rows
