"""The list of trigger runs, and one of them."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.access.roles import Role
from factory.definitions.secrets import mask
from factory.models import Factory
from factory.ui.pages import page
from factory.ui.pagination import sift
from triggers import kinds, lifecycle
from triggers.models import TriggerRun
from triggers.views.history.filters import TriggerRunFilters
from triggers.views.history.rows import rows_of
from triggers.views.kind_pages import pages_of

MOST_ATTEMPTS = 20


@page(Role.VIEWER)
def index(request: HttpRequest, factory: Factory) -> HttpResponse:
    filters = TriggerRunFilters(factory, request.GET)
    runs = sift(request, *filters.narrow(), "-created_at")
    context = {
        "filters": filters,
        "kinds": [kind for kind in kinds.registered() if kind.needs_pipeline],
        "occasion": kinds.kind_of(request.GET.get("type")).occurrence_label,
        "page": runs,
        "rows": rows_of(runs),
    }
    return render(request, "triggers/history/list.html", context)


@page(Role.VIEWER)
def show(request: HttpRequest, factory: Factory, trigger_run_id: str) -> HttpResponse:
    run = lifecycle.find_run(factory, trigger_run_id)
    trigger = factory.triggers.filter(pk=run.trigger_id).first()
    pages = pages_of(kinds.kind_of(run.trigger_type))
    if trigger and (pane := pages.trigger_run(request, trigger, run)):
        return pane
    others = TriggerRun.objects.filter(trigger=run.trigger_id, occurrence=run.occurrence)
    row, *attempts = rows_of([run, *others.exclude(pk=run.pk).order_by("-attempt")[:MOST_ATTEMPTS]])
    context = {
        "row": row,
        "run": run,
        "trigger": trigger,
        "attempts": attempts,
        "body": mask(run.body),
    }
    return render(request, "triggers/history/run.html", context | pages.about_run(run))
