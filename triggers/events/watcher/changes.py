"""Finds and stores changes. One enters the snapshot in the same transaction as its event."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from factory.connectors.files.stores.base import Store
from factory.db.bulk import update_rows
from factory.definitions.times import iso
from factory.fields import storable
from triggers.events import inbox, topics
from triggers.events.messages import Blob, BlobEventType, Message
from triggers.events.models import Event, Source, Watch, WatchedFolder
from triggers.events.watcher import paths, snapshot
from triggers.events.watcher.folders import Folders, is_news
from triggers.events.watcher.listing import Listing
from triggers.events.watcher.local import LocalListing
from triggers.events.watcher.snapshot import Change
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


def announce(watch: Watch, changes: Sequence[Change], folders: Folders, store: Store) -> None:
    events = [event for each in changes if (event := _event(watch, each, folders, store))]
    with _holding(watch):
        snapshot.store(watch.pk, changes)
        inbox.store(events)


def _event(watch: Watch, change: Change, folders: Folders, store: Store) -> Event | None:
    """None if no trigger takes its type, as when a pipeline deletes what it has loaded."""
    type_ = BlobEventType.CREATED if change.file else BlobEventType.DELETED
    over = folders.over(change.path)
    matchers = (topics.matcher_of(each.trigger.version_id) for each in over)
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
    event.not_for = [each.trigger_id for each in over if not is_news(change, each)] or None
    return event


def report(folders: Folders, troubles: Mapping[int, str]) -> None:
    """Show on each trigger why it cannot be watched, or that it can again."""
    for folder in folders.all:
        trouble = troubles[folder.trigger_id]
        error = trouble and storable(f"Headrace cannot watch its files. {trouble}")
        if error != folder.trigger.error:
            started = Trigger.objects.filter(pk=folder.trigger_id, state=TriggerState.STARTED)
            started.update(error=error)
            folder.trigger.error = error


class Comparison:
    """A full listing against the snapshot."""

    def __init__(self, listing: Listing, known: dict[str, str], folders: Folders) -> None:
        self.listing, self.folders = listing, folders
        self.news: list[Change] = []
        self.old: list[Change] = []  # from before its triggers started, so it is only noted
        self.vanished: set[str] = set()  # containers that had files
        for path, file in listing.found.items():
            if (before := known.get(path, "")) != file.etag:
                change = Change(path, before, file)
                (self.news if folders.expects(change) else self.old).append(change)
        for path in known.keys() - listing.found.keys():
            self._absent(Change(path, known[path], None))

    def _absent(self, change: Change) -> None:
        if self.listing.failure_at(change.path.casefold()):
            return
        if not self.folders.expects(change):
            self.old.append(change)
        elif self.listing.lacks_container(container := paths.container(change.path)):
            self.vanished.add(container.casefold())
        else:
            self.news.append(change)

    def advance_folders(self) -> list[WatchedFolder]:
        """Note which folders have now been listed. Returns those that changed, unsaved."""
        changed, waiting = [], {change.path for change in self.news}
        for folder in self.folders.all:
            if self.listing.failure_at(folder.path):
                continue
            if folder.listed != folder.path or (
                folder.inherited and waiting.isdisjoint(folder.inherited)
            ):
                folder.inherited = {
                    change.path: change.after
                    for change in self.news
                    if paths.within(change.path.casefold(), folder.path)
                    and not is_news(change, folder)
                }
                folder.listed = folder.path
                changed.append(folder)
        return changed

    def troubles(self) -> dict[int, str]:
        """What keeps each trigger, by its id, from seeing all of its folder."""
        failures = {name: why for name, why in self.listing.failures.items() if why}
        # A local container appears with its first file, so its absence alone is no fault.
        local = isinstance(self.listing, LocalListing)
        absent = self.vanished | (set() if local else self.listing.missing)
        troubles = {}
        for folder in self.folders.all:
            inside = (why for name, why in failures.items() if paths.within(name, folder.path))
            trouble = self.listing.failure_at(folder.path) or next(inside, "")
            container = paths.container(folder.path)
            if not trouble and container in absent and self.listing.lacks_container(container):
                trouble = f"The container {self.listing.store.describe(container)} is missing."
            troubles[folder.trigger_id] = trouble
        return troubles
