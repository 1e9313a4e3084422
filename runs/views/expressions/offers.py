"""What can be written at a place, in Studio's groups."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from factory.definitions import kinds
from factory.definitions.secrets import MASK
from factory.expressions import NO_ITEM, type_name
from factory.expressions.cursor import quoted, step
from factory.expressions.functions import FUNCTIONS
from factory.expressions.preview import SECRET, Unknown
from factory.fields import storable
from runs.views.expressions import outputs
from runs.views.expressions.activity_place import ActivityPlace
from runs.views.expressions.places import SYSTEM, Place

MAX_MEMBERS = 60
# Each of these has its output read when the pane opens. Typing reaches into the others.
ACTIVITIES_OPENED = 12
_FAMILIES = {
    "strings": "Strings",
    "dates": "Dates",
    "collections": "Collections",
    "logic": "Logic",
    "arithmetic": "Arithmetic",
    "conversion": "Conversion",
    "encodings": "Conversion",
}


@dataclass(frozen=True)
class Offer:
    label: str
    text: str
    detail: str = ""
    section: str = ""
    closing: str = ""  # goes after the cursor


def members(value: Any) -> dict[str, Any]:
    if value is SECRET:
        return {}
    if isinstance(value, Unknown):
        shape = value.shape if isinstance(value.shape, dict) else {}
        return {key: value.member(key) for key in shape}
    found = value.items() if isinstance(value, Mapping) else ()
    return {key: each for key, each in found if MASK not in key and storable(key) == key}


def sample(value: Any) -> str:
    if value is SECRET or value == MASK:
        return "secure"
    if isinstance(value, Unknown):
        return type_name(value.shape).lower() if value.shape is not None else ""
    if isinstance(value, list):
        return f"array of {len(value):,}"
    if isinstance(value, Mapping):
        return "object"
    is_long = isinstance(value, str) and len(value) > 60
    return storable(json.dumps(value[:60] + "…" if is_long else value, ensure_ascii=False))


def groups(place: Place, *, opened: bool) -> dict[str, list[Offer]]:
    """With `opened`, real outputs are read for their members."""
    found: dict[str, Iterator[Offer]] = {}
    if isinstance(place, ActivityPlace):
        if place.scope.item is not NO_ITEM:
            found["Iterator"] = _tree("item()", "item()", place.scope.item, "")
        found["Activity outputs"] = _activities(place, opened)
    found["Parameters"] = _parameters(place)
    if isinstance(place, ActivityPlace):
        found["Variables"] = (
            Offer(name, f"variables({quoted(name)})", each.type)
            for name, each in place.variables.items()
        )
        found["System variables"] = (
            Offer(name, f"pipeline().{name}", meaning) for name, meaning in SYSTEM.items()
        )
    found["Functions"] = _functions()
    return {title: list(offers) for title, offers in found.items()}


def context_functions(place: Place) -> list[Offer]:
    """Those that lead on to names."""
    if not isinstance(place, ActivityPlace):
        return [Offer(name, name) for name in (_own(place), "pipeline()")]
    return [
        Offer("pipeline()", "pipeline()"),
        Offer("activity(name)", "activity('", closing="')"),
        Offer("variables(name)", "variables('", closing="')"),
        Offer("trigger()", "trigger()"),
    ]


def _own(place: Place) -> str:
    return "pipeline().parameters" if place.kind == kinds.PIPELINE else f"{place.kind}()"


def _parameters(place: Place) -> Iterator[Offer]:
    for name, value in place.arguments.items():
        yield Offer(name, _own(place) + step(name), sample(value) or place.parameters[name].type)
    for name, value in place.global_values.items():
        text = f"pipeline().globalParameters{step(name)}"
        yield Offer(name, text, sample(value), "Global parameters")


def _activities(place: ActivityPlace, opened: bool) -> Iterator[Offer]:
    for index, node in enumerate(place.readable):
        name = node.activity.name
        start = f"activity({quoted(name)})"
        if opened and index < ACTIVITIES_OPENED and place.scope.activity:
            output = place.scope.activity(name)["output"]
        else:
            output = outputs.expected(node.activity, place.siblings, "")
        yield from islice(_tree("output", f"{start}.output", output, name), MAX_MEMBERS)
        yield Offer("status", f"{start}.status", section=name)
        yield Offer("error.message", f"{start}.error.message", section=name)


def _tree(label: str, text: str, value: Any, section: str, depth: int = 2) -> Iterator[Offer]:
    yield Offer(label, text, sample(value), section)
    for key, each in islice(members(value).items(), MAX_MEMBERS if depth else 0):
        if key not in outputs.BILLING:
            yield from _tree(label + step(key), text + step(key), each, section, depth - 1)


def _functions() -> Iterator[Offer]:
    found = [(each.body.__module__.rpartition(".")[2], each) for each in FUNCTIONS.values()]
    order = [*_FAMILIES, *(family for family, _ in found)]
    for family, each in sorted(found, key=lambda pair: order.index(pair[0])):
        if family != "context":
            section = _FAMILIES.get(family, family.capitalize())
            text, closing = (f"{each.name}(", ")") if each.required else (f"{each.name}()", "")
            yield Offer(str(each), text, section=section, closing=closing)
