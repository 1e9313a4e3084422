"""The definitions that a piece of JSON names."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from factory.definitions import kinds
from factory.definitions.base import Json, member
from factory.definitions.documents import Steps, walk

# Hand-written references often leave their type out, but their place tells it.
_BY_PLACE = {
    "dataset": kinds.DATASET,
    "datasets": kinds.DATASET,
    "dependson": kinds.PIPELINE,
    "inputs": kinds.DATASET,
    "outputs": kinds.DATASET,
    "linkedservicename": kinds.LINKED_SERVICE,
    "linkedservices": kinds.LINKED_SERVICE,
    "parenttrigger": kinds.TRIGGER,
    "pipeline": kinds.PIPELINE,
    "pipelinereference": kinds.PIPELINE,
    "referencetrigger": kinds.TRIGGER,
    "store": kinds.LINKED_SERVICE,
}
# Where the name alone will do. Elsewhere such a key may be a user's own, as of a parameter.
_BARE = ("linkedservicename", "parenttrigger", "referencetrigger", "dataset", "inputs", "outputs")


class Reference(NamedTuple):
    kind: str
    name: str
    steps: Steps
    # What it gives to the parameters of what it names.
    arguments: Json


def references_in(value: Any) -> Iterator[Reference]:
    """References by a literal name. One computed by an expression is not known until it runs."""
    for steps, item in walk(value):
        name = member(item, "referenceName") if isinstance(item, dict) else None
        if not isinstance(name, str) or name.startswith("@") or "@{" in name:
            continue
        if kind := kind_at(steps, item):
            # A pipeline's arguments stand beside the reference, and all others inside it.
            given = member(_parent(value, steps) if kind == kinds.PIPELINE else item, "parameters")
            yield Reference(kind, name, steps, given if isinstance(given, dict) else {})


def kind_at(steps: Steps, item: Any, parent_type: Any = None) -> str | None:
    """The kind that a value refers to, if it is a reference or a name in place of one."""
    if not isinstance(item, str) and member(item, "referenceName") is None:
        return None
    keys = ["", "", *(step.casefold() for step in steps if isinstance(step, str))]
    above, place = keys[-2:]
    if isinstance(item, str):
        is_store = place == "store" and str(parent_type).casefold() == "azurekeyvaultsecret"
        is_setting = above in ("properties", "typeproperties", "dependson") or (
            above.endswith(("activities", "settings"))
        )
        return _BY_PLACE[place] if is_store or (place in _BARE and is_setting) else None
    declared = str(member(item, "type")).casefold().removesuffix("reference")
    return kinds.named(declared) or _BY_PLACE.get(place)


def _parent(value: Any, steps: Steps) -> Any:
    for step in steps[:-1]:
        value = value[step]
    return value
