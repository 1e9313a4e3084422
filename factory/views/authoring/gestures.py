"""Requests from the canvas and its toolbar. Each answers with the parts of the page, drawn anew."""

import json
from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from factory import encryption
from factory.access.roles import Role
from factory.authoring import canvas, merging
from factory.authoring.activities import Body, everywhere
from factory.authoring.drafts import Drafts
from factory.definitions import kinds, shapes
from factory.definitions.base import Json
from factory.definitions.names import free_name
from factory.definitions.pipelines import Condition
from factory.errors import Refused
from factory.models import Factory
from factory.ui.pages import page
from factory.views.authoring import board
from factory.views.authoring.page import drawn

_STEPS = {"undo": -1, "redo": 1}
_MOVED = "The container that the canvas shows is no longer there. Go back up, and enter it again."
_CONDITIONS = [(each, each) for each in Condition]


class GestureForm(forms.Form):
    gesture = forms.CharField()
    type = forms.CharField(required=False)
    source = forms.CharField(required=False, strip=False)
    target = forms.CharField(required=False, strip=False)
    on = forms.TypedChoiceField(choices=_CONDITIONS, coerce=Condition, required=False)
    off = forms.TypedChoiceField(choices=_CONDITIONS, coerce=Condition, required=False)
    clip = forms.CharField(required=False)


@page(Role.EDITOR)
@require_POST
def gesture(request: HttpRequest, factory: Factory, kind: str, name: str) -> HttpResponse:
    drafts, form = Drafts(factory, request.user), GestureForm(request.POST)
    if not form.is_valid():
        raise Refused("The canvas sent something that it should not. Reload the page.")
    given = form.cleaned_data | {"names": list(dict.fromkeys(request.POST.getlist("names")))}
    if given["gesture"] == "copy":
        return JsonResponse({"clip": _sealed(drafts, kind, name, given["names"])})
    selected = None
    with drafts.once(kind, name, request.POST.get("request", "")) as is_new:
        if is_new and given["gesture"] in _STEPS:
            drafts.step(kind, name, _STEPS[given["gesture"]])
        elif is_new and given["gesture"] == "update":
            merging.update(drafts, kind, name)
        elif is_new:
            with drafts.editing(kinds.PIPELINE, name, secrets=True) as edit:
                body = board.body_at(edit.document, request.GET.get("body", ""))
                if body is None or request.GET.get("within", body.title) != body.title:
                    raise Refused(_MOVED)
                selected = _apply(drafts, edit.document, body, given)
    return drawn(request, drafts, drafts.open(kind, name), selected)


def _apply(drafts: Drafts, document: Json, body: Body, given: dict[str, Any]) -> list[str] | None:
    """Returns what to select."""
    match given["gesture"]:
        case "add":
            return [_add(document, body, given["type"], given["source"])]
        case "paste":
            return canvas.paste(document, body, _opened(drafts, given["clip"]))
        case "link":
            canvas.link(document, given["source"], given["target"], given["on"], given["off"])
        case "remove":
            canvas.remove(document, given["names"])
        case "switch":
            canvas.switch(document, given["names"])
        case other:
            raise Refused(f"The canvas has no gesture '{other}'.")
    return None


def _add(document: Json, body: Body, activity_type: str, after: str) -> str:
    offer = next((each for each in shapes.activity_types() if each.type == activity_type), None)
    if offer is None:
        raise Refused(f"The palette has no activity '{activity_type}'.")
    name = free_name(offer.label, (place.name for place in everywhere(document)))
    canvas.add(document, body, [shapes.new_activity(offer.type, name)])
    if after:
        canvas.link(document, after, name, Condition.SUCCEEDED, None)
    return name


def _owner(drafts: Drafts) -> str:
    return f"clipboard {drafts.factory.pk} {drafts.user.pk} "


def _sealed(drafts: Drafts, kind: str, name: str, names: list[str]) -> str:
    """The browser keeps the clipboard. It is encrypted, as activities may hold secrets."""
    activities = canvas.copied(drafts.open(kind, name).document, names)
    return encryption.encrypt(_owner(drafts) + json.dumps(activities))


def _opened(drafts: Drafts, clip: str) -> list[Json]:
    with suppress(encryption.WrongKey, ValueError):  # the latter for text that is no token
        if (text := encryption.decrypt(clip)).startswith(_owner(drafts)):
            return list(json.loads(text.removeprefix(_owner(drafts))))
    raise Refused("There is nothing to paste. Copy some activities of this factory first.")
