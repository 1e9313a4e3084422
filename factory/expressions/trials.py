"""Trying an expression outside a run, against a context written as JSON."""

from typing import Any

from .errors import ExpressionError, quote, suggestion
from .scope import NO_ITEM, Scope
from .values import MISSING, Object, describe, find_member, no_member

_OBJECTS = (
    *("parameters", "globalParameters", "pipeline", "variables"),
    *("activities", "dataset", "linkedService", "trigger"),
)
_KEYS = (*_OBJECTS, "item", "now")


def scope_from(context: Any) -> Scope:
    _check(context)
    activities = context.get("activities") or {}

    def activity(name: str) -> Object:
        found = find_member(activities, name)
        if found is MISSING:
            raise no_member("activity", name, activities)
        return {"output": None, "error": None, **found}

    return Scope(
        pipeline={
            "parameters": context.get("parameters") or {},
            "globalParameters": context.get("globalParameters") or {},
            **(context.get("pipeline") or {}),
        },
        variables=context.get("variables"),
        activity=activity,
        item=context.get("item", NO_ITEM),
        dataset=context.get("dataset"),
        linked_service=context.get("linkedService"),
        trigger=context.get("trigger"),
        now=context.get("now"),
    )


def _check(context: Any) -> None:
    _expect("The context", context, dict)
    for key, value in context.items():
        if key not in _KEYS:
            hint = suggestion(key, _KEYS) or f" Its keys are {', '.join(_KEYS)}."
            raise ExpressionError(f"The context has no key {quote(key)}.{hint}")
        if key != "item" and value is not None:
            _expect(f"The context's '{key}'", value, dict if key in _OBJECTS else str)
    for name, activity in (context.get("activities") or {}).items():
        _expect(f"The activity {quote(name)}", activity, dict)


def _expect(what: str, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        raise ExpressionError(f"{what} must be {describe(kind())}, not {describe(value)}.")
