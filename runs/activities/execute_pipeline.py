import uuid
from collections.abc import Sequence

from factory.batches import update_rows
from factory.definitions.base import member
from factory.definitions.secrets import secret_values
from factory.expressions import to_text
from runs import launching
from runs.activities import values
from runs.activities.base import ActivityError, Later, Output, control
from runs.engine import recovery
from runs.engine.turn import Turn
from runs.models import ActivityRun, Phase, PipelineRun, RunStatus

MAX_DEPTH = 20


@control("ExecutePipeline")
def execute_pipeline(turn: Turn) -> Output | Later:
    if turn.first:
        wait = values.flag(turn.properties().get("waitOnCompletion"), "waitOnCompletion")
        child = _start_child(turn)
        turn.state.update(pipelineName=child.pipeline_name, pipelineRunId=str(child.run_id))
        if wait:
            return Later(reason=f"Waiting for pipeline '{child.pipeline_name}'.")
    output = {key: turn.state[key] for key in ("pipelineName", "pipelineRunId")}
    report = turn.attempt.callback or {}
    if report.get("returnValue") is not None:
        output["pipelineReturnValue"] = report["returnValue"]
        turn.attempt.secure_output |= report["secure"]
    if report and report["status"] != RunStatus.SUCCEEDED:
        raise ActivityError(report["message"], report["code"] or report["status"], output=output)
    return output


def _start_child(turn: Turn) -> PipelineRun:
    parent, properties = turn.run, turn.properties()
    if parent.depth >= MAX_DEPTH:
        raise ActivityError(f"Pipelines may call each other at most {MAX_DEPTH} deep.")
    name = to_text(member(properties["pipeline"], "referenceName"))
    arguments = properties.get("parameters") or {}
    if not isinstance(arguments, dict):
        raise ActivityError("'parameters' must be an object of names and values.")
    invoker = launching.Invoker(
        "PipelineActivity", parent.pipeline_name, str(turn.attempt.activity_run_id)
    )
    child = launching.prepare(
        turn.execution.batch.pipeline(parent, name), arguments, invoker, turn.now
    )
    child.parent_id, child.root_id = parent.run_id, parent.root_id or parent.run_id
    child.depth = parent.depth + 1
    child.other_secrets = sorted(parent.secrets | secret_values(arguments)) or None
    launching.show_parameters(child, hide_all=turn.attempt.secure_input)
    parent.keep_secrets(child.secrets)
    if earlier := _unsuccessful_child(turn, child):
        recovery.join(child, earlier)
        recovery.recover(child, earlier)
    if refusal := launching.launch([child]).get(child.run_id):
        raise refusal
    return child


def _unsuccessful_child(turn: Turn, child: PipelineRun) -> PipelineRun | None:
    """In a rerun, the child that failed last time goes on from its own failure."""
    run_id = (turn.before.state or {}).get("pipelineRunId") if turn.before else None
    if run_id is None:
        return None
    earlier = PipelineRun.objects.filter(run_id=run_id, pipeline_key=child.pipeline_key)
    return earlier.filter(ended_at__isnull=False).first()


def report_to_parents(finished: Sequence[PipelineRun]) -> None:
    children = {uuid.UUID(run.invoked_by_id): run for run in finished if run.parent_id}
    if not children:
        return
    PipelineRun.objects.filter(run_id__in={run.parent_id for run in children.values()}).wake()
    callers = ActivityRun.objects.filter(activity_run_id__in=list(children), phase=Phase.LOOP)
    waiting = list(callers.only("activity_run_id"))
    for attempt in waiting:
        child = children[attempt.activity_run_id]
        attempt.callback = {
            "status": child.status,
            "message": child.message,
            "code": child.error_code,
            "returnValue": child.return_value,
            "secure": child.shown_return_value != child.return_value,
        }
    update_rows(waiting, ["callback"])
