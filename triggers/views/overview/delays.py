"""What is running, and what is late."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import Count, Min

from factory.db.index_hints import in_any
from factory.models import Factory
from runs.models import RUNNING, PipelineRun, RunStatus
from triggers import kinds
from triggers.models import Trigger, TriggerRun, TriggerRunStatus
from triggers.views.history.rows import SHOWN_FIELDS

GRACE = timedelta(minutes=1)
MOST_SHOWN = 10
MOST_LISTED = MOST_SHOWN + 1  # the last says only that there are more
MOST_TIMED = 100
SAMPLE = 30  # the runs of a pipeline that say how long it usually takes


@dataclass(frozen=True)
class Running:
    run: PipelineRun
    elapsed: timedelta
    usual: timedelta | None

    @property
    def slow(self) -> bool:
        return self.usual is not None and self.elapsed > 2 * self.usual + GRACE


def running(factory: Factory, now: datetime) -> list[Running]:
    """The runs that have been going longest."""
    going = factory.runs.usual().filter(ended_at=None, status__in=RUNNING).only(*SHOWN_FIELDS)
    runs = list(going.order_by("started_at", "pk")[:MOST_TIMED])
    usual = _usual(factory, {run.pipeline_key for run in runs})
    return [
        Running(run, now - (run.started_at or now), usual.get(run.pipeline_key)) for run in runs
    ]


def queues(factory: Factory, now: datetime) -> list[tuple[str, int, datetime]]:
    """Pipelines whose runs wait for their concurrency: the name, how many, and since when."""
    queued = factory.runs.usual().filter(ended_at=None, status=RunStatus.QUEUED)
    groups = queued.values_list("pipeline_name").annotate(Count("pk"), since=Min("created_at"))
    return list(groups.filter(since__lt=now - GRACE).order_by("since")[:MOST_LISTED])


def held_firings(factory: Factory, now: datetime) -> list[tuple[str, int, datetime]]:
    """The same for triggers whose overlap rule makes firings wait."""
    holding = factory.triggers.filter(waits_for__isnull=False)
    held = TriggerRun.objects.filter(
        trigger__in=holding, ended_at=None, status=TriggerRunStatus.WAITING
    )
    groups = held.values_list("trigger_name").annotate(Count("pk"), since=Min("created_at"))
    return list(groups.filter(since__lt=now - GRACE).order_by("since")[:MOST_LISTED])


def overdue(factory: Factory, now: datetime) -> list[Trigger]:
    """Schedules that should have fired by now."""
    late = factory.triggers.filter(next_at__lt=now - GRACE)
    late = late.exclude(type__in=kinds.following_pipelines())  # these have a backlog instead
    return list(late.order_by("next_at")[:MOST_LISTED])


def _usual(factory: Factory, pipeline_keys: set[str]) -> dict[str, timedelta]:
    newest = factory.runs.usual().order_by("-created_at")
    samples = in_any(newest.filter(pipeline_key=key)[:SAMPLE] for key in pipeline_keys)
    rows = PipelineRun.objects.filter(samples).values_list(
        "pipeline_key", "status", "started_at", "ended_at"
    )
    seconds = defaultdict(list)
    for key, status, start, end in rows:
        if status == RunStatus.SUCCEEDED and start and end:
            seconds[key].append((end - start).total_seconds())
    return {key: timedelta(seconds=median(each)) for key, each in seconds.items()}
