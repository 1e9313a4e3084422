"""The trigger pane's views. Each keystroke and each button posts the whole form to one of them."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from factory.access.roles import Role
from factory.definitions.base import Json
from factory.definitions.names import free_name
from factory.errors import NotFound, Refused
from factory.models import Factory, key_of
from factory.ui.pages import done, go, is_htmx, page
from triggers import kinds, lifecycle
from triggers.views.pane import save
from triggers.views.pane.draft import Draft, forms_by_type, opening
from triggers.views.pane.origin import Origin
from triggers.views.pane.sections import Data

RULE, PARAMETERS = "rule", "parameters"


@page(Role.EDITOR)
def new(request: HttpRequest, factory: Factory) -> HttpResponse:
    return _pane(request, Origin(factory, _free_name(factory, "trigger")))


@page(Role.VIEWER, post=Role.EDITOR)
def edit(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    try:
        origin = Origin.of(lifecycle.find(factory, name))
    except NotFound:
        if request.method != "POST":
            raise
        origin = Origin(factory, name)  # It was deleted meanwhile, and the edit must not be lost.
    return _pane(request, origin)


@page(Role.EDITOR)
def clone(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    original = Origin.of(lifecycle.find(factory, name))
    name = _free_name(factory, f"{original.name}_copy")
    properties = {
        key: value
        for key, value in original.document["properties"].items()
        if key_of(key) not in ("name", "runtimestate")
    }
    document = {"name": name, "properties": properties}
    return _pane(
        request, Origin(factory, name, document, original.options, settings=original.settings)
    )


def _free_name(factory: Factory, stem: str) -> str:
    return free_name(stem, factory.triggers.values_list("name", flat=True))


def _pane(request: HttpRequest, origin: Origin) -> HttpResponse:
    if request.method == "POST":
        data = Data({name: list(values) for name, values in request.POST.lists()})
    else:
        data = _opening(request, origin)
    draft, action = Draft(origin, data), data.get("action")
    draft.check()
    if action == "files":
        listing = draft.typed and draft.rule.listing(request, draft.typed)
        return listing or HttpResponse(status=204)
    if action in ("save", PARAMETERS) and data.get("tried") != "save":
        data["tried"] = action
    data["step"] = _step_after(action, draft)
    if action == "save" and draft.is_sound:
        try:
            return _saved(request, draft, save.save(draft))
        except Refused as refusal:
            draft.errors.append(refusal.message)
    if request.method == "GET" and not origin.trigger:  # or each answer would take the focus
        draft.general.fields["name"].widget.attrs["autofocus"] = True
    return render(request, "triggers/pane/pane.html", _context(draft))


def _opening(request: HttpRequest, origin: Origin) -> Data:
    pipeline = request.GET.get("pipeline", "")
    data = opening(origin, pipeline)
    if pipeline and origin.trigger and len(data.getlist("link-rows")) > len(origin.typed.links):
        data["step"] = PARAMETERS  # where the pipeline that is being added shows
    if not is_htmx(request):
        data["alone"] = "on"
    return data


def _step_after(action: str | None, draft: Draft) -> str:
    """Going on, or saving, leads to the first step that has a mistake."""
    if action == RULE or (action in ("save", PARAMETERS) and not draft.rule_is_sound):
        return RULE
    if action == PARAMETERS or (action == "save" and not draft.links_are_sound):
        return PARAMETERS
    return draft.data.get("step", RULE)


def _context(draft: Draft) -> Json:
    preview, overtaken = draft.preview(), save.is_overtaken(draft)
    draft.excuse_blanks()
    trigger = draft.origin.trigger
    return {
        "draft": draft,
        "trigger": trigger,
        "general": draft.general,
        "form": draft.rule,
        "preview": preview,
        "overtaken": overtaken,
        "if_edited": trigger and kinds.kind_of(trigger.type).if_edited(trigger),
        "difference": save.difference(draft) if overtaken else [],
        "on_parameters": draft.data.get("step") == PARAMETERS,
        "types": [(kinds.kind_of(name), form.purpose) for name, form in forms_by_type().items()],
    }


def _saved(request: HttpRequest, draft: Draft, message: str) -> HttpResponse:
    if draft.data.get("alone"):
        return go(request, reverse("trigger", args=[draft.origin.factory, draft.name]), message)
    return done(request, message)
