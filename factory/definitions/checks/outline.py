"""A pipeline's activities with their JSON paths, read so that one fault hides no other."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from factory.definitions import limits
from factory.definitions.activity_types import BODIES
from factory.definitions.base import Json, Problem, describe, member, problems_from
from factory.definitions.pipelines import Activity


@dataclass(eq=False)
class Node:
    activity: Activity
    written: Json
    path: str
    parent: "Node | None"
    bodies: list[list["Node"]] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.activity.name.casefold()

    @property
    def containers(self) -> list["Node"]:
        return [self.parent, *self.parent.containers] if self.parent else []

    @property
    def is_active(self) -> bool:
        return not any(node.activity.inactive for node in (self, *self.containers))

    @property
    def own_json(self) -> Json:
        """What may hold expressions and references, without the activities inside."""
        activity = self.activity
        inner = (*BODIES.get(activity.type, ()), *["cases"] * (activity.type == "Switch"))
        return {
            "typeProperties": {k: v for k, v in activity.type_properties.items() if k not in inner},
            "policy": activity.policy.model_dump(by_alias=True),
            "linkedServiceName": activity.linked_service_name,
            "inputs": activity.inputs,
            "outputs": activity.outputs,
            "userProperties": activity.user_properties,
        }

    def fault(self, path: str, message: str) -> Problem:
        """An error, except in an activity that Studio saved, as its `userProperties` show.

        Studio commits unfinished work to Git, and one draft must not keep a repository out.
        """
        if "user_properties" in self.activity.model_fields_set:
            return Problem(f"{self.path}.{path}", f"{message} (unfinished in Studio)", "warning")
        return Problem(f"{self.path}.{path}", message)

    def walk(self) -> Iterator["Node"]:
        yield self
        for body in self.bodies:
            for node in body:
                yield from node.walk()


class TooMany(Exception):
    pass


class Outline:
    """Raises TooMany as soon as the limit on activities is passed."""

    def __init__(self, activities: Any) -> None:
        self.problems: list[Problem] = []
        self.bodies: list[list[Node]] = []
        self.nodes: list[Node] = []
        self._read_body(activities, "properties.activities", None)

    def _read_body(self, activities: Any, path: str, parent: Node | None) -> None:
        body: list[Node] = []
        self.bodies.append(body)
        if parent:
            parent.bodies.append(body)
        for at, raw in self._objects(activities, path):
            node = Node(self._read_activity(raw, at), raw, at, parent)
            body.append(node)
            self.nodes.append(node)
            if len(self.nodes) > limits.ACTIVITIES:
                raise TooMany
            settings, at = node.activity.type_properties, f"{at}.typeProperties"
            for key in BODIES.get(node.activity.type, ()):
                self._read_body(settings.get(key), f"{at}.{key}", node)
            if node.activity.type == "Switch":
                for case_path, case in self._objects(settings.get("cases"), f"{at}.cases"):
                    self._read_body(member(case, "activities"), f"{case_path}.activities", node)

    def _objects(self, items: Any, path: str) -> Iterator[tuple[str, Json]]:
        if not isinstance(items, list | None):
            self.problems.append(Problem(path, f"must be an array, not {describe(items)}"))
            return
        if len(items or ()) > limits.ACTIVITIES:
            raise TooMany
        for index, item in enumerate(items or ()):
            if isinstance(item, dict):
                yield f"{path}[{index}]", item
            else:
                message = f"must be an object, not {describe(item)}"
                self.problems.append(Problem(f"{path}[{index}]", message))

    def _read_activity(self, raw: Json, path: str) -> Activity:
        try:
            return Activity.model_validate(raw)
        except ValidationError as error:
            self.problems += problems_from(error, path)
            broken = {_plain(str(each["loc"][0])) for each in error.errors()}
        # The sound keys still get their checks. The path stands in for a missing name.
        sound = {k: v for k, v in raw.items() if _plain(k) not in broken and v is not None}
        return Activity.model_validate({"name": path, "type": "", **sound})


def _plain(key: str) -> str:
    return key.casefold().replace("_", "")
