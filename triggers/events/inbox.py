"""Stores events for the loop to fire, whoever they come from."""

from django.db import transaction
from django.utils import timezone

from factory.access import audit
from factory.db import notify
from factory.db.bulk import insert_rows
from factory.definitions.times import iso
from factory.errors import Refused
from factory.models import Factory
from triggers.events import formats, topics
from triggers.events.messages import Message
from triggers.events.models import Event, Source
from triggers.models import Trigger


def entry(factory_id: int, topic: str, message: Message, source: Source) -> Event:
    return Event(
        factory_id=factory_id,
        topic=topics.key(topic),
        source=source,
        event_id=message.id,
        type=message.type,
        subject=message.subject,
        payload=message.payload,
    )


@transaction.atomic
def store(events: list[Event]) -> list[Event]:
    insert_rows(events)
    notify.send()
    return events


def accept(factory: Factory, topic: str, messages: list[Message]) -> list[Event]:
    return store([entry(factory.pk, topic, each, Source.POSTED) for each in messages])


@transaction.atomic
def send_test(factory: Factory, topic: str, text: str) -> list[Event]:
    """Take what someone typed, as the endpoint would."""
    messages = formats.read(text, topic, iso(timezone.now()))
    if not messages:
        raise Refused("The list holds no event.")
    audit.record("sent", f"test events to {topic}", factory=factory, detail=f"{len(messages)} sent")
    return store([entry(factory.pk, topic, each, Source.TEST) for each in messages])


@transaction.atomic
def replay(event: Event, trigger: Trigger | None = None) -> Event:
    """Deliver it again, to one trigger or to all of its topic, and not as a repeat."""
    again = entry(event.factory_id, event.topic, Message(event.payload), Source.REPLAY)
    if trigger:
        if trigger not in topics.triggers_of(event.factory_id, event.topic):
            raise Refused(f"The trigger '{trigger}' does not listen to '{event.topic}'.")
        again.only_for = trigger.pk
    detail = f"to trigger {trigger}" if trigger else ""
    audit.record("replayed", f"event {event}", factory=event.factory, detail=detail)
    return store([again])[0]
