"""The version that a run ran, and what has changed since its pipeline last succeeded."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from factory.access.roles import Role
from factory.catalog.contents import Difference
from factory.catalog.history import revisions, since
from factory.catalog.history.secrecy import Secrecy
from factory.definitions import kinds
from factory.definitions.secrets import mask
from factory.errors import NotFound
from factory.models import Factory, document_of, key_of
from factory.ui.pages import page
from factory.views.history import version_context
from runs import lifecycle
from runs.models import PipelineRun, RunStatus

OTHERS_SHOWN = 100


@page(Role.VIEWER)
def version(request: HttpRequest, factory: Factory, run_id: str) -> HttpResponse:
    run = lifecycle.find_run(factory, run_id)
    document = document_of(run.version_id)
    context = version_context(factory, kinds.PIPELINE, run.pipeline_name, run.version_id, document)
    if run.is_debug:  # The factory's history knows nothing of what drafts made secret.
        context["shown"] = mask(context["shown"], run.siblings, known=run.secrets)
    return render(request, "history/version.html", context | {"run": run})


@page(Role.VIEWER)
def changes(request: HttpRequest, factory: Factory, run_id: str) -> HttpResponse:
    run = lifecycle.find_run(factory, run_id)
    if run.is_debug:
        raise NotFound("A debug run is not compared with the pipeline's history.")
    earlier = factory.runs.usual().filter(
        pipeline_key=run.pipeline_key,
        status=RunStatus.SUCCEEDED,
        created_at__lte=run.created_at,
        pk__lt=run.pk,
    )
    success = earlier.order_by("created_at", "pk").last()
    context = {"run": run, "success": success, **(_between(success, run) if success else {})}
    return render(request, "runs/changes.html", context)


def _between(success: PipelineRun, run: PipelineRun) -> dict[str, object]:
    factory, end = run.factory, run.ended_at or timezone.now()
    before, after = document_of(success.version_id), document_of(run.version_id)
    # The runs know their own pipeline's versions. All else is read as each activity starts.
    found = [
        each
        for each in since.between(factory, success.created_at, end)
        if (each.kind, key_of(each.name)) != (kinds.PIPELINE, run.pipeline_key)
    ]
    if not revisions.same(before, after):
        found.insert(0, Difference(kinds.PIPELINE, run.pipeline_name, before, after))
    used = since.bearing_on(factory, run.pipeline_name, after, found, end)
    shown, secrecy = {(each.kind, each.name) for each in used}, Secrecy(factory)
    others = [each for each in found if (each.kind, each.name) not in shown]
    # As the runs' own pages show them.
    old, new = success.parameters, run.parameters
    return {
        "rows": [(each, secrecy.diff(each)) for each in used],
        "others": others[:OTHERS_SHOWN],
        "more": len(others[OTHERS_SHOWN:]),
        "parameters": [(x, old.get(x), new.get(x)) for x in old | new if old.get(x) != new.get(x)],
        "is_partial": factory.history_from and success.created_at < factory.history_from,
    }
