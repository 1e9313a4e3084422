"""Events in a simulation. Nothing is half written there, so a file's event comes at once."""

import uuid
from collections.abc import Iterator

from django.utils import timezone

from factory.connectors.files.stores.base import Store
from factory.connectors.files.stores.connect import account_store
from factory.connectors.resolve import Resolver
from factory.definitions.base import Json, member
from factory.definitions.times import iso
from factory.errors import Refused
from factory.models import Factory
from triggers.events import formats, inbox, topics
from triggers.events.messages import Blob, BlobEventType, Message
from triggers.events.models import Source, Watch
from triggers.events.watcher import local
from triggers.events.watcher.folders import Folders
from triggers.events.watcher.listing import File


class Events:
    def __init__(self, factory: Factory) -> None:
        self.factory = factory
        self._watched: list[tuple[str, Store, set[str], dict[str, File]]] = []

    def watch(self) -> None:
        """From now on, wherever a started trigger looks."""
        self._watched = []
        for watch in Watch.objects.filter(factory=self.factory):
            if folders := Folders(watch.pk).paths(stopped_too=False):
                store = account_store(Resolver(self.factory), watch.account)
                self._watched.append((watch.account, store, folders, _listed(store, folders)))

    def look(self) -> None:
        for account, store, folders, known in self._watched:
            found = _listed(store, folders)
            if messages := list(_changes(account, store, known, found)):
                inbox.store(
                    [inbox.entry(self.factory.pk, account, m, Source.WATCHED) for m in messages]
                )
                known.clear()
                known.update(found)

    def read(self, topic: str, event: Json) -> list[Message]:
        """What a publisher must say, and a test need not, is filled in."""
        name = formats.last_segment(topic)
        if not topics.triggers_of(self.factory.pk, name).exists():
            raise Refused(f"No trigger listens to the topic or storage account '{name}'.")
        now = iso(timezone.now())
        usual = {"id": str(uuid.uuid4()), "eventTime": now}
        filled = {key: each for key, each in usual.items() if member(event, key) is None}
        return formats.messages_of([filled | event], name, now)

    def post(self, topic: str, event: Json) -> None:
        inbox.accept(self.factory, formats.last_segment(topic), self.read(topic, event))


def _listed(store: Store, folders: set[str]) -> dict[str, File]:
    listing = local.listing_of(store)
    listing.take(folders)
    return listing.found


def _changes(
    account: str, store: Store, known: dict[str, File], found: dict[str, File]
) -> Iterator[Message]:
    for path in sorted(known.keys() | found.keys()):
        if (file := found.get(path)) != known.get(path):
            kind = BlobEventType.CREATED if file else BlobEventType.DELETED
            # A file that is written again at one instant differs only in its marks.
            blob = Blob.at(
                path, file.size if file else None, (file or known[path]).version.replace("|", "-")
            )
            yield Message.about(
                blob,
                kind,
                id_=str(uuid.uuid4()),
                time=iso(timezone.now()),
                topic=account,
                url=store.describe(path),
            )
