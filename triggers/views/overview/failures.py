"""What broke: recent failures, grouped so that a thousand of one kind read as one."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from zlib import crc32

from factory.models import Factory
from runs.models import UNFINISHED, PipelineRun, RunStatus
from triggers import kinds
from triggers.models import TriggerRun, TriggerRunStatus, fired_since
from triggers.views.history.rows import SHOWN_FIELDS

MOST_READ = 200
MOST_GROUPS = 10
LOOK_BACK = 300  # runs of one pipeline, in search of a success
FIELDS = [*SHOWN_FIELDS, "group_id", "origin_name"]


@dataclass(frozen=True)
class Failures:
    """Runs of one pipeline that failed in the same activity with the same code, newest first."""

    runs: list[PipelineRun]
    more: bool  # there are failures that were not read, perhaps of this kind
    last_success: PipelineRun | None
    searched_all: bool
    # How it went when each was last run again. None if it was not.
    reruns: set[str | None]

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
    def mended(self) -> bool:
        return self.reruns == {RunStatus.SUCCEEDED}

    @property
    def being_rerun(self) -> bool:
        return not self.mended and self.reruns <= {RunStatus.SUCCEEDED, *UNFINISHED}

    @property
    def over(self) -> bool:
        """A later success makes up for a failure, but not for a failed window."""
        return self.mended or (self.succeeded_since and not self.latest.window_start)


def of_pipelines(factory: Factory, since: datetime) -> tuple[list[Failures], bool]:
    """The groups that matter most come first. Also whether there are others."""
    failed = factory.runs.usual().filter(status=RunStatus.FAILED, ended_at__gte=since)
    newest = failed.order_by("-ended_at", "-pk")
    runs = list(newest.only(*FIELDS)[: MOST_READ + 1])
    if more := len(runs) > MOST_READ:  # One pipeline that keeps failing must not hide the others.
        runs.pop()
        seen = {run.pipeline_key for run in runs}
        rest = newest.values_list("pipeline_key", "pk")[: MOST_READ * 30]
        others = {key: pk for key, pk in reversed(list(rest)) if key not in seen}
        runs += PipelineRun.objects.filter(pk__in=others.values()).only(*FIELDS)
    reruns = _last_reruns(runs) | _last_runs_of_windows(factory, runs)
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
            {reruns.get(run) for run in group},
        )
        for group in shown
    ]
    found.sort(key=lambda each: each.over)
    return found, len(groups) > len(found)


def of_firings(factory: Factory, since: datetime) -> list[list[TriggerRun]]:
    """Firings that could not start a pipeline and have not been rerun, by trigger."""
    failed = factory.trigger_runs.filter(status=TriggerRunStatus.FAILED, created_at__gte=since)
    # A deleted trigger's firing cannot be rerun.
    failed = failed.filter(
        trigger__in=factory.triggers.exclude(type__in=kinds.following_pipelines())
    )
    newest = failed.defer("body").order_by("-created_at")
    groups: dict[str, list[TriggerRun]] = defaultdict(list)
    for run in newest.annotate(fired_since=fired_since())[:MOST_READ]:
        if not run.fired_since:
            groups[run.trigger_key].append(run)
    return list(groups.values())


def _kind(run: PipelineRun) -> tuple[str, ...]:
    """A trigger's windows are kept apart, since they are made good in their own way."""
    windows_of = run.origin_name if run.window_start else ""
    return run.pipeline_key, run.failed_activity, run.error_code, windows_of


def _last_success(factory: Factory, pipeline_key: str) -> tuple[PipelineRun | None, bool]:
    """That run, if within reach, and whether the whole history was searched."""
    newest = factory.runs.usual().filter(pipeline_key=pipeline_key).order_by("-created_at", "-pk")
    for reach in (5, LOOK_BACK):
        runs = list(newest.only("factory", "status", "ended_at")[:reach])
        if success := next((run for run in runs if run.status == RunStatus.SUCCEEDED), None):
            return success, True
        if len(runs) < reach:
            return None, True
    return None, False


def _last_reruns(runs: list[PipelineRun]) -> dict[PipelineRun, str]:
    """The status of the last rerun of each that has one."""
    groups = {run: run.run_group_id for run in runs if not run.is_latest}
    latest = PipelineRun.objects.filter(
        group_id__isnull=False, group_id__in=set(groups.values()), is_latest=True
    )
    statuses = dict(latest.values_list("group_id", "status"))
    return {run: statuses[group] for run, group in groups.items() if group in statuses}


def _last_runs_of_windows(factory: Factory, runs: list[PipelineRun]) -> dict[PipelineRun, str]:
    """The same for the runs whose window has been run since, by a retry or a rerun."""
    windowed = [run for run in runs if run.window_start]
    same_windows = factory.runs.filter(
        pipeline_key__in={run.pipeline_key for run in windowed},
        window_start__isnull=False,
        window_start__in={run.window_start for run in windowed},
    ).values_list("pk", "status", "origin_name", "window_start")
    last = {(name, start): (pk, status) for pk, status, name, start in sorted(same_windows)}
    found = {run: last.get((run.origin_name, run.window_start), (0, "")) for run in windowed}
    return {run: status for run, (pk, status) in found.items() if pk > run.pk}
