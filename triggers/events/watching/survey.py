"""Compares a full listing with the snapshot."""

from triggers.events.models import WatchedFolder
from triggers.events.watching import paths
from triggers.events.watching.audience import Audience, is_news
from triggers.events.watching.listing import Listing
from triggers.events.watching.local import LocalListing
from triggers.events.watching.snapshot import Change


class Survey:
    def __init__(self, listing: Listing, known: dict[str, str], audience: Audience) -> None:
        self.listing, self.audience = listing, audience
        self.news: list[Change] = []
        self.old: list[Change] = []  # from before its triggers started, so it is only noted
        self.vanished: set[str] = set()  # containers that had files
        for path, file in listing.found.items():
            if (before := known.get(path, "")) != file.etag:
                change = Change(path, before, file)
                (self.news if audience.expects(change) else self.old).append(change)
        for path in known.keys() - listing.found.keys():
            self._absent(Change(path, known[path], None))

    def _absent(self, change: Change) -> None:
        if self.listing.failure_at(change.path.casefold()):
            return
        if not self.audience.expects(change):
            self.old.append(change)
        elif self.listing.lacks_container(container := paths.container(change.path)):
            self.vanished.add(container.casefold())
        else:
            self.news.append(change)

    def advance_folders(self) -> list[WatchedFolder]:
        """Note which folders have now been listed. Returns those that changed, unsaved."""
        changed, waiting = [], {change.path for change in self.news}
        for folder in self.audience.folders:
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
        for folder in self.audience.folders:
            inside = (why for name, why in failures.items() if paths.within(name, folder.path))
            trouble = self.listing.failure_at(folder.path) or next(inside, "")
            container = paths.container(folder.path)
            if not trouble and container in absent and self.listing.lacks_container(container):
                trouble = f"The container {self.listing.store.describe(container)} is missing."
            troubles[folder.trigger_id] = trouble
        return troubles
