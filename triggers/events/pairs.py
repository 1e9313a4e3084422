"""Pairs a posted event with the watched one for the same change, where no ETag shows it."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from factory.db.bulk import insert_rows
from factory.definitions.times import parse_time
from triggers.digests import digest
from triggers.events.messages import BlobEventType
from triggers.events.models import Event, Sighting, Source, Unpaired
from triggers.events.router import Route
from triggers.models import TriggerRun

# A sender may date its event from when it posts, and not from the change.
POSTED_LATER = timedelta(minutes=10)
CLOCK_SKEW_SECONDS = 30
KEPT = timedelta(days=7)
MOST_EXPIRED = 500

_TYPES = {each.casefold() for each in BlobEventType}


class Pairs:
    """Those that bear on a batch. The caller must have locked the triggers."""

    def __init__(self, routes: Sequence[Route], now: datetime) -> None:
        keys = {
            key for one in routes for each in one.matched if (key := _key(one, each.trigger_id))
        }
        self._waiting: dict[uuid.UUID | None, list[Unpaired]] = defaultdict(list)
        self._done: list[int] = []
        if keys:
            stored = Unpaired.objects.filter(key__in=keys, received_at__gte=now - KEPT)
            for each in stored.order_by("id"):
                self._waiting[each.key].append(each)
            ours = {each.trigger_id for route in routes for each in route.matched}
            expired = Unpaired.objects.filter(trigger__in=ours, received_at__lt=now - KEPT)
            self._done += expired.values_list("pk", flat=True)[:MOST_EXPIRED]

    def take(self, route: Route, trigger_id: int) -> Unpaired | None:
        """The other source's telling of this change, which then pairs with no other."""
        waiting = self._waiting[_key(route, trigger_id)]
        others = [each for each in waiting if each.source != route.event.source]
        same = next((each for each in others if _is_same(route, each)), None)
        # A watcher sees the outcome of all that was posted before, so none of that is left over.
        used = others if route.event.source == Source.WATCHED else [same] if same else []
        self._done += [each.pk for each in used if each.pk]
        gone = set(map(id, used))
        waiting[:] = [each for each in waiting if id(each) not in gone]
        return same

    def add(self, route: Route, run: TriggerRun) -> None:
        if key := _key(route, run.trigger_id):
            self._waiting[key].append(
                Unpaired(
                    trigger_id=run.trigger_id,
                    key=key,
                    source=route.event.source,
                    etag=_etag(route),
                    received_at=route.event.received_at,
                    trigger_run_id=run.trigger_run_id,
                )
            )

    def save(self) -> None:
        if self._done:
            Unpaired.objects.filter(pk__in=self._done).delete()
        insert_rows([each for some in self._waiting.values() for each in some if not each.pk])


def _key(route: Route, trigger_id: int) -> uuid.UUID | None:
    event, message = route.event, route.message
    is_real = event.source in (Source.POSTED, Source.WATCHED)
    if is_real and message.blob and message.folded_type in _TYPES:
        return digest(trigger_id, event.topic, message.blob.path, message.folded_type)
    return None


def _is_same(route: Route, other: Unpaired) -> bool:
    if other.etag and (etag := _etag(route)):
        return etag == other.etag
    if route.event.source == Source.WATCHED:
        return other.received_at.timestamp() >= _sighting(route.event).earliest - CLOCK_SKEW_SECONDS
    return _happened(route) <= other.received_at + POSTED_LATER


def _etag(route: Route) -> str:
    event, blob = route.event, route.message.blob
    return (
        blob.etag if blob and (event.source == Source.POSTED or _sighting(event).same_etag) else ""
    )


def _sighting(event: Event) -> Sighting:
    return Sighting(*event.sighting or (0, None, False))


def _happened(route: Route) -> datetime:
    try:
        return min(parse_time(route.message.payload["eventTime"]), route.event.received_at)
    except ValueError:
        return route.event.received_at
