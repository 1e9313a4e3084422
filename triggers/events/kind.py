from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import TypeVar

from django.db.models import Max, Q
from django.utils import timezone

from factory.db.index_hints import unindexed
from factory.definitions.base import Json, Problem
from factory.definitions.siblings import Siblings
from factory.definitions.times import iso
from factory.errors import Refused
from triggers.events import checks, members, samples, text, topics
from triggers.events.definition import (
    BLOB_EVENTS,
    CUSTOM_EVENTS,
    BlobEventsProperties,
    CustomEventsProperties,
    EventSettings,
)
from triggers.events.matcher import Matcher
from triggers.events.messages import Message
from triggers.events.models import Event, Outcome, Subscription, WatchedFolder
from triggers.events.watcher import watches
from triggers.models import Trigger, TriggerRun
from triggers.sets.gathering import Gathering
from triggers.sets.kind import GatheringKind
from triggers.sets.rules import Rule

Typed = TypeVar("Typed", bound=BlobEventsProperties | CustomEventsProperties)


class EventKind(GatheringKind[Typed], ABC):
    settings = EventSettings

    @abstractmethod
    def example(self, typed: Typed, id_: str, now: datetime) -> Message:
        """An event that the trigger would take."""

    def _example_body(self, typed: Typed, now: datetime) -> Json:
        return Matcher(typed.type_properties).body(self.example(typed, "example", now))

    def sample(self, name: str, typed: Typed, now: datetime) -> Json:
        return self.values_for(name, typed, self._example_body(typed, now), now)

    def values_for(self, name: str, typed: Typed, body: Json, now: datetime) -> Json:
        """What `trigger()` would give for this event alone."""
        body = body | {"events": [body]} if typed.settings.gather else body
        return TriggerRun(trigger_name=name, created_at=now, body=body).trigger_values(now)

    def check_settings(self, typed: Typed, siblings: Siblings) -> Iterable[Problem]:
        gather = typed.settings.gather
        return checks.of_gather(gather, self._example_body(typed, timezone.now())) if gather else ()

    def in_azure(self, typed: Typed) -> str:
        instead = "it would fire for each event by itself, and triggerBody().events would fail"
        return instead if typed.settings.gather else ""

    def rule_of(self, typed: Typed) -> Rule | None:
        gather = typed.settings.gather
        return gather.rule if gather else None

    def has_backlog(self, trigger: Trigger, before: datetime) -> bool:
        pending = Event.objects.filter(outcome=Outcome.PENDING)
        ours = Q(factory=trigger.factory_id, topic=trigger.plan, received_at__lt=before)
        return pending.filter(unindexed(ours)).exists()

    def rerun(self, trigger: Trigger, run: TriggerRun, now: datetime) -> TriggerRun:
        if self.rule(trigger) and not run.is_of_set:
            raise Refused("The trigger gathers sets, and this was one event. Replay the event.")
        return super().rerun(trigger, run, now)

    def saved(self, trigger: Trigger, previous: Typed | None, now: datetime) -> None:
        super().saved(trigger, previous, now)
        old, new = previous and previous.settings.gather, self.typed(trigger).settings.gather
        if old and new and (old.member, type(old.expect)) != (new.member, type(new.expect)):
            gathering = Gathering(trigger, new.rule, now)
            for found in trigger.sets.filter(waiting=True):
                gathering.rename(found, partial(members.name_of, new, trigger.name))
        trigger.plan = topics.key(self.typed(trigger).type_properties.topic)
        if trigger.started:
            self.listen(trigger, now)

    def starting(self, trigger: Trigger, now: datetime) -> None:
        super().starting(trigger, now)
        self.listen(trigger, now)
        last = Event.objects.aggregate(last=Max("id", default=0))["last"]
        Subscription.objects.update_or_create(trigger=trigger, defaults={"after_event": last})

    def listen(self, trigger: Trigger, now: datetime) -> None:
        """It is being started, or has been edited while started."""
        if not trigger.plan:
            message = f"The scope of '{trigger.name}' must name a storage account or a topic."
            raise Refused(message, target=trigger.name)


class BlobEventsKind(EventKind[BlobEventsProperties]):
    type = BLOB_EVENTS
    label = "Storage events"
    model = BlobEventsProperties
    icon, occurrence_label = "file", "File"
    form = "triggers.events.forms.StorageForm"
    pages = "triggers.events.views.pages.StoragePages"

    def check(
        self, name: str, typed: BlobEventsProperties, siblings: Siblings
    ) -> Iterable[Problem]:
        return checks.of_storage(typed.type_properties)

    def describe(self, typed: BlobEventsProperties) -> str:
        return text.of_storage(typed.type_properties) + text.of_gather(typed.settings.gather)

    def example(self, typed: BlobEventsProperties, id_: str, now: datetime) -> Message:
        return samples.of_storage(typed, id_, iso(now))

    def outlook(self, trigger: Trigger, now: datetime) -> str:
        files = "Files that are already there start nothing."
        if WatchedFolder.objects.filter(trigger=trigger).exists():
            files = "Files that came while it was stopped start nothing. Replay them from Events."
        return f"{files} {super().outlook(trigger, now)}".strip()

    def saved(self, trigger: Trigger, previous: BlobEventsProperties | None, now: datetime) -> None:
        super().saved(trigger, previous, now)
        if previous and not trigger.started:
            watches.edit_stopped(trigger, self.typed(trigger).type_properties.folder, now)

    def listen(self, trigger: Trigger, now: datetime) -> None:
        super().listen(trigger, now)
        watches.add(trigger, self.typed(trigger).type_properties.folder, now)

    def stopping(self, trigger: Trigger, now: datetime) -> None:
        watches.stop(trigger, now)

    def deleting(self, trigger: Trigger, now: datetime) -> None:
        watches.remove(trigger)


class CustomEventsKind(EventKind[CustomEventsProperties]):
    type = CUSTOM_EVENTS
    label = "Custom events"
    model = CustomEventsProperties
    icon, occurrence_label = "event", "Subject"
    form = "triggers.events.forms.CustomForm"
    pages = "triggers.events.views.pages.CustomPages"

    def check(
        self, name: str, typed: CustomEventsProperties, siblings: Siblings
    ) -> Iterable[Problem]:
        return checks.of_custom(typed.type_properties)

    def describe(self, typed: CustomEventsProperties) -> str:
        return text.of_custom(typed.type_properties) + text.of_gather(typed.settings.gather)

    def example(self, typed: CustomEventsProperties, id_: str, now: datetime) -> Message:
        return samples.of_custom(typed, id_, iso(now))
