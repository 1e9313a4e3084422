"""Started triggers with their coming firings, and how long their runs will take."""

import json
import time
import uuid
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from itertools import pairwise
from operator import itemgetter
from statistics import median

from django.db.models import OuterRef, Subquery, TextField
from django.db.models.functions import Cast

from factory.models import Factory
from runs.models import PipelineRun, RunStatus
from triggers import kinds
from triggers.models import Link, Overlap, Trigger, TriggerState

SAMPLE = 5  # the latest runs of a pipeline, whose successes say how long it usually takes
KEPT_SECONDS = 60

_AFTER_OVERLAP: dict[str, str] = {
    Overlap.ALLOW: "They will run side by side.",
    Overlap.SKIP: "Firings will be skipped.",
    Overlap.QUEUE: "Firings will wait their turn.",
    Overlap.REPLACE: "Each will be cancelled by the next.",
}


@dataclass
class Row:
    pk: int
    name: str
    type: str
    overlap: str
    coming: kinds.Coming
    times: list[range]  # those that are still to come
    pipelines: list[tuple[str, float | None]]  # with the seconds that each usually takes

    @cached_property
    def usual(self) -> float | None:
        return max((each for _, each in self.pipelines if each is not None), default=None)

    @property
    def duration(self) -> timedelta | None:
        return None if self.usual is None else timedelta(seconds=self.usual)

    @property
    def count(self) -> int:
        return sum(map(len, self.times))

    @cached_property
    def gap(self) -> int | None:
        """The fewest seconds between two firings."""
        within = [each.step for each in self.times if len(each) > 1]
        between = [later[0] - earlier[-1] for earlier, later in pairwise(self.times)]
        return min([*within, *between], default=None)

    @cached_property
    def overlaps(self) -> bool:
        return self.gap is not None and (self.gap == 0 or self.gap < (self.usual or 0))

    @property
    def consequence(self) -> str:
        if kinds.kind_of(self.type).follows_pipeline:
            return "Windows will run side by side, or fall behind at their concurrency."
        return _AFTER_OVERLAP[self.overlap]


def rows_of(factory: Factory, first: datetime, last: datetime, now: datetime) -> list[Row]:
    """Those with a firing after `now`. Answers are kept, so give whole days."""
    timed = [kind.type for kind in kinds.registered() if kind.timed]
    started = factory.triggers.filter(state=TriggerState.STARTED, type__in=timed)
    usual, pipelines = _usual(factory.pk, time.monotonic() // KEPT_SECONDS), defaultdict(list)
    links = Link.objects.filter(trigger__in=started)
    for pk, name, key in links.values_list("trigger", "pipeline_name", "pipeline_key"):
        pipelines[pk].append((name, usual.get(key)))
    rows, after = [], int(now.timestamp())
    plan = Cast("plan", TextField())
    for pk, name, type_name, overlap, version_id, text in started.values_list(
        "pk", "name", "type", "overlap", "version", plan
    ):
        coming = _coming(type_name, version_id, text, first, last)
        if times := list(coming.times[bisect_right(coming.times, after, key=itemgetter(-1)) :]):
            times[0] = times[0][bisect_right(times[0], after) :]
            rows.append(Row(pk, name, type_name, overlap, coming, times, pipelines[pk]))
    return rows


@lru_cache(maxsize=8192)
def _coming(
    type_name: str, version_id: uuid.UUID, plan: str | None, first: datetime, last: datetime
) -> kinds.Coming:
    trigger = Trigger(type=type_name, version_id=version_id, plan=plan and json.loads(plan))
    return kinds.kind_of(type_name).coming(trigger, first, last)


@lru_cache(maxsize=16)
def _usual(factory_id: int, _period: float) -> dict[str, float]:
    """In seconds, for the pipelines that triggers start."""
    runs = PipelineRun.objects.usual().filter(
        factory=factory_id, pipeline_key=OuterRef("pipeline_key")
    )
    newest = runs.order_by("-created_at").values("pk")
    keys = Link.objects.filter(trigger__factory=factory_id).order_by().values("pipeline_key")
    samples = keys.values_list(*(Subquery(newest[n : n + 1]) for n in range(SAMPLE)))
    ids, seconds = sorted({pk for some in samples for pk in some if pk}), defaultdict(list)
    for key, status, start, end in PipelineRun.objects.filter(pk__in=ids).values_list(
        "pipeline_key", "status", "started_at", "ended_at"
    ):
        if status == RunStatus.SUCCEEDED and start and end:
            seconds[key].append(max((end - start).total_seconds(), 0))
    return {key: median(each) for key, each in seconds.items()}
