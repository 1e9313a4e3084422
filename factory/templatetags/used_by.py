import uuid
from collections import defaultdict
from functools import lru_cache
from typing import Any

from django import template

from factory.definitions import kinds
from factory.definitions.base import member
from factory.definitions.renaming.places import Place, activities_in
from factory.definitions.renaming.references import references_of
from factory.models import Definition, document_of, key_of
from factory.views.definitions import address_of

register = template.Library()


@register.inclusion_tag("factory/used_by.html")
def used_by(definition: Definition) -> dict[str, Any]:
    factory, wanted = definition.factory, (definition.kind, definition.key)
    others = factory.definitions.exclude(pk=definition.pk).order_by("kind", "key")
    if definition.kind == kinds.TRIGGER:
        others = others.filter(kind=kinds.TRIGGER)
    users = [
        (kinds.label(kind), name, address_of(factory, kind, name), _uses(version)[wanted])
        for kind, name, version in others.values_list("kind", "name", "version_id")
        if wanted in _uses(version)
    ]
    return {"users": users}


@lru_cache(maxsize=32_768)
def _uses(version: uuid.UUID) -> dict[tuple[str, str], list[str]]:
    """For the kind and key of each definition that it names, the activities that do."""
    document, found = document_of(version), defaultdict[tuple[str, str], list[str]](list)
    activities = {x.steps: member(x.value, "name") for x in activities_in(Place.root(document))}
    for reference in references_of(document):
        steps, names = reference.name.steps, found[reference.kind, key_of(reference.name.value)]
        around = (activities.get(steps[:length]) for length in reversed(range(len(steps))))
        if (name := next(filter(None, around), None)) and name not in names:
            names.append(name)
    return dict(found)
