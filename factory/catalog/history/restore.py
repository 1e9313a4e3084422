"""Making an earlier version of one definition the present one."""

from factory.catalog import bindings, contents
from factory.catalog.contents import Item
from factory.catalog.history import loads, renames, revisions
from factory.catalog.history.rewind import BINDING, HOLD, Rewind, put_back
from factory.catalog.mocks import MocksSection
from factory.catalog.plans import planning
from factory.definitions import kinds
from factory.errors import Refused
from factory.models import Binding, Factory, Revision

# What a deleted definition comes back with. Without its binding, a linked service would connect
# elsewhere. A trigger comes back stopped, as it has lost its place.
_BELONGINGS = {
    kinds.LINKED_SERVICE: (BINDING, HOLD),
    kinds.PIPELINE: (MocksSection.kind, "repeatable"),
    kinds.TRIGGER: ("triggerOptions",),
}


def restore(
    factory: Factory,
    revision: Revision,
    *,
    may_bind: bool = True,
    dry: bool = False,
    agreed: str = "",
) -> Rewind:
    """Store what `revision` saved as a new version, with the secrets that it had."""
    if revision.version_id is None:
        raise Refused("Only a version of a definition can be restored.")
    with planning(factory, dry=dry, agreed=agreed) as plan, loads.watching(factory):
        revision.refresh_from_db()  # it may just have been renamed
        document = renames.as_of_now(revision)
        now, wanted = plan.before.items, [Item(revision.kind, revision.name, document)]
        if (revision.kind, revision.key) not in now:
            wanted += _belongings(factory, revision, now)
        result = Rewind(plan, put_back(factory, now, wanted, may_bind=may_bind))
    result.hide_old_secrets(factory)
    return result


def _belongings(factory: Factory, revision: Revision, now: contents.Contents) -> list[Item]:
    deletion = revisions.of(factory, revision.kind, revision.name)[0]
    gone = factory.revisions.filter(
        at=deletion.at,
        load=deletion.load,
        change="deleted",
        kind__in=_BELONGINGS.get(revision.kind, ()),
    )
    if not factory.sandbox:
        # It may have been a sandbox then, and a mock in a live factory gives wrong results.
        gone = gone.exclude(kind=MocksSection.kind)
    if (BINDING, revision.key) in now:
        gone = gone.exclude(kind=HOLD)
    items = {
        (each.kind, each.key): Item(each.kind, each.name, each.before)
        for each in gone.order_by("pk")
        if revision.key in (each.key, each.key.partition("/")[0])
        and (each.kind, each.key) not in now
    }
    # It may have been live then, and bound to production.
    binding = items.get((BINDING, revision.key))
    if factory.sandbox and binding and bindings.way_out(binding.value, factory.name):
        items[HOLD, revision.key] = Item(HOLD, binding.name, Binding.Hold.LEFT_OUT.value)
    return list(items.values())
