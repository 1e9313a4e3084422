"""The steps of the loop and of the watchers."""

import logging
from datetime import datetime
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Length

from factory.db.bulk import OUTAGES, together_or_alone
from factory.db.prepared import prepared
from triggers.events import delivery
from triggers.events.models import Event, Outcome, Verdict
from triggers.events.router import Route, Router
from triggers.events.watcher.rechecker import Rechecker
from triggers.events.watcher.rounds import Round

logger = logging.getLogger("headrace.events")

BATCH = 100
BATCH_BYTES = 2 * 1024 * 1024
MOST_FIRINGS = 250  # but one event goes to all of its triggers together

_PENDING = Event.objects.filter(outcome=Outcome.PENDING).order_by("id")

watch_local = Round(local=True)
watch_remote = Round(local=False)
recheck_local = Rechecker(local=True)
recheck_remote = Rechecker(local=False)


@prepared
def _oldest(*, most: int) -> QuerySet[Event, Any]:
    return _PENDING.values_list("id", Length("payload"))[:most]


def fire(now: datetime) -> datetime | None:
    """Deliver the oldest events that are pending."""
    ids, size = [], 0
    for id_, length in _oldest(most=BATCH):
        if size < BATCH_BYTES:
            ids.append(id_)
            size += length
    if not ids:
        return None
    # Before the transaction, so that on SQLite publishers can write meanwhile.
    routes = _routes(ids)
    together_or_alone(
        list(routes), lambda some: delivery.deliver([routes[id_] for id_ in some], now), _set_aside
    )
    return now


def _routes(ids: list[int]) -> dict[int, Route]:
    router_of, routes, firings = cache(Router), {}, 0
    for event in _PENDING.filter(id__in=ids):
        try:
            routes[event.pk] = router_of(event.factory_id, event.topic).route(event)
        except OUTAGES:
            raise
        except Exception as error:
            logger.exception("Setting event %s aside", event.pk)
            _set_aside(event.pk, error)
            continue
        firings += len(routes[event.pk].matched)
        if firings >= MOST_FIRINGS:
            break
    return routes


def _set_aside(event_id: int, error: Exception) -> None:
    verdict = Verdict("", Outcome.FAILED, f"Headrace could not deliver the event: {error}")
    _PENDING.filter(id=event_id).update(outcome=Outcome.FAILED, verdicts=[verdict])
