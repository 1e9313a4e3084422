"""Finding one's way in raw JSON, whose keys come in any letter case and may be unfinished."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from factory.definitions.activity_types import BODIES, canonical_type
from factory.definitions.base import Json, json_path, member
from factory.definitions.documents import Steps, children

# Nothing evaluates these, whatever they look like.
_PLAIN_IN_ACTIVITY = ("name", "type", "description", "dependson")
_PLAIN_IN_PROPERTIES = (
    *("name", "type", "description", "annotations", "folder"),
    *("parameters", "variables", "activities"),
)


class Place(NamedTuple):
    """A value, with what is needed to replace it."""

    holder: Any
    steps: Steps

    @classmethod
    def root(cls, value: Any) -> "Place":
        return cls([value], (0,))

    @property
    def value(self) -> Any:
        return self.holder[self.steps[-1]]

    @property
    def key(self) -> str:
        return str(self.steps[-1]).casefold()

    @property
    def path(self) -> str:
        return json_path("", self.steps[1:])

    def set(self, value: Any) -> None:
        self.holder[self.steps[-1]] = value

    def inner(self, *keys: str) -> list["Place"]:
        """Its members or items. With keys, the places that they lead to; `*` is any item."""
        found = [Place(self.value, (*self.steps, step)) for step, _ in children(self.value)]
        if not keys:
            return found
        found = [each for each in found if keys[0] == "*" or each.key == keys[0].casefold()]
        return [last for each in found for last in each.inner(*keys[1:])] if keys[1:] else found

    def texts(self) -> Iterator["Place"]:
        if isinstance(self.value, str):
            yield self
        for each in self.inner():
            yield from each.texts()


def activities_in(root: Place) -> Iterator[Place]:
    """All activities of a document, or of a list of them, nested ones too."""
    is_list = isinstance(root.value, list)
    for activity in root.inner() if is_list else root.inner("properties", "activities", "*"):
        if isinstance(activity.value, dict):
            yield activity
            for body in _bodies(activity):
                yield from activities_in(body) if isinstance(body.value, list) else ()


def evaluated_in(root: Place) -> Iterator[Place]:
    """The texts that a run may evaluate."""
    parts = [each for each in root.inner("properties", "*") if each.key not in _PLAIN_IN_PROPERTIES]
    for activity in activities_in(root):
        kind = type_of(activity.value)
        nested = [key.casefold() for key in BODIES.get(kind, ())] + ["cases"] * (kind == "Switch")
        parts += [each for each in activity.inner("typeProperties", "*") if each.key not in nested]
        parts += [
            each
            for each in activity.inner()
            if each.key not in (*_PLAIN_IN_ACTIVITY, "typeproperties")
        ]
    return (text for part in parts for text in part.texts() if "@" in text.value)


def type_of(activity: Json) -> str:
    return canonical_type(str(member(activity, "type")))


def rename_key(target: Json, old: str, new: str) -> None:
    """The member keeps its place."""
    members = [(new if key == old else key, value) for key, value in target.items()]
    target.clear()
    target.update(members)


def _bodies(activity: Place) -> list[Place]:
    kind = type_of(activity.value)
    bodies = [x for key in BODIES.get(kind, ()) for x in activity.inner("typeProperties", key)]
    cases = activity.inner("typeProperties", "cases", "*", "activities")
    return bodies + cases * (kind == "Switch")
