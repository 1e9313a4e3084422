"""A pipeline's activities in an order in which they can run, worked out once per version."""

import uuid
from dataclasses import dataclass, field
from functools import lru_cache
from graphlib import TopologicalSorter

from factory.definitions.checks.activities import missing_settings
from factory.definitions.pipelines import Activity, Condition
from factory.models import key_of
from runs.models import pipeline_of


@dataclass(eq=False)
class Node:
    activity: Activity
    key: str
    # Upstream activities by key, each with the conditions of which one must hold.
    needs: list[tuple[str, list[Condition]]]
    unknown_needs: list[str]
    faults: list[str]  # settings that a draft lacks
    # What `activity('x')` may name here: whatever is sure to have ended before this starts.
    visible: frozenset[str]
    inner_keys: frozenset[str]
    bodies: dict[str, list["Node"]] = field(default_factory=dict)


@lru_cache(maxsize=1024)
def plan_of(version_id: uuid.UUID) -> list[Node]:
    return _plan(pipeline_of(version_id).activities, frozenset())


def _plan(activities: list[Activity], visible_outside: frozenset[str]) -> list[Node]:
    by_key = {key_of(activity.name): activity for activity in activities}
    upstream = {
        key: [key_of(d.activity) for d in activity.depends_on if key_of(d.activity) in by_key]
        for key, activity in by_key.items()
    }
    nodes: dict[str, Node] = {}
    for key in TopologicalSorter(upstream).static_order():
        activity = by_key[key]
        visible = visible_outside.union(
            upstream[key], *(nodes[up].visible | nodes[up].inner_keys for up in upstream[key])
        )
        nodes[key] = Node(
            activity,
            key,
            needs=[
                (key_of(dependency.activity), dependency.dependency_conditions)
                for dependency in activity.depends_on
                if key_of(dependency.activity) in by_key
            ],
            unknown_needs=[
                d.activity for d in activity.depends_on if key_of(d.activity) not in by_key
            ],
            faults=[f"{path} {fault}" for path, fault in missing_settings(activity).items()],
            visible=visible,
            inner_keys=frozenset(key_of(inner.name) for inner in activity.walk()) - {key},
            bodies={name: _plan(body, visible) for name, body in activity.bodies.items()},
        )
    return list(nodes.values())
