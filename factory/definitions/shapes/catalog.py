"""Which model describes which type. The models are imported when they are first asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from factory.definitions.shapes.setting import Offer
from factory.definitions.shapes.shape import Shape

S = TypeVar("S", bound=type[Shape])


class Part(NamedTuple):
    """An object that follows from a connector, such as a source. It has this `type`."""

    type: str
    shape: "Model"


Model = type[Shape]


@dataclass(frozen=True)
class Entry:
    type: str
    label: str
    group: str  # without one it is not offered, as it has a successor
    shape: Model  # of its `typeProperties`
    parts: dict[str, Part] = field(default_factory=dict)

    @property
    def offer(self) -> Offer:
        return Offer(self.type, self.label, self.group)


class Catalog:
    def __init__(self, package: str) -> None:
        self._package = f"factory.definitions.shapes.{package}"
        self._added: dict[str, Entry] = {}

    def add(self, type: str, label: str, group: str = "", **parts: Part) -> Callable[[S], S]:
        def add(shape: S) -> S:
            self._added[type.casefold()] = Entry(type, label, group, shape, parts)
            return shape

        return add

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        import_module(self._package)
        return self._added

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def find(self, name: Any) -> Entry | None:
        return self._entries.get(name.strip().casefold()) if isinstance(name, str) else None


ACTIVITIES = Catalog("activities")
DATASETS = Catalog("connectors")
SERVICES = Catalog("connectors")

MOVE, GENERAL, FLOW = "Move and transform", "General", "Iteration & conditionals"
FILE, DATABASE, WEB, FORMAT = "File", "Database", "Services", "Format"
_FIRST = (MOVE, GENERAL, FLOW, FILE, DATABASE)


def shapes_of(role: str) -> list[Model]:
    """What any connector has for a part, such as "source"."""
    having = (each for each in (*DATASETS, *SERVICES) if role in each.parts)
    return list(dict.fromkeys(each.parts[role].shape for each in having))


def activity_types() -> list[Offer]:
    return _offers(ACTIVITIES)


def linked_service_types() -> list[Offer]:
    return _offers(SERVICES)


def dataset_types(linked_service_type: str) -> list[Offer]:
    service = SERVICES.find(linked_service_type)
    parts = service.parts if service else {}
    if "location" in parts:
        return [each.offer for each in DATASETS if each.group == FORMAT]
    table = DATASETS.find(parts["dataset"].type) if "dataset" in parts else None
    return [table.offer] if table else []


def _offers(catalog: Catalog) -> list[Offer]:
    def order(each: Entry) -> tuple[int, str, str]:
        rank = _FIRST.index(each.group) if each.group in _FIRST else len(_FIRST)
        return rank, each.group, each.label.casefold()

    return [each.offer for each in sorted(catalog, key=order) if each.group]
