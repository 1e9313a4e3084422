"""The renames in a factory's history, by which what is older finds today's names."""

from collections.abc import Collection
from copy import deepcopy
from datetime import datetime

from django.db.models import Q, QuerySet

from factory.catalog.contents import Difference
from factory.catalog.history import revisions
from factory.definitions import documents, kinds, renaming
from factory.definitions.base import Json
from factory.errors import Refused
from factory.models import Definition, Factory, Load, Revision, key_of

RENAMED = Revision.RENAMED
# By the kind of definition, the parts whose items are named after one.
BELONGINGS = {
    kinds.LINKED_SERVICE: ("binding", "binding hold", "database project"),
    kinds.PIPELINE: ("mock", "repeatable"),
    kinds.TRIGGER: ("triggerOptions", "triggerState"),
}


def move(factory: Factory, kind: str, old: str, new: str) -> None:
    """Give the new name to the revisions of a definition, and of what belongs to it."""
    key = key_of(old)
    its_own = factory.revisions.filter(
        Q(key=key) | Q(key__startswith=f"{key}/"),
        kind__in=(kind, Revision.parameter_kind(kind), *BELONGINGS.get(kind, ())),
    )
    for name in set(its_own.values_list("name", flat=True)):
        _, slash, rest = name.partition("/")
        its_own.filter(name=name).update(name=new + slash + rest, key=key_of(new + slash + rest))


def mark(definition: Definition, old: str) -> None:
    """Its latest version is that of a rename."""
    saved = definition.factory.revisions.filter(version=definition.version_id)
    saved.update(change=RENAMED, sides=[old, definition.name])


def record_parameter(factory: Factory, kind: str, name: str, old: str, new: str) -> None:
    revision = revisions.of_item(factory, Revision.parameter_kind(kind), f"{name}/{new}", old, new)
    # Those of one save share its time, so that two parameters can change places.
    revision.change, revision.at = RENAMED, revisions.of(factory, kind, name)[0].at
    revision.save()


def arguments_now(factory: Factory, pipeline: str, given: Json, then: datetime) -> Json:
    """Arguments that a pipeline got `then`, under the names that its parameters have today."""
    rows = factory.revisions.filter(
        kind=Revision.parameter_kind(kinds.PIPELINE),
        key__startswith=f"{key_of(pipeline)}/",
        at__gte=then,
    )
    saves: dict[datetime, dict[str, str]] = {}
    for each in rows.order_by("pk"):
        saves.setdefault(each.at, {})[key_of(each.before)] = each.after
    if not saves:
        return given
    names = {name: name for name in given}
    for moves in saves.values():
        taken = set(map(key_of, moves.values())) - moves.keys()
        names = {x: moves.get(key_of(y), y) for x, y in names.items() if key_of(y) not in taken}
    # An older version may have been restored since.
    document = factory.siblings().get(kinds.PIPELINE, pipeline) or {}
    declared = set(map(key_of, renaming.names_in(document, "parameter")))
    moved = {name: now for name, now in names.items() if key_of(now) in declared}
    kept = {name: value for name, value in given.items() if name not in moved}
    return kept | {now: given[name] for name, now in moved.items()}


def as_of_now(revision: Revision) -> Json:
    """The document that it saved, with the names that definitions have today."""
    document: Json = deepcopy(revision.after)
    for each in _since(revision):
        renaming.rename_references(document, each.kind, *each.sides)
        if (each.kind, each.key) == (revision.kind, revision.key):
            renaming.rename_definition(document, each.sides[1])
    return document


def refuse_undo(load: Load, changes: Collection[Difference]) -> None:
    """What the load replaced would come back with names that are gone."""
    for rename in _since(load.revisions.latest("pk")):
        old, new = rename.sides
        if any(_involves(each, rename) for each in changes):
            raise Refused(
                f"Nothing was undone: the {kinds.label(rename.kind)} '{old}' was renamed to "
                f"'{new}' after {load}. Restore single versions instead.",
                "Conflict",
            )


def _since(revision: Revision) -> QuerySet[Revision]:
    later = revision.factory.revisions.filter(pk__gt=revision.pk)
    return later.filter(change=RENAMED, kind__in=kinds.USED).order_by("pk")


def _involves(change: Difference, rename: Revision) -> bool:
    old = rename.sides[0]
    if change.kind in kinds.KNOWN:
        is_itself = (change.kind, key_of(change.name)) == (rename.kind, rename.key)
        return is_itself or renaming.may_refer(change.before, rename.kind, old)
    texts = (x for steps, value in documents.walk(change.before) for x in (*steps[-1:], value))
    return any(key_of(str(text)).partition("/")[0] == key_of(old) for text in texts)
