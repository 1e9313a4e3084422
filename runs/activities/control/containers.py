"""What the activities that hold others share."""

from runs.engine.activity_types import ActivityError, Later, Output
from runs.engine.outcomes import Failure, Outcome


def inner_failure(failure: Failure) -> ActivityError:
    return ActivityError(
        "Activity failed because an inner activity failed; "
        f"Inner activity name: {failure.activity}, Error: {failure.message}",
        "ActionFailed",
    )


def end_as(outcome: Outcome | None) -> Output | Later:
    if outcome is None:
        return Later()
    if outcome.failure:
        raise inner_failure(outcome.failure)
    return {}
