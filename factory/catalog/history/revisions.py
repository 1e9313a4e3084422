"""Recording changes. Callers hold the factory's lock, so ids give the order of its revisions."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any

from django.db.models import Max, QuerySet
from django.utils import timezone

from factory.access import audit
from factory.errors import NotFound
from factory.models import Definition, Factory, Load, Revision, key_of

# The change of a version that a factory had before it had a history.
FOUND = "found"

_occasion: ContextVar[tuple[Load | None, datetime] | None] = ContextVar("occasion", default=None)


@contextmanager
def together(load: Load | None = None) -> Iterator[None]:
    """The revisions made inside share one time, by which Restore finds what went with what."""
    token = _occasion.set((load, load.at if load else timezone.now()))
    try:
        yield
    finally:
        _occasion.reset(token)


def saved(definition: Definition, previous: uuid.UUID | None) -> None:
    """`previous` is the id of the version that it replaces, if any."""
    revision = _new(definition.factory, definition.kind, definition.name)
    revision.change = "changed" if previous else "added"
    revision.previous_id, revision.version_id = previous, definition.version_id
    revision.save()


def deleted(definition: Definition) -> None:
    revision = _new(definition.factory, definition.kind, definition.name)
    revision.change, revision.previous_id = "deleted", definition.version_id
    revision.save()


def edited(factory: Factory, kind: str, name: str, before: Any, after: Any) -> None:
    """An item of a part. `loads.watching` records those inside it, by comparing all parts."""
    if _occasion.get() is None and not same(before, after):
        of_item(factory, kind, name, before, after).save()


def of_item(factory: Factory, kind: str, name: str, before: Any, after: Any) -> Revision:
    revision = _new(factory, kind, name)
    revision.change = "added" if before is None else "deleted" if after is None else "changed"
    revision.sides = [before, after]
    return revision


def _new(factory: Factory, kind: str, name: str) -> Revision:
    load, at = _occasion.get() or (None, timezone.now())
    return Revision(
        factory=factory, load=load, at=at, by=audit.actor(), kind=kind, name=name, key=key_of(name)
    )


def of(factory: Factory, kind: str, name: str) -> QuerySet[Revision]:
    """Newest first."""
    return factory.revisions.filter(kind=kind, key=key_of(name)).order_by("-pk")


def that_saved(factory: Factory, version: uuid.UUID) -> Revision:
    revision = factory.revisions.filter(version=version).first()
    if revision is None:
        raise NotFound(f"The history of {factory} has no such version.")
    return revision


def latest(factory: Factory) -> QuerySet[Revision]:
    """The last revision of everything that the factory has held."""
    last = factory.revisions.values("kind", "key").annotate(last=Max("pk")).values("last")
    return factory.revisions.filter(pk__in=last)


def edits(factory: Factory) -> dict[tuple[str, str], Revision]:
    """What was last changed by hand and not by a load, keyed as `contents.of` is."""
    by_hand = latest(factory).filter(load=None).exclude(change=FOUND)
    return {(each.kind, each.key): each for each in by_hand}


def same(one: Any, other: Any) -> bool:
    # As text, because Python holds 1, 1.0 and true to be equal.
    return one is other or json.dumps(one) == json.dumps(other)
