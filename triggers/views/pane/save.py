"""Saves a draft, but never over someone else's work unless the user has agreed."""

import difflib

from django.db import transaction

from factory.catalog import changes, definitions
from factory.catalog.problems import stored_siblings
from factory.definitions.kinds import PIPELINE, TRIGGER
from factory.errors import Refused
from factory.ui.formats import in_zone, json_text
from triggers import lifecycle, settings
from triggers.views.pane.draft import Draft

LINES_OF_DIFFERENCE = 200


def is_overtaken(draft: Draft) -> bool:
    """Whether someone else has saved or deleted the trigger since the pane was opened."""
    return draft.data.get("stamp") != draft.stored.stamp


def difference(draft: Draft) -> list[str]:
    """What saving would do to the stored trigger, as the lines of a diff."""
    if not (draft.shown and draft.stored.trigger):
        return []
    options = {name: draft.data.get(name) for name in draft.kind.options}
    theirs = draft.stored.shown | draft.stored.options | draft.stored.settings
    mine = draft.shown | draft.stored.options | options | draft.settings
    old, new = (json_text(each).splitlines() for each in (theirs, mine))
    lines = list(difflib.unified_diff(old, new, n=1))[3:LINES_OF_DIFFERENCE]
    return ["…" if line.startswith("@@") else line for line in lines]


@transaction.atomic
def save(draft: Draft) -> str:
    """Save, and start if asked, or do neither. Returns what to tell the user."""
    factory, old = draft.origin.factory, draft.origin.trigger
    if is_overtaken(draft) and draft.data.get("replace") != draft.stored.stamp:
        raise Refused("Not saved, as someone else has changed this trigger.")
    assert draft.document
    etag = old and old.definition.etag
    changes.lock(factory)
    for name, document in draft.rule.additions(stored_siblings(factory)):
        definitions.save(factory, PIPELINE, name, document)
    if old and draft.origin.document:
        settings.change(old, draft.settings)  # first, as the new definition must suit them
    definitions.save(factory, TRIGGER, draft.name, draft.document, etag=etag, create_only=not old)
    trigger = lifecycle.find(factory, draft.name)
    settings.change(trigger, draft.settings)
    settings.verify(factory, [trigger])
    lifecycle.set_options(trigger, **draft.general.options)
    if old:
        return f"Saved {trigger.name}."
    if not draft.general.cleaned_data["start"]:
        return f"Created {trigger.name}. It is stopped until you start it."
    if draft.kind.needs_pipeline and not draft.links.items():
        raise Refused("Choose a pipeline, or untick 'Start trigger on creation'.")
    note = in_zone(lifecycle.start(trigger) or "")
    return f"Created and started {trigger.name}. {note}".strip()
