"""What people ask of pipeline runs, through pages, REST, the admin and commands."""

import uuid
from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from factory.access import audit
from factory.errors import NotFound, Refused
from factory.models import Definition, Factory, key_of
from runs import launch
from runs.engine.cancel import request_cancel
from runs.engine.rerun import join, recover
from runs.models import PipelineRun


def find_run(factory: Factory, run_id: str | uuid.UUID) -> PipelineRun:
    try:
        return factory.runs.get(run_id=uuid.UUID(str(run_id)))
    except (ValueError, PipelineRun.DoesNotExist):
        raise NotFound(f"There is no pipeline run with id '{run_id}'.") from None


def create_run(
    pipeline: Definition, arguments: Mapping[str, Any], *, request_id: str = ""
) -> PipelineRun:
    """Start a run. A request that is sent again, with its `request_id`, gets the same run."""
    run = launch.prepare(pipeline, arguments, launch.Invoker(), timezone.now())
    return _launch_once(run, request_id, "ran")


def rerun(
    run: PipelineRun,
    *,
    from_activity: str | None = None,
    from_failure: bool = False,
    arguments: Mapping[str, Any] | None = None,
    recovery: bool = True,
    request_id: str = "",
) -> PipelineRun:
    """Run the pipeline's current definition with `run`'s arguments, except for `arguments`.

    With `recovery` the new run joins the group of `run`, and may start part-way.
    """
    if recovery and not run.finished:
        raise Refused(f"The run is {run.status}. Wait for it or cancel it before you rerun it.")
    pipeline = run.factory.definitions.named("pipeline", run.pipeline_name)
    given = {key_of(name): value for name, value in (run.arguments or {}).items()}
    given |= {key_of(name): value for name, value in (arguments or {}).items()}
    invoker = launch.Invoker(
        scheduled_time=run.scheduled_time, window_start=run.window_start, window_end=run.window_end
    )
    new = launch.prepare(pipeline, given, invoker, timezone.now())
    new.keep_secrets(run.secrets)
    launch.show_parameters(new)
    if recovery and (from_activity or from_failure):
        _start_part_way(new, run, from_activity or None)
    return _launch_once(new, request_id, "reran", group_of=run if recovery else None)


def _start_part_way(new: PipelineRun, earlier: PipelineRun, activity: str | None) -> None:
    if activity and all(key_of(each.name) != key_of(activity) for each in new.pipeline.walk()):
        raise Refused(f"Pipeline '{new.pipeline_name}' has no activity named '{activity}'.")
    recover(new, earlier, activity)


def _launch_once(
    run: PipelineRun, request_id: str, action: str, group_of: PipelineRun | None = None
) -> PipelineRun:
    # Some clients keep one id for all their calls, so it counts only for the same request.
    if request_id:
        request = (request_id, run.pipeline_key, run.parameters, run.recovery, group_of)
        run.request_id = uuid.uuid5(uuid.NAMESPACE_URL, ascii(request)).hex
        if sent_before := _requested(run):
            return sent_before
    try:
        with transaction.atomic():
            if group_of:
                join(run, group_of)
            if refusal := launch.launch([run]).get(run.run_id):
                raise refusal
            _audit(action, run)
    except IntegrityError:
        if request_id and (sent_before := _requested(run)):
            return sent_before
        raise
    return run


def _requested(run: PipelineRun) -> PipelineRun | None:
    return run.factory.runs.exclude(request_id="").filter(request_id=run.request_id).first()


@transaction.atomic
def cancel(run: PipelineRun, *, recursive: bool = False, reason: str = "") -> None:
    message = reason or f"Cancelled by {audit.actor() or 'a user'}."
    cancelled = request_cancel([run.run_id], timezone.now(), recursive=recursive, reason=message)
    run.refresh_from_db()
    if not cancelled and run.finished:
        raise Refused(f"The run cannot be cancelled: it has already ended as {run.status}.")
    _audit("cancelled", run)


def _audit(action: str, run: PipelineRun) -> None:
    target = f"pipeline {run.pipeline_name}"
    audit.record(action, target, factory=run.factory.name, detail=f"run {run.run_id}")
