import json
from typing import Any

from factory.definitions.base import member
from factory.definitions.values import ValueType, coerce
from runs.activities import values
from runs.activities.base import MAX_OUTPUT_BYTES, ActivityError, Output, control
from runs.engine.turn import Turn


@control("SetVariable", replayed=True)
def set_variable(turn: Turn) -> Output:
    given = turn.activity.type_properties
    if values.flag(given.get("setSystemVariable"), "setSystemVariable"):
        return _set_return_value(turn)
    properties = turn.properties()
    name, value = properties["variableName"], properties.get("value")
    turn.execution.variables.set(name, value)
    return {"name": name, "value": value}


def _set_return_value(turn: Turn) -> Output:
    if turn.input is None:
        entries = turn.activity.type_properties.get("value")
        turn.attempt.input = {
            "variableName": "pipelineReturnValue",
            "value": _object(turn, entries),
        }
    value = turn.input["value"]
    if len(json.dumps(value, ensure_ascii=False)) > MAX_OUTPUT_BYTES:
        raise ActivityError(f"A return value may have at most {MAX_OUTPUT_BYTES:,} characters.")
    turn.run.return_value = value
    return {"name": "pipelineReturnValue", "value": value}


def _object(turn: Turn, entries: Any) -> Any:
    if not isinstance(entries, list):
        value = turn.evaluate(entries or {})
        if not isinstance(value, dict):
            raise ActivityError('A return value is a list of {"key": ..., "value": ...}.')
        return value
    return {str(member(entry, "key")): _typed(turn, member(entry, "value")) for entry in entries}


def _typed(turn: Turn, entry: Any) -> Any:
    """The value of a {"type", "content"} pair, or of anything plainer in its place."""
    kind, content = str(member(entry, "type")).casefold(), member(entry, "content")
    if kind == "null":
        return None
    if content is None:
        return turn.evaluate(entry)
    if kind == "object":
        return _object(turn, content)
    if kind == "array" and isinstance(content, list):
        return [_typed(turn, item) for item in content]
    value = turn.evaluate(content)
    try:
        return value if kind == "expression" else coerce(ValueType(kind), value)
    except ValueError as error:
        raise ActivityError(f"A return value of type {member(entry, 'type')}: {error}.") from None
