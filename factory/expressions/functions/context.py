"""Functions that read the scope."""

from typing import Any

from ..errors import ExpressionError, quote
from ..scope import NO_ITEM, Scope
from ..values import MISSING, Object, find_member, no_member
from .registry import function


@function("pipeline")
def pipeline(*, scope: Scope) -> Object:
    return _available(scope.pipeline, "pipeline() is only available in a pipeline run.")


@function("variables")
def variables(name: str, *, scope: Scope) -> Any:
    return _member("variable", name, scope.variables or {})


@function("activity", "actions")
def activity(name: str, *, scope: Scope) -> Object:
    if scope.activity is None:
        raise ExpressionError(f"The activity {quote(name)} can only be read in a pipeline run.")
    return scope.activity(name)


@function("body")
def body(name: str, *, scope: Scope) -> Any:
    return _member("property", "output", activity(name, scope=scope))


@function("item")
def item(*, scope: Scope) -> Any:
    if scope.item is NO_ITEM:
        raise ExpressionError("item() is only available in a ForEach or in a Filter's condition.")
    return scope.item


@function("dataset")
def dataset(*, scope: Scope) -> Object:
    return _available(scope.dataset, "dataset() is only available in a dataset.")


@function("linkedService")
def linked_service(*, scope: Scope) -> Object:
    reason = "linkedService() is only available in a linked service."
    return _available(scope.linked_service, reason)


@function("trigger")
def trigger(*, scope: Scope) -> Object:
    return _available(
        scope.trigger,
        "trigger() and triggerBody() are only available in a trigger's definition. "
        "Pass the value to a pipeline parameter there.",
    )


@function("triggerOutputs")
def trigger_outputs(*, scope: Scope) -> Any:
    match trigger(scope=scope):
        case {"outputs": outputs}:
            return outputs
    raise ExpressionError("triggerOutputs() is only available in window and event triggers.")


@function("triggerBody")
def trigger_body(*, scope: Scope) -> Any:
    match trigger(scope=scope):
        case {"outputs": {"body": event}}:
            return event
    raise ExpressionError("triggerBody() is only available in event triggers.")


def _available(part: Object | None, reason: str) -> Object:
    if part is None:
        raise ExpressionError(reason)
    return part


def _member(what: str, name: str, members: Object) -> Any:
    value = find_member(members, name)
    if value is MISSING:
        raise no_member(what, name, members)
    return value
