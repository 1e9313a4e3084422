from datetime import timedelta

from factory.definitions.times import format_timespan
from runs.activities import values
from runs.activities.base import ActivityError, Later, Output, control
from runs.activities.containers import end_as
from runs.engine.turn import Turn

# A loop without a Wait would otherwise fill the disk long before its timeout.
MAX_ITERATIONS = 200_000


@control("Until", container=True)
def until(turn: Turn) -> Output | Later:
    state = turn.state
    if turn.first:
        timeout = values.timeout(turn.properties("timeout").get("timeout"), timedelta(days=7))
        state.update(iteration=0, timeout=timeout.total_seconds())
    while outcome := turn.run_body("activities", state["iteration"]):
        expression = turn.activity.type_properties["expression"]
        if values.condition(turn.evaluate(expression), "expression"):
            return end_as(outcome)
        _check_limits(turn)
        turn.forget(state["iteration"])
        state["iteration"] += 1
        if not turn.execution.may_start():
            break
    return Later(reason=f"In iteration {state['iteration'] + 1:,}.")


def _check_limits(turn: Turn) -> None:
    timeout = timedelta(seconds=turn.state["timeout"])
    if turn.now - (turn.attempt.started_at or turn.now) >= timeout:
        raise ActivityError(
            f"The loop timed out after {format_timespan(timeout)}, its expression still false.",
            "TimedOut",
        )
    if turn.state["iteration"] + 1 >= MAX_ITERATIONS:
        raise ActivityError(
            f"The expression is still false after {MAX_ITERATIONS:,} iterations, the limit."
        )
