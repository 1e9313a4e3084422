"""Bindings, which point a linked service elsewhere. Callers must let only an admin change them."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from factory.access import audit, variables, vault
from factory.catalog import changes
from factory.catalog.history import revisions
from factory.catalog.problems import refuse_errors, stored_siblings
from factory.connectors import seal
from factory.definitions import kinds, secrets
from factory.definitions.base import Json, Problem, describe, member, warning
from factory.definitions.documents import storage_problems
from factory.definitions.masks import UNSET
from factory.definitions.names import check_name
from factory.definitions.siblings import Siblings
from factory.definitions.sources import Source
from factory.models import Binding, Factory, key_of

_LONGEST_TARGET = 8_192


@transaction.atomic
def bind(factory: Factory, linked_service: str, target: str, *, origin: str = "") -> Binding:
    """A mask, as `shown` gives it, keeps the present secret. `origin` is the path being loaded."""
    refuse_errors("The binding", _check(linked_service, target, linked_service))
    siblings = stored_siblings(factory)
    refuse_errors("The binding", _check_fit(linked_service, target, linked_service, siblings))
    return _store(factory, linked_service, target, origin)


@transaction.atomic
def _store(factory: Factory, linked_service: str, target: str, origin: str = "") -> Binding:
    changes.lock(factory)
    key = key_of(linked_service)
    binding = factory.bindings.filter(key=key).first() or Binding(factory=factory, key=key)
    [target] = secrets.restore(_as_setting(target.strip()), _as_setting(binding.target)).values()
    if UNSET in target or secrets.has_mask(target):
        refuse_errors("The binding", [Problem(linked_service, "holds a mask; enter the secret")])
    if binding.hold or (binding.linked_service, binding.target) != (linked_service, target):
        action = "changed" if binding.pk else "created"
        revisions.edited(
            factory, BindingsSection.kind, linked_service, binding.target or None, target
        )
        binding.linked_service, binding.target, binding.hold = linked_service, target, ""
        binding.origin = origin
        binding.save()
        audit.record(action, f"binding {linked_service}", factory=factory)
    elif origin and binding.origin != origin:
        binding.origin = origin
        binding.save(update_fields=["origin"])
    return binding


@transaction.atomic
def unbind(factory: Factory, linked_service: str) -> None:
    if binding := factory.bindings.filter(key=key_of(linked_service)).first():
        binding.delete()
        revisions.edited(factory, BindingsSection.kind, str(binding), binding.target, None)
        audit.record("deleted", f"binding {linked_service}", factory=factory)


def apply(factory: Factory, source: Source, *, prune: bool) -> None:
    """Pruning takes only what the same path has set, as another may hold production's bindings."""
    given, overlay = (source.settings or {}).get("bindings") or {}, source.overlay
    leave_out(factory, overlay.left_out)
    for name in overlay.removed.get("bindings", ()):
        unbind(factory, name)
    if prune and source.origin:
        stale = factory.bindings.filter(origin=source.origin)
        stale = stale.exclude(key__in=[key_of(name) for name in (*given, *overlay.untouched)])
        left_out = [key_of(name) for name in overlay.left_out]
        for binding in stale.exclude(key__in=left_out, hold=Binding.Hold.LEFT_OUT):
            unbind(factory, binding.linked_service)
    for name, target in given.items():
        bind(factory, name, target, origin=source.origin)


def in_force(factory: Factory) -> QuerySet[Binding]:
    return factory.bindings.filter(hold="")


def hold(binding: Binding, why: str) -> None:
    """Keep it, but out of force. An empty `why` puts it in force again."""
    if binding.hold != why:
        binding.hold = why
        binding.save(update_fields=["hold"])
        detail = f"on hold: {why}" if why else "in force again"
        audit.record("changed", f"binding {binding}", factory=binding.factory, detail=detail)


