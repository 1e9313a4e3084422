"""One run, and one attempt of it."""

import uuid
from typing import Any
from urllib.parse import urlencode

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from factory.access.roles import Role
from factory.definitions.activity_types import LOOPS
from factory.definitions.base import member
from factory.definitions.secrets import mask
from factory.models import Factory, key_of
from factory.ui.graph import lay_out
from factory.ui.pages import page
from factory.ui.pagination import paginate
from runs import lifecycle
from runs.models import ActivityRun, PipelineRun
from runs.secrets import scrub
from runs.views.attempts import AttemptFilters, Line, Outline, listed
from runs.views.history import UNLISTED
from runs.views.tallies import Tally, tally
from runs.views.timeline import Axis
from runs.views.verdict import explain

RELATIVES_SHOWN = 10


@page(Role.VIEWER)
def detail(request: HttpRequest, factory: Factory, run_id: str) -> HttpResponse:
    run = lifecycle.find_run(factory, run_id)
    tallies = tally(run)
    others = PipelineRun.objects.defer(*UNLISTED).order_by("-pk")
    group = others.filter(Q(run_id=run.run_group_id) | Q(group_id=run.run_group_id))
    context = {
        "run": run,
        "verdict": explain(run, tallies),
        "graph": lay_out(run.pipeline.activities),
        "labels": _labels(request, run, tallies),
        "parent": others.filter(run_id=run.parent_id).first() if run.parent_id else None,
        "children": others.filter(parent=run)[:RELATIVES_SHOWN],
        "reruns": group[:RELATIVES_SHOWN] if run.group_id or not run.is_latest else [],
        "has_loops": any(activity.type in LOOPS for activity in run.pipeline.walk()),
        "axis": Axis.around([run]),
        **_attempts(request, run),
    }
    return render(request, "runs/run.html", context)


def _attempts(request: HttpRequest, run: PipelineRun) -> dict[str, Any]:
    filters = AttemptFilters(request.GET)
    filters.offer(run)
    if filters.has_changed():
        rows = paginate(request, filters.attempts(run), "iteration")
        lines = [Line(each, in_loop=each.container_id is not None) for each in rows]
    else:
        rows = paginate(request, listed(run.activities.filter(container_id=None)), "id", 150)
        lines = list(Outline().lines(rows.rows))
    return {"filters": filters, "page": rows, "lines": lines}


def _labels(request: HttpRequest, run: PipelineRun, tallies: list[Tally]) -> dict[str, Any]:
    reached = {key_of(each.name): each for each in tallies}
    labels = {}
    for activity in run.pipeline.walk():
        url = f"{request.path}activity/?{urlencode({'name': activity.name})}"
        found = reached.get(key_of(activity.name))
        label = {"status": found.status, "note": found.note} if found else {"faint": True}
        labels[key_of(activity.name)] = {"url": url, **label}
    return labels


@page(Role.VIEWER)
def activity(request: HttpRequest, factory: Factory, run_id: str) -> HttpResponse:
    """The attempt that best explains how an activity looks in the graph."""
    run, name = lifecycle.find_run(factory, run_id), request.GET.get("name", "")
    attempts = run.activities.filter(name=name).order_by("-pk")
    status = next((each.status for each in tally(run) if each.name == name), None)
    if found := attempts.filter(status=status).first() or attempts.first():
        return _pane(request, run, found)
    return render(request, "runs/not_reached.html", {"run": run, "name": name})


@page(Role.VIEWER)
def attempt(request: HttpRequest, factory: Factory, run_id: str, pk: uuid.UUID) -> HttpResponse:
    run = lifecycle.find_run(factory, run_id)
    found = get_object_or_404(run.activities, activity_run_id=pk)
    if "json" in request.GET:
        whole = {"input": found.shown_input, "output": found.shown_output, "error": found.error}
        return JsonResponse(whole, json_dumps_params={"indent": 2})
    return _pane(request, run, found)


def _pane(request: HttpRequest, run: PipelineRun, attempt: ActivityRun) -> HttpResponse:
    container = None
    if attempt.container_id:
        container = run.activities.filter(activity_run_id=attempt.container_id).first()
    own_ids = [str(attempt.activity_run_id), attempt.activity_run_id.hex]
    context = {
        "run": run,
        "attempt": attempt,
        "url": reverse("attempt", args=[run.factory.name, run.run_id, attempt.activity_run_id]),
        "container": container,
        "in_loop": container and container.type in LOOPS,
        "item": container and _item(run, container, attempt.iteration),
        "child": attempt.type == "ExecutePipeline"
        and run.children.filter(invoked_by_id__in=own_ids).last(),
        "payloads": [("Input", attempt.shown_input), ("Output", attempt.shown_output)],
    }
    return render(request, "runs/attempt.html", context)


def _item(run: PipelineRun, loop: ActivityRun, iteration: int) -> list[Any]:
    """A ForEach's item, in a list so that null and 0 are shown too."""
    items = None if loop.secure_input else member(loop.input, "items")
    if not isinstance(items, list):
        return []
    return [scrub(mask(item), run.secrets) for item in items[iteration : iteration + 1]]
