"""What storage triggers must be told when a restore has put files back."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from factory.connectors.files.stores.connect import account_is_local, account_store
from factory.connectors.files.stores.local import LocalStore
from factory.connectors.resolve import Resolver
from factory.errors import Refused
from factory.fields import storable
from triggers.events.models import Watch, WatchedFolder
from triggers.events.watcher.folders import is_news
from triggers.events.watcher.local import LocalListing
from triggers.events.watcher.snapshot import Change


def follow(old_storage: str, arrivals: Mapping[Path, float]) -> None:
    """`arrivals` are the times at which the files came to the home that was saved."""
    old, new = Path(storable(old_storage)), settings.STORAGE_ROOT.resolve()
    for watch in Watch.objects.filter(factory__deleted_at=None):
        # At another location it would start afresh, and miss the files that were still owed.
        if (location := Path(watch.location)).is_relative_to(old):
            watch.location = storable(str(new / location.relative_to(old)))
            watch.mounts = None
            watch.save()
        for folder in watch.folders.all():
            if folder.listed != folder.path or folder.resumed_at:
                with suppress(Refused):
                    folder.inherited |= dict(_earlier(watch, folder, arrivals))
                    folder.save()


def _earlier(
    watch: Watch, folder: WatchedFolder, arrivals: Mapping[Path, float]
) -> Iterator[tuple[str, str]]:
    """Until a folder is listed after a start, files' times decide, and those are now all new."""
    resolver = Resolver(watch.factory)
    store = account_is_local(resolver, watch.account) and account_store(resolver, watch.account)
    if isinstance(store, LocalStore):
        for file in LocalListing(store, None).files(folder.path):
            arrived = arrivals.get(store.root / file.path)
            if arrived and not is_news(
                Change(file.path, "", file._replace(changed=arrived)), folder
            ):
                yield file.path, file.etag
