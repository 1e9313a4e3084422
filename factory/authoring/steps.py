"""Undo and redo, as whole states of a draft."""

import uuid

from factory.definitions.base import Json
from factory.models import Draft

KEPT = 100


def state_of(draft: Draft) -> Json:
    base = draft.base_id and str(draft.base_id)
    return {"document": draft.document, "text": draft.text, "renames": draft.renames, "base": base}


def record(draft: Draft, before: Json) -> None:
    """The draft has just left the state `before`, so nothing can be redone."""
    left = draft.position - 1
    draft.steps.exclude(position__range=(left - KEPT + 1, left - 1)).delete()
    draft.steps.create(position=left, state=before)


def can_move(draft: Draft, by: int) -> bool:
    return bool(draft.pk) and draft.steps.filter(position=draft.position + by).exists()


def move(draft: Draft, by: int) -> bool:
    """Give the draft a neighbouring state, if it has one. The caller stores it."""
    if not can_move(draft, by):
        return False
    draft.steps.update_or_create(position=draft.position, defaults={"state": state_of(draft)})
    draft.position += by
    state = draft.steps.get(position=draft.position).state
    draft.document, draft.text, draft.renames = state["document"], state["text"], state["renames"]
    draft.base_id = state["base"] and uuid.UUID(state["base"])
    return True
