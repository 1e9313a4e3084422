"""Checking, saving and deleting one definition."""

import uuid
from functools import lru_cache

from django.db import transaction

from factory.catalog import changes, registry, unmasking
from factory.catalog.history import loads
from factory.catalog.problems import problems_of, refuse_errors, stored_siblings, subject
from factory.definitions import kinds
from factory.definitions.base import Json, Problem, describe, member
from factory.definitions.checks import check_envelope
from factory.definitions.references import references_in
from factory.definitions.siblings import Siblings
from factory.errors import Refused
from factory.fields import storable
from factory.models import Definition, Factory, document_of, key_of


class InUse(Refused):
    def __init__(self, definition: Definition, users: list[Definition]) -> None:
        # Deployment scripts match these words to order their deletes.
        message = f"The document cannot be deleted since it is referenced by {users[0].name}."
        if len(users) > 1:
            named = ", ".join(f"{kinds.label(each.kind)} '{each.name}'" for each in users)
            message += f" All that use it: {named}."
        super().__init__(message, target=definition.name)


def find(factory: Factory, kind: str, name: str) -> Definition | None:
    return factory.definitions.filter(kind=kind, key=key_of(storable(name))).first()


def check(
    factory: Factory, kind: str, name: str, document: Json, siblings: Siblings | None = None
) -> list[Problem]:
    """The errors that `save` would refuse, then the warnings. Nothing is stored."""
    if problems := check_envelope(kind, document):
        return problems
    document, lost = _unmasked(factory, kind, name, document, find(factory, kind, name))
    siblings = siblings or stored_siblings(factory)
    siblings.add(kind, name, document)
    asked = {problem.path for problem in lost}
    others = problems_of(kind, name, document, siblings)
    problems = lost + [problem for problem in others if problem.path not in asked]
    inner = _name_in(document)
    if inner and key_of(inner) != key_of(name):
        problems.insert(0, Problem("name", f"must be {describe(name)}, not {describe(inner)}"))
    return problems


def save(
    factory: Factory,
    kind: str,
    name: str,
    document: Json,
    *,
    etag: object = None,
    in_place: bool = True,
    create_only: bool = False,
) -> Definition:
    """Create or replace a definition, or raise Invalid or Stale.

    Without `in_place`, a started trigger refuses to change, as it does in ADF.
    """
    what = subject(kind, storable(name))
    refuse_errors(f"The {what}", check(factory, kind, name, document), target=name)
    if not _name_in(document):
        document = {
            "name": name,
            **{key: value for key, value in document.items() if key != "name"},
        }
    with transaction.atomic():
        changes.lock(factory)
        old = find(factory, kind, name)
        if old and create_only:
            raise Refused(f"There is already a {subject(kind, old.name)}.", "Conflict", name)
        changes.check_etag(old, etag, what)
        document, lost = _unmasked(factory, kind, name, document, old)
        refuse_errors(f"The {what}", lost, target=name)
        written = changes.write(factory, kind, _name_in(document), document, old)
        definition = written or old
        assert definition is not None
        if written or not in_place:
            registry.handler(kind).saved(definition, changes.change_by_actor(in_place=in_place))
        if written and kind == kinds.FACTORY:
            changes.follow_factory_file(factory)
    return definition


@transaction.atomic
def delete(definition: Definition, *, etag: object = None, in_place: bool = True) -> None:
    """Delete a definition that nothing refers to. The history of its runs stays."""
    factory = definition.factory
    changes.lock(factory)
    current = find(factory, definition.kind, definition.name)
    changes.check_etag(current, etag, subject(definition.kind, definition.name))
    if current is None:
        return
    if users := referrers(current):
        raise InUse(current, users)
    with loads.watching(factory):
        changes.erase(current, changes.change_by_actor(in_place=in_place))
    if current.kind == kinds.FACTORY:
        changes.follow_factory_file(factory)


def referrers(definition: Definition) -> list[Definition]:
    """The other definitions that name this one."""
    others = definition.factory.definitions.exclude(pk=definition.pk).order_by("kind", "key")
    return [
        each for each in others if (definition.kind, definition.key) in _named_in(each.version_id)
    ]


@lru_cache(maxsize=32_768)
def _named_in(version_id: uuid.UUID) -> frozenset[tuple[str, str]]:
    return frozenset((x.kind, key_of(x.name)) for x in references_in(document_of(version_id)))


def _unmasked(
    factory: Factory, kind: str, name: str, document: Json, old: Definition | None
) -> tuple[Json, list[Problem]]:
    siblings = stored_siblings(factory)
    siblings.add(kind, name, document)
    return unmasking.typed(document, old.document if old else None, siblings)


def _name_in(document: Json) -> str:
    name = member(document, "name") or member(document, "properties", "name")
    return name if isinstance(name, str) else ""
