"""New definitions and activities, and the members that follow from what they refer to."""

from collections.abc import Iterator
from copy import deepcopy
from typing import TYPE_CHECKING

from factory.definitions import kinds
from factory.definitions.base import Json, member
from factory.definitions.shapes import envelopes, write_modes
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


def settle_activity(activity: Json, siblings: "Siblings") -> list[str]:
    """Returns the keys that it removed. Raises `write_modes.Lost`, with the work half done."""
    entry = ACTIVITIES.find(member(activity, "type"))
    return _settle_root(entry, Scope(activity, siblings, frozenset([entry.type]))) if entry else []


def settle(kind: str, properties: Json, siblings: "Siblings") -> list[str]:
    if kind != kinds.DATASET:
        return []
    entry = DATASETS.find(member(properties, "type"))
    return _settle_root(entry, Scope(properties, siblings).connected(properties))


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


def _settle_root(entry: Entry | None, scope: Scope) -> list[str]:
    key = spelling(scope.root, "typeProperties")
    values = scope.root.get(key) or {}
    if not entry or not isinstance(values, dict):
        return []
    removed = list(_settle(entry.shape, values, scope))
    if values:
        scope.root[key] = values
    return removed


def _settle(shape: type[Shape], values: Json, outer: Scope) -> Iterator[str]:
    for asked in members(shape):
        key = spelling(values, asked.key)
        if not asked.part or is_computed(values.get(key)):
            continue
        scope = outer.inside(asked)
        if part := scope.parts.get(asked.part):
            if not isinstance(values.get(key), dict):
                values[key] = {}
            yield from _retype(values[key], part, asked.part, scope)
            yield from _settle(part.shape, values[key], scope)
        elif scope.is_known and isinstance(old := values.pop(key, None), dict):
            write_modes.carry(old, set())
            yield from _told(old)


def _told(dropped: Json) -> Iterator[str]:
    """The keys that a user may miss."""
    for key, value in dropped.items():
        if isinstance(value, dict) and key.casefold() in ("storesettings", "formatsettings"):
            yield from _told(value)
        elif value and key.casefold() not in ("type", "recursive"):
            yield key


def _retype(values: Json, part: Part, role: str, scope: Scope) -> list[str]:
    """What only another connector has would act unseen, so it goes. Unknown keys stay."""
    key = spelling(values, "type")
    if str(values.get(key)).casefold() == part.type.casefold():
        return []
    values[key] = part.type
    write_modes.carry(values, {each.key for each in members(part.shape)})
    foreign = {each.key.casefold() for shape in shapes_of(role) for each in members(shape)}
    foreign -= {each.key.casefold() for each in members(part.shape)}
    foreign -= {each.casefold() for each in unlisted(part.shape)}
    dropped = {each: values.pop(each) for each in list(values) if each.casefold() in foreign}
    for asked in members(part.shape):
        # A query, or a container, keeps its place under the new connector's word for it.
        for old in list(dropped):
            if any({old, asked.key} <= words for words in _SYNONYMS):
                values.setdefault(asked.key, dropped.pop(old))
    for name, value in _new(part.shape, scope).items():
        values.setdefault(spelling(values, name), value)
    return list(_told(dropped))


_SYNONYMS = (
    {"sqlReaderQuery", "oracleReaderQuery", "query"},
    {"container", "fileSystem", "bucketName"},
)
