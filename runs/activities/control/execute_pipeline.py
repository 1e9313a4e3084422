from factory.definitions.base import member
from factory.definitions.secrets import secret_values
from factory.expressions import to_text
from runs import launch
from runs.engine import values
from runs.engine.activity_types import ActivityError, Later, Output, control
from runs.engine.control_context import ControlContext
from runs.engine.rerun import children
from runs.models import PipelineRun, RunStatus

MAX_DEPTH = 20
# What a child of a debug run shares with it.
INHERITED = ("by", "drafts", "mocks")


@control("ExecutePipeline")
def execute_pipeline(context: ControlContext) -> Output | Later:
    if context.first:
        wait = values.flag(context.properties().get("waitOnCompletion"), "waitOnCompletion")
        child = _start_child(context)
        context.state.update(pipelineName=child.pipeline_name, pipelineRunId=str(child.run_id))
        if "before" in context.state and not child.recovery:
            context.state["anew"] = True
        if wait:
            return Later(reason=f"Waiting for pipeline '{child.pipeline_name}'.")
    output = {key: context.state[key] for key in ("pipelineName", "pipelineRunId")}
    report = context.attempt.callback or {}
    if "before" in context.state and report and not report.get("asBefore"):
        context.state["anew"] = True
    if report.get("returnValue") is not None:
        output["pipelineReturnValue"] = report["returnValue"]
        context.attempt.secure_output |= report["secure"]
        context.run.keep_secrets(set(report.get("secrets", ())))
    if report and report["status"] != RunStatus.SUCCEEDED:
        raise ActivityError(report["message"], report["code"] or report["status"], output=output)
    return output


def _start_child(context: ControlContext) -> PipelineRun:
    parent, properties = context.run, context.properties()
    if parent.depth >= MAX_DEPTH:
        raise ActivityError(f"Pipelines may call each other at most {MAX_DEPTH} deep.")
    name = to_text(member(properties["pipeline"], "referenceName"))
    arguments = properties.get("parameters") or {}
    if not isinstance(arguments, dict):
        raise ActivityError("'parameters' must be an object of names and values.")
    invoker = launch.Invoker(
        "PipelineActivity", parent.pipeline_name, str(context.attempt.activity_run_id)
    )
    child = launch.prepare(
        context.execution.batch.pipeline(parent, name), arguments, invoker, context.now
    )
    if parent.is_debug:
        launch.mark_debug(child, {key: parent.debug[key] for key in INHERITED})
    child.parent_id, child.root_id = parent.run_id, parent.root_id or parent.run_id
    child.depth = parent.depth + 1
    child.keep_secrets(parent.secrets | secret_values(arguments))
    children.go_on(context, child)
    launch.show_parameters(child, hide_all=context.attempt.secure_input)
    parent.keep_secrets(child.secrets)
    context.execution.batch.launch(child)
    return child
