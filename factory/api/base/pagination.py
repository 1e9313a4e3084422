"""Continuation tokens and `nextLink`. New rows do not shift a page."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import urlencode

from django.core import signing
from django.db.models import Model, QuerySet
from django.utils.encoding import escape_uri_path

from factory.access import hosts
from factory.api.base.calls import Call
from factory.db.keyset import Key, seek
from factory.definitions.base import Json
from factory.errors import Refused

M = TypeVar("M", bound=Model)

PAGE_SIZE = 100


def page(rows: QuerySet[M], keys: Sequence[Key], token: str | None) -> tuple[list[M], str | None]:
    """The rows that follow `token`, and the token for those after them, if there are any."""
    keys = [*keys, Key("pk", keys[-1].descending)]
    salt = f"{rows.model._meta.label} {[(key.field, key.descending) for key in keys]}"
    found = seek(rows, keys, _position(token, salt) if token else None, PAGE_SIZE + 1)
    if len(found) <= PAGE_SIZE:
        return found, None
    last = [getattr(found[PAGE_SIZE - 1], key.field) for key in keys]
    position = [each.isoformat() if isinstance(each, datetime) else each for each in last]
    return found[:PAGE_SIZE], signing.dumps(position, salt=salt)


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
