"""Pipelines, with their recent runs."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.access.roles import Role
from factory.catalog import readiness
from factory.db.index_hints import in_any
from factory.definitions import kinds
from factory.definitions.arguments import default_of
from factory.definitions.base import member
from factory.definitions.pipelines import Pipeline
from factory.models import Definition, Factory, key_of
from factory.ui.formats import as_text
from factory.ui.graph import lay_out
from factory.ui.pages import page
from factory.ui.pagination import paginate
from factory.views import extensions
from factory.views.definitions import masked_pipeline, searched
from runs.models import PipelineRun
from runs.views.filters import Runs
from runs.views.grid import grid_of
from runs.views.history import UNLISTED, table
from runs.views.timeline import Durations

CHARTED = ["run_id", "pipeline_key", "status", "mocked", "created_at", "started_at", "ended_at"]


def recent_runs(
    factory: Factory, pipelines: Iterable[Definition], count: int, rows: Runs
) -> dict[str, list[PipelineRun]]:
    """Each pipeline's last runs, oldest first, in one query that reads no others."""
    newest = factory.runs.usual().order_by("-created_at", "-pk")
    wanted = in_any(newest.filter(pipeline_key=pipeline.key)[:count] for pipeline in pipelines)
    runs = defaultdict(list)
    for run in rows.filter(wanted).order_by("created_at", "pk"):
        runs[run.pipeline_key].append(run)
    return runs


@page(Role.VIEWER)
def index(request: HttpRequest, factory: Factory) -> HttpResponse:
    pipelines = paginate(request, searched(request, factory, kinds.PIPELINE), "key")
    runs = recent_runs(factory, pipelines, 20, PipelineRun.objects.only(*CHARTED))
    firings = extensions.next_firings(factory)
    assessor = readiness.Assessor.of(factory)
    rows = [
        {
            "pipeline": pipeline,
            "folder": member(pipeline.properties, "folder", "name"),
            "description": member(pipeline.properties, "description"),
            "durations": Durations(runs[pipeline.key]),
            "last": runs[pipeline.key][-1] if runs[pipeline.key] else None,
            "firing": firings.get(pipeline.key),
            "readiness": assessor.report(pipeline.name),
        }
        for pipeline in pipelines
    ]
    return render(request, "runs/pipelines.html", {"page": pipelines, "rows": rows})


@page(Role.VIEWER)
def detail(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    definition = factory.definitions.named(kinds.PIPELINE, name)
    listed = PipelineRun.objects.defer(*UNLISTED)
    runs = recent_runs(factory, [definition], 60, listed)[definition.key]
    context: dict[str, Any] = {
        "definition": definition,
        "durations": Durations(runs),
        "grid": grid_of(definition, runs),
        **table(factory, runs[:-9:-1]),
    }
    if request.headers.get("HX-Target") == "recent":
        return render(request, "runs/recent.html", context)
    pipeline = masked_pipeline(definition)
    declared = {"Parameters": pipeline.parameters, "Variables": pipeline.variables}
    context |= {
        "pipeline": pipeline,
        "graph": lay_out(pipeline.activities),
        "labels": _labels(request, definition, pipeline),
        "readiness": readiness.report(factory, definition.name),
        "declared": [(heading, _rows(names)) for heading, names in declared.items() if names],
    }
    return render(request, "runs/pipeline.html", context)


def _rows(declared: Any) -> list[tuple[str, str, str]]:
    return [(name, each.type, as_text(default_of(each))) for name, each in declared.items()]


def _labels(request: HttpRequest, definition: Definition, pipeline: Pipeline) -> dict[str, Any]:
    mocks = definition.factory.mocks.filter(pipeline_key=definition.key)
    mocked = set(mocks.values_list("activity_key", flat=True))
    return {
        key_of(activity.name): {
            "url": f"{quote(request.path)}activity/?{urlencode({'name': activity.name})}",
            "faint": activity.inactive,
            "note": "inactive"
            if activity.inactive
            else "mocked" * (key_of(activity.name) in mocked),
        }
        for activity in pipeline.walk()
    }
