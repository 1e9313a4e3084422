"""What ADF's format asks of the activity types that Headrace knows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    """The keys of an activity type's `typeProperties`."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    needs_linked_service: bool = False


_HTTP = ("headers", "body", "authentication")
_STORE = ("storeSettings", "formatSettings")
_PROCEDURE = ("storedProcedureName",), ("storedProcedureParameters",)

SHAPES = {
    "AppendVariable": Shape(("variableName",), ("value",)),
    "AzureFunctionActivity": Shape(("functionName", "method"), _HTTP, needs_linked_service=True),
    "Copy": Shape(("source", "sink"), ("translator", "enableSkipIncompatibleRow")),
    "Custom": Shape(("command",), ("extendedProperties",)),
    "Delete": Shape(("dataset",), (*_STORE, "recursive", "enableLogging")),
    "ExecutePipeline": Shape(("pipeline",), ("parameters", "waitOnCompletion")),
    # ADF defines what a Fail does without its message or code, so neither is required.
    "Fail": Shape((), ("message", "errorCode")),
    "Filter": Shape(("items", "condition")),
    "ForEach": Shape(("items",), ("activities", "isSequential", "batchCount")),
    "GetMetadata": Shape(("dataset",), (*_STORE, "fieldList")),
    "IfCondition": Shape(("expression",), ("ifTrueActivities", "ifFalseActivities")),
    "Lookup": Shape(("dataset",), ("source", "firstRowOnly")),
    "Script": Shape(("scripts",), ("scriptBlockExecutionTimeout",), needs_linked_service=True),
    "SetVariable": Shape(("variableName",), ("value", "setSystemVariable")),
    "SqlPoolStoredProcedure": Shape(*_PROCEDURE),
    "SqlServerStoredProcedure": Shape(*_PROCEDURE, needs_linked_service=True),
    "Switch": Shape(("on",), ("cases", "defaultActivities")),
    "Until": Shape(("expression",), ("activities", "timeout")),
    "Validation": Shape(("dataset",), ("timeout", "sleep", "minimumSize", "childItems")),
    "Wait": Shape(("waitTimeInSeconds",)),
    "WebActivity": Shape(("url", "method"), (*_HTTP, "httpRequestTimeout", "turnOffAsync")),
    "WebHook": Shape(("url",), (*_HTTP, "method", "timeout", "reportStatusOnCallBack")),
}

LOOPS = ("ForEach", "Until")
BRANCHES = ("IfCondition", "Switch")

# The lists of activities that each container holds, beside a Switch's cases.
BODIES = {
    "ForEach": ("activities",),
    "Until": ("activities",),
    "IfCondition": ("ifTrueActivities", "ifFalseActivities"),
    "Switch": ("defaultActivities",),
}

_TYPES = {name.casefold(): name for name in SHAPES}
_KEYS = {
    name: {key.casefold(): key for key in shape.required + shape.optional}
    for name, shape in SHAPES.items()
}
# Microsoft's article on Switch calls it `expression`; the API calls it `on`.
_KEYS["Switch"]["expression"] = "on"


def canonical_type(name: str) -> str:
    return _TYPES.get(name.strip().casefold(), name)


def canonical_key(activity_type: str, key: str) -> str:
    return _KEYS.get(activity_type, {}).get(key.casefold(), key)
