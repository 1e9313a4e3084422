"""What a watcher writes. A change enters the snapshot in one transaction with its event."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from factory.batches import update_rows
from factory.connectors.stores.base import Store
from factory.definitions.times import iso
from factory.fields import storable
from triggers.events import inbox, topics
from triggers.events.messages import Blob, BlobEventType, Message
from triggers.events.models import Event, Source, Watch, WatchedFolder
from triggers.events.watching import snapshot
from triggers.events.watching.audience import Audience, is_news
from triggers.events.watching.snapshot import Change
from triggers.models import Trigger, TriggerState


@contextmanager
def _holding(watch: Watch) -> Iterator[None]:
    with transaction.atomic():
        if not Watch.objects.select_for_update().filter(pk=watch.pk, revision=watch.revision):
            raise snapshot.Outdated
        yield


def relocate(watch: Watch, location: str, since: datetime) -> None:
    """Start afresh where the account is now bound, as what differs there has not changed."""
    with _holding(watch):
        if watch.location:
            watch.folders.update(listed=None, inherited={})
            watch.folders.filter(since__lt=since).update(since=since)
        watch.location = location
        watch.revision += 1
        watch.save()


def note(watch: Watch, old: Sequence[Change], folders: Sequence[WatchedFolder]) -> None:
    """Store what starts nothing."""
    if old or folders:
        with _holding(watch):
            snapshot.store(watch.pk, old)
            if folders:
                update_rows(folders, ["listed", "inherited"])
                watch.revision += 1
                watch.save()


def announce(watch: Watch, changes: Sequence[Change], audience: Audience, store: Store) -> None:
    events = [event for each in changes if (event := _event(watch, each, audience, store))]
    with _holding(watch):
        snapshot.store(watch.pk, changes)
        inbox.store(events)


def _event(watch: Watch, change: Change, audience: Audience, store: Store) -> Event | None:
    """None if no trigger takes its type, as when a pipeline deletes what it has loaded."""
    type_ = BlobEventType.CREATED if change.file else BlobEventType.DELETED
    folders = audience.over(change.path)
    matchers = (topics.matcher_of(each.trigger.version_id) for each in folders)
    if not any(type_.casefold() in matcher.types for matcher in matchers):
        return None
    message = Message.about(
        Blob.at(
            change.path, change.file.size if change.file else None, change.after or change.before
        ),
        type_,
        id_=str(uuid.uuid4()),
        time=iso(timezone.now()),
        topic=watch.account,
        url=store.describe(change.path),
    )
    event = inbox.entry(watch.factory_id, watch.account, message, Source.WATCHED)
    event.not_for = [each.trigger_id for each in folders if not is_news(change, each)] or None
    return event


def report(audience: Audience, troubles: Mapping[int, str]) -> None:
    """Show on each trigger why it cannot be watched, or that it can again."""
    for folder in audience.folders:
        trouble = troubles[folder.trigger_id]
        error = trouble and storable(f"Headrace cannot watch its files. {trouble}")
        if error != folder.trigger.error:
            started = Trigger.objects.filter(pk=folder.trigger_id, state=TriggerState.STARTED)
            started.update(error=error)
            folder.trigger.error = error
