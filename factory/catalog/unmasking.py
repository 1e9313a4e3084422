"""Gives what is about to be stored the secrets that its masks stand for."""

from dataclasses import replace
from typing import Any

from factory.catalog.problems import stored_siblings
from factory.definitions import kinds, secrets
from factory.definitions.base import Problem
from factory.definitions.secrets.roles import Context
from factory.definitions.siblings import Siblings
from factory.definitions.sources import Entry, Source
from factory.models import Factory

NOTHING_BEHIND = "holds a mask, but no stored secret belongs here; enter the secret"


def typed(value: Any, old: Any, siblings: Context = None) -> tuple[Any, list[Problem]]:
    """What a person saves, who can be asked for each secret that `old` does not have."""
    document, lost = secrets.fill(value, old, siblings)
    return document, [Problem(path, NOTHING_BEHIND) for path in lost]


def loaded(source: Source, factory: Factory | None) -> list[Entry]:
    """What a load stores. A secret that the factory does not have is marked as unset."""
    before, after = (stored_siblings(factory) if factory else Siblings() for _ in range(2))
    for entry in source.entries:
        after.add(entry.kind, entry.name, entry.document or {})

    def filled(entry: Entry) -> Entry:
        old = before.get(entry.kind, entry.name)
        document = secrets.restore(entry.document, old, after)
        if entry.kind == kinds.LINKED_SERVICE:
            document = secrets.with_omitted(document, old, is_exported=source.has_template)
        return replace(entry, document=document)

    return list(map(filled, source.entries))
