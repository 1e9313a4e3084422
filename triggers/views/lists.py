"""Lists of triggers: a factory's, and a pipeline's."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.access.roles import Role
from factory.db.index_hints import in_any
from factory.definitions import secrets
from factory.definitions.kinds import PIPELINE
from factory.models import Factory, key_of
from factory.ui.pages import page
from factory.ui.pagination import paginate
from runs.models import PipelineRun, RunStatus
from triggers import kinds
from triggers.models import Link, Trigger, TriggerRun, TriggerRunStatus, TriggerState

MOST_OF_A_PIPELINE = 20


@dataclass(frozen=True)
class Row:
    trigger: Trigger
    kind: kinds.Kind[Any]
    sentence: str
    annotations: list[Any]
    pipelines: list[str]
    last: TriggerRun | None
    outcome: str


def rows_of(triggers: Iterable[Trigger]) -> list[Row]:
    triggers = list(triggers)
    last = _last_runs(triggers)
    run_ids = [run_id for run in last.values() for run_id in run.run_ids]
    found = PipelineRun.objects.filter(run_id__in=run_ids).values_list("run_id", "status")
    statuses = {str(run_id): status for run_id, status in found}
    rows = []
    for trigger in triggers:
        kind, run = kinds.kind_of(trigger.type), last.get(trigger.pk)
        typed = kind.typed(trigger)
        rows.append(
            Row(
                trigger,
                kind,
                kind.describe(typed),
                secrets.mask(typed.annotations),
                [link.pipeline_name for link in typed.links],
                run,
                _outcome(run, statuses) if run else "",
            )
        )
    return rows


def _last_runs(triggers: list[Trigger]) -> dict[int, TriggerRun]:
    newest = TriggerRun.objects.order_by("-created_at", "-pk")
    wanted = in_any(
        newest.filter(factory=trigger.factory_id, trigger_key=trigger.key)[:1]
        for trigger in triggers
    )
    return {run.trigger_id: run for run in TriggerRun.objects.filter(wanted).defer("body")}


def _outcome(run: TriggerRun, statuses: dict[str, str]) -> str:
    """Most firings succeed by starting their pipelines, so those tell how it went."""
    if run.status != TriggerRunStatus.SUCCEEDED or run.window_start:
        return run.status
    others = {statuses.get(run_id) for run_id in run.run_ids} - {RunStatus.SUCCEEDED}
    return (
        RunStatus.FAILED
        if RunStatus.FAILED in others
        else min(filter(None, others), default=run.status)
    )


def _searched(request: HttpRequest, factory: Factory) -> QuerySet[Trigger]:
    triggers = factory.triggers.all()
    if text := key_of(request.GET.get("q", "").strip()[:500]):
        linked = Link.objects.filter(pipeline_key__contains=text).values("trigger")
        triggers = triggers.filter(Q(key__contains=text) | Q(pk__in=linked))
    return triggers.filter(
        **{by: request.GET[by] for by in ("type", "state") if request.GET.get(by)}
    )


@page(Role.VIEWER)
def index(request: HttpRequest, factory: Factory) -> HttpResponse:
    triggers = paginate(request, _searched(request, factory), "key")
    context = {
        "page": triggers,
        "rows": rows_of(triggers),
        "kinds": kinds.registered(),
        "states": TriggerState.values,
    }
    return render(request, "triggers/list.html", context)


@page(Role.VIEWER)
def card(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    """The triggers on a pipeline's page."""
    context = _of_pipeline(factory, name)
    return render(request, "triggers/pipeline_card.html", context)


@page(Role.EDITOR)
def choose(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    """Add trigger > New/Edit."""
    others = (
        _searched(request, factory)
        .filter(type__in=[kind.type for kind in kinds.registered() if kind.needs_pipeline])
        .exclude(pk__in=factory.triggers.of_pipeline(name))
        .exclude(
            type__in=[kind.type for kind in kinds.registered() if kind.one_pipeline],
            links__isnull=False,
        )
    )
    found = list(others.order_by("key")[: MOST_OF_A_PIPELINE + 1])
    context = _of_pipeline(factory, name) | {
        "others": rows_of(found[:MOST_OF_A_PIPELINE]),
        "more_others": len(found) > MOST_OF_A_PIPELINE,
    }
    return render(request, "triggers/choose.html", context)


def _of_pipeline(factory: Factory, name: str) -> dict[str, Any]:
    found = list(factory.triggers.of_pipeline(name).order_by("key")[: MOST_OF_A_PIPELINE + 1])
    return {
        "pipeline": factory.definitions.named(PIPELINE, name),
        "rows": rows_of(found[:MOST_OF_A_PIPELINE]),
        "more": len(found) > MOST_OF_A_PIPELINE,
    }
