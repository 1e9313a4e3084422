"""Each activity's attempts in a run, summed over its retries and iterations."""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet

from runs.models import ActivityRun, PipelineRun
from runs.models import ActivityStatus as Status

COUNTS = {
    "running": Q(status=Status.IN_PROGRESS),
    "queued": Q(status=Status.QUEUED),
    "failures": Q(status__in=[Status.FAILED, Status.TIMED_OUT, Status.INTERRUPTED]),
    "cancelled": Q(status=Status.CANCELLED),
    "succeeded": Q(status=Status.SUCCEEDED),
    "skipped": Q(status=Status.SKIPPED),
    "inactive": Q(status=Status.INACTIVE),
    "retries": Q(retry_attempt__gt=0),
    "repeats": Q(retry_attempt__gt=0) | Q(interruptions__gt=0),
    "restarts": Q(interruptions__gt=0),
    "mocks": Q(mocked=True),
    "reuses": Q(reused=True),
}


@dataclass(frozen=True)
class Tally:
    name: str
    first: int
    last: int
    running: int
    queued: int
    failures: int
    cancelled: int
    succeeded: int
    skipped: int
    inactive: int
    retries: int
    repeats: int
    restarts: int
    mocks: int
    reuses: int

    @property
    def failed(self) -> int:
        """Each retry or restart makes up for one failure."""
        return max(self.failures - self.repeats, 0)

    @property
    def _by_status(self) -> dict[str, int]:
        """The most telling first."""
        return {
            Status.IN_PROGRESS: self.running,
            Status.QUEUED: self.queued,
            Status.FAILED: self.failed,
            Status.CANCELLED: self.cancelled,
            Status.SUCCEEDED: self.succeeded,
            Status.SKIPPED: self.skipped,
            Status.INACTIVE: self.inactive,
        }

    @property
    def status(self) -> str:
        return next((key for key, count in self._by_status.items() if count), Status.FAILED)

    @property
    def all_reused(self) -> bool:
        return 0 < self.reuses == sum(self._by_status.values()) - self.skipped

    @property
    def share(self) -> str:
        """In a loop, how many iterations have its status, as in "2/40"."""
        total = sum(self._by_status.values())
        return f"{self._by_status.get(self.status, 0):,}/{total:,}" if total > 1 else ""

    @property
    def note(self) -> str:
        notes = {
            self.share: self.share,
            "retried": self.retries,
            "restarted": self.restarts,
            "mocked": self.mocks,
            "reused" if self.all_reused else "partly reused": self.reuses,
        }
        return ", ".join(note for note, applies in notes.items() if applies)


def tally(run: PipelineRun) -> list[Tally]:
    return tallies_by_run(run.activities.all())[run.run_id]


def tallies_by_run(attempts: QuerySet[ActivityRun]) -> dict[uuid.UUID, list[Tally]]:
    counts = {name: Count("pk", filter=condition) for name, condition in COUNTS.items()}
    counted = attempts.values("run", "name").annotate(first=Min("pk"), last=Max("pk"), **counts)
    rows: Iterable[Any] = counted.order_by("first")
    found = defaultdict(list)
    for row in rows:
        run_id = row.pop("run")
        found[run_id].append(Tally(**row))
    return found
