"""Moves a batch of runs on as far as they will go."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import QuerySet

from factory.db import notify
from factory.db.bulk import update_rows
from factory.db.prepared import prepared
from factory.models import Factory
from runs.engine import holds
from runs.engine.batch import Batch
from runs.engine.body import Body
from runs.engine.execution import Execution
from runs.engine.plan import plan_of
from runs.engine.rerun import earlier
from runs.models import UNFINISHED, ActivityRun, ActivityStatus, Phase, PipelineRun, RunStatus

# How many activities one batch may start. Its runs share them.
STARTS = 250

RUN_FIELDS = [
    "status",
    "message",
    "error_code",
    "failed_activity",
    "handled_failures",
    "mocked",
    "return_value",
    "other_secrets",
    "updated_at",
    "ended_at",
    "wake_at",
    "unannounced",
]


@prepared
def _locked(ids: Sequence[int]) -> QuerySet[PipelineRun]:
    due = PipelineRun.objects.filter(pk__in=ids).defer("parameters")
    return due.select_for_update(skip_locked=True, no_key=True)


@prepared
def _factories(ids: set[int]) -> QuerySet[Factory]:
    return Factory.with_deleted.filter(pk__in=ids).order_by()


def advance_runs(ids: Sequence[int], now: datetime) -> None:
    runs = [run for run in _locked(ids) if run.wake_at]
    factories = {each.pk: each for each in _factories({run.factory_id for run in runs})}
    runs.sort(key=lambda run: (run.wake_at, run.pk))
    batch = Batch(runs, now)
    live = batch.live_attempts()
    held = holds.reasons(runs, now)
    advanced = []
    for run in runs:
        if batch.out_of_time:
            break
        run.factory = factories[run.factory_id]
        execution = Execution(run, live[run.run_id], batch, max(STARTS // len(runs), 10))
        if run.status == RunStatus.CANCELING or run.factory.deleted_at:
            _cancel(execution)
        elif run.run_id in held:
            run.message, run.wake_at, run.updated_at = held[run.run_id], None, now
        else:
            advance_run(execution)
        advanced.append(execution)
    batch.save_attempts()
    mocked = {attempt.run_id for attempt in batch.new if attempt.mocked}
    for run in runs:
        run.mocked |= run.run_id in mocked
    update_rows([each.run for each in advanced if not each.variables.changed], RUN_FIELDS)
    update_rows(
        [each.run for each in advanced if each.variables.changed], [*RUN_FIELDS, "variables"]
    )
    if advanced:
        notify.send()


def advance_run(execution: Execution) -> None:
    run, now = execution.run, execution.now
    outcome = Body(execution, plan_of(run.version_id), earlier=earlier.of_run(run)).advance()
    if outcome is None:
        run.wake_at, run.updated_at = execution.next_wake(), now
    elif failure := outcome.failure:
        run.error_code, run.failed_activity = failure.code, failure.activity
        message = f"Operation on target {failure.activity} failed: {failure.message}"
        run.finish(RunStatus.FAILED, now, message)
    else:
        run.finish(RunStatus.SUCCEEDED, now)


def _cancel(execution: Execution) -> None:
    # A worker that holds one of these finds that it no longer does, and stops.
    for attempt in execution.unfinished():
        attempt.reason = ""
        attempt.finish(ActivityStatus.CANCELLED, execution.now)
        execution.batch.touch(attempt)
    execution.run.finish(RunStatus.CANCELLED, execution.now, execution.run.message)


def give_up(run_pk: int, error: Exception, now: datetime) -> None:
    """Fail a run that the engine itself cannot advance. The log has the details."""
    run = PipelineRun.objects.filter(pk=run_pk, status__in=UNFINISHED)
    run.update(
        status=RunStatus.FAILED,
        message=f"Headrace could not advance this run ({type(error).__name__}). See its log.",
        error_code="InternalError",
        ended_at=now,
        updated_at=now,
        wake_at=None,
        unannounced=True,
    )
    ActivityRun.objects.filter(run__pk=run_pk).exclude(phase=Phase.DONE).update(
        status=ActivityStatus.CANCELLED, phase=Phase.DONE, ended_at=now
    )
    notify.send()
