"""Renaming an activity, a parameter or a variable, in a user's drafts."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from datetime import datetime

from django.db import transaction

from factory.authoring.drafts import Drafts
from factory.catalog import contents, registry
from factory.catalog.history import renames as history
from factory.catalog.history import revisions
from factory.catalog.mocks import MocksSection, listed
from factory.catalog.problems import refuse_errors, subject
from factory.definitions import documents, kinds, renaming, secrets
from factory.definitions.base import Json, Problem
from factory.definitions.names import check_name
from factory.definitions.references import references_in
from factory.definitions.siblings import Siblings
from factory.errors import NotFound, Refused
from factory.models import Draft, Factory, document_of, key_of

ACTIVITY, PARAMETER, VARIABLE = "activity", "parameter", "variable"
# Among the renames of a draft that passes the parameter.
ARGUMENT = "argument"
_OF_ACTIVITIES = (MocksSection.kind, "repeatable")


@transaction.atomic
def rename(drafts: Drafts, kind: str, name: str, sort: str, old: str, new: str) -> None:
    """Change the draft, and the drafts of all that pass a renamed parameter, or raise Refused."""
    if old == new:
        return
    drafts.lock()
    draft, siblings = drafts.open(kind, name), drafts.siblings()
    _refuse_name(draft, sort, old, new)
    # What was never published has no past that a computed name could lead to.
    base = document_of(draft.base_id) if draft.base_id else {}
    is_new = key_of(_origins(draft, sort).get(key_of(old), old) or "") not in map(
        key_of, renaming.names_in(base, sort)
    )
    callers = list(_users(siblings, kind, name)) if sort == PARAMETER else []
    hidden = {
        each: secrets.secret_values(siblings.get(*each), siblings)
        for each in [(kind, name), *callers]
    }
    _refuse_shared(draft, siblings, sort, old)
    with drafts.editing(kind, name, secrets=True) as edit:
        if sort == PARAMETER:  # a pipeline may call itself
            edit.document = _passing(siblings, (kind, name), kind, name, old, new)
        doubts = renaming.rename_member(edit.document, kind, sort, old, new)
        _refuse_doubts(old, kind, name, [] if is_new else doubts)
        edit.renames.append({"sort": sort, "old": old, "new": new})
    for caller in callers:
        document = _passing(siblings, caller, kind, name, old, new)
        if not documents.same(document, siblings.get(*caller)):
            with drafts.editing(*caller, secrets=True) as edit:
                edit.document = document
                edit.renames.append({"sort": ARGUMENT, "kind": kind, "name": name, "new": new})
    after = drafts.siblings()
    if any(was - secrets.secret_values(after.get(*each), after) for each, was in hidden.items()):
        raise Refused(
            f"'{old}' holds a secret that is hidden because of this name, and '{new}' would show "
            "it. Make it a SecureString first."
        )


def published(factory: Factory, draft: Draft, began: datetime) -> None:
    """Its document has just been saved: move what goes by the names that it has changed."""
    _refuse_half(draft, Drafts(factory, draft.user).siblings())
    parameters = _moves(draft, PARAMETER)
    for old, new in parameters.items():
        for follower in registry.followers:
            follower.check_parameter(factory, draft.kind, draft.name, old)
        history.record_parameter(factory, draft.kind, draft.name, old, new, began)
    if activities := _moves(draft, ACTIVITY):
        for kind in _OF_ACTIVITIES:
            _carry(factory, draft, kind, activities)


def verify(factory: Factory, chosen: Iterable[Draft]) -> None:
    """Once all are saved: refuse to leave out a draft that is part of a parameter's rename."""
    for draft in chosen:
        _refuse_half(draft, factory.siblings())


def _passing(
    siblings: Siblings, caller: tuple[str, str], kind: str, name: str, old: str, new: str
) -> Json:
    """The caller's document. It hides its secrets even if the other draft is undone."""
    hidden = secrets.secret_values(siblings.get(*caller), siblings)
    for secure in (False, True):
        document = deepcopy(siblings.get(*caller) or {})
        doubts = renaming.rename_argument(document, kind, name, old, new, siblings, secure=secure)
        _refuse_doubts(old, *caller, doubts)
        if hidden <= secrets.secret_values(document, siblings):
            return document
    raise Refused(
        f"The {subject(*caller)} passes a secret to '{old}', which '{new}' might show. "
        "Pass it as a SecureString first."
    )


