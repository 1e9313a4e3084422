"""New definitions and activities, and the members that follow from what they refer to."""

from copy import deepcopy
from typing import TYPE_CHECKING

from factory.definitions import kinds
from factory.definitions.base import Json, member
from factory.definitions.shapes import envelopes
from factory.definitions.shapes.catalog import (
    ACTIVITIES,
    DATASETS,
    SERVICES,
    Entry,
    Part,
    shapes_of,
)
from factory.definitions.shapes.conditions import is_computed
from factory.definitions.shapes.scope import Scope, spelling
from factory.definitions.shapes.shape import Shape, members, unlisted

if TYPE_CHECKING:
    from factory.definitions.siblings import Siblings


def new_activity(type: str, name: str) -> Json:
    """It has no `userProperties`, which would mark it as Studio's and turn errors to warnings."""
    entry = ACTIVITIES.find(type)
    activity: Json = {"name": name, "type": entry.type if entry else type, "dependsOn": []}
    if policy := _new(envelopes.policy_of(entry), Scope({}, None)):
        activity["policy"] = policy
    return _with_settings(activity, entry)


def new_linked_service(type: str, name: str) -> Json:
    entry = SERVICES.find(type)
    properties = _with_settings({"type": entry.type if entry else type}, entry)
    return {"name": name, "properties": properties}


def new_dataset(type: str, name: str, linked_service_name: str, linked_service_type: str) -> Json:
    entry = DATASETS.find(type)
    linked = {"referenceName": linked_service_name, "type": "LinkedServiceReference"}
    properties = {"type": entry.type if entry else type, "linkedServiceName": linked}
    _with_settings(properties, entry)
    scope = Scope(properties, None).connected(properties, SERVICES.find(linked_service_type))
    _settle_root(entry, scope)
    return {"name": name, "properties": properties}


def settle_activity(activity: Json, siblings: "Siblings") -> None:
    if entry := ACTIVITIES.find(member(activity, "type")):
        _settle_root(entry, Scope(activity, siblings, frozenset([entry.type])))


def settle(kind: str, properties: Json, siblings: "Siblings") -> None:
    if kind == kinds.DATASET:
        entry = DATASETS.find(member(properties, "type"))
        _settle_root(entry, Scope(properties, siblings).connected(properties))


def _with_settings(root: Json, entry: Entry | None) -> Json:
    scope = Scope(root, None, frozenset([entry.type] if entry else []))
    root["typeProperties"] = _new(entry.shape, scope) if entry else {}
    return root


def _new(shape: type[Shape], scope: Scope) -> Json:
    values: Json = {}
    for asked in members(shape):
        if asked.new is not None and (asked.when is None or asked.when(values, scope.types)):
            (scope.root if asked.outer else values)[asked.key] = deepcopy(asked.new)
    return values


def _settle_root(entry: Entry | None, scope: Scope) -> None:
    key = spelling(scope.root, "typeProperties")
    values = scope.root.get(key) or {}
    if entry and isinstance(values, dict):
        _settle(entry.shape, values, scope)
        if values:
            scope.root[key] = values


def _settle(shape: type[Shape], values: Json, outer: Scope) -> None:
    for asked in members(shape):
        key = spelling(values, asked.key)
        if not asked.part or is_computed(values.get(key)):
            continue
        scope = outer.inside(asked)
        if part := scope.parts.get(asked.part):
            if not isinstance(values.get(key), dict):
                values[key] = {}
            _retype(values[key], part, asked.part, scope)
            _settle(part.shape, values[key], scope)
        elif scope.is_known:
            values.pop(key, None)


def _retype(values: Json, part: Part, role: str, scope: Scope) -> None:
    """What only another connector has would act unseen, so it goes. Unknown keys stay."""
    key = spelling(values, "type")
    if str(values.get(key)).casefold() == part.type.casefold():
        return
    values[key] = part.type
    foreign = {each.key.casefold() for shape in shapes_of(role) for each in members(shape)}
    foreign -= {each.key.casefold() for each in members(part.shape)}
    foreign -= {each.casefold() for each in unlisted(part.shape)}
    dropped = {each: values.pop(each) for each in list(values) if each.casefold() in foreign}
    for asked in members(part.shape):
        # A query, or a container, keeps its place under the new connector's word for it.
        for old, value in dropped.items():
            if any({old, asked.key} <= words for words in _SYNONYMS):
                values.setdefault(asked.key, value)
    for name, value in _new(part.shape, scope).items():
        values.setdefault(spelling(values, name), value)


_SYNONYMS = (
    {"sqlReaderQuery", "oracleReaderQuery", "query"},
    {"container", "fileSystem", "bucketName"},
)
