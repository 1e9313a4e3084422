"""The renames in a factory's history, by which what is older finds today's names."""

from collections.abc import Collection
from copy import deepcopy
from datetime import datetime

from django.db.models import QuerySet

from factory.catalog.contents import Difference
from factory.catalog.history import revisions
from factory.definitions import documents, kinds, renaming
from factory.definitions.base import Json
from factory.errors import Refused
from factory.models import Factory, Load, Revision, key_of

# The change of a revision whose `sides` are the old name and the new.
RENAMED = "renamed"


def parameter_kind(kind: str) -> str:
    return f"{kind}Parameter"


def record_parameter(factory: Factory, kind: str, name: str, old: str, new: str) -> None:
    revision = revisions.of_item(factory, parameter_kind(kind), f"{name}/{new}", old, new)
    # Those of one save share its time, so that two parameters can change places.
    revision.change, revision.at = RENAMED, revisions.of(factory, kind, name)[0].at
    revision.save()


def arguments_now(factory: Factory, pipeline: str, given: Json, then: datetime) -> Json:
    """Arguments that a pipeline got `then`, under the names that its parameters have today."""
    rows = factory.revisions.filter(
        kind=parameter_kind(kinds.PIPELINE), key__startswith=f"{key_of(pipeline)}/", at__gte=then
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
