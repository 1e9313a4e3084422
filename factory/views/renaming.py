"""Renaming a definition. The pane shows all that changes, and waits for a yes."""

from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse

from factory.access.roles import Role
from factory.authoring import following
from factory.authoring.drafts import Drafts
from factory.catalog import renaming
from factory.catalog.plans import Outdated
from factory.definitions import kinds, limits
from factory.definitions.names import check_name
from factory.errors import NotFound
from factory.models import Factory
from factory.ui.pages import go, page, posted, refusals_in
from factory.views.definitions import address_of


class RenameForm(forms.Form):
    name = forms.CharField(label="New name", max_length=limits.NAME_LENGTH)


@page(Role.EDITOR)
def rename(request: HttpRequest, factory: Factory, kind: str, name: str) -> HttpResponse:
    if kind not in kinds.USED:
        raise NotFound(f"There is no {kinds.label(kind)} that can be renamed.")
    drafts = Drafts(factory, request.user)
    name, is_draft = drafts.open(kind, name).name, following.is_only_a_draft(drafts, kind, name)
    form = RenameForm(posted(request), initial={"name": name})
    context: dict[str, Any] = {"form": form, "kind": kind, "name": name, "is_draft": is_draft}
    if form.is_valid():
        new = form.cleaned_data["name"]
        act: partial[renaming.Renamed] = (
            partial(following.rename_draft, drafts, kind, name, new)
            if is_draft
            else partial(renaming.rename, factory, kind, name, new)
        )
        with refusals_in(form, "name"):
            # Another name than the one that was shown gets its own plan first.
            token = request.POST.get("plan", "")
            if request.POST.get("shown") == new and (token or is_draft):
                try:
                    act(anyway="anyway" in request.POST, **({} if is_draft else {"agreed": token}))
                except (Outdated, renaming.Doubtful) as refusal:
                    context["again"] = refusal.message
                else:
                    url = _next_page(request, factory, kind, name, new, is_draft)
                    return go(request, url, f"Renamed {name} to {new}.")
            context["result"] = act(dry=True)
            context |= {"new": new, "warnings": [each.message for each in check_name(kind, new)]}
    return render(request, "factory/rename.html", context)


def _next_page(
    request: HttpRequest, factory: Factory, kind: str, old: str, new: str, is_draft: bool
) -> str:
    if kind == kinds.TRIGGER:
        return (
            reverse("triggers", args=[factory.name]) if is_draft else address_of(factory, kind, new)
        )
    was, now = (reverse("edit", args=[factory.name, kind, each]) for each in (old, new))
    with suppress(ValueError):
        if is_draft or urlsplit(request.headers.get("HX-Current-URL", "")).path == was:
            return now
    return address_of(factory, kind, new)


urlpatterns = [path("rename/<str:kind>/<str:name>/", rename, name="rename-definition")]