def _refuse_name(draft: Draft, sort: str, old: str, new: str) -> None:
    refuse_errors("The name", [*check_name(sort, new), *documents.storage_problems(new)])
    if new.startswith("@") or "@{" in new:
        raise Refused("A name cannot be an expression.")
    names = renaming.names_in(draft.document, sort)
    if not (same := [each for each in names if key_of(each) == key_of(old)]):
        raise NotFound(f"There is no {sort} named '{old}'.")
    if sort == ACTIVITY and len(same) > 1:
        raise Refused(f"Several activities are named '{old}'. Tell them apart in the JSON.")
    names.remove(old if old in same else same[0])
    if key_of(new) in map(key_of, names):
        raise Refused(f"The name '{new}' is taken by another {sort}.", "Conflict")


def _refuse_doubts(old: str, kind: str, name: str, doubts: list[Problem]) -> None:
    if doubts:
        raise Refused(
            f"'{old}' cannot be renamed safely: {doubts[0].path} of the {subject(kind, name)} "
            f"{doubts[0].message}. Change that first, or rename it in the JSON."
        )


def _refuse_shared(draft: Draft, siblings: Siblings, sort: str, old: str) -> None:
    """A dataset or linked service can read from the run, and other pipelines may use it too."""
    used = [(draft.kind, draft.key)] * (draft.kind == kinds.PIPELINE)
    for user in used:
        for each in references_in(siblings.get(*user)):
            key, document = (each.kind, key_of(each.name)), siblings.get(each.kind, each.name)
            if each.kind == kinds.PIPELINE or key in used or document is None:
                continue
            used.append(key)
            if renaming.reads(document, sort, old):
                raise Refused(
                    f"The {subject(each.kind, each.name)} reads '{old}' from the pipeline. "
                    "Pass it as a parameter instead, and then rename it."
                )


def _users(siblings: Siblings, kind: str, name: str) -> Iterator[tuple[str, str]]:
    """The other definitions that may refer to it."""
    for other in kinds.KNOWN:
        for each, document in siblings.all(other):
            is_itself = (other, key_of(each)) == (kind, key_of(name))
            if not is_itself and renaming.calls_of(document, kind, name, siblings):
                yield other, each


def _refuse_half(draft: Draft, siblings: Siblings) -> None:
    """Each draft has its own undo, so one side of a parameter's rename can be taken back."""
    for old in _moves(draft, PARAMETER):
        stale = [
            subject(*each)
            for each in _users(siblings, draft.kind, draft.name)
            if _passes_in_vain(siblings.get(*each), siblings, draft.kind, draft.name, old)
        ]
        if stale:
            raise Refused(
                f"The parameter '{old}' of the {subject(draft.kind, draft.name)} is renamed, but "
                f"is still passed by the {listed(stale)}. Change and publish them together."
            )
    for each in (each for each in draft.renames if each["sort"] == ARGUMENT):
        if _passes_in_vain(draft.document, siblings, each["kind"], each["name"], each["new"]):
            raise Refused(
                f"The {subject(draft.kind, draft.name)} passes '{each['new']}', but the "
                f"{subject(each['kind'], each['name'])} would have no parameter of that name. "
                "Publish the rename in both, or undo it in both."
            )


def _passes_in_vain(
    caller: Json | None, siblings: Siblings, kind: str, name: str, key: str
) -> bool:
    declared = renaming.names_in(siblings.get(kind, name) or {}, PARAMETER)
    return key_of(key) not in map(key_of, declared) and renaming.passes(
        caller, kind, name, key, siblings
    )


def _origins(draft: Draft, sort: str) -> dict[str, str | None]:
    """By its present key, the name that each began with. None where one has left a name."""
    origins: dict[str, str | None] = {}
    for each in (each for each in draft.renames if each["sort"] == sort):
        origin = origins.get(key_of(each["old"]), each["old"])
        origins[key_of(each["old"])] = None
        origins[key_of(each["new"])] = origin
    return origins


def _moves(draft: Draft, sort: str) -> dict[str, str]:
    """From each published name that has changed to the present one."""
    base = document_of(draft.base_id) if draft.base_id else {}
    origins, known = _origins(draft, sort), set(map(key_of, renaming.names_in(base, sort)))
    return {
        old: name
        for name in renaming.names_in(draft.document, sort)
        if (old := origins.get(key_of(name))) and key_of(old) in known and old != name
    }


def _carry(factory: Factory, draft: Draft, kind: str, moves: dict[str, str]) -> None:
    part = contents.parts()[kind]
    items = {key_of(name): value for name, value in part.items(factory).items()}
    # Saving the pipeline has dropped the mocks of the activities that it no longer names.
    saved = revisions.of(factory, draft.kind, draft.name)[0]
    dropped = factory.revisions.filter(pk__gt=saved.pk, kind=kind, change="deleted")
    items |= {each.key: each.before for each in dropped}
    for name in (*moves, *moves.values()):
        part.put(factory, f"{draft.name}/{name}", None)
    for old, new in moves.items():
        if (value := items.get(key_of(f"{draft.name}/{old}"))) is not None:
            part.put(factory, f"{draft.name}/{new}", value)
