"""The spelling of the activity types that Headrace knows, and which of them hold others."""

from functools import cache

from factory.definitions.shapes.catalog import ACTIVITIES
from factory.definitions.shapes.shape import members

LOOPS = ("ForEach", "Until")
BRANCHES = ("IfCondition", "Switch")

# The lists of activities that each container holds, beside a Switch's cases.
BODIES = {
    "ForEach": ("activities",),
    "Until": ("activities",),
    "IfCondition": ("ifTrueActivities", "ifFalseActivities"),
    "Switch": ("defaultActivities",),
}


def azure_nests(inner: str, around: str) -> bool:
    return not (inner in (*LOOPS, "Validation") or (inner in BRANCHES and around in BRANCHES))


def canonical_type(name: str) -> str:
    entry = ACTIVITIES.find(name)
    return entry.type if entry else name


def canonical_key(activity_type: str, key: str) -> str:
    entry = ACTIVITIES.find(activity_type)
    return _keys(entry.type).get(key.casefold(), key) if entry else key


@cache
def _keys(activity_type: str) -> dict[str, str]:
    entry = ACTIVITIES.find(activity_type)
    keys = {each.key.casefold(): each.key for each in (members(entry.shape) if entry else ())}
    # Microsoft's article on Switch calls it `expression`; the API calls it `on`.
    return keys | {"expression": "on"} if activity_type == "Switch" else keys
