"""Changes a JSON object as little as an edit allows."""

import re
from collections.abc import Collection
from typing import Any

from factory.definitions.base import Json, member
from factory.definitions.documents import Steps

_STEP = re.compile(r"\[([0-9]{1,9})\]|([^.\[]+)")


def amend(target: Json, before: Json, after: Json, also: Collection[str] = ()) -> None:
    """Write the members that differ, and `also`.

    `before` is how the form would write `target` untouched, so a member that has not changed
    keeps its spelling, and one that the form does not know is never seen.
    """
    for key, value in after.items():
        if key not in before or before[key] != value or key in also:
            put(target, key, _with_kept_items(member(target, key), before.get(key), value))


def put(target: Json, key: str, value: Any) -> None:
    """Set a member, in the letter case that it already has. None removes it."""
    if key not in target:
        key = next((each for each in target if each.casefold() == key.casefold()), key)
    if value is None:
        target.pop(key, None)
    else:
        target[key] = value


def within(target: Json, path: tuple[str, ...]) -> Json:
    """The object at `path`, which is made if it is absent."""
    for key in path:
        if member(target, key) is None:
            put(target, key, {})
        target = member(target, key)
    return target


def _with_kept_items(written: Any, before: Any, after: Any) -> Any:
    lists = all(isinstance(each, list) for each in (written, before, after))
    if not lists or len(written) != len(before):
        return after
    return [written[before.index(item)] if item in before else item for item in after]


def spelled(document: Any, steps: Steps) -> Steps:
    """The steps in the letter case that the document has, as far as it goes."""
    found: list[str | int] = []
    for step in steps:
        if isinstance(step, str) and isinstance(document, dict) and step not in document:
            step = next((key for key in document if key.casefold() == str(step).casefold()), step)
        found.append(step)
        document = at(document, (step,))
    return tuple(found)


def at(document: Any, steps: Steps) -> Any:
    """Follow steps in any letter case; None where the way ends."""
    for step in steps:
        if isinstance(step, str):
            document = member(document, step)
        else:
            document = (
                document[step] if isinstance(document, list) and step < len(document) else None
            )
    return document


def steps_of(path: str) -> Steps:
    """The reverse of `json_path`, for keys that hold no dot or bracket."""
    return tuple(int(index) if index else key for index, key in _STEP.findall(path))
