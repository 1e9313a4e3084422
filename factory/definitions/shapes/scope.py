"""The connector behind an object: which parts its dataset and linked service give it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from factory.definitions import kinds
from factory.definitions.base import Json, member
from factory.definitions.documents import Steps
from factory.definitions.shapes.catalog import DATASETS, SERVICES, Entry, Part
from factory.definitions.shapes.shape import Member

if TYPE_CHECKING:
    from factory.definitions.siblings import Siblings


@dataclass(frozen=True)
class Scope:
    root: Json  # an activity, or a definition's `properties`
    siblings: "Siblings | None"
    types: frozenset[str] = frozenset()
    parts: dict[str, Part] = field(default_factory=dict)
    is_known: bool = False  # whether models describe the whole connector

    def inside(self, asked: Member) -> "Scope":
        """A member that names a dataset has that dataset's connector."""
        if not asked.of:
            return self
        dataset = self._target(kinds.DATASET, value_at(self.root, asked.of))
        return self.connected(dataset)

    def connected(self, dataset: Any, service: Entry | None = None) -> "Scope":
        linked = self._target(kinds.LINKED_SERVICE, member(dataset, "linkedServiceName"))
        service = service or SERVICES.find(member(linked, "type"))
        if service is None and linked is None:
            service = _by_location(member(dataset, "typeProperties", "location", "type"))
        found = [each for each in (service, DATASETS.find(member(dataset, "type"))) if each]
        parts = {role: part for each in found for role, part in each.parts.items()}
        types = self.types | {each.type for each in found}
        return Scope(self.root, self.siblings, types, parts, len(found) == 2)

    def _target(self, kind: str, reference: Any) -> Json | None:
        name = member(reference, "referenceName")
        if self.siblings is None or not isinstance(name, str):
            return None
        return self.siblings.properties(kind, name)


def value_at(value: Any, steps: Steps) -> Any:
    for step in steps:
        if isinstance(step, str):
            value = member(value, step)
        else:
            value = value[step] if isinstance(value, list) and step < len(value) else None
    return value


def spelling(values: Any, key: str) -> str:
    """The key as the object has it, since letter case does not count."""
    if not isinstance(values, dict) or key in values:
        return key
    return next((each for each in values if each.casefold() == key.casefold()), key)


def _by_location(name: Any) -> Entry | None:
    located = (each for each in SERVICES if "location" in each.parts)
    return next((each for each in located if each.parts["location"].type == name), None)
