"""Renaming a definition, with all that refers to it or goes by its name, in one transaction."""

import uuid
from copy import deepcopy
from dataclasses import dataclass, field

from django.db import transaction

from factory.access import audit
from factory.catalog import changes, contents, definitions, registry
from factory.catalog.history import renames, revisions
from factory.catalog.plans import Plan, diffs, planning
from factory.catalog.problems import refuse_errors, subject
from factory.catalog.registry import Follower, Rename
from factory.connectors.renames import SandboxMove
from factory.definitions import documents, kinds, renaming
from factory.definitions.base import Json
from factory.definitions.names import check_name
from factory.definitions.siblings import Siblings
from factory.errors import Refused
from factory.models import Definition, Factory, key_of


@dataclass
class Renamed:
    """What a rename changes, fit to be shown."""

    token: str = ""
    # The kind, the old name and the lines of each diff.
    diffs: list[tuple[str, str, list[str]]] = field(default_factory=list)
    # What gets the new name without changing otherwise.
    carried: list[str] = field(default_factory=list)
    # Places that may still mean the old name, or whose values change with it.
    doubts: list[str] = field(default_factory=list)


class Doubtful(Refused):
    pass


def rename(
    factory: Factory,
    kind: str,
    name: str,
    new: str,
    *,
    anyway: bool = False,
    dry: bool = False,
    agreed: str = "",
) -> Renamed:
    """With doubts, it is done only `anyway`. `agreed` is the token of a dry run."""
    with transaction.atomic():
        with planning(factory, dry=dry, agreed=agreed) as plan:
            definition = factory.definitions.named(kind, name)
            change = Rename(factory, kind, definition.name, new, dry)
            _check(change)
            move = SandboxMove(factory, change.old, new) if kind == kinds.LINKED_SERVICE else None
            result = Renamed(doubts=doubts_in(plan.before.siblings, kind, change.old))
            _store(change, definition)
            result.carried += move.prepare() if move else []
        if not dry:
            refuse_doubts(result, anyway)
            audit.record("renamed", subject(kind, change.old), factory=factory, detail=f"to {new}")
            if move:
                move.apply()  # last, as no rollback takes it back
    _describe(result, change, plan)
    return result


def check_new_name(kind: str, old: str, new: str) -> None:
    if kind not in kinds.USED:
        raise Refused(f"A {kinds.label(kind)} cannot be renamed.")
    refuse_errors("The name", [*check_name(kind, new, ""), *documents.storage_problems(new)])
    if new == old:
        raise Refused("That is the name that it has.")
    if new.startswith("@") or "@{" in new:
        raise Refused("A name cannot be an expression.")


def refuse_doubts(result: Renamed, anyway: bool) -> None:
    if result.doubts and not anyway:
        raise Doubtful("Nothing was renamed. Check the places that are listed, and tick the box.")


def doubts_in(siblings: Siblings, kind: str, name: str) -> list[str]:
    return [
        f"{subject(*each[:2])}: {each[2].path} {each[2].message}"
        for each in renaming.doubts_about(siblings, kind, name)
    ]


def followed(document: Json, change: Rename, *, is_itself: bool = False) -> Json:
    """The document as it is after the rename. One that does not change is not copied."""
    if is_itself or renaming.may_refer(document, change.kind, change.old):
        document = deepcopy(document)
        renaming.rename_references(document, change.kind, change.old, change.new)
    if is_itself:
        renaming.rename_definition(document, change.new)
    return document


def _check(change: Rename) -> None:
    check_new_name(change.kind, change.old, change.new)
    if change.is_other_key:
        if taken := definitions.find(change.factory, change.kind, change.new):
            raise Refused(f"There is already a {subject(taken.kind, taken.name)}.", "Conflict")
        if found := _belongings(change.factory, change.kind, change.new_key):
            raise Refused(
                f"There is already a {found[0]}, which would begin to apply to it. Remove that "
                "first, or choose another name.",
                "Conflict",
            )
    for follower in registry.followers:
        follower.check(change)


def _store(change: Rename, definition: Definition) -> None:
    factory = change.factory
    others = list(factory.definitions.exclude(pk=definition.pk).order_by("id"))
    with revisions.together():
        renames.move(factory, change.kind, change.old, change.new)
        document = followed(definition.document, change, is_itself=True)
        definition.key = change.new_key
        written = [changes.write(factory, change.kind, change.new, document, definition)]
        renames.mark(definition, change.old)
        for each in others:
            if (document := followed(each.document, change)) is not each.document:
                written.append(changes.write(factory, each.kind, each.name, document, each))
        for follower in registry.followers:
            follower.follow(change)
        for each in filter(None, written):
            registry.handler(each.kind).saved(each, changes.change_by_actor())
    registry.verify(factory)


def _belongings(factory: Factory, kind: str, key: str) -> list[str]:
    parts = contents.parts()
    return [
        subject(part, name)
        for part in renames.BELONGINGS.get(kind, ())
        for name in parts[part].items(factory)
        if key_of(name).partition("/")[0] == key
    ]


def _describe(result: Renamed, change: Rename, plan: Plan) -> None:
    result.token = plan.token
    secrecy = change.factory.siblings(past=True), plan.before.siblings, plan.after.siblings
    before = plan.before.value(change.kind, change.old_key)
    after = plan.after.value(change.kind, change.new_key)
    result.diffs.append((change.kind, change.old, diffs.diff(change.kind, before, after, secrecy)))
    for step in plan.changes:
        if (step.kind, key_of(step.name)) == (change.kind, change.old_key):
            continue
        if step.change == "changed":
            lines = diffs.diff(step.kind, step.before, step.after, secrecy)
            result.diffs.append((step.kind, step.name, lines))
        elif step.change == "deleted":
            result.carried.append(subject(step.kind, step.name))


class Belongings(Follower):
    """Mocks, a binding and a database project."""

    def check(self, rename: Rename) -> None:
        if rename.kind != kinds.LINKED_SERVICE or not rename.is_other_key:
            return
        for each in rename.factory.definitions.all():
            if renaming.may_refer(each.document, "sqlPool", rename.old):
                raise Refused(
                    f"The {subject(each.kind, each.name)} uses a SQL pool of this name, for which "
                    "the linked service stands. The two must keep the same name."
                )

    def follow(self, rename: Rename) -> None:
        factory, new, key = rename.factory, rename.new, rename.new_key
        if rename.kind == kinds.PIPELINE:
            factory.mocks.filter(pipeline_key=rename.old_key).update(pipeline=new, pipeline_key=key)
        if rename.kind == kinds.LINKED_SERVICE:
            factory.bindings.filter(key=rename.old_key).update(linked_service=new, key=key)
            if rename.old_key in map(key_of, projects := factory.projects or {}):
                factory.projects = {rename.of(name): value for name, value in projects.items()}
                factory.etag = uuid.uuid4()
                factory.save(update_fields=["projects", "etag"])
