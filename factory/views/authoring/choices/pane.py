"""What the panes share. Each connects on a POST only, once it has its values."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from factory.connectors.exploring import Explorer
from factory.definitions import documents
from factory.errors import Refused
from factory.ui.formats import in_zone
from factory.ui.pages import done, posted
from factory.views.authoring.base import drafted
from factory.views.authoring.choices.patch import Patch, apply, in_the_way
from factory.views.authoring.choices.subject import End, Subject
from factory.views.authoring.choices.values import Values


class Pane:
    values: Values

    def __init__(self, request: HttpRequest, subject: Subject, template: str, title: str) -> None:
        self.request, self.subject = request, subject
        self.template, self.title = template, title
        self.explorer = Explorer(subject.factory, subject.drafts.siblings())
        self.context: dict[str, Any] = {}

    def posted(self, name: str) -> str:
        return self.request.POST.get(name, "")

    def ask(self, *ends: End) -> bool:
        """Whether the values are there."""
        self.values = self.context["values"] = Values(self.subject, [*ends], posted(self.request))
        self.context["starts"] = self.request.method == "GET" and self.values.is_complete
        return self.values.form.is_valid()

    @contextmanager
    def refusals(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self.context["error"] = in_zone(refusal.message)

    def render(self) -> HttpResponse:
        template = f"authoring/choices/{self.template}.html"
        return render(self.request, template, {**self.context, "title": self.title})

    def write(self, patch: Patch, message: str) -> HttpResponse:
        """Where that would replace an expression, ask first."""
        draft, decision = self.subject.draft, self.posted("expressions")
        with self.subject.drafts.editing(draft.kind, draft.name) as edit:
            if not documents.same(edit.document, self.subject.document):
                raise Refused("The draft has just changed elsewhere. Choose again.")
            found = {steps: in_the_way(edit.document, steps, it) for steps, it in patch.items()}
            if any(found.values()) and decision not in ("keep", "replace"):
                expressions = dict(filter(None, found.values()))
                return self._confirm([(at[-1], text) for at, text in expressions.items()])
            for steps, value in patch.items():
                if decision == "replace" or not found[steps]:
                    apply(edit.document, steps, value)
        if any(found.values()) and decision == "keep":
            message = "The expressions are kept, and the rest is filled in."
        return trigger_client_event(drafted(done(self.request, message)), "inspect")

    def _confirm(self, expressions: list[tuple[Any, str]]) -> HttpResponse:
        sent = self.request.POST.items()
        self.template = "confirm"
        self.context = {
            "expressions": expressions,
            "sent": [(name, value) for name, value in sent if name != "csrfmiddlewaretoken"],
        }
        return self.render()
