"""One pipeline run in memory, for as long as a batch advances it."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

from factory.models import key_of
from runs.engine.batch import Batch
from runs.engine.variables import Variables
from runs.models import ActivityRun, PipelineRun
from runs.scopes import pipeline_values, trigger_values

# The latest attempt at each activity, by its key, in one pass through a list of activities.
Attempts = dict[str, ActivityRun]


class Execution:
    def __init__(
        self, run: PipelineRun, live: Iterable[ActivityRun], batch: Batch, allowance: int
    ) -> None:
        self.run = run
        self.batch = batch
        self.now = batch.now
        self.variables = Variables(run)
        self._allowance = allowance
        self._spent = 0
        self._postponed = False
        self._passes: dict[uuid.UUID | None, dict[int, Attempts]] = defaultdict(dict)
        for attempt in live:
            self.attempts(attempt.container_id, attempt.iteration)[key_of(attempt.name)] = attempt

    @cached_property
    def pipeline_values(self) -> dict[str, Any]:
        return pipeline_values(self.run)

    @cached_property
    def trigger_values(self) -> dict[str, Any]:
        return trigger_values(self.run)

    def attempts(self, container_id: uuid.UUID | None, iteration: int) -> Attempts:
        return self._passes[container_id].setdefault(iteration, {})

    def may_start(self) -> bool:
        """Take one step's worth of this run's share of the batch, or come back in the next."""
        if self._spent >= self._allowance or (self._spent and self.batch.out_of_time):
            self._postponed = True
            return False
        self._spent += 1
        return True

    def add(self, attempt: ActivityRun) -> None:
        attempts, key = self.attempts(attempt.container_id, attempt.iteration), key_of(attempt.name)
        if key in attempts:
            self.batch.retire(attempts[key])
        attempts[key] = attempt
        self.batch.new.append(attempt)

    def retire(self, container_id: uuid.UUID, iteration: int) -> None:
        """Forget a finished pass, so that a long loop costs no more per item than a short one."""
        for attempt in self._passes[container_id].pop(iteration, {}).values():
            self.batch.retire(attempt)
            for inner in list(self._passes.get(attempt.activity_run_id, ())):
                self.retire(attempt.activity_run_id, inner)

    def search(self, attempts: Attempts, key: str) -> ActivityRun | None:
        """Look among `attempts`, and inside those that are containers but not a ForEach."""
        if key in attempts:
            return attempts[key]
        for container in attempts.values():
            if container.type != "ForEach":
                for inner in self._passes.get(container.activity_run_id, {}).values():
                    if found := self.search(inner, key):
                        return found
        return None

    def unfinished(self) -> Iterator[ActivityRun]:
        for passes in self._passes.values():
            for attempts in passes.values():
                yield from (attempt for attempt in attempts.values() if not attempt.finished)

    def next_wake(self) -> datetime | None:
        if self._postponed:
            return self.now
        times = (time for row in self.unfinished() for time in (row.wake_at, row.deadline) if time)
        return min(times, default=None)
