"""Finding an activity by name, and running it without the rest of its pipeline."""

import json
from collections.abc import Iterator
from copy import copy
from difflib import get_close_matches
from typing import Any

from factory.definitions import kinds
from factory.definitions.base import Json, member
from factory.definitions.pipelines import Activity
from factory.errors import Refused
from factory.models import Definition, Factory, Version, key_of
from runs.models import pipeline_of

# The type of an activity that only gives a test's output. Such a one counts as not reached.
GIVEN = "Given"
LOOP = "(the item)"


def named(factory: Factory, name: str) -> list[tuple[Definition, Activity]]:
    """`name` is "pipeline/activity", or an activity of any pipeline."""
    every = [
        (pipeline, activity)
        for pipeline in factory.definitions.filter(kind=kinds.PIPELINE).order_by("key")
        for activity in pipeline_of(pipeline.version_id).walk()
    ]
    labels = [(f"{pipeline.name}/{activity.name}", activity.name) for pipeline, activity in every]
    found = [
        pair for pair, own in zip(every, labels, strict=True) if key_of(name) in map(key_of, own)
    ]
    if not found:
        close = get_close_matches(name, [each for own in labels for each in own], n=1)
        raise Refused(
            f"There is no activity '{name}'.{''.join(f' Did you mean {c!r}?' for c in close)}"
        )
    return found


def only(factory: Factory, name: str) -> tuple[Definition, Activity]:
    first, *others = named(factory, name)
    if others:
        raise Refused(
            f"Several pipelines have an activity '{name}'. Write '{first[0].name}/{name}'."
        )
    return first


def _written(value: Any) -> Iterator[Json]:
    """Each activity's own JSON, at any depth."""
    for key, inside in value.items() if isinstance(value, dict) else ():
        if key.lower().endswith(("activities", "cases")) and isinstance(inside, list):
            for each in inside:
                yield from (each, *_written(each))
        elif key.lower() == "typeproperties":
            yield from _written(inside)


def pipeline_around(
    pipeline: Definition, activity: Activity, variables: Json, earlier: list[str], item: Any
) -> Definition:
    """An unsaved definition of the same name, with the same parameters and variables."""
    own = next(
        each for each in _written(pipeline.properties) if member(each, "name") == activity.name
    )
    inner = {key: each for key, each in own.items() if key.lower() != "dependson"}
    if item is not None:
        loop = {"items": [_literal(item)], "activities": [inner]}
        inner = {"name": LOOP, "type": "ForEach", "typeProperties": loop}
    needs = [{"activity": name, "dependencyConditions": ["Completed"]} for name in earlier]
    declared = {
        key: dict(each) for key, each in (member(pipeline.properties, "variables") or {}).items()
    }
    for name, value in variables.items():
        if not (known := [each for key, each in declared.items() if key_of(key) == key_of(name)]):
            raise Refused(f"The pipeline '{pipeline.name}' has no variable named '{name}'.")
        known[0]["defaultValue"] = value
    properties = {
        "activities": [
            *({"name": name, "type": GIVEN} for name in earlier),
            inner | {"dependsOn": needs},
        ],
        "parameters": member(pipeline.properties, "parameters") or {},
        "variables": declared,
    }
    alone = copy(pipeline)
    alone.version = Version.objects.create(
        factory=pipeline.factory, document={"name": pipeline.name, "properties": properties}
    )
    return alone


def _literal(value: Any) -> Json:
    """As an expression, so that nothing in it is taken for one."""
    return {
        "type": "Expression",
        "value": "@json('{}')".format(json.dumps(value).replace("'", "''")),
    }
