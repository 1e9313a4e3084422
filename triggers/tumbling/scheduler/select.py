"""One trigger's turn in the loop: which of its windows go next."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from django.db.models import Q

from triggers.models import Trigger
from triggers.tumbling import rerun_trigger
from triggers.tumbling.dependencies import waits
from triggers.tumbling.dependencies.holds import Upstream, holds, upstreams_of
from triggers.tumbling.models import State, Window
from triggers.tumbling.scheduler.transitions import Transitions
from triggers.tumbling.stored import move_cursor, rule_of, taken

MAX_BLOCKED = 1000
CHUNK = 100  # how many windows are blocked or reviewed in one turn
STRIDE = 2000  # how far the cursor moves over cancelled windows in one turn


@dataclass
class WindowCounts:
    """What a trigger has under way. It is read for many at once, and spares most any query."""

    running: int = 0
    blocked: int = 0
    retrying: list[Window] = field(default_factory=list)
    has_waiting: bool = False
    has_replays: bool = False
    last_number: int = -1


class WindowSelection:
    def __init__(self, trigger: Trigger, counts: WindowCounts, transitions: Transitions) -> None:
        self.trigger, self.counts, self.transitions, self.now = (
            trigger,
            counts,
            transitions,
            transitions.now,
        )
        self.rule = rule_of(trigger)
        self.to_launch: list[Window] = []
        self.again = False  # whether it left work that could be done at once
        self.effort = 0  # about as many windows as would have cost the same

    def take(self) -> None:
        free = self._retry()
        if self.counts.has_replays:
            self.again |= rerun_trigger.feed(self.trigger, self.now)
            self.counts.has_waiting = True
        if self.counts.blocked and not self._review():
            self.again = True  # Older windows may be ready, and must go first.
        else:
            self._take_up(free)
        self.effort += len(self.to_launch) + 10 * bool(self.counts.has_waiting or self.upstreams)

    @cached_property
    def upstreams(self) -> list[Upstream]:
        return upstreams_of(self.rule, self.trigger.factory_id, self.trigger)

    def _retry(self) -> int:
        """Pick the retries that are due. Returns how many slots are left: a retry keeps its own."""
        free = max(self.rule.max_concurrency - self.counts.running, 0)
        active = [each for each in self.counts.retrying if self.trigger.started or each.requested]
        for window in active:
            if window.wake_at and window.since > self.now:  # The clock was set back.
                until = self.now + (window.wake_at - window.since)
                self.transitions.move(self.trigger, window, State.RETRYING, window.reason, until)
                window.since = self.now
        self.to_launch += [w for w in active if w.wake_at and w.wake_at <= self.now][:free]
        return max(free - len(active), 0)

    def _review(self) -> bool:
        """Look at the blocked windows whose blocker has changed. Returns whether that was all."""
        if windows := waits.stirred(self.trigger, self.now, CHUNK):
            waits.review(self.transitions, self.trigger, self.upstreams, windows)
            self.transitions.save()
            self.counts.blocked -= sum(window.state != State.BLOCKED for window in windows)
            self.counts.has_waiting = True
            self.again |= self.counts.has_replays
            self.effort += len(windows)
        return len(windows) < CHUNK

    def _take_up(self, free: int) -> None:
        """Launch or block windows, oldest first, until one can be neither."""
        room = min(max(MAX_BLOCKED - self.counts.blocked, 0), CHUNK) if self.upstreams else 0
        if not (limit := free + room):
            return
        waiting = self._waiting(limit)
        untaken, reach = self._untaken(limit - len(waiting))
        windows = waiting + [
            Window(trigger=self.trigger, number=n, since=self.now) for n in untaken
        ]
        held = holds(self.upstreams, [window.number for window in windows])
        for window in windows:
            if window.number in held and room:
                waits.block(self.transitions, self.trigger, window, held[window.number])
                room, self.effort = room - 1, self.effort + 1
                self.counts.blocked += 1
            elif window.number not in held and free:
                self.to_launch.append(window)
                free -= 1
            else:
                self._move_cursor(window.number)
                self.again |= window.number in held and self.counts.blocked < MAX_BLOCKED
                return
        self._move_cursor(reach)
        more = len(windows) == limit or (self.trigger.started and reach < self._due)
        self.again |= more and bool(free or self.upstreams)

    def _waiting(self, limit: int) -> list[Window]:
        if not self.counts.has_waiting:
            return []
        # The end time may have been moved since, which only a rerun ignores.
        wanted = Q(number__lt=self.rule.series.total) | Q(attempt__gt=1)
        windows = self.trigger.windows.filter(
            wanted if self.trigger.started else Q(requested=True), state=State.WAITING
        )
        return list(windows.select_related("trigger_run").order_by("number")[:limit])

    def _untaken(self, limit: int) -> tuple[list[int], int]:
        """Up to `limit` due windows that have no row yet, and where the cursor is after them."""
        first = taken(self.trigger)
        ahead = range(first, min(self._due, first + STRIDE))
        if not (limit and ahead and self.trigger.started):
            return [], first
        cancelled = set()
        if self.counts.last_number >= first:
            rows = self.trigger.windows.filter(number__gte=first, number__lt=ahead.stop)
            cancelled = set(rows.values_list("number", flat=True))
        numbers = list(islice((number for number in ahead if number not in cancelled), limit))
        return numbers, numbers[-1] + 1 if len(numbers) == limit else ahead.stop

    @property
    def _due(self) -> int:
        return self.rule.series.due_by(self.now)

    def _move_cursor(self, number: int) -> None:
        if number > taken(self.trigger):
            move_cursor(self.trigger, number)
