"""Places in a document that may not exist yet, and whose keys may have any letter case."""

from typing import Any, NamedTuple

from factory.definitions.base import member
from factory.definitions.documents import Steps


class Place(NamedTuple):
    steps: Steps  # as the document spells them
    value: Any
    is_blocked: bool = False  # the way ended early, at something that cannot hold the rest


def is_wrapped(value: Any, kind: str = "expression") -> bool:
    """Whether it is `{"value": text, "type": kind}`."""
    return is_typed(value, kind) and isinstance(member(value, "value"), str)


def is_typed(value: Any, kind: str) -> bool:
    return str(member(value, "type")).casefold() == kind


def find(start: Any, steps: Steps) -> Place:
    value, found = start, list[str | int]()
    for step in steps:
        holder = list if isinstance(step, int) else dict
        is_whole = is_typed(value, "expression") and member(value, "value") is not None
        if value is not None and (not isinstance(value, holder) or (found and is_whole)):
            return Place(tuple(found), value, is_blocked=True)
        step = _spelled(value, step)
        found.append(step)
        value = _child(value, step)
    return Place(tuple(found), value)


def write(start: Any, steps: Steps, value: Any) -> None:
    """Set a value, and make what leads to it."""
    step, rest = _spelled(start, steps[0]), steps[1:]
    if rest:
        inner = _child(start, step)
        if inner is None:
            inner = [] if isinstance(rest[0], int) else {}
        write(inner, rest, value)
        value = inner
    if isinstance(step, int) and step >= len(start):
        start.append(value)
    else:
        start[step] = value


def erase(start: Any, steps: Steps, floor: int) -> None:
    """Remove a value, and each object that held nothing else, below the first `floor` steps."""
    while steps:
        holder = find(start, steps[:-1]).value
        step = _spelled(holder, steps[-1])
        if _child(holder, step) is None:
            return
        del holder[step]
        steps = steps[:-1]
        if holder or len(steps) <= floor or str(steps[-1]).casefold() == "typeproperties":
            return


def _spelled(holder: Any, step: str | int) -> str | int:
    if isinstance(step, int) or not isinstance(holder, dict) or step in holder:
        return step
    return next((key for key in holder if key.casefold() == step.casefold()), step)


def _child(holder: Any, step: str | int) -> Any:
    if isinstance(holder, list) and isinstance(step, int):
        return holder[step] if step < len(holder) else None
    return holder.get(step) if isinstance(holder, dict) else None
