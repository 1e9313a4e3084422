"""Trigger now, cancel and rerun."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from factory.access.roles import Role
from factory.definitions import kinds
from factory.errors import Refused
from factory.models import Factory
from factory.ui.pages import done, go, page, posted, refusals_in
from factory.ui.selections import act_on_each
from factory.views.definitions import masked_pipeline
from runs import lifecycle
from runs.models import PipelineRun
from runs.views.forms import RerunForm, RunForm


@page(Role.OPERATOR)
def trigger_now(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    definition = factory.definitions.named(kinds.PIPELINE, name)
    form = RunForm(posted(request), masked_pipeline(definition), {})
    if form.is_valid():
        with refusals_in(form):
            return _show(request, lifecycle.create_run(definition, **form.options()))
    return render(request, "runs/start.html", {"form": form, "name": definition.name})


@page(Role.OPERATOR)
def rerun(request: HttpRequest, factory: Factory, run_id: str) -> HttpResponse:
    run = lifecycle.find_run(factory, run_id)
    pipeline = masked_pipeline(factory.definitions.named(kinds.PIPELINE, run.pipeline_name))
    form = RerunForm(posted(request), pipeline, run, request.GET.get("start", ""))
    if form.is_valid():
        with refusals_in(form):
            return _show(request, lifecycle.rerun(run, **form.options()))
    return render(request, "runs/start.html", {"form": form, "name": run.pipeline_name, "run": run})


def _show(request: HttpRequest, run: PipelineRun) -> HttpResponse:
    return go(request, reverse("run", args=[run.factory.name, run.run_id]))


@page(Role.OPERATOR)
@require_POST
def cancel_selected(request: HttpRequest, factory: Factory) -> HttpResponse:
    cancel = partial(lifecycle.cancel, recursive=request.POST.get("children") != "keep")
    message, failed = act_on_each(_selected(request, factory), cancel, "Cancelling", "run")
    return done(request, message, failed=failed)


@page(Role.OPERATOR)
@require_POST
def rerun_selected(request: HttpRequest, factory: Factory) -> HttpResponse:
    message, failed = act_on_each(_selected(request, factory), lifecycle.rerun, "Rerunning", "run")
    return done(request, message, failed=failed)


def _selected(request: HttpRequest, factory: Factory) -> list[PipelineRun]:
    runs = [lifecycle.find_run(factory, each) for each in set(request.POST.getlist("run"))]
    if not runs:
        raise Refused("Select at least one run.")
    return sorted(runs, key=lambda run: run.pk)
