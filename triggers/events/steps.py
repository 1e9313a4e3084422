"""The steps of the loop and of the watchers."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models.functions import Length

from factory.batches import together_or_alone
from triggers.events import delivery
from triggers.events.models import Event, Outcome, Verdict
from triggers.events.watching.rounds import Round

BATCH = 200
BATCH_BYTES = 2 * 1024 * 1024

_PENDING = Event.objects.filter(outcome=Outcome.PENDING).order_by("id")

watch_local = Round(local=True)
watch_remote = Round(local=False)


def fire(now: datetime) -> datetime | None:
    """Deliver the oldest events that are pending."""
    ids, size = [], 0
    for id_, length in _PENDING.values_list("id", Length("payload"))[:BATCH]:
        if size < BATCH_BYTES:
            ids.append(id_)
            size += length
    together_or_alone(ids, lambda some: _fire(some, now), _set_aside)
    return now if ids else None


def _fire(ids: Sequence[int], now: datetime) -> None:
    # Clusters take turns rather than skip each other's rows, so events fire in their order.
    delivery.deliver(_PENDING.filter(id__in=ids).select_for_update(), now)


def _set_aside(event_id: int, error: Exception) -> None:
    verdict = Verdict("", Outcome.FAILED, f"Headrace could not deliver the event: {error}")
    _PENDING.filter(id=event_id).update(outcome=Outcome.FAILED, verdicts=[verdict])
