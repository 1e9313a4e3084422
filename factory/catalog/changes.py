"""The steps that every change shares. Callers check first, and hold a transaction."""

import uuid

from django.utils import timezone

from factory.access import audit
from factory.catalog import registry
from factory.catalog.history import revisions
from factory.catalog.problems import subject
from factory.catalog.registry import Change
from factory.definitions import documents, global_parameters
from factory.definitions.base import Json
from factory.errors import NotFound, Stale
from factory.models import Definition, Factory, Version, document_of, key_of


def lock(factory: Factory, *, every_kind: bool = False) -> None:
    """One change to a factory at a time. Runs can still be created meanwhile."""
    if not Factory.objects.select_for_update(no_key=True).filter(pk=factory.pk).exists():
        raise NotFound(f"There is no factory named '{factory}'.", code="ResourceNotFound")
    factory.refresh_from_db()
    if every_kind:
        for handler in registry.kinds.values():
            handler.lock(factory)


def check_etag(current: Factory | Definition | None, etag: object, what: str) -> None:
    """`etag` is what the caller read, `*` for any that exists, or None for no condition."""
    if not etag:
        return
    wanted = str(etag).removeprefix("W/").strip('"')
    if current is None:
        raise Stale(f"The {what} does not exist; someone may have deleted it.")
    if wanted not in ("*", str(current.etag)):
        raise Stale(
            f"The {what} has changed since you read it. Read it again, then redo your edit."
        )


def write(
    factory: Factory, kind: str, name: str, document: Json, old: Definition | None
) -> Definition | None:
    """Store a new version, unless the content is what it was. Fill its masks first."""
    if old and old.name == name and documents.same(document, old.document):
        return None
    previous = old.version_id if old else None
    definition = old or Definition(factory=factory, kind=kind, key=key_of(name))
    definition.name = name
    definition.version = Version.objects.create(factory=factory, document=document)
    definition.etag, definition.updated_at = uuid.uuid4(), timezone.now()
    definition.save()
    revisions.saved(definition, previous)
    audit.record("changed" if old else "created", subject(kind, name), factory=factory)
    return definition


def erase(definition: Definition, change: Change) -> None:
    revisions.deleted(definition)
    registry.handler(definition.kind).deleting(definition, change)
    audit.record("deleted", subject(definition.kind, definition.name), factory=definition.factory)
    definition.delete()


def follow_factory_file(factory: Factory) -> None:
    """Give new runs the global parameters that the factory's file now has."""
    values = global_parameters.values_of(global_parameters.declared_in(factory.document))
    before = document_of(factory.global_values_id) if factory.global_values_id else {}
    if not documents.same(values, before):
        factory.global_values = Version.objects.create(factory=factory, document=values)
    factory.etag = uuid.uuid4()
    factory.save(update_fields=["global_values", "etag"])


def change_by_actor(*, in_place: bool = True) -> Change:
    return Change(by=audit.actor(), in_place=in_place)
