"""Which triggers listen to a topic. A storage account is the topic of its own files."""

import uuid
from functools import lru_cache

from factory.fields import storable
from factory.models import document_of, key_of
from triggers import kinds
from triggers.events.definition import BLOB_EVENTS, CUSTOM_EVENTS
from triggers.events.matcher import Matcher
from triggers.models import Trigger, TriggerQuerySet


def key(topic: str) -> str:
    """The form in which an event and a trigger's `plan` hold a topic."""
    return key_of(storable(topic.strip()))


def event_triggers(factory_id: int) -> TriggerQuerySet:
    return Trigger.objects.filter(factory=factory_id, type__in=[BLOB_EVENTS, CUSTOM_EVENTS])


def triggers_of(factory_id: int, topic: str) -> TriggerQuerySet:
    return event_triggers(factory_id).filter(plan=key(topic))


@lru_cache(maxsize=16_384)
def matcher_of(version_id: uuid.UUID) -> Matcher:
    _, typed = kinds.read(document_of(version_id))
    return Matcher(typed.type_properties)
