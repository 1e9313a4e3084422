"""Takes the loop's steps and the workers' turns one after the other, and jumps over idle time."""

import logging
import time
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any, Self

import time_machine
from django.utils import timezone
from django.utils.module_loading import import_string

from factory.db import notify
from factory.site import clock
from runs.engine import claims, perform

# Work takes no time, so a loop that waits for the clock without a Wait would never end.
# After this many turns at one instant, each takes a second.
TIMELESS_TURNS = 200
# Those that a run needs. No process dies here, so nothing is rescued or announced again.
RUN_STEPS = [f"runs.engine.steps.{name}" for name in ("admit", "advance", "announce")]


class Simulation:
    def __init__(
        self, start: datetime, steps: Iterable[str] = RUN_STEPS, *, is_fast: bool = True
    ) -> None:
        """Unless it is fast, it only starts at another time."""
        self.is_fast = is_fast
        self.steps: list[Callable[[datetime], datetime | None]] = list(map(import_string, steps))
        self.after_work: Callable[[], None] = lambda: None
        self._travel = time_machine.travel(start, tick=not is_fast)

    def __enter__(self) -> Self:
        logging.getLogger("headrace").setLevel(logging.WARNING)  # runs are reported otherwise
        self._traveller = self._travel.start()
        clock.jump = self._traveller.shift if self.is_fast else time.sleep
        return self

    def __exit__(self, *_: Any) -> None:
        clock.jump = None
        self._travel.stop()

    def move_to(self, moment: datetime) -> None:
        if self.is_fast:
            self._traveller.move_to(moment)
        else:
            time.sleep(min(max((moment - timezone.now()).total_seconds(), 0), 1))

    def _turn(self) -> datetime | None:
        """Gives when there is next something to do."""
        sent = notify.sent()
        times = [step(timezone.now()) for step in self.steps]
        while job := claims.claim("simulation"):
            perform.perform(job)
            claims.record(job)
            self.after_work()
        return timezone.now() if notify.sent() != sent else min(filter(None, times), default=None)

    def run(
        self, *, until: datetime | None = None, is_over: Callable[[], bool] = lambda: False
    ) -> None:
        """What is due at `until` still happens. Without it, this also ends when nothing is due."""
        turns = 0
        while True:
            due, now = self._turn(), timezone.now()
            is_busy = due is not None and due <= now
            turns = (turns + 1) * is_busy
            if self.is_fast and turns > TIMELESS_TURNS:
                due = now + timedelta(seconds=1)
            elif is_busy:
                continue
            if is_over() or due is None or (until and due > until):
                break
            self.move_to(due)
        if until and until > timezone.now():
            self.move_to(until)
