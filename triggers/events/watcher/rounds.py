from datetime import datetime, timedelta

from triggers.events.models import Watch
from triggers.events.watcher.watcher import Watcher

GLANCE_EVERY = timedelta(seconds=0.5)


class Round:
    """A step that looks at every watched account of one kind: local, or remote."""

    def __init__(self, *, local: bool) -> None:
        self.local = local
        self._watchers: dict[int, Watcher] = {}

    def __call__(self, now: datetime) -> datetime | None:
        watches = Watch.objects.in_bulk()
        for gone in self._watchers.keys() - watches.keys():
            self._watchers.pop(gone).close()
        for pk, watch in watches.items():
            if pk not in self._watchers:
                self._watchers[pk] = Watcher(watch, local=self.local)
            self._watchers[pk].look(watch, now, len(watches))
        return now + GLANCE_EVERY if self.local and watches else None

    def close(self) -> None:
        while self._watchers:
            self._watchers.popitem()[1].close()
