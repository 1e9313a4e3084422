"""Tells the catalog what an activity is sure to be refused."""

from typing import TYPE_CHECKING

from factory.definitions.base import Json
from factory.definitions.pipelines import Activity
from factory.expressions import ExpressionError
from factory.expressions.foreseeing import foresee
from runs.engine import activity_types
from runs.engine.activity_types import ActivityError, Task
from runs.engine.prospect import Prospect

if TYPE_CHECKING:
    from factory.connectors.foresight import Foresight


def check(activity: Activity, foreseen: Json, foresight: "Foresight") -> None:
    kind = activity_types.find(activity.type)
    if kind is None:
        foresight.note(f"Headrace cannot execute activities of type {activity.type}.")
        return
    try:
        if isinstance(kind, Task):
            policy = activity.policy
            foresee(
                [policy.timeout, policy.retry, policy.retry_interval_in_seconds], foresight.scope
            )
        if kind.check:
            kind.check(Prospect(activity, foreseen, foresight))
    except ExpressionError as error:
        foresight.note(error.reason, is_fault=True)
    except ActivityError as error:
        foresight.note(error.message, code=error.code)
