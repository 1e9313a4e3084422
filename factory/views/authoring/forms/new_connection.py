"""The pane that makes a linked service or a dataset, as a draft."""

from itertools import groupby
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import trigger_client_event

from factory.access.roles import Role
from factory.authoring.drafts import Drafts
from factory.connectors import inspection
from factory.connectors.exploring import Explorer
from factory.definitions import kinds, shapes
from factory.errors import NotFound, Refused
from factory.models import Factory
from factory.ui.pages import done, go, page
from factory.views.authoring.base import drafted
from factory.views.authoring.forms.excerpts import editing
from factory.views.authoring.forms.inspector import answer
from factory.views.authoring.forms.sheet import Sheet
from factory.views.authoring.forms.unmade import Unmade, sealed, unsealed

_CHANGED = "The field that asked for it has changed, so choose it there."


@page(Role.EDITOR)
def new_connection(request: HttpRequest, factory: Factory, kind: str) -> HttpResponse:
    if kind not in (kinds.DATASET, kinds.LINKED_SERVICE):
        raise Http404
    drafts, data = Drafts(factory, request.user), request.POST
    steps = unsealed(data["state"]) if "state" in data else [Unmade.begin(kind)]
    step, context = steps[-1], dict[str, Any]()
    refusals = step.save(drafts, data) if step.document and "saving" in data else {}
    try:
        if "create" in data and step.document:
            name = _create(drafts, step)
            if len(steps) == 1:
                return _finish(request, drafts, step)
            steps.pop()
            steps[-1].refer(drafts, name)
            return drafted(_draw(request, drafts, steps, {"made": name}, {}))
        if "test" in data and step.document and step.kind == kinds.LINKED_SERVICE:
            explorer = Explorer(factory, drafts.siblings())
            context["result"] = explorer.test({**step.document, "name": step.name})
        steps = _move(drafts, steps, data)
    except inspection.NothingToTest as nothing:
        context["untested"] = nothing.message
    except Refused as refusal:
        context["refusal"] = refusal.message
    return _draw(request, drafts, steps, context, refusals)


def _move(drafts: Drafts, steps: list[Unmade], data: Any) -> list[Unmade]:
    step = steps[-1]
    if "type" in data and step.kind == kinds.LINKED_SERVICE:
        step.choose_type(drafts, data["type"])
    elif "new" in data and step.document:
        part = step.sheet(drafts).named.get(data["new"])
        if part and part.is_reference:
            step.asking = part.name
            return [*steps, Unmade.begin(kinds.LINKED_SERVICE)]
    return _back(steps) if "back" in data else steps


def _back(steps: list[Unmade]) -> list[Unmade]:
    """From a linked service's fields to the gallery, and from there to what asked for it."""
    if steps[-1].kind == kinds.LINKED_SERVICE and steps[-1].document:
        return [*steps[:-1], Unmade.begin(kinds.LINKED_SERVICE)]
    return steps[:-1] or steps


def _draw(
    request: HttpRequest,
    drafts: Drafts,
    steps: list[Unmade],
    context: dict[str, Any],
    refusals: dict[str, str],
) -> HttpResponse:
    step = steps[-1]
    context |= {"kind": step.kind, "state": sealed(steps), "is_nested": len(steps) > 1}
    offers = shapes.linked_service_types()
    if step.document is None:
        order = list(dict.fromkeys(offer.group for offer in offers))
        ordered = sorted(offers, key=lambda offer: order.index(offer.group))
        groups = [(group, list(its)) for group, its in groupby(ordered, lambda offer: offer.group)]
        return render(request, "authoring/forms/gallery.html", context | {"groups": groups})
    sheet, chosen = step.sheet(drafts), step.document["properties"].get("type")
    label = next((offer.label for offer in offers if offer.type == chosen), "")
    context |= {"sheet": sheet, "subject": sheet.subject, "label": label, **answer(sheet, refusals)}
    return render(request, "authoring/forms/new_connection.html", context)


def _create(drafts: Drafts, step: Unmade) -> str:
    assert step.document
    properties = step.document["properties"]
    if step.kind == kinds.DATASET and not (
        properties.get("type") and "linkedServiceName" in properties
    ):
        raise Refused("Choose a linked service that can hold a dataset, or make a new one.")
    return drafts.create(step.kind, step.name, step.document | {"name": step.name}).name


def _finish(request: HttpRequest, drafts: Drafts, step: Unmade) -> HttpResponse:
    kind, name = step.kind, step.name
    said, onward = f"Created {name} as a draft.", request.GET.get("next", "")
    if "from" in request.GET:
        try:
            remark = _choose(drafts, request.GET, kind, name)
        except NotFound:
            remark = _CHANGED
        except Refused as refusal:
            remark = f"It was not chosen. {refusal.message}"
        response = done(request, f"{said} {remark}".strip(), failed=bool(remark))
        trigger_client_event(drafted(response), "inspect")
        # Only a draft can be browsed.
        if (part := step.sheet(drafts).named.get(request.POST["create"])) and part.setting.browse:
            query = urlencode({"field": part.path, "what": part.setting.browse})
            url = f"{reverse('browse', args=[drafts.factory.name, kind, name])}?{query}"
            trigger_client_event(response, "browse", {"url": url})
        return response
    if url_has_allowed_host_and_scheme(onward, request.get_host(), request.is_secure()):
        parts = urlsplit(onward)
        query = "&".join(filter(None, [parts.query, urlencode({"made": name})]))
        return go(request, parts._replace(query=query).geturl(), said)
    return go(request, reverse("edit", args=[drafts.factory.name, kind, name]), said)


def _choose(drafts: Drafts, origin: Any, kind: str, name: str) -> str:
    """Write the name into the reference that the pane was opened from. Returns a warning or ""."""
    asked = (origin.get(key, "") for key in ("from", "name", "activity"))
    with editing(drafts, *asked) as subject:
        sheet = Sheet(subject, subject.settings())
        for part in sheet.named.values():
            if part.setting.refers_to == kind and part.path == origin.get("field"):
                sheet.refer(part, name)
                return sheet.loss
    return _CHANGED
