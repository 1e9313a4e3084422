"""Where the activities are in a pipeline's document, however unfinished it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from factory.definitions.activity_types import BODIES, canonical_type
from factory.definitions.base import Json, member
from factory.definitions.documents import Steps
from factory.definitions.pipelines import case_label
from factory.errors import NotFound
from factory.ui.graph import body_label
from factory.ui.json_patch import at, spelled


@dataclass(frozen=True)
class Body:
    """A list of activities, which may not be written yet."""

    steps: Steps
    label: str = ""
    container: "Place | None" = None

    def places(self, document: Json) -> list["Place"]:
        items = at(document, self.steps)
        return [
            Place((*self.steps, index), each, self)
            for index, each in enumerate(items if isinstance(items, list) else ())
            if isinstance(each, dict)
        ]

    @property
    def title(self) -> str:
        """Unlike its steps, this stays when what stands before it is removed."""
        return f"{self.container.name}: {self.label}" if self.container else ""

    @property
    def trail(self) -> list["Body"]:
        """From the pipeline's own list down to this one."""
        return [*self.container.body.trail, self] if self.container else [self]


@dataclass(frozen=True)
class Place:
    steps: Steps
    activity: Json
    body: Body

    @property
    def name(self) -> str:
        return name_in(self.activity, "name")

    @property
    def type(self) -> str:
        return canonical_type(name_in(self.activity, "type"))

    @property
    def is_inactive(self) -> bool:
        return name_in(self.activity, "state").casefold() == "inactive"

    @property
    def bodies(self) -> list[Body]:
        lists: list[tuple[Steps, str]] = [((key,), key) for key in BODIES.get(self.type, ())]
        cases = member(self.activity, "typeProperties", "cases")
        if self.type == "Switch" and isinstance(cases, list):
            lists[:0] = [
                (("cases", index, "activities"), f"case:{case_label(member(case, 'value'))}")
                for index, case in enumerate(cases)
                if isinstance(case, dict)
            ]
        return [
            Body(
                (*self.steps, *spelled(self.activity, ("typeProperties", *steps))),
                body_label(key),
                self,
            )
            for steps, key in lists
        ]


def name_in(value: Any, key: str) -> str:
    name = member(value, key)
    return name if isinstance(name, str) else ""


def root(document: Json) -> Body:
    return Body(spelled(document, ("properties", "activities")))


def everywhere(document: Json, body: Body | None = None) -> Iterator[Place]:
    for place in (body or root(document)).places(document):
        yield place
        for inner in place.bodies:
            yield from everywhere(document, inner)


def place_of(document: Json, name: str) -> Place:
    for place in everywhere(document):
        if place.name.casefold() == name.casefold():
            return place
    raise NotFound(f"The pipeline has no activity named '{name}'.")


def find(document: Json, name: str) -> Steps:
    return place_of(document, name).steps
