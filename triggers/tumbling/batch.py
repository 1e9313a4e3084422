"""Gives many locked triggers their turn, sharing each read and write among them."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime

from django.db.models import Count, Exists, Min, OuterRef, Subquery

from factory import doorbell
from factory.batches import update_rows
from triggers.models import Trigger
from triggers.tumbling import attempts, replays
from triggers.tumbling.ledger import Ledger
from triggers.tumbling.models import AT_ONCE, State, Wake, Window
from triggers.tumbling.stored import next_due
from triggers.tumbling.turn import Survey, Turn
from triggers.tumbling.wakes import dependants_of

EFFORT = 150  # in windows. Triggers that a batch does not come to are first in the next.

_ITS_WINDOWS = Window.objects.filter(trigger=OuterRef("pk"))
_SURVEY = Trigger.objects.values_list(
    "pk",
    Exists(_ITS_WINDOWS.filter(state=State.WAITING)),
    Exists(replays.under_way().filter(parent=OuterRef("pk"))),
    Subquery(_ITS_WINDOWS.order_by("-number").values("number")[:1]),
)


def take_turns(triggers: Mapping[int, Trigger], now: datetime) -> None:
    # Read before any window is, so that whatever changes from here on leaves a wake behind.
    wakes = list(Wake.objects.filter(trigger__in=triggers).order_by("id"))
    if not wakes:
        return
    Wake.objects.filter(pk__in=[wake.pk for wake in wakes]).delete()
    ledger = Ledger(now)
    advanced = _conclude(ledger, triggers, wakes)
    if redefined := {wake.trigger_id for wake in wakes if wake.redefined}:
        Window.objects.filter(trigger__in=redefined, state=State.BLOCKED).update(wake_at=AT_ONCE)

    in_order = list(dict.fromkeys(wake.trigger_id for wake in wakes))
    surveys, turns, effort = _survey(in_order), [], 0
    for trigger_id in in_order:
        turns.append(turn := Turn(triggers[trigger_id], surveys[trigger_id], ledger))
        turn.take()
        if (effort := effort + turn.effort) >= EFFORT:
            break
    attempts.launch(ledger, [(turn.trigger, each) for turn in turns for each in turn.to_launch])
    ledger.save()

    for turn in turns:
        trigger = turn.trigger
        trigger.next_at, trigger.error = next_due(trigger, now) if trigger.started else None, ""
        turn.again |= any(window.state == State.FAILED for window in turn.to_launch)
    update_rows([turn.trigger for turn in turns], ["cursor", "next_at", "error"])
    again = [*in_order[len(turns) :], *dependants_of(advanced)]
    _set_wakes(again + [turn.trigger.pk for turn in turns if turn.again], turns, now)


def _conclude(
    ledger: Ledger, triggers: Mapping[int, Trigger], wakes: Sequence[Wake]
) -> set[Trigger]:
    """Follow the pipeline runs that have ended. Returns the triggers with new successes."""
    outcomes = {
        uuid.UUID(run_id): outcome
        for wake in wakes
        for run_id, outcome in (wake.outcomes or {}).items()
    }
    running = Window.objects.filter(trigger__in=triggers, state=State.RUNNING, run_id__in=outcomes)
    windows = list(running.select_related("trigger_run")) if outcomes else []
    for window in windows:
        assert window.run_id
        attempts.conclude(ledger, triggers[window.trigger_id], window, *outcomes[window.run_id])
    ledger.save()
    return {triggers[each.trigger_id] for each in windows if each.state == State.SUCCEEDED}


def _survey(ids: Sequence[int]) -> dict[int, Survey]:
    surveys = {
        pk: Survey(
            has_waiting=waiting, has_replays=replay, last_number=-1 if last is None else last
        )
        for pk, waiting, replay, last in _SURVEY.filter(pk__in=ids)
    }
    windows = Window.objects.filter(trigger__in=ids)
    under_way = windows.filter(state__in=[State.RUNNING, State.BLOCKED, State.RETRYING])
    counts = {
        (pk, s): n for pk, s, n in under_way.values_list("trigger", "state").annotate(Count("pk"))
    }
    for pk, survey in surveys.items():
        survey.running = counts.get((pk, State.RUNNING), 0)
        survey.blocked = counts.get((pk, State.BLOCKED), 0)
    if any(state == State.RETRYING for _, state in counts):
        retrying = windows.filter(state=State.RETRYING).select_related("trigger_run")
        for window in sorted(retrying, key=lambda each: each.number):
            surveys[window.trigger_id].retrying.append(window)
    return surveys


def _set_wakes(at_once: Sequence[int], turns: Sequence[Turn], now: datetime) -> None:
    wakes = {pk: Wake(trigger_id=pk, at=AT_ONCE) for pk in at_once}
    timed = Window.objects.filter(
        trigger__in=[turn.trigger.pk for turn in turns],
        state__in=[State.BLOCKED, State.RETRYING],
        wake_at__gt=now,
    )
    soonest = dict(timed.values_list("trigger").annotate(Min("wake_at")))
    for trigger in (turn.trigger for turn in turns):
        if times := [time for time in (trigger.next_at, soonest.get(trigger.pk)) if time]:
            wakes.setdefault(trigger.pk, Wake(trigger=trigger, at=min(times), set_at=now))
    Wake.objects.bulk_create(wakes.values())
    if at_once:
        doorbell.ring()
