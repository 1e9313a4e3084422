"""Trigger runs beside the pipeline runs that they started."""

from collections.abc import Iterable
from dataclasses import dataclass

from runs.models import PipelineRun, RunStatus
from triggers import kinds
from triggers.models import DIMENSION, SET, Trigger, TriggerRun, TriggerRunStatus

MOST_PIPELINE_RUNS = 20  # of one trigger run; a window has one for each retry
MOST_ON_A_ROW = 3
SHOWN_FIELDS = [
    *["run_id", "pipeline_name", "pipeline_key", "status", "message", "failed_activity"],
    *["error_code", "handled_failures", "created_at", "started_at", "ended_at", "is_latest"],
    *["invoked_by_type", "invoked_by_name", "window_start", "parameters", "factory", "parent"],
    "mocked",
]


@dataclass(frozen=True)
class Row:
    run: TriggerRun
    # By pipeline name, oldest first. A run that has been pruned is None.
    started: list[tuple[str, PipelineRun | None]]
    still_missed: bool
    deleted: bool  # its trigger is, though another may have the name now

    @property
    def type_label(self) -> str:
        return kinds.kind_of(self.run.trigger_type).label

    @property
    def latest(self) -> list[tuple[str, PipelineRun | None]]:
        """Failures first, and without the runs that a retry has replaced."""
        if kinds.kind_of(self.run.trigger_type).follows_pipeline:
            return self.started[-1:]
        return sorted(self.started, key=lambda pair: not _failed(pair[1]))[:MOST_ON_A_ROW]

    @property
    def unlisted(self) -> int:
        return len(self.run.pipeline_runs) - len(self.latest)

    @property
    def subject(self) -> str:
        """The file or the subject of the event that fired it."""
        properties = self.run.properties or {}
        if DIMENSION in properties:
            return f"{properties[DIMENSION]} {properties[SET]}"
        if SET in properties:
            return str(properties[SET] or "A set of events")
        return str(properties.get("FileName") or properties.get("Subject") or "")

    @property
    def failure(self) -> PipelineRun | None:
        return next((run for _, run in self.latest if _failed(run)), None)


def _failed(run: PipelineRun | None) -> bool:
    return run is not None and run.status == RunStatus.FAILED


def rows_of(trigger_runs: Iterable[TriggerRun]) -> list[Row]:
    runs = list(trigger_runs)
    run_ids = [run_id for run in runs for run_id in run.run_ids[-MOST_PIPELINE_RUNS:]]
    found = PipelineRun.objects.filter(run_id__in=run_ids).only(*SHOWN_FIELDS)
    by_id = {str(each.run_id): each for each in found}
    missed = [run for run in runs if run.status == TriggerRunStatus.MISSED]
    still_missed = {
        run
        for kind in kinds.registered()
        for run in kind.still_missed([run for run in missed if run.trigger_type == kind.type])
    }
    owners = Trigger.objects.filter(pk__in={run.trigger_id for run in runs})
    existing = set(owners.values_list("pk", flat=True))
    return [
        Row(
            run,
            [(name, by_id.get(run_id)) for name, run_id in run.pipeline_runs[-MOST_PIPELINE_RUNS:]],
            run in still_missed,
            run.trigger_id not in existing,
        )
        for run in runs
    ]
