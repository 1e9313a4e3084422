"""What broke: recent failures, grouped so that a thousand of one kind read as one."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from zlib import crc32

from django.db.models import Q

from factory.db.index_hints import unindexed
from factory.models import Factory
from runs.models import PipelineRun, RunStatus
from triggers import kinds
from triggers.models import TriggerRun, TriggerRunStatus, fired_since
from triggers.views.history.rows import SHOWN_FIELDS

MOST_READ = 200
MOST_GROUPS = 10
LONGEST = timedelta(days=2)  # a run that began this long before the period, and failed within it
LOOK_BACK = 300  # runs of one pipeline, in search of a success


@dataclass(frozen=True)
class Failures:
    """Runs of one pipeline that failed in the same activity with the same code, newest first."""

    runs: list[PipelineRun]
    more: bool  # there are failures that were not read, perhaps of this kind
    last_success: PipelineRun | None
    searched_all: bool
    mended: bool  # each has been rerun, or its window has succeeded since

    @property
    def latest(self) -> PipelineRun:
        return self.runs[0]

    @property
    def key(self) -> int:
        """Stays the same while failures are added."""
        return crc32(repr(_kind(self.latest)).encode())

    @property
    def succeeded_since(self) -> bool:
        """Only a run that began later counts. One that merely ended later proves nothing."""
        return self.last_success is not None and self.last_success.pk > self.latest.pk

    @property
    def over(self) -> bool:
        """A later success makes up for a failure, but not for a failed window."""
        return self.mended or (self.succeeded_since and not self.latest.window_start)


def of_pipelines(factory: Factory, since: datetime) -> tuple[list[Failures], int]:
    """The groups that matter most, and how many others there are."""
    failed = factory.runs.filter(
        unindexed(Q(ended_at__gte=since)), status=RunStatus.FAILED, created_at__gte=since - LONGEST
    )
    newest = failed.only(*SHOWN_FIELDS).order_by("-created_at")
    runs = list(newest[:MOST_READ])
    more = len(runs) == MOST_READ
    if more:  # One pipeline that fails all the time must not hide the others.
        seen = {run.pipeline_key for run in runs}
        rest = failed.order_by("-created_at").values_list("pipeline_key", "pk")[: MOST_READ * 30]
        others = {key: pk for key, pk in reversed(list(rest)) if key not in seen}
        runs += PipelineRun.objects.filter(pk__in=others.values()).only(*SHOWN_FIELDS)
    made_good = _windows_made_good(factory, runs)
    groups = defaultdict(list)
    for run in runs:
        groups[_kind(run)].append(run)
    shown = list(groups.values())[: MOST_GROUPS * 2]
    successes = {key: _last_success(factory, key) for key in {g[0].pipeline_key for g in shown}}
    found = [
        Failures(
            group,
            more,
            *successes[group[0].pipeline_key],
            all(not run.is_latest or run in made_good for run in group),
        )
        for group in shown
    ]
    found.sort(key=lambda each: each.over)
    return found[:MOST_GROUPS], max(len(groups) - MOST_GROUPS, 0)


def of_firings(factory: Factory, since: datetime) -> list[list[TriggerRun]]:
    """Firings that could not start a pipeline and have not been rerun, by trigger."""
    failed = factory.trigger_runs.filter(status=TriggerRunStatus.FAILED, created_at__gte=since)
    failed = failed.exclude(trigger_type__in=kinds.following_pipelines())
    newest = failed.defer("body").order_by("-created_at")
    groups: dict[str, list[TriggerRun]] = defaultdict(list)
    for run in newest.annotate(fired_since=fired_since())[:MOST_READ]:
        if not run.fired_since:
            groups[run.trigger_key].append(run)
    return list(groups.values())[:MOST_GROUPS]


def _kind(run: PipelineRun) -> tuple[str, str, str]:
    return run.pipeline_key, run.failed_activity, run.error_code


def _last_success(factory: Factory, pipeline_key: str) -> tuple[PipelineRun | None, bool]:
    """That run, if within reach, and whether the whole history was searched."""
    newest = factory.runs.filter(pipeline_key=pipeline_key).order_by("-created_at", "-pk")
    for reach in (5, LOOK_BACK):
        runs = list(newest.only("factory", "status", "ended_at")[:reach])
        if success := next((run for run in runs if run.status == RunStatus.SUCCEEDED), None):
            return success, True
        if len(runs) < reach:
            return None, True
    return None, False


def _windows_made_good(factory: Factory, runs: list[PipelineRun]) -> set[PipelineRun]:
    """The runs whose window has succeeded since, by a retry or a rerun."""
    windowed = [run for run in runs if run.window_start]
    same_windows = factory.runs.filter(
        pipeline_key__in={run.pipeline_key for run in windowed},
        window_start__isnull=False,
        window_start__in={run.window_start for run in windowed},
    ).values_list("pk", "status", "invoked_by_name", "window_start")
    successes = {
        (name, start): pk
        for pk, status, name, start in sorted(same_windows)
        if status == RunStatus.SUCCEEDED
    }
    return {r for r in windowed if successes.get((r.invoked_by_name, r.window_start), 0) > r.pk}
