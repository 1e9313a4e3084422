"""What each gesture on the canvas does to a pipeline's document. All else in it stays."""

from collections.abc import Collection
from copy import deepcopy
from graphlib import CycleError, TopologicalSorter
from typing import Any

from factory.authoring.activities import Body, Place, everywhere, name_in, place_of
from factory.definitions import limits
from factory.definitions.base import Json, member
from factory.definitions.documents import Steps
from factory.definitions.names import free_name
from factory.definitions.pipelines import Condition
from factory.definitions.renaming import rename_activity
from factory.errors import Refused
from factory.ui.json_patch import at, put


def add(document: Json, body: Body, activities: list[Json]) -> None:
    _list_at(document, body.steps).extend(activities)
    if sum(1 for _ in everywhere(document)) > limits.ACTIVITIES:
        raise Refused(f"A pipeline holds at most {limits.ACTIVITIES:,} activities.")


def conditions(place: Place) -> dict[str, list[Condition]]:
    """On what it waits, by the key of each activity. What is malformed is left to the checks."""
    found: dict[str, list[Condition]] = {}
    for dependency in _dependencies(place.activity):
        written = member(dependency, "dependencyConditions")
        words = {str(x).strip().casefold() for x in written} if isinstance(written, list) else ()
        chosen = [x for x in Condition if x.casefold() in words] if words else [Condition.SUCCEEDED]
        found.setdefault(_upstream(dependency), []).extend(chosen)
    return found


def link(
    document: Json, source: str, target: str, on: Condition | None, off: Condition | None
) -> None:
    """Make `target` wait for `source` on one more condition, one fewer, or another."""
    before, after = place_of(document, source), place_of(document, target)
    key = before.name.casefold()
    if before.body.steps != after.body.steps:
        raise Refused(f"{after.name} can only wait for an activity beside it.")
    had = conditions(after).get(key, [])
    if on and not had:
        _refuse_cycle(document, before, after)
    entries = [each for each in _dependencies(after.activity) if _upstream(each) == key]
    wanted = list(dict.fromkeys([*(each for each in had if each != off), *([on] if on else [])]))
    if set(wanted) == set(had):
        return
    _drop(after.activity, entries[1:] if wanted else entries)
    if wanted and entries:
        put(entries[0], "dependencyConditions", [each.value for each in wanted])
    elif wanted:
        dependency = {"activity": before.name, "dependencyConditions": [x.value for x in wanted]}
        _list_at(after.activity, ("dependsOn",)).append(dependency)


def remove(document: Json, names: Collection[str]) -> None:
    for name in names:
        place = place_of(document, name)
        del at(document, place.body.steps)[place.steps[-1]]
        for other in place.body.places(document):
            waits = _dependencies(other.activity)
            _drop(other.activity, [each for each in waits if _upstream(each) == name.casefold()])


def switch(document: Json, names: Collection[str]) -> None:
    """Deactivate them, or activate them if all are inactive."""
    places = [place_of(document, name) for name in names]
    activating = all(place.is_inactive for place in places)
    for place in places:
        mark = member(place.activity, "onInactiveMarkAs") or "Succeeded"
        put(place.activity, "state", None if activating else "Inactive")
        put(place.activity, "onInactiveMarkAs", None if activating else mark)


def copied(document: Json, names: Collection[str]) -> list[Json]:
    """The activities, with only the dependencies among themselves."""
    keys = {name.casefold() for name in names}
    activities = [deepcopy(place_of(document, name).activity) for name in names]
    for activity in activities:
        _drop(activity, [each for each in _dependencies(activity) if _upstream(each) not in keys])
    return activities


def paste(document: Json, body: Body, activities: list[Json]) -> list[str]:
    """A name that is taken gets a number, also wherever the pasted activities use it."""
    clip = {"properties": {"activities": activities}}
    present = {place.name.casefold() for place in everywhere(document)}
    for name in [place.name for place in everywhere(clip)]:
        if name.casefold() in present:
            taken = [*present, *(place.name for place in everywhere(clip))]
            rename_activity(clip, name, free_name(f"{name}_copy", taken))
    pasted = clip["properties"]["activities"]
    add(document, body, pasted)
    return [name_in(each, "name") for each in pasted]


def _dependencies(activity: Json) -> list[Json]:
    written = member(activity, "dependsOn")
    return [each for each in written if isinstance(each, dict)] if isinstance(written, list) else []


def _upstream(dependency: Json) -> str:
    return name_in(dependency, "activity").casefold()


def _drop(activity: Json, dependencies: list[Json]) -> None:
    for dependency in dependencies:
        member(activity, "dependsOn").remove(dependency)


def _refuse_cycle(document: Json, source: Place, target: Place) -> None:
    needs = {each.name.casefold(): set(conditions(each)) for each in target.body.places(document)}
    needs[target.name.casefold()].add(source.name.casefold())
    try:
        TopologicalSorter(needs).prepare()
    except CycleError:
        message = f"{target.name} cannot wait for {source.name}, as that would close a circle."
        raise Refused(message) from None


def _list_at(value: Any, steps: Steps) -> list[Any]:
    """What is absent on the way is made. What has another shape is not replaced."""
    for index, step in enumerate(steps, 1):
        if at(value, (step,)) is None and isinstance(value, dict):
            put(value, str(step), [] if index == len(steps) else {})
        value = at(value, (step,))
    if not isinstance(value, list):
        raise Refused(f"'{steps[-1]}' is not an array here. Mend it in the JSON view.")
    return value
