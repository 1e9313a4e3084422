"""Fires schedule and event triggers, whose trigger runs succeed once their pipelines start."""

from collections.abc import Sequence
from datetime import datetime

from factory.batches import insert_rows, update_rows
from triggers.launching import Launcher
from triggers.models import TriggerRun, TriggerRunStatus
from triggers.overlap import Gate


def fire(trigger_runs: Sequence[TriggerRun], now: datetime, *, overlap: bool = True) -> None:
    """Start the pipelines of new trigger runs, and save both.

    The caller's transaction must have locked each `run.trigger`. Runs that are already finished,
    such as missed ones, are only saved. `overlap=False` is for what a person asked for.
    """
    waiting = [run for run in trigger_runs if not run.finished]
    gate = Gate({run.trigger for run in waiting} if overlap else (), now)
    _start(waiting, gate, now)
    insert_rows(trigger_runs)
    gate.save()


def fire_queued(trigger_runs: Sequence[TriggerRun], now: datetime) -> None:
    """Start the pipelines of stored trigger runs whose turn has come."""
    _start(trigger_runs, Gate((), now), now)
    update_rows(trigger_runs, ["status", "reason", "ended_at", "pipeline_runs"])


def _start(trigger_runs: Sequence[TriggerRun], gate: Gate, now: datetime) -> None:
    launcher, admitted = Launcher({run.trigger_id for run in trigger_runs}, now), []
    for run in trigger_runs:
        if gate.admits(run):
            gate.started(run, launcher.add(run))
            admitted.append(run)
    refusals = launcher.launch()
    for run in admitted:
        if refused := refusals.get(run.trigger_run_id):
            run.finish(TriggerRunStatus.FAILED, now, " ".join(each.message for each in refused))
        else:
            run.finish(TriggerRunStatus.SUCCEEDED, now, "" if run.blocked_by else run.reason)
