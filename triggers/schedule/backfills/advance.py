"""Carries backfills forward, in the loop."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from django.db.models import Q

from factory.db.bulk import update_rows
from runs.models import PipelineRun, RunStatus
from triggers import fire
from triggers.models import NO_RUN, Trigger, TriggerRun, TriggerRunStatus
from triggers.schedule.backfills.attempts import Attempts
from triggers.schedule.backfills.turns import Turns, update_owed
from triggers.schedule.models import Backfill, BackfillStatus
from triggers.schedule.occurrences.outcomes import UNDER_WAY, LatestRuns
from triggers.schedule.recurrence.plans import rule_of

# How many occurrences one turn looks at, most of which `only_missing` may pass over.
LOOK_AHEAD = 100
# A backfill's turn can come without a run's end, as when a queued firing is cancelled.
LOOK_AGAIN = timedelta(seconds=5)

_PROGRESS = ["launched", "succeeded", "failed", "cancelled", "skipped", "active", "next_time"]


def advance(ids: Sequence[int], now: datetime) -> None:
    backfills = _lock(ids)
    count_finished(backfills)
    turns = Turns(backfills)
    pending = {backfill: _pending(backfill, now) for backfill in backfills}
    triggers = {backfill.trigger for backfill in backfills}
    attempts = Attempts(triggers, (time for times in pending.values() for time in times))
    launched: dict[Backfill, list[TriggerRun]] = {backfill: [] for backfill in backfills}
    for backfill, times in pending.items():
        if backfill.paused:
            backfill.wake_at = None
        elif turns.holds(backfill):
            backfill.wake_at = now + LOOK_AGAIN
        elif runs := _take(backfill, times, attempts, now):
            launched[backfill] = runs
            turns.taken(backfill.trigger)
    fire.fire([run for runs in launched.values() for run in runs], now, overlap=False)
    for backfill, runs in launched.items():
        _note(backfill, runs, now)
    update_rows(backfills, [*_PROGRESS, "status", "reason", "ended_at", "wake_at"])
    update_owed({backfill.trigger for backfill in backfills if backfill.catches_up}, now)


def fail(backfill_id: int, error: Exception, now: datetime) -> None:
    owner = list(Trigger.objects.filter(backfills=backfill_id).select_for_update(of=["self"]))
    Backfill.objects.filter(id=backfill_id, ended_at=None).update(
        status=BackfillStatus.FAILED,
        reason=f"Headrace could not carry on: {error}",
        ended_at=now,
        wake_at=None,
    )
    update_owed(owner, now)


def wake(runs: list[PipelineRun], now: datetime, **_: Any) -> None:
    """Receives `runs_finished`."""
    names = {run.invoked_by_name for run in runs if run.invoked_by_type == "ScheduleTrigger"}
    # A rerun does not name the trigger.
    factories = {run.factory_id for run in runs if run.group_id and run.scheduled_time}
    if names or factories:
        concerned = Q(trigger__name__in=names) | Q(trigger__factory__in=factories)
        Backfill.objects.filter(concerned, ended_at=None).update(wake_at=now)


def count_finished(backfills: list[Backfill]) -> None:
    runs = LatestRuns(run_id for each in backfills for ids in each.active for run_id in ids)
    for backfill in backfills:
        occurrences, backfill.active = backfill.active, []
        for run_ids in occurrences:
            outcome = runs.outcome(run_ids)
            if outcome in UNDER_WAY:
                backfill.active.append(run_ids)
            else:
                backfill.count(outcome)


def _lock(ids: Sequence[int]) -> list[Backfill]:
    running = Backfill.objects.filter(id__in=ids, ended_at=None)
    owners = Trigger.objects.filter(id__in=running.values("trigger"))
    triggers = {trigger.pk: trigger for trigger in owners.select_for_update(skip_locked=True)}
    backfills = list(running.filter(trigger__in=triggers).order_by("id").select_for_update())
    for backfill in backfills:
        backfill.trigger = triggers[backfill.trigger_id]
    return backfills


def _horizon(backfill: Backfill, now: datetime) -> datetime:
    """All were due when it began, though a calendar may have brought some forward."""
    return backfill.end if now >= backfill.created_at else min(backfill.end, now)


def _pending(backfill: Backfill, now: datetime) -> list[datetime]:
    if backfill.next_time is None or not backfill.free_slots:
        return []
    times = rule_of(backfill.plan).between(backfill.next_time, _horizon(backfill, now))
    return list(islice(times, LOOK_AHEAD if backfill.only_missing else backfill.free_slots))


def _take(
    backfill: Backfill, times: list[datetime], attempts: Attempts, now: datetime
) -> list[TriggerRun]:
    """Trigger runs for the free slots, moving the backfill past their occurrences."""
    trigger, rule = backfill.trigger, rule_of(backfill.plan)
    runs: list[TriggerRun] = []
    reason = (
        "Fired late, to catch up." if backfill.automatic else f"Fired by {backfill}.".capitalize()
    )
    for time in times:
        before = attempts.outcome(trigger, time) if backfill.only_missing else None
        if before in UNDER_WAY:  # whether it is missing is not known yet
            backfill.wake_at = now + LOOK_AGAIN
            return runs
        if before == RunStatus.SUCCEEDED:
            backfill.skipped += 1
        elif before and backfill.automatic:  # only a person may repeat what has fired
            backfill.count(before)
        else:
            if backfill.only_missing:
                attempts.unqueue(trigger, time, now, f"{backfill} fired it instead.")
            runs.append(attempts.next(trigger, time, now, reason))
        backfill.next_time = rule.next_after(time) if time < backfill.end else None
        if len(runs) == backfill.free_slots:
            break
    following = backfill.next_time or now
    backfill.wake_at = now if following <= _horizon(backfill, now) else max(following, now)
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
        holes = backfill.failed + backfill.cancelled
        status = BackfillStatus.FAILED if holes else BackfillStatus.SUCCEEDED
        backfill.finish(status, now, backfill.reason)
    elif backfill.next_time is None or not backfill.free_slots:
        backfill.wake_at = None
