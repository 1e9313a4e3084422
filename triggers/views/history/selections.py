"""Rerun and cancel for a selection of trigger runs."""

from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from factory.access.roles import Role
from factory.errors import Refused
from factory.models import Factory
from factory.text import counted
from factory.ui.pages import done, page
from factory.ui.selections import act_on_each
from triggers import lifecycle
from triggers.models import TriggerRun, TriggerRunStatus


@page(Role.OPERATOR)
@require_POST
def rerun_selected(request: HttpRequest, factory: Factory) -> HttpResponse:
    selected = _selected(request, factory)
    runs, put_off, waiting = one_per_occurrence(selected), [], []

    def rerun(run: TriggerRun) -> None:
        again = lifecycle.rerun(run)
        if again.status == TriggerRunStatus.FAILED:
            raise Refused(again.reason)
        if again.status == TriggerRunStatus.MISSED:
            put_off.append(run)
        if again.is_of_set and not again.finished:
            waiting.append(run)

    message, failed = act_on_each(runs, rerun, "Reran", "trigger run")
    if put_off:
        message += f" {len(put_off):,} of them will be fired by a backfill."
    if waiting:
        message += f" {len(waiting):,} of them will wait for what is still missing."
    if repeats := len(selected) - len(runs):
        message += f" Left out {counted(repeats, 'earlier attempt')} at the same firing."
    return done(request, message, failed=failed)


@page(Role.OPERATOR)
@require_POST
def cancel_selected(request: HttpRequest, factory: Factory) -> HttpResponse:
    runs = _selected(request, factory)
    message, failed = act_on_each(runs, lifecycle.cancel, "Cancelled", "trigger run")
    return done(request, message, failed=failed)


@page(Role.OPERATOR)
@require_POST
def fire_selected(request: HttpRequest, factory: Factory) -> HttpResponse:
    def fire(run: TriggerRun) -> None:
        if (fired := lifecycle.fire_early(run)).status == TriggerRunStatus.FAILED:
            raise Refused(fired.reason)

    message, failed = act_on_each(_selected(request, factory), fire, "Fired", "trigger run")
    return done(request, message, failed=failed)


def one_per_occurrence(runs: Iterable[TriggerRun]) -> list[TriggerRun]:
    """The last of each, since two attempts at one occurrence ask for one rerun."""
    return list({(run.trigger_id, run.occurrence): run for run in runs}.values())


def _selected(request: HttpRequest, factory: Factory) -> list[TriggerRun]:
    runs = [lifecycle.find_run(factory, each) for each in set(request.POST.getlist("run"))]
    if not runs:
        raise Refused("Select at least one trigger run.")
    return sorted(runs, key=lambda run: run.pk)
