"""The editor's page, and its parts that are drawn again after each edit."""

from collections import defaultdict
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from factory.access.roles import Role, has_role
from factory.authoring.activities import Body, everywhere, root
from factory.authoring.drafts import Drafts
from factory.definitions import kinds, shapes
from factory.definitions.activity_types import azure_nests
from factory.definitions.base import Json
from factory.definitions.pipelines import Condition
from factory.models import Draft, Factory, key_of
from factory.ui.pages import is_htmx, page
from factory.views.authoring import board, state
from factory.views.authoring.flows import page as flow_page


@page(Role.VIEWER)
def edit(request: HttpRequest, factory: Factory, kind: str, name: str) -> HttpResponse:
    if not has_role(request.user, Role.EDITOR, factory):
        if kind == kinds.DATA_FLOW:
            return flow_page.published(request, factory, name)
        return redirect("definition", factory.name, kind, name)
    drafts = Drafts(factory, request.user)
    return drawn(request, drafts, drafts.open(kind, name))


def drawn(
    request: HttpRequest, drafts: Drafts, draft: Draft, selected: list[str] | None = None
) -> HttpResponse:
    if draft.kind == kinds.DATA_FLOW:
        return flow_page.drawn(request, drafts, draft)
    is_checked = request.method != "POST"  # the page asks for the problems after a gesture
    context = state.context_of(drafts, draft, drafts.problems(draft) if is_checked else None)
    document = draft.document  # only its names and links are drawn, so it needs no masks
    context["listed"] = state.listed(document, context["problems"])
    if draft.kind == kinds.PIPELINE:
        body, selected = _view(request, document, selected)
        context |= {
            "board": board.lay_out(document, body, context["problems"]),
            "palette": _palette(body),
            "ports": board.PORTS,
            "conditions": list(Condition),
            "selected": selected,
        }
    return render(request, f"authoring/{'parts' if is_htmx(request) else 'editor'}.html", context)


def _view(
    request: HttpRequest, document: Json, selected: list[str] | None
) -> tuple[Body, list[str] | None]:
    """The list to show, and what to select in it. None leaves the selection alone."""
    places = list(everywhere(document))
    name, field = request.GET.get("activity", ""), request.GET.get("field", "")
    place = next((each for each in places if name and key_of(each.name) == key_of(name)), None)
    if place := place or state.owner_of(places, field):
        return place.body, [place.name]
    body = board.body_at(document, request.GET.get("body", ""))
    return body or root(document), [] if field else selected


def _palette(body: Body) -> list[tuple[str, list[Any]]]:
    groups = defaultdict(list)
    for offer in shapes.activity_types():
        if not body.container or azure_nests(offer.type, body.container.type):
            groups[offer.group].append(offer)
    return list(groups.items())
