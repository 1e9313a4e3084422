"""Creating, changing and deleting factories, and their global parameters."""

import uuid
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from factory.access import audit, azure_permits, factory_roles, tokens
from factory.access.models import Token
from factory.access.roles import Role, demand
from factory.catalog import bindings, changes, definitions, mocks, registry
from factory.connectors import folders
from factory.definitions import global_parameters, kinds, names
from factory.definitions.base import Json, describe, member
from factory.errors import Refused
from factory.fields import storable
from factory.models import Factory


def find(name: str) -> Factory | None:
    return Factory.objects.filter(name__iexact=storable(name)).first()


def check_name(name: str) -> None:
    if not names.is_factory_name(name):
        message = f"A factory's name must be {names.FACTORY_RULE}, not {describe(storable(name))}."
        raise Refused(message, "InvalidResourceName")


@transaction.atomic
def create(
    name: str, *, sandbox: bool = False, document: Json | None = None, by_admin: bool = True
) -> Factory:
    check_name(name)
    try:
        with transaction.atomic():
            factory = Factory.objects.create(name=name, sandbox=sandbox)
    except IntegrityError:
        raise Refused(f"There is already a factory named '{name}'.", "Conflict", name) from None
    folders.take(factory)
    if not by_admin:
        folders.demand_unused(name)
    audit.record("created", f"factory {name}", factory=factory, detail="sandbox" * sandbox)
    if document:
        update(factory, document)
    return factory


@transaction.atomic
def update(factory: Factory, document: Json, *, etag: object = None) -> None:
    """Replace the factory's own file. One that has no global parameters keeps the present ones."""
    changes.lock(factory)
    changes.check_etag(factory, etag, f"factory {factory}")
    kept = global_parameters.declared_in(factory.document)
    if kept and member(document, "properties", "globalParameters") is None:
        document = global_parameters.with_declared(document, kept)
    name = factory.document.get("name") or factory.name
    definitions.save(factory, kinds.FACTORY, name, {**document, "name": name})


def declared_globals(factory: Factory) -> Json:
    """The global parameters as `{name: {"type": ..., "value": ...}}`. Mask them to show them."""
    return global_parameters.declared_in(factory.document)


@transaction.atomic
def set_globals(factory: Factory, declared: Any, *, etag: object = None) -> None:
    """Replace all global parameters. Runs that have started keep theirs."""
    changes.lock(factory)
    document = factory.document or {"name": factory.name}
    update(factory, global_parameters.with_declared(document, declared or {}), etag=etag)


@transaction.atomic
def set_sandbox(factory: Factory, sandbox: bool, *, drop_mocks: bool = False) -> None:
    """Callers must let only an admin turn off a sandbox. Its mocks never go live with it."""
    changes.lock(factory)
    if factory.sandbox != sandbox:
        if sandbox:
            azure_permits.end(factory)
        else:
            _drop_mocks(factory, is_agreed=drop_mocks)
        factory.sandbox, factory.etag = sandbox, uuid.uuid4()
        factory.save(update_fields=["sandbox", "etag"])
        folders.take(factory)
        bindings.follow_sandbox(factory)
        detail = "made it a sandbox" if sandbox else "turned off its sandbox"
        audit.record("changed", f"factory {factory}", factory=factory, detail=detail)


def _drop_mocks(factory: Factory, *, is_agreed: bool) -> None:
    present = list(factory.mocks.order_by("pipeline_key", "activity_key"))
    if present and not is_agreed:
        raise Refused(
            f"The sandbox has mocks, which would stand in for real work: {mocks.listed(present)}. "
            "Remove them first, or turn it off under Settings, which offers to."
        )
    for mock in present:
        mocks.delete(mock)


def set_environment(factory: Factory, name: str) -> None:
    """Callers hold the factory's lock, and bring its contents into line."""
    if factory.environment != name:
        factory.environment, factory.etag = name, uuid.uuid4()
        factory.save(update_fields=["environment", "etag"])
        detail = f"environment: {name or 'none'}"
        audit.record("changed", f"factory {factory}", factory=factory, detail=detail)


def role_to_delete(factory: Factory) -> Role:
    return Role.EDITOR if factory.sandbox else Role.ADMIN


def delete(factory: Factory, *, by: object = None, etag: object = None) -> str:
    """Hide a factory and end its work, if the user or token `by` may.

    This takes no longer for a long history, which the housekeeper removes afterwards.
    Returns a sentence on where its data is, if it has any.
    """
    with transaction.atomic():
        _close(factory, by, etag)
        has_data = folders.leave(factory)
    return folders.whereabouts(factory.name) if has_data else ""


def _close(factory: Factory, by: object, etag: object) -> None:
    changes.lock(factory)
    if by:
        demand(by, role_to_delete(factory), factory)
    changes.check_etag(factory, etag, f"factory {factory}")
    factory.deleted_at = now = timezone.now()
    factory.save(update_fields=["deleted_at"])
    factory.secrets.all().delete()
    for token in Token.objects.filter(factory__iexact=factory.name, revoked_at=None):
        tokens.revoke(token)
    factory_roles.end(factory.name)
    audit.record("deleted", f"factory {factory}", factory=factory)
    for close in registry.closers:
        close(factory, now)
