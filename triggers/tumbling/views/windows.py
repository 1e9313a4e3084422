"""A tumbling window trigger's grid, one window, and rerunning or cancelling a range."""

from contextlib import suppress
from datetime import date, datetime, time
from typing import Any, TypeVar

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
from triggers.tumbling import cancel as cancelling
from triggers.tumbling import reruns, windows
from triggers.tumbling.dependencies import needs
from triggers.tumbling.dependencies.holds import upstreams_of
from triggers.tumbling.models import FINISHED, UNFINISHED, Replay, State
from triggers.tumbling.scheduler.wakeups import dependants_of
from triggers.tumbling.stored import rule_of, taken
from triggers.tumbling.views.grid import LOOKS, Grid
from triggers.views.forms import RerunWindowsForm, WindowRangeForm
from triggers.views.history.rows import rows_of

Form = TypeVar("Form", bound=WindowRangeForm)

MOST_ATTEMPTS = 20
MOST_LISTED = 12


def section(request: HttpRequest, trigger: Trigger) -> dict[str, Any]:
    """What the trigger's own page shows of its windows."""
    grid, tally = Grid(trigger), windows.tally(trigger)
    grid.turn_to(_anchor(request, grid))
    upstreams = upstreams_of(rule_of(trigger), trigger.factory_id, trigger)
    return {
        "grid": grid,
        "tally": [(state, LOOKS[state], tally[state]) for state in State if tally[state]],
        "failed": tally[State.FAILED],
        "upstreams": {each.name: each.trigger for each in upstreams},
        "dependants": Trigger.objects.filter(pk__in=dependants_of([trigger])).order_by("key"),
    }


def replay_section(request: HttpRequest, trigger: Trigger) -> dict[str, Any]:
    """The same for a RerunTumblingWindowTrigger, once it has been started."""
    replay = Replay.objects.filter(trigger=trigger).select_related("parent").first()
    if replay is None:
        return {}
    under_way = replay.parent.windows.filter(state__in=UNFINISHED, replay_id=replay.pk).count()
    return {"replay": replay, "replay_left": replay.stop_number - replay.next_number + under_way}


def _anchor(request: HttpRequest, grid: Grid) -> int | None:
    """The window that the address asks to see: by its day, its state or its number."""
    if day := request.GET.get("day"):
        with suppress(ValueError, OverflowError):  # it is still being typed
            return grid.series.number_at(
                datetime.combine(date.fromisoformat(day), time.max, grid.zone)
            )
    state = request.GET.get("state")
    if state == State.DUE:
        return taken(grid.trigger)
    if state in State.values:
        rows = grid.trigger.windows.filter(state=state).order_by("-number")
        return rows.values_list("number", flat=True).first()
    return _number(request, "window")


def _number(request: HttpRequest, name: str) -> int | None:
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
    return render(request, "monitoring/window.html", context)


@page(Role.OPERATOR)
def rerun(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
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
    return render(request, "monitoring/rerun_windows.html", context)


@page(Role.OPERATOR)
def cancel(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    trigger = lifecycle.find(factory, name)
    form, count = _range_form(WindowRangeForm, request, trigger), 0
    if form.is_valid():
        with refusals_in(form):
            if request.method == "POST":
                count = cancelling.cancel(trigger, **form.cleaned_data)
                return done(request, f"Cancelled {counted(count, 'window')} of '{trigger}'.")
            count = cancelling.preview(trigger, **form.cleaned_data)
    context = {"trigger": trigger, "form": form, "count": count}
    return render(request, "monitoring/cancel_windows.html", context)


def _range_form(form: type[Form], request: HttpRequest, trigger: Trigger) -> Form:
    """It opens on the windows `first` to `last` of the address, or else on all that are due."""
    series, first, last = (
        rule_of(trigger).series,
        _number(request, "first"),
        _number(request, "last"),
    )
    stop = max(series.due_by(timezone.now()), taken(trigger), 1) if last is None else last + 1
    return form.of(request, start=series.boundary(first or 0), end=series.boundary(stop))


def _size(selection: reruns.Selection) -> str:
    return f"{counted(len(selection.numbers), 'window')} of '{selection.trigger}'"
