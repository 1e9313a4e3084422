"""A pipeline's activities in an order in which they can run, worked out once per version."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from graphlib import TopologicalSorter
from typing import Any

from factory.definitions.activity_types import BODIES
from factory.definitions.checks.activities import missing_settings
from factory.definitions.documents import walk
from factory.definitions.pipelines import Activity, Condition
from factory.definitions.secrets import unset_secrets
from factory.expressions import references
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
    upstream: list["Node"] = field(default_factory=list)
    # A Wait that may be all that makes a variable's reader come after its writer.
    paces: bool = False

    def walk(self) -> Iterator["Node"]:
        yield self
        for body in self.bodies.values():
            for node in body:
                yield from node.walk()

    @property
    def own(self) -> dict[str, Any]:
        """The settings of this activity itself, and not of those inside it."""
        activity = self.activity
        inner = (*BODIES.get(activity.type, ()), "cases")
        return {
            "typeProperties": {k: v for k, v in activity.type_properties.items() if k not in inner},
            "linkedServiceName": activity.linked_service_name,
            "inputs": activity.inputs,
            "outputs": activity.outputs,
        }

    @cached_property
    def unset_secrets(self) -> list[str]:
        return unset_secrets(self.own)

    @cached_property
    def reads(self) -> set[tuple[str, str]]:
        """The kind and key of each parameter, variable and so on that its expressions name."""
        texts = (text for _, text in walk(self.own) if isinstance(text, str) and "@" in text)
        return {(kind, key_of(name)) for text in texts for kind, name in references(text)}

    @cached_property
    def variables_read(self) -> set[str]:
        return {key for kind, key in self.reads if kind == "variables"}

    @property
    def variable_written(self) -> str | None:
        name = self.activity.type_properties.get("variableName")
        return key_of(name) if isinstance(name, str) else None

    @cached_property
    def carries_variables(self) -> bool:
        """Whether one pass through this loop can see what another has set."""
        written = {each.variable_written for each in self.walk()}
        return any(each.variables_read & written for each in self.walk() if each is not self)


@lru_cache(maxsize=1024)
def plan_of(version_id: uuid.UUID) -> list[Node]:
    plan = arrange(pipeline_of(version_id).activities)
    _find_pacing_waits([each for node in plan for each in node.walk()])
    return plan


def _find_pacing_waits(nodes: list[Node]) -> None:
    waits = [node for node in nodes if node.activity.type == "Wait"]
    writers = [node for node in nodes if node.variable_written]
    for reader in nodes if waits and writers else ():
        for writer in writers:
            ordered = (
                writer is reader
                or writer.key in reader.visible | reader.inner_keys
                or reader.key in writer.visible
            )
            if not ordered and writer.variable_written in reader.variables_read:
                for wait in waits:
                    wait.paces |= wait.key in reader.visible ^ writer.visible


def arrange(
    activities: list[Activity], visible_outside: frozenset[str] = frozenset()
) -> list[Node]:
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
            bodies={name: arrange(body, visible) for name, body in activity.bodies.items()},
            upstream=[nodes[up] for up in upstream[key]],
        )
    return list(nodes.values())
