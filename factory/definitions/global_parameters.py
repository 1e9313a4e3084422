"""Global parameters, which a Git folder keeps in its `factory/` file."""

from collections.abc import Iterable, Iterator
from typing import Any

from factory.definitions.base import Json, member
from factory.definitions.siblings import Named
from factory.definitions.values import ValueType, coerce


def declared_in(document: Any) -> Json:
    """`{name: {"type": ..., "value": ...}}`, as given."""
    declared = member(document, "properties", "globalParameters")
    return declared if isinstance(declared, dict) else {}


def with_declared(document: Json, declared: Any) -> Json:
    properties = document.get("properties")
    others = properties if isinstance(properties, dict) else {}
    return {**document, "properties": {**others, "globalParameters": declared}}


def governing(factory_files: Named, factory_name: str) -> tuple[str, Json] | None:
    """Repositories often hold a factory file for each environment. This is the one that counts."""
    return min(
        factory_files,
        key=lambda file: (
            member(file[1], "properties", "globalParameters") is None,
            file[0].casefold() != factory_name.casefold(),
            file[0].casefold(),
        ),
        default=None,
    )


def values_of(declared: Json) -> Json:
    """What `pipeline().globalParameters` gives. A value that misfits its type stays as written."""
    return dict(_values(declared.items()))


def _values(declared: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for name, declaration in declared:
        value = member(declaration, "value")
        try:
            yield name, coerce(ValueType(member(declaration, "type")), value)
        except ValueError:
            yield name, value
