"""The editor's Output tab: a user's debug runs of one pipeline."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.access.roles import Role
from factory.authoring.drafts import Drafts
from factory.definitions import kinds
from factory.models import Factory, key_of
from factory.ui.pages import page
from runs.debugging import history
from runs.debugging.survey import Survey
from runs.models import PipelineRun
from runs.views.run import attempts_context
from runs.views.tallies import tally
from runs.views.verdict import explain

RUNS_SHOWN = 8


@page(Role.EDITOR)
def show(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    drafts = Drafts(factory, request.user)
    name = drafts.open(kinds.PIPELINE, name).name
    runs = list(history.runs_of(factory, request.user, name)[:RUNS_SHOWN])
    context: dict[str, Any] = {"name": name, "runs": runs}
    if runs:
        run = next((each for each in runs if str(each.run_id) == request.GET.get("run")), runs[0])
        context |= _of_run(run, Survey(drafts), name) | attempts_context(request, run)
    return render(request, "authoring/debug/output.html", context)


def _of_run(run: PipelineRun, survey: Survey, name: str) -> dict[str, Any]:
    tallies, outdated = tally(run), history.outdated(run, survey, name)
    children = Counter(run.children.values_list("status", flat=True))
    return {
        "run": run,
        "verdict": explain(run, tallies, children),
        "marks": [(each, key_of(each.name) in outdated) for each in tallies],
        "outdated": [each.name for each in tallies if key_of(each.name) in outdated],
        "repeatable": [each.activity.name for each in survey.nodes(name).values()],
        "goes_on": not run.finished or run.children.filter(ended_at=None).exists(),
    }
