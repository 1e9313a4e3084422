"""A factory's front page: what broke, what is running, what is late, what fires next."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from factory.access.roles import Role
from factory.definitions.kinds import PIPELINE
from factory.models import Factory
from factory.ui.pages import page
from runs.models import RunStatus
from runs.views.filters import PERIODS
from runs.views.timeline import Durations
from triggers import kinds
from triggers.models import TriggerState
from triggers.views.history.rows import SHOWN_FIELDS
from triggers.views.kind_pages import Findings, Place, pages_of
from triggers.views.overview import delays, failures

DEFAULT_PERIOD = "24h"
MOST_COUNTED = 10_000
MOST_BARS = 40
MOST_SHOWN = delays.MOST_SHOWN


@page(Role.VIEWER)
def show(request: HttpRequest, factory: Factory) -> HttpResponse:
    period = request.GET.get("period", "")
    period = period if period in PERIODS else DEFAULT_PERIOD
    now = timezone.now()
    since = now - PERIODS[period][1]
    running = delays.running(factory, now)
    findings = _findings(factory, now, since)
    latest = factory.runs.usual().only(*SHOWN_FIELDS).order_by("-created_at")[:MOST_BARS]
    context = {
        "period": period,
        "period_name": PERIODS[period][0],
        "periods": PERIODS,
        "has_pipelines": factory.definitions.filter(kind=PIPELINE).exists(),
        "counts": _counts(factory, since),
        "broken": _broken(factory, since, findings["broken"]),
        "running": running[:MOST_SHOWN],
        "more_running": len(running) > MOST_SHOWN,
        "under_way": findings["running"],
        "late": _late(factory, now, running, findings),
        "durations": Durations(list(latest)[::-1]),
        **_triggers(factory),
    }
    return render(request, "triggers/overview/page.html", context)


def _findings(factory: Factory, now: datetime, since: datetime) -> dict[Place, list[Findings]]:
    places = defaultdict(list)
    for kind in kinds.registered():
        for each in pages_of(kind).findings(factory, now, since):
            if each.items:
                places[each.place].append(each)
    return places


def _counts(factory: Factory, since: datetime) -> dict[str, str]:
    # Unordered, PostgreSQL would look for the newest runs by reading from the oldest.
    recent = factory.runs.usual().filter(ended_at__gte=since).order_by("-ended_at")
    unfinished = factory.runs.usual().filter(ended_at=None)
    return {
        "failed": _count(recent.filter(status=RunStatus.FAILED)),
        "succeeded": _count(recent.filter(status=RunStatus.SUCCEEDED)),
        "running": _count(unfinished.filter(status=RunStatus.IN_PROGRESS)),
        "cancelling": _count(unfinished.filter(status=RunStatus.CANCELING)),
        "queued": _count(unfinished.filter(status=RunStatus.QUEUED)),
    }


def _count(rows: QuerySet[Any]) -> str:
    count = rows.values("pk")[: MOST_COUNTED + 1].count()
    return f"{MOST_COUNTED:,}+" if count > MOST_COUNTED else f"{count:,}"


def _broken(factory: Factory, since: datetime, of_kinds: list[Findings]) -> dict[str, Any]:
    pipelines, more = failures.of_pipelines(factory, since)
    told = {run_id for each in of_kinds for run_id in each.run_ids}
    return _shown(
        more=more,
        triggers=list(factory.triggers.exclude(error="").order_by("key")[: delays.MOST_LISTED]),
        pipelines=[group for group in pipelines if told.isdisjoint(r.run_id for r in group.runs)],
        firings=failures.of_firings(factory, since),
        of_kinds=of_kinds,
    )


def _late(
    factory: Factory,
    now: datetime,
    running: list[delays.Running],
    findings: dict[Place, list[Findings]],
) -> dict[str, Any]:
    return _shown(
        overdue=delays.overdue(factory, now),
        of_kinds=findings["late"],
        slow=[each for each in running if each.slow],
        queues=delays.queues(factory, now),
        held=delays.held_firings(factory, now),
        waiting=findings["waiting"],
    )


def _triggers(factory: Factory) -> dict[str, Any]:
    triggers = factory.triggers.all()
    stopped = triggers.filter(state=TriggerState.STOPPED)
    on_events = [kind.type for kind in kinds.registered() if kind.needs_pipeline and not kind.timed]
    upcoming = (
        triggers.filter(next_at__isnull=False).order_by("next_at", "key").prefetch_related("links")
    )
    halted = stopped.exclude(stopped_at=None).order_by("-stopped_at")
    return {
        "upcoming": [(each, kinds.kind_of(each.type)) for each in upcoming[:MOST_SHOWN]],
        "listening": triggers.filter(state=TriggerState.STARTED, type__in=on_events).count(),
        "stopped": halted[:MOST_SHOWN],
        "more_stopped": halted[MOST_SHOWN:].count(),
        "never_started": stopped.filter(stopped_at=None).count(),
    }


def _shown(more: bool = False, **lists: list[Any]) -> dict[str, Any]:
    """The lists that are not empty, cut short, and `more` if any was."""
    shown = {name: found[:MOST_SHOWN] for name, found in lists.items() if found}
    more = more or any(len(found) > MOST_SHOWN for found in lists.values())
    return {**shown, "more": True} if more else shown
