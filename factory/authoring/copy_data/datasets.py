"""The dataset of each end, and the values that an activity gives it."""

from functools import cache

from factory.authoring.copy_data.answers import End, Files, Table
from factory.authoring.copy_data.templates import expression, quoted, value
from factory.connectors.databases.names import unquoted
from factory.connectors.files.datasets import CONTAINER_KEYS
from factory.definitions import shapes
from factory.definitions.base import Json
from factory.definitions.kinds import DATASET
from factory.definitions.siblings import Siblings


def place_of(end: End, where: Table | Files) -> dict[str, str]:
    """By the names that the dataset's parameters would have."""
    if isinstance(where, Table):
        return {"schema": where.schema, "table": where.name}
    if not container_key(end):
        return {"folder": where.folder, "file": where.name}
    container, _, folder = where.folder.partition("/")
    return {"container": container, "folder": folder, "file": where.name}


def dataset(name: str, end: End, fixed: Json, parameters: list[str]) -> Json:
    """`fixed` and `parameters` together say where it is, by the names of `place_of`."""
    document = _new(name, end)
    properties = document["properties"]
    place = fixed | {key: expression(f"@dataset().{key}") for key in parameters}
    if parameters:
        properties["parameters"] = {key: {"type": "String"} for key in parameters}
    settings = properties.setdefault("typeProperties", {})
    if end.dialect:
        keys = {"schema": "schema", "table": _key_among(end, ("table", "tableName"))}
    else:
        settings.update(end.options)
        settings = settings["location"]
        keys = {"container": container_key(end), "folder": "folderPath", "file": "fileName"}
    settings.update({key: place[part] for part, key in keys.items() if part in place})
    return document


def dataset_at(end: End, where: Table | Files) -> Json:
    """For looking at it."""
    is_quoted = isinstance(where, Table) and needs_quotes(where)
    place = {
        key: value(*quoted(end.dialect, text)) if is_quoted else value(text)
        for key, text in place_of(end, where).items()
        if text
    }
    return dataset("Copy data", end, place, [])


def needs_quotes(table: Table) -> bool:
    """A dataset strips quotes and blanks from its names, and splits a lone one at its dots."""
    is_split = not table.schema and "." in table.name
    return is_split or any(unquoted(name.strip()) != name for name in (table.schema, table.name))


def container_key(end: End) -> str:
    """Empty for a store that has only folders."""
    return _key_among(end, CONTAINER_KEYS)


def has_schemas(end: End) -> bool:
    return bool(_key_among(end, ("schema",)))


def _key_among(end: End, keys: tuple[str, ...]) -> str:
    return next((key for key in keys if key in _offered(end.service_type)), "")


@cache
def _offered(service_type: str) -> frozenset[str | int]:
    """The keys that the form of one of its datasets has."""
    service = {"name": "any", "properties": {"type": service_type}}
    properties = _new("any", End("any", service_type))["properties"]
    settings = shapes.settings_of(DATASET, properties, Siblings.of(linkedService=[service]))
    return frozenset(each.steps[-1] for each in settings if each.steps[0] == "typeProperties")


def _new(name: str, end: End) -> Json:
    type_name = end.format or shapes.dataset_types(end.service_type)[0].type
    return shapes.new_dataset(type_name, name, end.service, end.service_type)
