"""The folders that an account's started triggers watch, and which a change is news to."""

from collections import defaultdict
from collections.abc import Collection

from triggers.events.models import WatchedFolder
from triggers.events.watcher import paths
from triggers.events.watcher.snapshot import Change


class Folders:
    def __init__(self, watch_id: int) -> None:
        self.all = list(WatchedFolder.objects.filter(watch=watch_id).select_related("trigger"))
        self._by_path: dict[str, list[WatchedFolder]] = defaultdict(list)
        for folder in self.all:
            self._by_path[folder.path].append(folder)
        self._over: dict[str, list[WatchedFolder]] = {}

    @property
    def paths(self) -> Collection[str]:
        return self._by_path.keys()

    def over(self, path: str) -> list[WatchedFolder]:
        """The watched folders that a file lies in."""
        parent = paths.parent(path)
        if parent not in self._over:
            above = paths.upwards(parent.casefold())
            self._over[parent] = [each for name in above for each in self._by_path.get(name, ())]
        return self._over[parent]

    def touches(self, folder: str) -> bool:
        return any(paths.related(folder.casefold(), each) for each in self._by_path)

    def expects(self, change: Change) -> bool:
        return any(is_news(change, folder) for folder in self.over(change.path))


def is_news(change: Change, folder: WatchedFolder) -> bool:
    """Whether it happened after the folder's trigger was started."""
    if folder.listed is not None and paths.within(change.path.casefold(), folder.listed):
        return bool(folder.inherited.get(change.path) != change.after)
    return change.file is not None and change.file.changed >= folder.since.timestamp()
