"""A trigger's own page."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from factory.access.roles import Role
from factory.catalog.problems import stored_siblings
from factory.definitions.secrets import mask
from factory.definitions.times import iso
from factory.errors import NotFound
from factory.models import Factory, key_of
from factory.ui.pages import is_htmx, page
from triggers import kinds, lifecycle
from triggers.arguments import shown_links
from triggers.definition import Firing
from triggers.models import Trigger
from triggers.views.history import deleted
from triggers.views.history.rows import rows_of
from triggers.views.kind_pages import pages_of

MOST_RUNS = 15
MOST_UPCOMING = 5


@page(Role.VIEWER)
def show(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    history = factory.trigger_runs.filter(trigger_key=key_of(name)).defer("body")
    try:
        trigger = lifecycle.find(factory, name)
    except NotFound:
        if is_htmx(request) or not history.exists():
            raise
        # Runs link here, and outlive their trigger.
        url = reverse("trigger-runs", args=[factory.name])
        return redirect(f"{url}?{urlencode({'trigger': name})}")
    kind = kinds.kind_of(trigger.type)
    typed = kind.typed(trigger)
    # The name may have been a deleted trigger's, whose runs are then the older ones.
    newest = history.order_by("-created_at", "-pk")[:MOST_RUNS]
    context = {
        "trigger": trigger,
        "kind": kind,
        "sentence": kind.describe(typed),
        "description": typed.description,
        "annotations": mask(typed.annotations),
        "links": [(link.pipeline_name, link.parameters) for link in shown_links(trigger)],
        "upcoming": _still_to_fire(
            trigger, kind.upcoming(typed, timezone.now(), stored_siblings(factory))
        ),
        "outlook": lifecycle.outlook(trigger),
        "rows": rows_of(run for run in newest if run.trigger_id == trigger.pk),
        "namesake": deleted.had_its_name(trigger),
    }
    pages = pages_of(kind)
    return render(request, pages.template, context | pages.section(request, trigger))


def _still_to_fire(trigger: Trigger, upcoming: Iterator[Firing]) -> list[Firing]:
    """A change of calendar can move an occurrence on after it has fired."""
    firings = {
        iso(each.window_start or each.scheduled_time or each.time): each
        for each in islice(upcoming, 2 * MOST_UPCOMING)
    }
    fired = trigger.runs.filter(occurrence__in=firings, attempt=1).values_list("occurrence")
    for (key,) in fired:
        del firings[key]
    return list(firings.values())[:MOST_UPCOMING]
