"""Recognises what a trigger has already taken: an event id, or a change told by both sources."""

import uuid
from collections.abc import Iterable
from typing import NamedTuple

from triggers.digests import digest
from triggers.events.messages import Message
from triggers.events.models import Receipt, Source

SAME_ID = "An event with this id has already fired the trigger."
SAME_CHANGE = {
    Source.WATCHED: "Watching the store has already fired the trigger for this change.",
    Source.POSTED: "A posted event has already fired the trigger for this change.",
}


class Keys(NamedTuple):
    """Of one event, for one trigger."""

    own: list[uuid.UUID]  # what taking it leaves behind, its id first
    barring: dict[uuid.UUID, str]  # what makes it a repeat, and why


def keys_of(trigger_id: int, topic: str, message: Message, source: str) -> Keys:
    # A CloudEvent's id is unique only together with its source.
    sender = message.payload.get("source") if "specversion" in message.payload else None
    id_ = digest(trigger_id, topic, sender, message.id)
    keys = Keys([id_], {id_: SAME_ID})
    if message.blob and message.blob.etag:
        # Only the other source repeats a change: a file moved away and back keeps its ETag.
        own, other = SAME_CHANGE if source == Source.WATCHED else reversed(SAME_CHANGE)
        change = (trigger_id, topic, message.blob.path, message.folded_type, message.blob.etag)
        keys.barring[digest(other, *change)] = SAME_CHANGE[other]
        if source != Source.REPLAY:
            keys.own.append(digest(own, *change))
    return keys._replace(barring={}) if source == Source.REPLAY else keys


class Receipts:
    """Those that bear on a batch. The caller must have locked the triggers."""

    def __init__(self, batch: Iterable[Keys]) -> None:
        wanted = {key for keys in batch for key in (*keys.own, *keys.barring)}
        self._runs = dict(
            Receipt.objects.filter(key__in=wanted).values_list("key", "trigger_run_id")
        )
        self._new: list[Receipt] = []

    def earlier(self, keys: Keys) -> tuple[str, str] | None:
        """Why the event is a repeat, and the trigger run that took it first."""
        found = ((why, self._runs[key]) for key, why in keys.barring.items() if key in self._runs)
        return next(found, None)

    def add(self, keys: Iterable[uuid.UUID], trigger_id: int, trigger_run_id: str) -> None:
        for key in keys:
            if key not in self._runs:
                self._runs[key] = trigger_run_id
                self._new.append(
                    Receipt(key=key, trigger_id=trigger_id, trigger_run_id=trigger_run_id)
                )

    def save(self) -> None:
        Receipt.objects.bulk_create(self._new)
