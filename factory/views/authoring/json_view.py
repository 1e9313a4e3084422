"""A draft as JSON. Those who may not edit see what is published."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_ace import AceWidget

from factory.access.roles import Role, has_role
from factory.authoring.drafts import Drafts
from factory.models import Draft, Factory
from factory.ui.formats import json_text
from factory.ui.pages import is_htmx, page
from factory.views.authoring import state
from factory.views.lines import locate


class TextForm(forms.Form):
    text = forms.CharField(strip=False)

    def __init__(self, text: str, *, readonly: bool, mode: str = "json") -> None:
        super().__init__(initial={"text": text}, use_required_attribute=False)
        self.fields["text"].widget = AceWidget(
            mode=mode,
            extensions=["searchbox"],
            width=None,
            height=None,
            tabsize=2,
            wordwrap=mode != "json",
            toolbar=False,
            showprintmargin=False,
            useworker=False,  # the server checks the syntax with the rest
            readonly=readonly,
        )


@page(Role.VIEWER, post=Role.EDITOR)
def edit(request: HttpRequest, factory: Factory, kind: str, name: str) -> HttpResponse:
    if not has_role(request.user, Role.EDITOR, factory):
        context = state.published(factory, kind, name)
        text = json_text(context["definition"].shown)
        context |= {"form": TextForm(text, readonly=True), "is_json": True}
        context["located"] = locate(context["problems"], text)
        return render(request, "authoring/json.html", context)
    drafts, typed = Drafts(factory, request.user), request.POST.get("text")
    is_stale = False
    if typed is not None:
        with drafts.once(kind, name, request.POST.get("request", "")) as is_new:
            is_stale = is_new and request.POST.get("stamp") != _stamp(drafts.open(kind, name))
            if is_new and not is_stale:
                drafts.type(kind, name, typed)
    draft = drafts.open(kind, name)
    text = json_text(drafts.shown(draft)) if draft.text is None else draft.text
    context = state.context_of(drafts, draft, drafts.problems(draft, in_json=True))
    located = locate(context["problems"], typed or text)
    context |= {"is_json": True, "is_stale": is_stale, "stamp": _stamp(draft), "located": located}
    if is_htmx(request):
        return render(request, "authoring/parts.html", context)
    return render(
        request, "authoring/json.html", context | {"form": TextForm(text, readonly=False)}
    )


def _stamp(draft: Draft) -> str:
    """Whole texts replace each other, so each says which state it was made from."""
    return draft.updated_at.isoformat() if draft.pk else str(draft.base_id)