def way_out(target: str, sandbox: str) -> str:
    """As `seal.way_out`, among the factories that there are."""
    if way := seal.way_out(target, sandbox, Factory.objects.values_list("name", flat=True)):
        return way
    if path := seal.local_path(target):
        live = Factory.objects.filter(sandbox=False).exclude(name__iexact=sandbox)
        for each in Binding.objects.filter(factory__in=live).select_related("factory"):
            other = seal.local_path(each.target)
            if other and (other.is_relative_to(path) or path.is_relative_to(other)):
                return f"leads to data that the live factory '{each.factory}' is bound to"
    return ""


def follow_sandbox(factory: Factory) -> None:
    """A new sandbox leaves out what leads out of it, until it is live again."""
    for binding in factory.bindings.all():
        if factory.sandbox and way_out(binding.target, factory.name):
            hold(binding, Binding.Hold.LEFT_OUT)
        elif binding.hold == Binding.Hold.LEFT_OUT:
            hold(binding, "")


def leave_out(factory: Factory, names: Iterable[str]) -> None:
    """A load left these out of the sandbox, which settles those that waited for a decision."""
    waiting = factory.bindings.filter(hold=Binding.Hold.UNCONFIRMED)
    for binding in waiting.filter(key__in=[key_of(name) for name in names]):
        hold(binding, Binding.Hold.LEFT_OUT)


def shown(target: str) -> str:
    """The target with any secret in it masked."""
    return str(secrets.mask(_as_setting(target))[secrets.BINDING])


def holds_secret(target: str) -> bool:
    return bool(secrets.secret_values(_as_setting(target)))


def _as_setting(target: Any) -> Json:
    return {secrets.BINDING: target}


def _check(name: str, target: Any, path: str) -> Iterator[Problem]:
    yield from (each for each in check_name(kinds.LINKED_SERVICE, name, path) if each.is_error)
    if not isinstance(target, str) or not target.strip() or len(target) > _LONGEST_TARGET:
        yield Problem(path, "must be a folder, a storage URL or a database URL, as text")
        return
    yield from storage_problems(target, (path,))
    for variable in vault.REFERENCE.findall(target):
        if not variable.startswith(variables.PREFIX):
            yield Problem(
                path, f"can read only {variables.PREFIX}* variables, not {describe(variable)}"
            )


def _check_fit(name: str, target: str, path: str, siblings: Siblings) -> Iterator[Problem]:
    from factory.connectors.targets import misfit

    service_type = member(siblings.properties(kinds.LINKED_SERVICE, name), "type")
    if reason := misfit(name, str(service_type), target):
        yield Problem(path, reason)


class BindingsSection:
    """`"bindings": {"<linked service>": "<target>"}` in headrace.json."""

    kind = "binding"

    def check(self, value: Any, siblings: Siblings) -> Iterator[Problem]:
        if not isinstance(value, dict):
            yield Problem("bindings", 'must be an object such as {"warehouse": "<URL>"}')
            return
        for name, target in value.items():
            path = f"bindings.{name}"
            yield from list(_check(name, target, path)) or _check_fit(name, target, path, siblings)
            if isinstance(target, str) and secrets.MASK in target:
                yield warning(path, "holds a mask, so only a factory that has it can load it")
            elif isinstance(target, str) and holds_secret(target):
                example = f"${{{vault.variable_for(name)}}}"
                yield Problem(path, f"must not hold a secret; refer to a variable, as in {example}")
            # A Synapse pool needs no definition.
            if siblings.get(kinds.LINKED_SERVICE, name) is None and "sc://" not in str(target):
                yield warning(path, f"there is no linked service '{name}'")

    def items(self, factory: Factory) -> Json:
        return {each.linked_service: each.target for each in factory.bindings.order_by("key")}

    def put(self, factory: Factory, name: str, value: Any) -> None:
        if value is None:
            unbind(factory, name)
        else:
            _store(factory, name, value)  # as it once was, whether or not it could work


class Holds:
    """So that plans name a binding that goes out of force, and an undo puts it back as it was."""

    kind = "binding hold"

    def items(self, factory: Factory) -> Json:
        held = factory.bindings.exclude(hold="").order_by("key")
        return dict(held.values_list("linked_service", "hold"))

    def put(self, factory: Factory, name: str, value: Any) -> None:
        if binding := factory.bindings.filter(key=key_of(name)).first():
            hold(binding, value or "")
