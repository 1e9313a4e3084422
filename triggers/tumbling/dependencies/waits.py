"""Windows that wait on a dependency: how they begin to, go on, and give up."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q

from triggers.models import Trigger
from triggers.tumbling.dependencies.holds import PATIENCE, Hold, Upstream, holds, oldest_holders
from triggers.tumbling.models import State, Window
from triggers.tumbling.scheduler.transitions import Transitions

WAITING_FOR_A_SLOT = "Waiting for a free slot, or for the trigger to be started."

_BLOCKER_SUCCEEDED = Exists(
    Window.objects.filter(
        trigger=OuterRef("blocker_trigger_id"),
        number=OuterRef("blocker_number"),
        state=State.SUCCEEDED,
    )
)


def block(
    transitions: Transitions,
    trigger: Trigger,
    window: Window,
    hold: Hold,
    until: datetime | None = None,
) -> None:
    window.blocker_trigger_id = hold.trigger.pk if hold.trigger else None
    window.blocker_number = hold.number
    until = until or transitions.now + PATIENCE
    transitions.move(trigger, window, State.BLOCKED, f"Waiting for {hold}.", until)


def stirred(trigger: Trigger, now: datetime, limit: int) -> list[Window]:
    """The blocked windows that are worth another look, oldest first."""
    blocked = trigger.windows.filter(Q(wake_at__lte=now) | _BLOCKER_SUCCEEDED, state=State.BLOCKED)
    return list(blocked.select_related("trigger_run").order_by("number")[:limit])


def review(
    transitions: Transitions,
    trigger: Trigger,
    upstreams: Sequence[Upstream],
    windows: Sequence[Window],
) -> None:
    """Release each window, or find what holds it now, or fail it if its time is up."""
    now, held = transitions.now, holds(upstreams, [window.number for window in windows])
    overdue = {w.number: w for w in windows if w.number in held and w.wake_at and w.wake_at <= now}
    holders = [(each, oldest_holders(each, overdue)) for each in upstreams if overdue]
    for window in windows:
        if window.number not in held:
            transitions.move(trigger, window, State.WAITING, WAITING_FOR_A_SLOT)
            continue
        deadlines = [
            (upstream.deadline(window, found[window.number][1], now), found[window.number][0])
            for upstream, found in holders
            if window.number in found
        ]
        if window.number not in overdue:
            block(transitions, trigger, window, held[window.number], window.wake_at)
        elif not deadlines or not (trigger.started or window.requested):
            block(transitions, trigger, window, held[window.number])
        elif (first := min(deadlines, key=lambda pair: pair[0]))[0] > now:
            block(transitions, trigger, window, held[window.number], first[0])
        else:
            _give_up(transitions, trigger, window, *first)


def _give_up(
    transitions: Transitions, trigger: Trigger, window: Window, deadline: datetime, hold: Hold
) -> None:
    reason = f"Gave up after waiting {PATIENCE.days} days for {hold}."
    transitions.move(trigger, window, State.FAILED, reason)
    # Its dependants have been stuck for as long, and get no second week.
    window.since = deadline - PATIENCE
