"""The JSON editor for pipelines, datasets and linked services."""

import difflib
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_ace import AceWidget

from factory.access.roles import Role, has_role
from factory.catalog import definitions
from factory.catalog.problems import Invalid
from factory.definitions import documents, kinds, secrets
from factory.definitions.base import Json, Problem, member
from factory.errors import Refused, Stale
from factory.models import Definition, Factory
from factory.ui.formats import json_text
from factory.ui.pages import go, page
from factory.views import starters
from factory.views.definitions import list_url, page_of
from factory.views.lines import locate

PROBLEMS_SHOWN = 200


class EditorForm(forms.Form):
    text = forms.CharField(strip=False)
    etag = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, text: str, etag: object, *, readonly: bool) -> None:
        super().__init__(initial={"text": text, "etag": etag}, use_required_attribute=False)
        self.fields["text"].widget = AceWidget(
            mode="json",
            extensions=["searchbox"],
            width=None,
            height=None,
            tabsize=2,
            toolbar=False,
            showprintmargin=False,
            useworker=False,  # the server checks the syntax with the rest
            readonly=readonly,
        )


class Draft:
    """Text in the editor, on its way to becoming a definition."""

    def __init__(self, factory: Factory, kind: str, name: str, text: str, etag: object) -> None:
        self.factory, self.kind, self.text, self.etag = factory, kind, text, etag
        self.opened_as = name  # empty for a new definition
        self.conflict: dict[str, Any] | None = None

    def read(self) -> tuple[str, Json]:
        try:
            document = documents.parse(self.text.removeprefix("\ufeff"))
        except documents.Unreadable as error:
            raise Invalid("The text", [Problem("", f"The text {error}")]) from None
        if not isinstance(document, dict):
            raise Invalid("The text", [Problem("", "The text must be a JSON object")])
        name = self.opened_as or member(document, "name") or member(document, "properties", "name")
        if not isinstance(name, str):
            raise Invalid("The text", [Problem("name", "is required, as text")])
        return name, document

    def problems(self) -> list[Problem]:
        try:
            name, document = self.read()
        except Invalid as invalid:
            return invalid.problems
        problems = definitions.check(self.factory, self.kind, name, document)
        if not self.opened_as and definitions.find(self.factory, self.kind, name):
            problems.insert(0, Problem("name", f"is taken by another {kinds.label(self.kind)}"))
        return problems

    def save(self) -> Definition:
        try:
            return definitions.save(
                self.factory, self.kind, *self.read(), etag=self.etag, create_only=not self.etag
            )
        except Stale:
            self._meet(definitions.find(self.factory, self.kind, self.opened_as))
            raise

    def _meet(self, theirs: Definition | None) -> None:
        """Show what someone else saved. Saving once more then replaces it knowingly."""
        self.etag = theirs.etag if theirs else ""
        lines = _shown(theirs).splitlines() if theirs else []
        diff = difflib.unified_diff(lines, self.text.splitlines(), lineterm="", n=2)
        self.conflict = {"theirs": theirs, "diff": list(diff)[2:500]}


def _shown(definition: Definition) -> str:
    return json_text(secrets.mask(definition.document))


@page(Role.EDITOR)
def new(request: HttpRequest, factory: Factory, kind: str) -> HttpResponse:
    templates = starters.of(kind)
    if original := request.GET.get("copy"):
        copied = factory.definitions.named(kind, original)
        document = {"name": f"{copied.name}_copy", "properties": secrets.mask(copied.properties)}
    else:
        document = templates.get(request.GET.get("template", ""), next(iter(templates.values())))
    draft = Draft(factory, kind, "", request.POST.get("text", json_text(document)), "")
    return _respond(request, draft, {"templates": list(templates)})


@page(Role.VIEWER, post=Role.EDITOR)
def edit(request: HttpRequest, factory: Factory, kind: str, name: str) -> HttpResponse:
    if request.method == "POST":
        # It may have been deleted meanwhile, and the text must not be lost.
        text, etag = request.POST.get("text", ""), request.POST.get("etag", "")
        definition = definitions.find(factory, kind, name)
    else:
        definition = factory.definitions.named(kind, name)
        text, etag = _shown(definition), str(definition.etag)
    return _respond(request, Draft(factory, kind, name, text, etag), {"definition": definition})


def _respond(request: HttpRequest, draft: Draft, context: dict[str, Any]) -> HttpResponse:
    problems = draft.problems()
    checking = "check" in request.POST
    if request.method == "POST" and not checking and not any(p.is_error for p in problems):
        try:
            saved = draft.save()
        except Refused as refusal:
            context["refusal"] = refusal.message
        else:
            return go(request, page_of(saved), f"Saved {saved.name}.")
    context |= {
        "draft": draft,
        "label": kinds.label(draft.kind),
        "list_url": list_url(draft.factory, draft.kind),
        "problems": locate(problems[:PROBLEMS_SHOWN], draft.text),
        "form": EditorForm(
            draft.text, draft.etag, readonly=not has_role(request.user, Role.EDITOR)
        ),
    }
    return render(request, "factory/problems.html" if checking else "factory/editor.html", context)
