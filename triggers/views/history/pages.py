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
from triggers.tumbling.stored import number_of
from triggers.tumbling.views import windows
from triggers.views.history.filters import TriggerRunFilters
from triggers.views.history.rows import rows_of

MOST_ATTEMPTS = 20
OCCASIONS = {
    "ScheduleTrigger": "Scheduled time",
    "TumblingWindowTrigger": "Window",
    "BlobEventsTrigger": "File",
    "CustomEventsTrigger": "Subject",
}


@page(Role.VIEWER)
def index(request: HttpRequest, factory: Factory) -> HttpResponse:
    filters = TriggerRunFilters(factory, request.GET)
    runs = sift(request, *filters.narrow(), "-created_at")
    context = {
        "filters": filters,
        "kinds": [kind for kind in kinds.registered() if kind.needs_pipeline],
        "occasion": OCCASIONS.get(request.GET.get("type", "")),
        "page": runs,
        "rows": rows_of(runs),
    }
    return render(request, "monitoring/trigger_runs.html", context)


@page(Role.VIEWER)
def show(request: HttpRequest, factory: Factory, trigger_run_id: str) -> HttpResponse:
    run = lifecycle.find_run(factory, trigger_run_id)
    trigger = factory.triggers.filter(pk=run.trigger_id).first()
    if trigger and run.window_start:
        return windows.pane(request, trigger, number_of(trigger, run))
    others = TriggerRun.objects.filter(trigger=run.trigger_id, occurrence=run.occurrence)
    row, *attempts = rows_of([run, *others.exclude(pk=run.pk).order_by("-attempt")[:MOST_ATTEMPTS]])
    context = {
        "row": row,
        "run": run,
        "trigger": trigger,
        "attempts": attempts,
        "body": mask(run.body),
    }
    return render(request, "monitoring/trigger_run.html", context)
