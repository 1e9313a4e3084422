"""Runs finished windows again, and if asked the windows that depend on them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from graphlib import CycleError, TopologicalSorter

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from factory.access import audit
from factory.errors import Refused
from factory.text import counted
from triggers import lifecycle
from triggers.models import Trigger, TriggerRun
from triggers.tumbling import text, windows
from triggers.tumbling.dependencies.holds import Upstream, upstreams_of
from triggers.tumbling.dependencies.waits import WAITING_FOR_A_SLOT
from triggers.tumbling.models import FINISHED, UNFINISHED, State, Window
from triggers.tumbling.scheduler.transitions import Transitions, reopen
from triggers.tumbling.scheduler.wakeups import dependants_of, wake
from triggers.tumbling.stored import rule_of, taken

MAX_WINDOWS = 100_000
CHUNK = 5000


@dataclass(frozen=True)
class Selection:
    """The finished windows of one trigger that a rerun takes in."""

    trigger: Trigger
    numbers: list[int]

    def cells(self, limit: int = MAX_WINDOWS) -> Iterator[windows.Cell]:
        for some, rows in _in_chunks(self.trigger, self.numbers[:limit]):
            yield from windows.describe(self.trigger, some, rows)


def preview(
    trigger: Trigger,
    start: datetime | None,
    end: datetime | None,
    *,
    failed_only: bool = False,
    dependants: bool = False,
) -> list[Selection]:
    """What `rerun` would do. The first selection is the trigger's own, and may be empty."""
    rows = windows.rows_in(trigger, windows.numbers_in(trigger, start, end))
    rows = rows.filter(state=State.FAILED) if failed_only else rows.exclude(state__in=UNFINISHED)
    own = list(rows.order_by("number").values_list("number", flat=True)[: MAX_WINDOWS + 1])
    _refuse_beyond_limit(len(own))
    if not (dependants and own):
        return [Selection(trigger, own)]
    affected, selections = {trigger.pk: own}, []
    for each in _downstream(trigger):
        _spread(each, affected)
        finished = [
            number
            for _, rows in _in_chunks(each, affected[each.pk])
            for number, state in rows.order_by("number").values_list("number", "state")
            if state in FINISHED
        ]
        if finished:
            selections.append(Selection(each, finished))
    return selections or [Selection(trigger, [])]


@transaction.atomic
def rerun(
    trigger: Trigger,
    start: datetime | None,
    end: datetime | None,
    *,
    failed_only: bool = False,
    dependants: bool = False,
) -> list[Selection]:
    """Begin a new attempt at each finished window that shares time with `[start, end)`."""
    for each in sorted(_downstream(trigger) if dependants else [trigger], key=lambda t: t.pk):
        lifecycle.lock(each)
    now = timezone.now()
    selections = preview(trigger, start, end, failed_only=failed_only, dependants=dependants)
    if not selections[0].numbers:
        which = "failed" if failed_only else "finished"
        raise Refused(f"Trigger '{trigger.name}' has no {which} window in that range.")
    for selection in selections:
        each, numbers = selection.trigger, selection.numbers
        for _, rows in _in_chunks(each, numbers):
            # One that was cancelled before the trigger came to it is simply due again.
            rows.filter(number__gte=taken(each)).delete()
            reopen(rows, now)
        span = text.span(rule_of(each).series, range(numbers[0], numbers[-1] + 1))
        detail = f"{counted(len(numbers), 'window')}, {span}"
        audit.record("rerun windows", each.name, factory=trigger.factory.name, detail=detail)
    wake(selection.trigger.pk for selection in selections)
    return selections


def rerun_window(trigger: Trigger, number: int, now: datetime) -> TriggerRun:
    """Rerun one window of a locked trigger, making its trigger run at once."""
    if not reopen(trigger.windows.filter(number=number), now):
        raise Refused("The window is being rerun already. Wait for that attempt, or cancel it.")
    window, transitions = trigger.windows.get(number=number), Transitions(now)
    transitions.move(trigger, window, State.WAITING, WAITING_FOR_A_SLOT)
    transitions.save()
    wake([trigger.pk])
    return transitions.trigger_run(trigger, window)


def _downstream(trigger: Trigger) -> list[Trigger]:
    """The trigger and all that depend on it, each after those that it depends on."""
    found, order, queue = {trigger.pk: trigger}, TopologicalSorter({trigger.pk: []}), [trigger]
    for upstream in queue:
        for each in Trigger.objects.filter(pk__in=dependants_of([upstream])):
            order.add(each.pk, upstream.pk)
            if each.pk not in found:
                found[each.pk] = each
                queue.append(each)
    try:
        return [found[pk] for pk in order.static_order()]
    except CycleError:
        raise Refused(f"The triggers that depend on '{trigger.name}' form a cycle.") from None


def _spread(trigger: Trigger, affected: dict[int, list[int]]) -> None:
    """Add to `affected` the trigger's windows that need one of those in it."""
    own, stop = affected.setdefault(trigger.pk, []), taken(trigger)
    sources = [
        (upstream, affected[upstream.trigger.pk])
        for upstream in upstreams_of(rule_of(trigger), trigger.factory_id, trigger)
        if upstream.trigger and upstream.trigger.pk in affected
    ]
    others, number = sum(map(len, affected.values())) - len(own), 0
    while sources and (number := min(_next_needing(*s, number, stop) for s in sources)) < stop:
        index = bisect_left(own, number)
        if index == len(own) or own[index] != number:
            own.insert(index, number)
        _refuse_beyond_limit(others + len(own))
        number += 1


def _next_needing(upstream: Upstream, chosen: Sequence[int], number: int, stop: int) -> int:
    """The first window from `number` on that needs one of `chosen`, or else `stop`."""
    while number < stop:
        needed = upstream.needs(number)
        if (index := bisect_left(chosen, needed.start)) == len(chosen):
            break
        if chosen[index] < needed.stop:
            return number
        number = bisect_left(
            range(stop), chosen[index] + 1, number + 1, key=lambda n: upstream.needs(n).stop
        )
    return stop


def _in_chunks(
    trigger: Trigger, numbers: list[int]
) -> Iterator[tuple[list[int], QuerySet[Window]]]:
    for index in range(0, len(numbers), CHUNK):
        some = numbers[index : index + CHUNK]
        yield some, trigger.windows.filter(number__in=some)


def _refuse_beyond_limit(count: int) -> None:
    if count > MAX_WINDOWS:
        raise Refused(
            f"That would rerun more than {MAX_WINDOWS:,} windows, which is the limit for one "
            "request. Choose a shorter range, or use a RerunTumblingWindowTrigger."
        )
