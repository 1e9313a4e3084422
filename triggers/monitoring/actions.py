"""Rerun and cancel for a selection of trigger runs."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from factory.access.roles import Role
from factory.catalog.printing import counted
from factory.errors import Refused
from factory.models import Factory
from factory.views.pages import done, page
from triggers import lifecycle
from triggers.models import TriggerRun

Row = TypeVar("Row")


@page(Role.OPERATOR)
@require_POST
def rerun_selected(request: HttpRequest, factory: Factory) -> HttpResponse:
    runs = one_per_occurrence(_selected(request, factory))
    message, failed = act_on_each(runs, lifecycle.rerun, "Reran", "trigger run")
    return done(request, message, failed=failed)


@page(Role.OPERATOR)
@require_POST
def cancel_selected(request: HttpRequest, factory: Factory) -> HttpResponse:
    runs = _selected(request, factory)
    message, failed = act_on_each(runs, lifecycle.cancel, "Cancelled", "trigger run")
    return done(request, message, failed=failed)


def one_per_occurrence(runs: Iterable[TriggerRun]) -> list[TriggerRun]:
    """The last of each, since two attempts at one occurrence ask for one rerun."""
    return list({(run.trigger_id, run.occurrence): run for run in runs}.values())


def act_on_each(
    rows: Iterable[Row], act: Callable[[Row], object], verb: str, noun: str
) -> tuple[str, bool]:
    """A refusal does not stop the rest. Returns what to tell the user, and whether any refused."""
    count, refusals = 0, []
    for row in rows:
        try:
            act(row)
        except Refused as refusal:
            refusals.append(refusal.message)
        else:
            count += 1
    message = f"{verb} {counted(count, noun)}."
    if refusals:
        message = f"{message} {len(refusals):,} refused. {refusals[0]}" if count else refusals[0]
    return message, bool(refusals)


def _selected(request: HttpRequest, factory: Factory) -> list[TriggerRun]:
    runs = [lifecycle.find_run(factory, each) for each in set(request.POST.getlist("run"))]
    if not runs:
        raise Refused("Select at least one trigger run.")
    return sorted(runs, key=lambda run: run.pk)
