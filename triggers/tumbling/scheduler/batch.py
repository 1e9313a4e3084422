"""Schedules the windows of many locked triggers, sharing each read and write among them."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, Min, OuterRef, QuerySet, Subquery

from factory.db import notify
from factory.db.bulk import delete_rows, insert_rows, update_rows
from factory.db.prepared import prepared
from triggers.models import Trigger
from triggers.tumbling import rerun_trigger
from triggers.tumbling.models import AT_ONCE, State, Wake, Window
from triggers.tumbling.scheduler import attempts
from triggers.tumbling.scheduler.select import WindowCounts, WindowSelection
from triggers.tumbling.scheduler.transitions import Transitions
from triggers.tumbling.scheduler.wakeups import dependants_of
from triggers.tumbling.stored import next_due

EFFORT = 150  # in windows. Triggers that a batch does not come to are first in the next.


@prepared
def _wakes(trigger_ids: Collection[int]) -> QuerySet[Wake]:
    return Wake.objects.filter(trigger__in=trigger_ids).order_by("id")


@prepared
def _running(trigger_ids: Collection[int], run_ids: Collection[uuid.UUID]) -> QuerySet[Window]:
    windows = Window.objects.filter(trigger__in=trigger_ids, state=State.RUNNING)
    return windows.filter(run_id__in=run_ids).select_related("trigger_run")


@prepared
def _facts(trigger_ids: Sequence[int]) -> QuerySet[Trigger, Any]:
    windows = Window.objects.filter(trigger=OuterRef("pk"))
    return Trigger.objects.filter(pk__in=trigger_ids).values_list(
        "pk",
        Exists(windows.filter(state=State.WAITING)),
        Exists(rerun_trigger.under_way().filter(parent=OuterRef("pk"))),
        Subquery(windows.order_by("-number").values("number")[:1]),
    )


@prepared
def _under_way(trigger_ids: Sequence[int]) -> QuerySet[Window, Any]:
    states = [State.RUNNING, State.BLOCKED, State.RETRYING]
    windows = Window.objects.filter(trigger__in=trigger_ids, state__in=states)
    return windows.values_list("trigger", "state").annotate(Count("pk"))


@prepared
def _next_wakes(trigger_ids: Sequence[int], now: datetime) -> QuerySet[Window, Any]:
    states = [State.BLOCKED, State.RETRYING]
    timed = Window.objects.filter(trigger__in=trigger_ids, state__in=states, wake_at__gt=now)
    return timed.values_list("trigger").annotate(Min("wake_at"))


def schedule_windows(triggers: Mapping[int, Trigger], now: datetime) -> None:
    # Read before any window is, so that whatever changes from here on leaves a wake behind.
    if not (wakes := _wakes(triggers)):
        return
    delete_rows(wakes)
    transitions = Transitions(now)
    advanced = _conclude(transitions, triggers, wakes)
    if redefined := {wake.trigger_id for wake in wakes if wake.redefined}:
        Window.objects.filter(trigger__in=redefined, state=State.BLOCKED).update(wake_at=AT_ONCE)

    in_order = list(dict.fromkeys(wake.trigger_id for wake in wakes))
    counts, selections, effort = _count(in_order), [], 0
    for trigger_id in in_order:
        selection = WindowSelection(triggers[trigger_id], counts[trigger_id], transitions)
        selections.append(selection)
        selection.take()
        if (effort := effort + selection.effort) >= EFFORT:
            break
    attempts.launch(
        transitions,
        [(selection.trigger, each) for selection in selections for each in selection.to_launch],
    )
    transitions.save()

    for selection in selections:
        trigger = selection.trigger
        trigger.next_at, trigger.error = next_due(trigger, now) if trigger.started else None, ""
        selection.again |= any(window.state == State.FAILED for window in selection.to_launch)
    update_rows(
        [selection.trigger for selection in selections], ["cursor", "plan", "next_at", "error"]
    )
    again = [*in_order[len(selections) :], *dependants_of(advanced)]
    again += [selection.trigger.pk for selection in selections if selection.again]
    _set_wakes(again, selections, now)


def _conclude(
    transitions: Transitions, triggers: Mapping[int, Trigger], wakes: Sequence[Wake]
) -> set[Trigger]:
    """Follow the pipeline runs that have ended. Returns the triggers with new successes."""
    outcomes = {
        uuid.UUID(run_id): outcome
        for wake in wakes
        for run_id, outcome in (wake.outcomes or {}).items()
    }
    windows = _running(triggers, outcomes) if outcomes else []
    for window in windows:
        assert window.run_id
        attempts.conclude(
            transitions, triggers[window.trigger_id], window, *outcomes[window.run_id]
        )
    transitions.save()
    return {triggers[each.trigger_id] for each in windows if each.state == State.SUCCEEDED}


def _count(ids: Sequence[int]) -> dict[int, WindowCounts]:
    counts = {
        pk: WindowCounts(
            has_waiting=waiting, has_replays=replay, last_number=-1 if last is None else last
        )
        for pk, waiting, replay, last in _facts(ids)
    }
    by_state = {(pk, state): count for pk, state, count in _under_way(ids)}
    for pk, each in counts.items():
        each.running = by_state.get((pk, State.RUNNING), 0)
        each.blocked = by_state.get((pk, State.BLOCKED), 0)
    if any(state == State.RETRYING for _, state in by_state):
        retrying = Window.objects.filter(trigger__in=ids, state=State.RETRYING)
        for window in sorted(retrying.select_related("trigger_run"), key=lambda each: each.number):
            counts[window.trigger_id].retrying.append(window)
    return counts


def _set_wakes(
    at_once: Sequence[int], selections: Sequence[WindowSelection], now: datetime
) -> None:
    wakes = {pk: Wake(trigger_id=pk, at=AT_ONCE) for pk in at_once}
    soonest = dict(_next_wakes([selection.trigger.pk for selection in selections], now))
    for trigger in (selection.trigger for selection in selections):
        if times := [time for time in (trigger.next_at, soonest.get(trigger.pk)) if time]:
            wakes.setdefault(trigger.pk, Wake(trigger=trigger, at=min(times), set_at=now))
    insert_rows(list(wakes.values()))
    if at_once:
        notify.send()
