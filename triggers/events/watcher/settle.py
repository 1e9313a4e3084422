"""Holds a change back until its file has been left alone for a while."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from django.conf import settings
from django.utils import timezone

from triggers.events.watcher.inotify import Notices
from triggers.events.watcher.snapshot import Change

# A program may keep a file open long after its last write.
OPEN_FILE_SECONDS = 300


class Settling:
    def __init__(self) -> None:
        self._seen: dict[str, tuple[str, datetime]] = {}  # by path: its ETag, and since when
        self._last_look = timezone.now()

    @property
    def paths(self) -> Collection[str]:
        return self._seen.keys()

    def forget(self, path: str) -> None:
        self._seen.pop(path, None)

    def keep_only(self, paths: Iterable[str]) -> None:
        self._seen = {path: self._seen[path] for path in paths if path in self._seen}

    def settled(
        self, changes: list[Change], now: datetime, notices: Notices | None
    ) -> list[Change]:
        """Those that are ready, oldest first, of changes that were seen after `now`."""
        ready, seen_by = [], timezone.now()
        for change in changes:
            etag, since = self._seen.get(change.path, (None, seen_by))
            if etag != change.after or since > seen_by:
                self._seen[change.path] = change.after, self._time_of(change, seen_by)
            elif (quiet := (now - since).total_seconds()) >= settings.SETTLE_SECONDS:
                is_open = change.file and notices and notices.is_being_written(change.path)
                if not is_open or quiet >= OPEN_FILE_SECONDS:
                    ready.append(change)
        self._last_look = now
        return sorted(ready, key=lambda each: (each.file.changed if each.file else 0, each.path))

    def _time_of(self, change: Change, seen_by: datetime) -> datetime:
        """The file's own time spares it the wait for a long listing, if its clock is credible."""
        if change.file and self._last_look.timestamp() < change.file.changed < seen_by.timestamp():
            return datetime.fromtimestamp(change.file.changed, UTC)
        return seen_by
