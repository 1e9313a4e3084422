"""Bringing what others have published into a draft."""

import json
from typing import Any

from django.db import transaction

from factory.authoring.drafts import UNREAD, Drafts
from factory.catalog import definitions
from factory.definitions.base import json_path, member
from factory.definitions.documents import Steps
from factory.errors import Refused
from factory.models import document_of

_ABSENT = object()


@transaction.atomic
def update(drafts: Drafts, kind: str, name: str) -> None:
    """Afterwards the draft has both sides' changes, and begins from what is published now."""
    drafts.lock()
    draft, theirs = drafts.open(kind, name), definitions.find(drafts.factory, kind, name)
    if draft.text is not None:
        raise Refused(UNREAD)
    if theirs is None or draft.base_id is None:
        raise Refused(f"Your draft and the published {name} have no version in common.")
    document = merged(document_of(draft.base_id), draft.document, theirs.document)
    drafts.advance(draft, document=document, base_id=theirs.version_id)


def merged(base: Any, mine: Any, theirs: Any, *, steps: Steps = ()) -> Any:
    """Refuses where both changed one value. Activities are matched by name, not by place."""
    if _alike(mine, base) or _alike(mine, theirs):
        return theirs
    if _alike(theirs, base):
        return mine
    sides: list[Any] = [{} if base is _ABSENT else base, mine, theirs]
    if all(isinstance(each, dict) for each in sides):
        found = {
            key: merged(*(each.get(key, _ABSENT) for each in sides), steps=(*steps, key))
            for key in {**theirs, **mine}
        }
        return {key: value for key, value in found.items() if value is not _ABSENT}
    named = [_by_name(each) for each in (base, mine, theirs)]
    if str(steps[-1]).casefold().endswith("activities") and None not in named:
        return list(merged(*named, steps=steps).values())
    raise Refused(
        f"You both changed {json_path('', steps)}. Make yours the same as theirs and try again, "
        "or replace their version when you publish."
    )


def _alike(one: Any, other: Any) -> bool:
    if one is _ABSENT or other is _ABSENT:
        return one is other
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _by_name(items: Any) -> dict[str, Any] | None:
    items = [] if items is _ABSENT else items
    if not isinstance(items, list):
        return None
    named = {str(member(each, "name")): each for each in items}
    return named if len(named) == len(items) else None
