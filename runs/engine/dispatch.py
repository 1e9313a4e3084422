"""The loop's side of a task activity: hand it to the workers, time it out, try it again."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from factory.definitions.base import member
from factory.definitions.secrets import mask
from factory.definitions.times import format_timespan
from factory.expressions import ExpressionError, to_text
from runs.engine import effects, values
from runs.engine.activity_types import ActivityError, Task
from runs.engine.results import fail
from runs.models import ActivityRun, ActivityStatus, Phase

if TYPE_CHECKING:
    from runs.engine.control_context import ControlContext

DEFAULT_TIMEOUT = timedelta(hours=12)
MAX_RESTARTS = 3


def start(context: "ControlContext", task: Task) -> None:
    attempt, policy = context.attempt, context.activity.policy
    properties, named = context.properties(), references(context)
    timeout, retry, interval = context.evaluate(
        [policy.timeout, policy.retry, policy.retry_interval_in_seconds]
    )
    if task.own_timeout:
        timeout = properties.get("timeout")
    attempt.state = {
        **(attempt.state or {}),
        "references": named,
        "timeout": values.timeout(timeout, task.own_timeout or DEFAULT_TIMEOUT).total_seconds(),
        "retry": int(values.number(retry, "retry", 0, least=0, most=10_000)),
        "interval": values.number(interval, "retryIntervalInSeconds", 30, least=0, most=86_400),
    }
    if context.gaps:
        attempt.state["gaps"] = sorted(context.gaps)
    attempt.linked_service_name = to_text(member(named.get("linkedServiceName"), "referenceName"))
    _hand_over(attempt, context)


def references(context: "ControlContext") -> dict[str, Any]:
    """The activity's linked service and datasets, with their parameters evaluated."""
    activity = context.activity
    given = {
        "linkedServiceName": activity.linked_service_name,
        "inputs": activity.inputs,
        "outputs": activity.outputs,
    }
    return dict(context.evaluate({key: value for key, value in given.items() if value}))


def resume(context: "ControlContext") -> None:
    attempt, now = context.attempt, context.now
    if not attempt.finished:
        due = attempt.callback is not None or (attempt.wake_at and attempt.wake_at <= now)
        if attempt.deadline and attempt.deadline <= now:
            limit = format_timespan(timedelta(seconds=attempt.state["timeout"]))
            error = ActivityError(f"The activity timed out after {limit}.", "TimedOut")
            fail(attempt, error, now, status=ActivityStatus.TIMED_OUT)
        elif attempt.phase == Phase.LOOP and due:
            _hand_over(attempt, context)
        else:
            return
        context.execution.batch.touch(attempt)
    if not attempt.finished or attempt.reused:
        return
    if successor := _next_attempt(context):
        context.execution.add(successor)
    if attempt.status == ActivityStatus.INTERRUPTED and attempt.effect:
        effects.disclose(attempt, starts_again=successor is not None)
        context.execution.batch.touch(attempt)


def _hand_over(attempt: ActivityRun, context: "ControlContext") -> None:
    if attempt.deadline is None:  # else it only paused, between two polls say
        attempt.status, attempt.reason = ActivityStatus.QUEUED, "Waiting for a free worker."
        attempt.started_at, attempt.timeout = None, attempt.state["timeout"]
    attempt.phase, attempt.wake_at = Phase.READY, None
    attempt.family = context.run.root_id or context.run.run_id


def _next_attempt(context: "ControlContext") -> ActivityRun | None:
    last, now = context.attempt, context.now
    restart = (
        last.status == ActivityStatus.INTERRUPTED
        and last.interruptions < MAX_RESTARTS
        and effects.is_harmless(last, context.run)
    )
    retry = last.retryable and not last.sole_copy and last.retry_attempt < last.state["retry"]
    if not (restart or retry):
        return None
    attempt = ActivityRun(
        run_id=last.run_id,
        container_id=last.container_id,
        iteration=last.iteration,
        name=last.name,
        type=last.type,
        linked_service_name=last.linked_service_name,
        input=context.input,
        user_properties=last.user_properties,
        mocked=last.mocked,
        secure_input=last.secure_input,
        secure_output=last.secure_output,
        retry_attempt=last.retry_attempt,
        interruptions=last.interruptions,
        state={"first": str(last.activity_run_id), **last.state},
    )
    if restart:
        # It goes on from its last pause, so that a lost poll does not repeat the first request.
        attempt.interruptions += 1
        attempt.callback = last.callback if "task" in last.state else None
        _hand_over(attempt, context)
    else:
        attempt.retry_attempt += 1
        attempt.state = {key: value for key, value in attempt.state.items() if key != "task"}
        attempt.status = ActivityStatus.QUEUED
        attempt.wake_at = (last.ended_at or now) + timedelta(seconds=last.state["interval"])
        attempt.reason = (
            f"Retry {attempt.retry_attempt} of {last.state['retry']} starts "
            f"{last.state['interval']:g} seconds after the failure."
        )
    return attempt


def user_properties(context: "ControlContext") -> dict[str, Any]:
    """These only label a run, so one that cannot be evaluated does not fail it."""
    labels = {}
    for entry in context.activity.user_properties:
        try:
            value = context.evaluate(member(entry, "value"))
        except ExpressionError as error:
            value = error.redacted
        labels[to_text(member(entry, "name"))] = mask(value, known=context.run.secrets, data=True)
    return labels
