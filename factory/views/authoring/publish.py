"""The Publish pane: which drafts, what they change, and a yes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.access.roles import Role
from factory.authoring import publishing
from factory.authoring.drafts import Drafts
from factory.catalog.plans import Outdated, diffs
from factory.definitions import kinds
from factory.definitions.base import Problem
from factory.errors import Refused
from factory.models import Draft, Factory, document_of, key_of
from factory.text import listed
from factory.ui.pages import go, page, previous_page
from factory.views import extensions


@dataclass
class Row:
    draft: Draft
    is_chosen: bool
    problems: list[Problem]
    conflict: publishing.Conflict | None
    replaces: bool

    @property
    def value(self) -> str:
        return f"{self.draft.kind}/{self.draft.key}"

    @property
    def consent(self) -> str:
        """A yes to replacing holds for the one version that was shown."""
        theirs = self.conflict and self.conflict.theirs
        return f"{self.value}/{theirs.version_id if theirs else ''}"

    @property
    def their_changes(self) -> list[str]:
        theirs = self.conflict.theirs if self.conflict else None
        draft, past = self.draft, self.draft.factory.siblings(past=True)
        base = document_of(draft.base_id) if draft.base_id else None
        return diffs.diff(draft.kind, base, theirs and theirs.document, [past])

    @property
    def errors(self) -> list[Problem]:
        return [each for each in self.problems if each.is_error]


@page(Role.EDITOR)
def publish(request: HttpRequest, factory: Factory) -> HttpResponse:
    drafts = Drafts(factory, request.user)
    rows = _rows(request, drafts)
    chosen = [row for row in rows if row.is_chosen]
    context: dict[str, Any] = {"rows": rows, "chosen": chosen}
    if chosen and not any(row.errors or (row.conflict and not row.replaces) for row in chosen):
        replacing = {(row.draft.kind, row.draft.key) for row in chosen if row.replaces}
        act = partial(publishing.publish, drafts, [x.draft for x in chosen], replacing=replacing)
        context["started"] = _started(drafts, chosen)
        try:
            if token := "preview" not in request.POST and request.POST.get("plan"):
                try:
                    act(agreed=token)
                except Outdated as refusal:
                    context["refusal"] = refusal.message
                else:
                    names = listed([row.draft.name for row in chosen])
                    return go(request, previous_page(request), f"Published {names}.")
            context["plan"] = act(dry=True)
        except Refused as refusal:
            context["refusal"] = refusal.message
    return render(request, "authoring/publish.html", context)


def _rows(request: HttpRequest, drafts: Drafts) -> list[Row]:
    """Opened from a draft, the pane ticks what belongs with it. Opened from a list, all."""
    mine = drafts.all()
    opened = request.GET.get("kind"), key_of(request.GET.get("name", ""))
    origin = next((each for each in mine if (each.kind, each.key) == opened), None)
    ticked = publishing.related(origin, mine) if origin else {(x.kind, x.key) for x in mine}
    rows = []
    for draft in mine:
        row = Row(
            draft, (draft.kind, draft.key) in ticked, [], publishing.conflict_of(draft), False
        )
        if request.method == "POST":
            row.is_chosen = row.value in request.POST.getlist("draft")
            row.replaces = row.consent in request.POST.getlist("replace")
        if row.is_chosen:
            row.problems = drafts.problems(draft)
        rows.append(row)
    return rows


def _started(drafts: Drafts, chosen: list[Row]) -> list[tuple[str, str, Any]]:
    """The pipelines that a started trigger will run with these changes, directly or not."""
    firings = extensions.next_firings(drafts.factory)
    changed = {(row.draft.kind, row.draft.key) for row in chosen}
    affected = publishing.users_of(changed, drafts.siblings())
    keys = sorted(key for key in firings if (kinds.PIPELINE, key) in affected)
    names = dict(drafts.factory.definitions.filter(kind=kinds.PIPELINE).values_list("key", "name"))
    return [(names[key], firings[key][1], firings[key][0]) for key in keys if key in names]
