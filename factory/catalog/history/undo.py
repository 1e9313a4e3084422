"""Undoing a whole load. An undo is recorded as a load, so it can be undone too."""

from dataclasses import dataclass

from django.db import transaction

from factory.access import audit
from factory.catalog import contents
from factory.catalog.contents import Difference, Item
from factory.catalog.history import loads, renames, revisions, since
from factory.catalog.history.rewind import BINDING, Rewind, put_back
from factory.catalog.mocks import MocksSection
from factory.catalog.plans import TRIGGER_STATE, Plan, planning
from factory.catalog.problems import subject
from factory.definitions import kinds
from factory.definitions.base import member
from factory.errors import Refused
from factory.models import Factory, Load, key_of


@dataclass(kw_only=True)
class Undo(Rewind):
    load: Load
    number: int | None = None  # its own, unless it was a dry run


class ChangedSince(Refused):
    def __init__(self, undo: Undo) -> None:
        reason = f"Nothing was undone, as this has happened since {undo.load}:"
        super().__init__("\n".join([reason, *undo.losses]), "Conflict")


def undo(
    factory: Factory,
    number: int | None = None,
    *,
    may_bind: bool = True,
    force: bool = False,
    dry: bool = False,
    agreed: str = "",
) -> Undo:
    """Undo that load, or the last that changed anything. Only `force` replaces later changes."""
    with transaction.atomic():
        with planning(factory, dry=dry, agreed=agreed) as plan:
            result = Undo(plan, load=_chosen(factory, number))
            done = since.net(result.load.revisions.all())
            now = {
                **plan.before.items,
                (loads.SANDBOX, key_of(factory.name)): Item(loads.SANDBOX, "", factory.sandbox),
            }
            left = [each for each in done if not revisions.same(_value(now, each), each.before)]
            if not left:
                raise Refused(f"There is nothing to undo: all is as it was before {result.load}.")
            renames.refuse_undo(result.load, left)
            result.losses = _changed_since(factory, now, left) + _other_mode(result.load, left)
            wanted, result.notes = _wanted(result.load, left)
            with loads.recording(factory, undoes=result.load) as recorded:
                result.notes += put_back(factory, plan.before.items, wanted, may_bind=may_bind)
        result.losses += _swept_away(plan, left)
        if result.losses and not (force or dry):
            raise ChangedSince(result)
        if not dry:
            result.number = recorded.number
            audit.record("undid", result.load, factory=factory, detail=plan.summary)
    if plan.before.sandbox and not plan.after.sandbox:
        result.notes.insert(0, "the factory stops being a sandbox")
    result.hide_old_secrets(factory)
    return result


def _chosen(factory: Factory, number: int | None) -> Load:
    if number is None:
        last = factory.revisions.exclude(load=None).order_by("pk").last()
        if last is None or last.load is None:
            raise Refused(f"The factory {factory} has no load to undo.")
        # A script that runs twice must neither redo the load nor go further back.
        if last.load.undoes:
            raise Refused(
                f"Load {last.load.undoes} is already undone, by {last.load}. To go further back, "
                f"name a load. To redo it, undo {last.load}."
            )
        return last.load
    load = loads.find(factory, number)
    if by := loads.undone(factory).get(number):
        raise Refused(f"Load {number} is already undone, by load {by}. To redo it, undo load {by}.")
    return load


def _wanted(load: Load, left: list[Difference]) -> tuple[list[Item], list[str]]:
    """The items as they were, and a note on each that is not to come back."""
    # A trigger's windows go with it, whether this load deleted it or something since.
    first = load.revisions.earliest("pk").pk
    deleted = load.factory.revisions.filter(kind=kinds.TRIGGER, change="deleted", pk__gte=first)
    anew = {
        each.key
        for each in deleted
        if str(member(each.before, "properties", "type")).casefold() == "tumblingwindowtrigger"
    }
    wanted: list[Item] = []
    notes: dict[str, None] = {}
    for each in left:
        comes_back = key_of(each.name) in anew and each.after is None
        if comes_back and each.kind in (kinds.TRIGGER, TRIGGER_STATE):
            notes[f"trigger {each.name} stays stopped, or it would run all windows again"] = None
        if not (comes_back and each.kind == TRIGGER_STATE):
            wanted.append(Item(each.kind, _earlier_name(each), each.before))
    return wanted, list(notes)


def _earlier_name(change: Difference) -> str:
    """The load may have changed its letter case."""
    name = member(change.before, "name")
    return name if isinstance(name, str) and key_of(name) == key_of(change.name) else change.name


def _value(now: contents.Contents, change: Difference) -> object:
    item = now.get((change.kind, key_of(change.name)))
    return item.value if item else None


def _changed_since(factory: Factory, now: contents.Contents, left: list[Difference]) -> list[str]:
    found = []
    for each in left:
        if not revisions.same(value := _value(now, each), each.after):
            what = Difference(each.kind, each.name, each.after, value).change
            last = revisions.of(factory, each.kind, each.name).first()
            # Not every part records its edits, so the last revision may be an older one.
            if last and revisions.same(last.after, value):
                what += f" by {last.load or last.by} at {last.at:%Y-%m-%d %H:%M} UTC"
            found.append(f"The {subject(each.kind, each.name)} was {what}.")
    return found


def _other_mode(load: Load, left: list[Difference]) -> list[str]:
    """A sandbox's mock is not meant for a live factory, nor a live binding for a sandbox."""
    turned = load.revisions.filter(kind=loads.SANDBOX).exists()
    if turned or load.found_sandbox == load.factory.sandbox:
        return []
    state = "stopped being" if load.found_sandbox else "became"
    return [
        f"The factory {state} a sandbox, and the {subject(each.kind, each.name)} is from before."
        for each in left
        if each.kind in (BINDING, MocksSection.kind) and each.before is not None
    ]


def _swept_away(plan: Plan, left: list[Difference]) -> list[str]:
    """What was set later, and goes with a definition that the undo takes away."""
    meant = {(each.kind, key_of(each.name)) for each in left}
    return [
        f"The {subject(step.kind, step.name)} was set, and would go too."
        for step in plan.changes
        if step.before is not None and (step.kind, key_of(step.name)) not in meant
    ]
