"""Carries backfills forward, in the loop."""

import uuid
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from factory.db.bulk import update_rows
from factory.definitions.times import iso
from runs.models import UNFINISHED, PipelineRun, RunStatus
from triggers import fire
from triggers.models import NO_RUN, Overlap, Trigger, TriggerRun, TriggerRunStatus
from triggers.overlap import unfinished_runs
from triggers.schedule.models import Backfill, BackfillStatus
from triggers.schedule.recurrence.plans import rule_of

# How many occurrences one turn looks at, most of which `only_missing` may pass over.
LOOK_AHEAD = 100

_PROGRESS = ["launched", "succeeded", "failed", "skipped", "active", "next_time"]


class Attempts:
    """What some occurrences of locked triggers have had so far."""

    def __init__(self, triggers: Collection[Trigger], times: Iterable[datetime]) -> None:
        self._latest: dict[tuple[int, str], int] = {}
        self._fired: set[tuple[int, str]] = set()
        runs = TriggerRun.objects.filter(trigger__in=triggers, occurrence__in=set(map(iso, times)))
        rows = runs.order_by("attempt").values_list("trigger", "occurrence", "attempt", "status")
        for trigger_id, occurrence, attempt, status in rows:
            self._latest[trigger_id, occurrence] = attempt
            if status in (TriggerRunStatus.SUCCEEDED, TriggerRunStatus.WAITING):
                self._fired.add((trigger_id, occurrence))

    def has_fired(self, trigger: Trigger, time: datetime) -> bool:
        return (trigger.pk, iso(time)) in self._fired

    def next(self, trigger: Trigger, time: datetime, now: datetime, reason: str) -> TriggerRun:
        key = trigger.pk, iso(time)
        # Attempt 1 of an occurrence that is still to come is kept for the schedule itself.
        to_come = time > (trigger.cursor if trigger.started and trigger.cursor else now)
        self._latest[key] = attempt = self._latest.get(key, int(to_come)) + 1
        self._fired.add(key)
        return trigger.new_run(key[1], now, attempt=attempt, scheduled_time=time, reason=reason)


def advance(ids: Sequence[int], now: datetime) -> None:
    backfills = _lock(ids)
    _count_finished(backfills)
    triggers = {backfill.trigger for backfill in backfills}
    busy = set(unfinished_runs([each for each in triggers if each.overlap != Overlap.ALLOW]))
    pending = {backfill: _pending(backfill, now) for backfill in backfills}
    attempts = Attempts(triggers, (time for times in pending.values() for time in times))
    launched: dict[Backfill, list[TriggerRun]] = {}
    for backfill, times in pending.items():
        trigger = backfill.trigger
        held = backfill.automatic and (not trigger.started or trigger.pk in busy)
        launched[backfill] = [] if held else _take(backfill, times, attempts, now)
        backfill.wake_at = None if held else now
        if launched[backfill] and trigger.overlap != Overlap.ALLOW:
            busy.add(trigger.pk)
    fire.fire([run for runs in launched.values() for run in runs], now, overlap=False)
    for backfill, runs in launched.items():
        _note(backfill, runs, now)
    update_rows(backfills, [*_PROGRESS, "status", "reason", "ended_at", "wake_at"])


def fail(backfill_id: int, error: Exception, now: datetime) -> None:
    Backfill.objects.filter(id=backfill_id, ended_at=None).update(
        status=BackfillStatus.FAILED,
        reason=f"Headrace could not carry on: {error}",
        ended_at=now,
        wake_at=None,
    )


def wake(runs: list[PipelineRun], now: datetime, **_: Any) -> None:
    """Receives `runs_finished`."""
    if names := {run.invoked_by_name for run in runs if run.invoked_by_type == "ScheduleTrigger"}:
        Backfill.objects.filter(ended_at=None, trigger__name__in=names).update(wake_at=now)


def _lock(ids: Sequence[int]) -> list[Backfill]:
    running = Backfill.objects.filter(id__in=ids, ended_at=None)
    owners = Trigger.objects.filter(id__in=running.values("trigger"))
    triggers = {trigger.pk: trigger for trigger in owners.select_for_update(skip_locked=True)}
    backfills = list(running.filter(trigger__in=triggers).order_by("id").select_for_update())
    for backfill in backfills:
        backfill.trigger = triggers[backfill.trigger_id]
    return backfills


def _count_finished(backfills: list[Backfill]) -> None:
    run_ids = [run_id for each in backfills for run_ids in each.active for run_id in run_ids]
    statuses = dict(PipelineRun.objects.filter(run_id__in=run_ids).values_list("run_id", "status"))
    for backfill in backfills:
        occurrences, backfill.active = backfill.active, []
        for run_ids in occurrences:
            outcomes = {statuses.get(uuid.UUID(run_id)) for run_id in run_ids}
            if not outcomes.isdisjoint(UNFINISHED):
                backfill.active.append(run_ids)
            elif outcomes == {RunStatus.SUCCEEDED}:
                backfill.succeeded += 1
            else:
                backfill.failed += 1


def _pending(backfill: Backfill, now: datetime) -> list[datetime]:
    slots = backfill.concurrency - len(backfill.active)
    if backfill.next_time is None or not slots:
        return []
    times = rule_of(backfill.plan).between(backfill.next_time, min(backfill.end, now))
    return list(islice(times, LOOK_AHEAD if backfill.only_missing else slots))


def _take(
    backfill: Backfill, times: list[datetime], attempts: Attempts, now: datetime
) -> list[TriggerRun]:
    """Trigger runs for the free slots, moving the backfill past their occurrences."""
    rule, runs = rule_of(backfill.plan), []
    reason = (
        "Fired late, to catch up." if backfill.automatic else f"Fired by {backfill}.".capitalize()
    )
    for time in times:
        if backfill.only_missing and attempts.has_fired(backfill.trigger, time):
            backfill.skipped += 1
        else:
            runs.append(attempts.next(backfill.trigger, time, now, reason))
        backfill.next_time = rule.next_after(time) if time < backfill.end else None
        if len(runs) + len(backfill.active) == backfill.concurrency:
            break
    return runs


def _note(backfill: Backfill, runs: list[TriggerRun], now: datetime) -> None:
    backfill.launched += len(runs)
    for run in runs:
        if run.status == TriggerRunStatus.FAILED:
            backfill.reason = run.reason
        if not run.run_ids:
            backfill.failed += 1
        else:
            # A run that does not exist counts as failed, as a link that started nothing should.
            absent = [str(NO_RUN)] if run.status == TriggerRunStatus.FAILED else []
            backfill.active.append(run.run_ids + absent)
    if backfill.next_time is None and not backfill.active:
        status = BackfillStatus.FAILED if backfill.failed else BackfillStatus.SUCCEEDED
        backfill.finish(status, now, backfill.reason)
    elif backfill.next_time is None or len(backfill.active) == backfill.concurrency:
        backfill.wake_at = None
    elif backfill.wake_at:
        backfill.wake_at = max(backfill.next_time, now)
