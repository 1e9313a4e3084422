"""The pane that starts a debug run."""

from typing import Any
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import trigger_client_event

from factory.access.roles import Role
from factory.authoring.drafts import Drafts
from factory.definitions import kinds
from factory.errors import Refused
from factory.models import Factory
from factory.ui.pages import go, is_htmx, page, posted, refusals_in
from runs.debugging.effects import Reality
from runs.debugging.launch import Debug
from runs.models import PipelineRun
from runs.views.forms import RunForm

TEMPLATE = "authoring/debug/pane.html"
MORE_IS_REAL = "Nothing ran, as the run now has real effects that were not listed. Look again."
TONES = {
    Reality.REAL: "warn",
    Reality.SANDBOX: "good",
    Reality.MOCKED: "wait",
    Reality.FAILS: "bad",
}


@page(Role.EDITOR)
def debug(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    until, only = request.GET.get("until", ""), request.GET.get("only", "")
    wanted = Debug(Drafts(factory, request.user), name, until=until, only=only)
    context: dict[str, Any] = {"debug": wanted}
    if wanted.obstacles:
        return render(request, TEMPLATE, context)
    shown = wanted.latest.parameters if wanted.latest else {}
    form = RunForm(posted(request), wanted.pipeline, {x: shown[x] for x in wanted.remembered})
    effects = wanted.effects
    real = [each.subject for each in effects if each.reality is Reality.REAL]
    # Another tab, a binding or the factory's mode may have changed since the pane was drawn.
    told = request.POST.getlist("real")
    if form.is_valid() and told and set(real) - set(told):
        form.add_error(None, MORE_IS_REAL)
    if form.is_valid():
        with refusals_in(form):
            return _started(request, wanted.start(**form.options()))
    if wanted.is_alone and not form.is_bound:
        try:
            context["cautions"] = wanted.cautions()
        except Refused as refusal:
            return render(request, TEMPLATE, context | {"refusal": refusal.message})
    context |= {
        "form": form,
        "effects": [(each, TONES[each.reality], users) for each, users in effects.items()],
        "real": real,
    }
    return render(request, TEMPLATE, context)


def _started(request: HttpRequest, run: PipelineRun) -> HttpResponse:
    editor = reverse("edit", args=[run.factory.name, kinds.PIPELINE, run.pipeline_name])
    here = urlsplit(request.headers.get("HX-Current-URL", editor)).path
    if not is_htmx(request) or here.casefold() != editor.casefold():
        return go(request, reverse("run", args=[run.factory.name, run.run_id]))
    response = HttpResponse(status=204)
    for event in ("closePane", "debugging"):
        trigger_client_event(response, event)
    return response
