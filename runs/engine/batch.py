"""What one transaction of the loop reads once and writes once, for all of its runs."""

import time
import uuid
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet

from factory.db.bulk import insert_rows, update_rows
from factory.db.prepared import prepared
from factory.models import Definition, Mock, key_of
from runs.engine import turns
from runs.launch import launch
from runs.models import ActivityRun, PipelineRun

# Past this no further activity starts, so that the loop is soon back at firing triggers.
SECONDS = 0.04

ATTEMPT_FIELDS = [
    "status",
    "reason",
    "error",
    "phase",
    "retryable",
    "reused",
    "secure_output",
    "state",
    "wake_at",
    "timeout",
    "deadline",
    "family",
    "turn",
    "started_at",
    "ended_at",
]


@prepared
def _live(run_ids: list[Any]) -> QuerySet[ActivityRun]:
    # `__in`, because `retired=False` becomes `NOT retired`, which SQLite will not seek by.
    live = ActivityRun.objects.filter(run__in=run_ids, retired__in=[False])
    return live.defer("input", "output", "warnings", "progress", "user_properties")


@prepared
def _mocks(factory_ids: set[int], pipeline_keys: set[str]) -> QuerySet[Mock]:
    return Mock.objects.filter(factory__in=factory_ids, pipeline_key__in=pipeline_keys)


class Batch:
    rehearsal = False

    def __init__(self, runs: Sequence[PipelineRun], now: datetime) -> None:
        self.runs = runs
        self.now = now
        self.new: list[ActivityRun] = []
        self.changed: dict[int, ActivityRun] = {}
        self._retired: list[int] = []
        self._pipelines: dict[tuple[int, str], Definition] = {}
        self._mocks: dict[tuple[int, str, str], Mock] = {}
        self._mocked: set[tuple[int, str]] = set()  # the pipelines whose mocks have been read
        self._ends: float | None = None

    @property
    def out_of_time(self) -> bool:
        # The clock starts at the first question, which is always answered with "no".
        self._ends = self._ends or time.perf_counter() + SECONDS
        return time.perf_counter() > self._ends

    def live_attempts(self) -> dict[uuid.UUID, list[ActivityRun]]:
        by_run: dict[uuid.UUID, list[ActivityRun]] = {run.run_id: [] for run in self.runs}
        for attempt in _live(list(by_run)):
            by_run[attempt.run_id].append(attempt)
        return by_run

    def touch(self, attempt: ActivityRun) -> None:
        if attempt.pk:
            self.changed[attempt.pk] = attempt

    def retire(self, attempt: ActivityRun) -> None:
        attempt.retired = True
        if attempt.pk:
            self._retired.append(attempt.pk)

    def launch(self, run: PipelineRun) -> None:
        if refusal := launch([run]).get(run.run_id):
            raise refusal

    def mock(self, run: PipelineRun, activity_key: str) -> Mock | None:
        if (run.factory_id, run.pipeline_key) not in self._mocked:
            self._mocked |= {(each.factory_id, each.pipeline_key) for each in self.runs}
            mocks = _mocks(*map(set, zip(*self._mocked, strict=True)))
            self._mocks = {(m.factory_id, m.pipeline_key, m.activity_key): m for m in mocks}
        if run.debug:  # A mock takes its activity's new name only when that is published.
            activity_key = (
                run.debug["mocks"].get(run.pipeline_key, {}).get(activity_key, activity_key)
            )
        return self._mocks.get((run.factory_id, run.pipeline_key, activity_key))

    def pipeline(self, run: PipelineRun, name: str) -> Definition:
        if draft := run.draft("pipeline", name):
            return draft
        key = (run.factory_id, key_of(name))
        if key not in self._pipelines:
            self._pipelines[key] = run.factory.definitions.named("pipeline", name)
        return self._pipelines[key]

    def save_attempts(self) -> None:
        changed = list(self.changed.values())
        turns.assign([*changed, *self.new])
        update_rows(changed, ATTEMPT_FIELDS)
        update_rows([row for row in changed if "output" in row.__dict__], ["output"])
        if self._retired:
            ActivityRun.objects.filter(pk__in=self._retired).update(retired=True)
        insert_rows(self.new)


def payload(attempt: ActivityRun, field: str) -> Any:
    """An attempt's input or final output. They may be large, so each is fetched only once."""
    if field in attempt.__dict__:
        return getattr(attempt, field)
    return stored(attempt.activity_run_id, field)


@lru_cache(maxsize=32)
def stored(activity_run_id: uuid.UUID, field: str) -> Any:
    return ActivityRun.objects.values_list(field, flat=True).get(activity_run_id=activity_run_id)
