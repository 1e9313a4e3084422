"""What people ask of pipeline runs, through pages, REST, the admin and commands."""

import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from factory.access import audit
from factory.errors import NotFound, Refused
from factory.models import Definition, Factory
from runs import launch
from runs.engine import steps
from runs.engine.cancel import request_cancel
from runs.models import PipelineRun
from runs.reruns import OWNERS, Rerun, Turn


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
    return launch_once(run, request_id, "ran")


def rerun(
    run: PipelineRun,
    *,
    from_activity: str | None = None,
    from_failure: bool = False,
    arguments: Mapping[str, Any] | None = None,
    recovery: bool = True,
    request_id: str = "",
) -> PipelineRun:
    """Rerun as Data Factory's API does: at once, and whatever `run` belongs to.

    With `recovery` the new run joins the group of `run`, and may start part-way.
    """
    wanted = Rerun(run, from_activity, from_failure, arguments or {})
    if recovery:
        wanted.forecast()
    return launch_once(wanted.prepare(join=recovery), request_id, "reran", wanted)


def request(wanted: Rerun, *, request_id: str = "") -> PipelineRun | Turn:
    """Rerun as a person means it: a window's run as a new attempt at that window."""
    wanted.forecast()
    owner = OWNERS.get(wanted.earlier.origin_type)
    with transaction.atomic():
        if owner and (turn := owner.take(wanted)):
            run = turn.run()
            wanted.refuse_if_mended(run)
            _audit("reran", run or wanted.earlier)
            return run or turn
    with transaction.atomic():
        run = launch_once(wanted.prepare(), request_id, "reran", wanted)
        wanted.refuse_if_mended(run)
    return run


def explain(wanted: Rerun) -> str:
    """What else `request` would change."""
    wanted.refuse_if_mended()
    owner = OWNERS.get(wanted.earlier.origin_type)
    return owner.explain(wanted) if owner else ""


def launch_once(
    run: PipelineRun, request_id: str, action: str, wanted: Rerun | None = None
) -> PipelineRun:
    # Some clients keep one id for all their calls, so it counts only for the same request.
    if request_id:
        request = (request_id, run.pipeline_key, run.parameters, run.recovery, run.rerun_of)
        run.request_id = uuid.uuid5(uuid.NAMESPACE_URL, ascii(request)).hex
        if sent_before := _requested(run):
            return sent_before
    try:
        with transaction.atomic():
            if refusal := launch.launch([run]).get(run.run_id):
                raise refusal
            if wanted:
                wanted.hold()
                wanted.refuse_twin(run)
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


def cancel_now(run: PipelineRun, reason: str = "") -> None:
    """Cancel a run and its children, and end them, where there may be no loop to do so."""
    family = PipelineRun.objects.in_family(run.run_id).filter(ended_at=None)
    for each in family.order_by("id"):
        with suppress(Refused):  # it has ended meanwhile
            cancel(each, recursive=True, reason=reason)
    while family.exists():
        steps.advance(timezone.now(), run.run_id)


def _audit(action: str, run: PipelineRun) -> None:
    target = f"pipeline {run.pipeline_name}"
    audit.record(action, target, factory=run.factory.name, detail=f"run {run.run_id}")
