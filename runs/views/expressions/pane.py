"""The expression builder. It stores nothing: its text goes back to the field that opened it."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from factory.access.roles import Role
from factory.authoring.drafts import Drafts
from factory.definitions import kinds, limits
from factory.definitions.checks.outline import TooMany
from factory.errors import Refused
from factory.expressions.preview import Unknown
from factory.models import Factory, key_of
from factory.ui.pages import is_htmx, page
from runs.models import PipelineRun
from runs.views.expressions import offers
from runs.views.expressions.activity_place import ActivityPlace
from runs.views.expressions.completion import complete
from runs.views.expressions.places import Place
from runs.views.expressions.results import result_of
from runs.views.loop_items import labels_of

MAX_CHARACTERS = 200_000
ITERATIONS_OFFERED = 200


class Typing(forms.Form):
    """The text comes in three parts, as browsers count places in it otherwise than Python."""

    before = forms.CharField(required=False, strip=False, max_length=MAX_CHARACTERS)
    selected = forms.CharField(required=False, strip=False, max_length=MAX_CHARACTERS)
    after = forms.CharField(required=False, strip=False, max_length=MAX_CHARACTERS)
    iteration = forms.IntegerField(required=False, min_value=0, max_value=ITERATIONS_OFFERED)
    asked = forms.BooleanField(required=False)  # for the list, by Ctrl+Space
    groups = forms.BooleanField(required=False)  # whether to draw them again


def latest_run(factory: Factory, name: str, user: Any) -> PipelineRun | None:
    runs = factory.runs.filter(pipeline_key=key_of(name)).order_by("-created_at", "-pk")
    return runs.filter(debugged_by=user.pk).first() or runs.filter(is_debug=False).first()


@page(Role.EDITOR)
def expression(request: HttpRequest, factory: Factory, kind: str, name: str) -> HttpResponse:
    typing = Typing(request.POST)
    if not typing.is_valid():
        raise Refused(f"The builder takes up to {MAX_CHARACTERS:,} characters, and no NUL.")
    given = typing.cleaned_data
    place = _place(request, factory, kind, name, given["iteration"] or 0)
    if request.method != "POST" and not is_htmx(request):
        # Alone, it would have no field to fill.
        query = urlencode({key: request.GET.get(key, "") for key in ("activity", "field")})
        return redirect(f"{reverse('edit', args=[factory.name, kind, place.name])}?{query}")
    before, after = given["before"], given["after"]
    context: dict[str, Any] = {
        "place": place,
        "run": place.evidence.run if isinstance(place, ActivityPlace) and place.evidence else None,
        # First, as the others would add notes of their own.
        "result": result_of(before + given["selected"] + after, place),
        "is_empty": not (before or given["selected"] or after),
        "completion": complete(place, before, after, asked=given["asked"]),
    }
    if request.method != "POST" or given["groups"]:
        context["groups"] = list(offers.groups(place, opened=True).items())
    if request.method == "POST":
        return render(request, "authoring/expressions/answer.html", context)
    context |= {"field": request.GET.get("field", ""), "iterations": _iterations(place)}
    return render(request, "authoring/expressions/pane.html", context)


def _place(request: HttpRequest, factory: Factory, kind: str, name: str, iteration: int) -> Place:
    drafts = Drafts(factory, request.user)
    draft = drafts.open(kind, name)
    if kind != kinds.PIPELINE:
        return Place(kind, draft.name, drafts.shown(draft), drafts.siblings())
    try:
        return ActivityPlace(
            draft.name,
            drafts.shown(draft),
            drafts.siblings(),
            activity=request.GET.get("activity", ""),
            field=request.GET.get("field", ""),
            run=latest_run(factory, draft.name, request.user),
            iteration=iteration,
        )
    except TooMany:
        raise Refused(f"A pipeline may hold at most {limits.ACTIVITIES:,} activities.") from None


def _iterations(place: Place) -> list[str]:
    if not isinstance(place, ActivityPlace) or place.loop is None:
        return []
    if place.loop.activity.type == "Until":
        count = place.evidence.passes(place.loop) if place.evidence else 0
        labels = [""] * min(count, ITERATIONS_OFFERED)
    elif isinstance(items := place.items(place.loop), Unknown):
        return []
    else:
        count, labels = len(items), [*labels_of(items, range(ITERATIONS_OFFERED), set()).values()]
    return [
        f"{number} of {count:,}" + f": {label}" * bool(label)
        for number, label in enumerate(labels, 1)
    ]
