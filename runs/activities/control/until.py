from datetime import datetime, timedelta

from factory.definitions.times import format_timespan
from factory.expressions import Chance
from runs.activities.control import checks
from runs.activities.control.containers import end_as
from runs.engine import debug, values
from runs.engine.activity_types import ActivityError, Later, Output, control
from runs.engine.control_context import ControlContext
from runs.engine.rerun.earlier import as_before

# A loop without a Wait would otherwise fill the disk long before its timeout.
MAX_ITERATIONS = 200_000


@control("Until", container=True, check=checks.condition)
def until(context: ControlContext) -> Output | Later:
    state = context.state
    if context.first:
        timeout = values.timeout(context.properties("timeout").get("timeout"), timedelta(days=7))
        state.update(iteration=0, timeout=timeout.total_seconds())
    while outcome := context.run_body("activities", state["iteration"]):
        if debug.stops_inside(context):
            return end_as(outcome)
        context.chance = Chance(_kept_time(context))
        expression = context.activity.type_properties["expression"]
        if values.condition(context.evaluate(expression), "expression"):
            return end_as(outcome)
        _check_limits(context)
        context.run.handled_failures += bool(outcome.failure)
        context.forget(state["iteration"])
        state["iteration"] += 1
        if not context.execution.may_start():
            break
    return Later(reason=f"In iteration {state['iteration'] + 1:,}.")


def _kept_time(context: ControlContext) -> str | None:
    """An iteration that a rerun has kept is judged by the clock of its day, or a deadline in the
    expression would end the loop early."""
    inner = context.execution.attempts(context.attempt.activity_run_id, context.state["iteration"])
    if not all(map(as_before, inner.values())):
        return None
    ends = (each.state.get("kept", {}).get("ExecutionEndTime") for each in inner.values())
    return max(filter(None, ends), key=datetime.fromisoformat, default=None)


def _check_limits(context: ControlContext) -> None:
    timeout = timedelta(seconds=context.state["timeout"])
    if context.now - (context.attempt.started_at or context.now) >= timeout:
        raise ActivityError(
            f"The loop timed out after {format_timespan(timeout)}, its expression still false.",
            "TimedOut",
        )
    if context.state["iteration"] + 1 >= MAX_ITERATIONS:
        raise ActivityError(
            f"The expression is still false after {MAX_ITERATIONS:,} iterations, the limit."
        )
