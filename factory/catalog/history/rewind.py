"""Putting items back as they were, which Restore and undo share. Callers hold every lock."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from factory.access.roles import Forbidden
from factory.catalog import bindings, contents, factories, load, registry
from factory.catalog.contents import Item
from factory.catalog.history.loads import SANDBOX
from factory.catalog.history.secrecy import Secrecy
from factory.catalog.plans import Plan
from factory.catalog.problems import problems_of, refuse_errors, subject
from factory.definitions.siblings import Siblings
from factory.models import Factory, key_of

BINDING, HOLD = bindings.BindingsSection.kind, bindings.Holds.kind
_FOR_ADMINS = (BINDING, HOLD, SANDBOX)


@dataclass
class Rewind:
    plan: Plan
    notes: list[str] = field(default_factory=list)
    # Later changes that it replaces, a sentence each.
    losses: list[str] = field(default_factory=list)

    def hide_old_secrets(self, factory: Factory) -> None:
        secrecy = Secrecy(factory)
        self.plan.changes = [
            replace(step, **secrecy.of(step.kind, step.name)._asdict())
            for step in self.plan.changes
        ]


def put_back(
    factory: Factory, now: contents.Contents, wanted: Sequence[Item], *, may_bind: bool
) -> list[str]:
    """Make each item so, or remove it if its value is None. Returns the definitions' warnings."""
    if not may_bind and (guarded := [each for each in wanted if each.kind in _FOR_ADMINS]):
        what = ", ".join(subject(each.kind, each.name) for each in guarded[:5])
        raise Forbidden(f"This needs the admin role, as it changes: {what}.")
    parts = contents.parts()
    documents = [each for each in wanted if each.kind not in (*parts, SANDBOX)]
    warnings = _check(factory, now, documents)
    items = {(each.kind, key_of(each.name)): each for each in wanted}
    # Binding anew lifts a hold, which must stay unless it is to go.
    for kind, key in list(items):
        if kind == BINDING and (HOLD, key) in now:
            items.setdefault((HOLD, key), now[HOLD, key])
    in_order = [each for kind in parts for each in items.values() if each.kind == kind]

    # Removals come first, as a started trigger cannot be deleted, nor a sandbox with mocks go live.
    for each in reversed(in_order):
        if each.value is None:
            parts[each.kind].put(factory, each.name, None)
    for each in wanted:
        if each.kind == SANDBOX:
            factories.set_sandbox(factory, each.value)
    gone = {(each.kind, key_of(each.name)) for each in documents if each.value is None}
    load.store(
        factory,
        [(each.kind, each.name, each.value) for each in documents if each.value is not None],
        [each for each in factory.definitions.all() if (each.kind, each.key) in gone],
    )
    for each in in_order:
        if each.value is not None:
            parts[each.kind].put(factory, each.name, each.value)
    registry.verify(factory)
    return warnings


def _check(factory: Factory, now: contents.Contents, documents: list[Item]) -> list[str]:
    """An old version may not fit what the factory has become."""
    then = now | {(each.kind, key_of(each.name)): each for each in documents}
    kept = [each for each in then.values() if each.value is not None]
    siblings = Siblings(
        lambda kind: [(each.name, each.value) for each in kept if each.kind == kind], factory.name
    )
    warnings = []
    for each in documents:
        if each.value is not None:
            what = subject(each.kind, each.name)
            problems = problems_of(each.kind, each.name, each.value, siblings)
            refuse_errors(f"The earlier version of the {what}", problems)
            warnings += [f"{what}: {problem}" for problem in problems]
    return warnings
