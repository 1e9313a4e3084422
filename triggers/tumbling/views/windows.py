"""One window, and rerunning or cancelling a range."""

from contextlib import suppress
from typing import Any, TypeVar

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from factory.access.roles import Role
from factory.errors import NotFound, Refused
from factory.models import Factory
from factory.text import counted
from factory.ui.pages import done, page, refusals_in
from triggers import lifecycle
from triggers.models import Trigger
from triggers.tumbling import cancel, reruns, windows
from triggers.tumbling.dependencies import needs
from triggers.tumbling.models import FINISHED
from triggers.tumbling.scheduler.wakeups import dependants_of
from triggers.tumbling.stored import rule_of, taken
from triggers.tumbling.views.grid import LOOKS
from triggers.views.forms import MomentField, PreviewedForm
from triggers.views.history.rows import rows_of

MOST_ATTEMPTS = 20
MOST_LISTED = 12


class WindowRangeForm(PreviewedForm):
    start = MomentField(label="From")
    end = MomentField(label="Up to")


class RerunWindowsForm(WindowRangeForm):
    failed_only = forms.BooleanField(label="Only the windows that failed", required=False)
    dependants = forms.BooleanField(label="Also the windows that depend on them", required=False)


Form = TypeVar("Form", bound=WindowRangeForm)


def number_in(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 18 else None


@page(Role.VIEWER)
def show(request: HttpRequest, factory: Factory, name: str, number: int) -> HttpResponse:
    trigger = lifecycle.find(factory, name)
    if number not in windows.numbers_in(trigger, None, None):
        raise NotFound(f"Trigger '{trigger}' has no such window.")
    return pane(request, trigger, number)


def pane(request: HttpRequest, trigger: Trigger, number: int) -> HttpResponse:
    cell = windows.cell(trigger, number)
    context = {
        "trigger": trigger,
        "cell": cell,
        "look": LOOKS[cell.state],
        "bounds": cell.as_json(),
        "finished": cell.state in FINISHED,
        "needs": needs.of(trigger, number),
        "attempts": rows_of(windows.history(trigger, number)[:MOST_ATTEMPTS]),
    }
    return render(request, "tumbling/window.html", context)


@page(Role.OPERATOR)
def rerun_range(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    trigger = lifecycle.find(factory, name)
    form, selections, offered = _range_form(RerunWindowsForm, request, trigger), [], []
    if form.is_valid():
        asked = form.cleaned_data
        with refusals_in(form):
            if request.method == "POST":
                sizes = map(_size, reruns.rerun(trigger, **asked))
                return done(request, f"Rerunning {' and '.join(sizes)}.")
            selections = reruns.preview(trigger, **asked)
            if not asked["dependants"]:
                with suppress(Refused):  # too many to offer
                    wider: dict[str, Any] = asked | {"dependants": True}
                    offered = reruns.preview(trigger, **wider)[1:]
    context = {
        "trigger": trigger,
        "form": form,
        "selections": [
            (each, list(each.cells(MOST_LISTED)), len(each.numbers[MOST_LISTED:]))
            for each in selections
        ],
        "has_dependants": bool(dependants_of([trigger])),
        "offered": " and ".join(map(_size, offered)),
    }
    return render(request, "tumbling/rerun_windows.html", context)


@page(Role.OPERATOR)
def cancel_range(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    trigger = lifecycle.find(factory, name)
    form, count = _range_form(WindowRangeForm, request, trigger), 0
    if form.is_valid():
        with refusals_in(form):
            if request.method == "POST":
                count = cancel.cancel(trigger, **form.cleaned_data)
                return done(request, f"Cancelled {counted(count, 'window')} of '{trigger}'.")
            count = cancel.preview(trigger, **form.cleaned_data)
    context = {"trigger": trigger, "form": form, "count": count}
    return render(request, "tumbling/cancel_windows.html", context)


def _range_form(form: type[Form], request: HttpRequest, trigger: Trigger) -> Form:
    """It opens on the windows `first` to `last` of the address, or else on all that are due."""
    series, first, last = (
        rule_of(trigger).series,
        number_in(request, "first"),
        number_in(request, "last"),
    )
    stop = max(series.due_by(timezone.now()), taken(trigger), 1) if last is None else last + 1
    return form.of(request, start=series.boundary(first or 0), end=series.boundary(stop))


def _size(selection: reruns.Selection) -> str:
    return f"{counted(len(selection.numbers), 'window')} of '{selection.trigger}'"
