"""Drafts follow a definition that is renamed, and one that is only a draft can be renamed too."""

import uuid
from functools import cache, partial
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import QuerySet

from factory.authoring import steps
from factory.authoring.drafts import Drafts
from factory.catalog import definitions, renaming
from factory.catalog.plans import diffs
from factory.catalog.problems import subject
from factory.catalog.registry import Follower, Rename
from factory.connectors.renames import has_data
from factory.definitions import documents, kinds
from factory.definitions.base import Json
from factory.errors import Refused
from factory.models import Draft, Version, document_of, key_of


class AllDrafts(Follower):
    def check(self, rename: Rename) -> None:
        # As `Drafts.lock` does for one user.
        list(get_user_model().objects.order_by("pk").select_for_update(no_key=True).values("pk"))
        for draft in rename.factory.drafts.filter(kind=rename.kind, key=rename.new_key):
            if rename.is_other_key and draft.is_changed:
                raise Refused(f"{draft.user} has a draft named '{draft.name}'.", "Conflict")

    def follow(self, rename: Rename) -> None:
        _follow(rename.factory.drafts.all(), rename, is_published=True)


def is_only_a_draft(drafts: Drafts, kind: str, name: str) -> bool:
    is_new = drafts.open(kind, name).base_id is None
    return is_new or definitions.find(drafts.factory, kind, name) is None


def rename_draft(
    drafts: Drafts, kind: str, name: str, new: str, *, anyway: bool = False, dry: bool = False
) -> renaming.Renamed:
    """Only this user's drafts change."""
    factory = drafts.factory
    with transaction.atomic():
        drafts.lock()
        rename = Rename(factory, kind, drafts.open(kind, name).name, new)
        renaming.check_new_name(kind, rename.old, new)
        if rename.is_other_key and rename.new_key in map(key_of, drafts.names(kind)):
            raise Refused(f"There is already a {subject(kind, new)}.", "Conflict")
        is_published = definitions.find(factory, kind, name)
        if kind == kinds.LINKED_SERVICE and not is_published and has_data(factory, rename.old):
            raise Refused("The sandbox keeps its data under this name. Publish it, then rename it.")
        before, secrecy = drafts.all(), [factory.siblings(), drafts.siblings()]
        result = renaming.Renamed(doubts=renaming.doubts_in(drafts.siblings(), kind, rename.old))
        for draft in before:
            is_itself = (draft.kind, draft.key) == (kind, rename.old_key)
            after = renaming.followed(draft.document, rename, is_itself=is_itself)
            if lines := diffs.diff(draft.kind, draft.document, after, secrecy):
                result.diffs.append((draft.kind, draft.name, lines))
        if not dry:
            renaming.refuse_doubts(result, anyway)
            _follow(factory.drafts.filter(user=drafts.user), rename, is_published=False)
    return result


def _follow(rows: QuerySet[Draft], rename: Rename, *, is_published: bool) -> None:
    """Undo and redo follow too, or they would bring the old name back."""
    if rename.is_other_key:
        rows.filter(kind=rename.kind, key=rename.new_key).delete()  # these hold no change
    for draft in rows:
        is_itself = (draft.kind, draft.key) == (rename.kind, rename.old_key)
        if not (is_published or draft.is_changed):
            continue
        rebase = cache(partial(_base, draft.kind, rename, is_itself, is_published))
        for step in draft.steps.all():
            state = _state(step.state, rename, is_itself)
            state["base"] = (base := rebase(state["base"], draft.name)) and str(base)
            if state != step.state:
                draft.steps.filter(pk=step.pk).update(state=state)
        state = _state(steps.state_of(draft), rename, is_itself)
        draft.document, draft.renames = state["document"], state["renames"]
        draft.base_id = rebase(state["base"], draft.name)
        if is_itself:
            draft.name, draft.key = rename.new, rename.new_key
        draft.save()


def _state(state: Json, rename: Rename, is_itself: bool) -> Json:
    document = renaming.followed(state["document"], rename, is_itself=is_itself)
    renames: list[Any] = [
        each | {"name": rename.of(each["name"])} if each.get("kind") == rename.kind else each
        for each in state["renames"]
    ]
    return state | {"document": document, "renames": renames}


def _base(
    kind: str, rename: Rename, is_itself: bool, is_published: bool, base: str | None, name: str
) -> uuid.UUID | None:
    """What the draft began from, as it is after the rename. A real conflict stays one."""
    if base is None or (is_itself and not is_published):
        return None
    before = document_of(uuid.UUID(base))
    after = renaming.followed(before, rename, is_itself=is_itself) if is_published else before
    if documents.same(before, after):
        return uuid.UUID(base)
    present = definitions.find(rename.factory, kind, rename.new if is_itself else name)
    if present and documents.same(present.document, after):
        return present.version_id
    return Version.objects.create(factory=rename.factory, document=after).pk
