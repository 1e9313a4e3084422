"""Tells the catalog what an activity needs that Headrace lacks."""

from collections.abc import Iterable

from factory.definitions.pipelines import Activity
from factory.definitions.siblings import Siblings
from runs.engine import activity_types
from runs.engine.activity_types import Task


def lacks(activity: Activity, siblings: Siblings) -> Iterable[str]:
    kind = activity_types.find(activity.type)
    if kind is None:
        return [f"Headrace cannot execute activities of type {activity.type}."]
    if isinstance(kind, Task) and kind.missing:
        return kind.missing(activity, siblings.properties)
    return []
