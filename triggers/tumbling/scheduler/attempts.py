"""A window's pipeline runs: launching them, and what follows from how they end."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from factory.db.prepared import prepared
from factory.definitions.times import iso
from factory.errors import NotFound, Refused, Throttled
from runs.launch import launch as launch_runs
from runs.models import PipelineRun, RunStatus
from runs.reruns import Rerun
from triggers.fire import Launcher, invoker_of
from triggers.models import Link, Trigger, TriggerRun
from triggers.tumbling.models import State, Window
from triggers.tumbling.scheduler.transitions import Transitions
from triggers.tumbling.stored import rule_of

# Refusals that are no fault of the window: a full queue, and a pipeline that is absent.
PASSING = {Throttled.default_code, NotFound.default_code}


def backoff(setbacks: int) -> timedelta:
    """5 seconds, doubling up to 5 minutes."""
    return timedelta(seconds=min(5 * 2 ** min(setbacks, 10), 300))


@prepared
def _arguments(run_ids: list[UUID]) -> QuerySet[PipelineRun, Any]:
    return PipelineRun.objects.filter(run_id__in=run_ids).values_list("run_id", "arguments")


def launch(transitions: Transitions, windows: Sequence[tuple[Trigger, Window]]) -> None:
    if not windows:
        return
    # A retry gets the values of the run before it, even those that came from the clock.
    earlier = [window.run_id for _, window in windows if window.run_id]
    arguments = dict(_arguments(earlier)) if earlier else {}
    launcher = Launcher({trigger.pk for trigger, _ in windows}, transitions.now)
    runs = [transitions.trigger_run(trigger, window) for trigger, window in windows]
    for run, (_, window) in zip(runs, windows, strict=True):
        if not window.rerun_of:
            launcher.add(run, arguments.get(window.run_id) if window.run_id else None)
    refusals = launcher.launch()
    for run, (_, window) in zip(runs, windows, strict=True):
        if window.rerun_of:
            try:
                _launch_rerun(run, window)
            except Refused as refusal:
                refusals[run.trigger_run_id] = [refusal]
    for run, (trigger, window) in zip(runs, windows, strict=True):
        if refused := refusals.get(run.trigger_run_id):
            _turned_away(transitions, trigger, window, refused[0])
        else:
            window.run_id, window.setbacks = UUID(run.run_ids[-1]), 0
            transitions.move(trigger, window, State.RUNNING)


def _launch_rerun(firing: TriggerRun, window: Window) -> None:
    assert window.rerun_of
    earlier = PipelineRun.objects.filter(run_id=window.rerun_of, pruning=False).first()
    if earlier is None:
        raise Refused("The run that was to be rerun has passed out of the history.")
    if not Link.objects.filter(trigger=window.trigger_id, pipeline_key=earlier.pipeline_key):
        raise Refused(f"The trigger no longer starts '{earlier.pipeline_name}'. Rerun the window.")
    run = Rerun(earlier, **window.rerun).prepare(invoker_of(firing))
    if refusal := launch_runs([run]).get(run.run_id):
        raise refusal
    firing.pipeline_runs.append([run.pipeline_name, str(run.run_id)])
    Window.objects.filter(pk=window.pk).update(rerun_of=None, rerun=None)


def conclude(
    transitions: Transitions, trigger: Trigger, window: Window, status: str, message: str
) -> None:
    """Follow the window's pipeline run, which has ended."""
    policy = rule_of(trigger).retry_policy
    if status == RunStatus.SUCCEEDED:
        transitions.move(trigger, window, State.SUCCEEDED)
    elif status == RunStatus.CANCELLED or window.cancelling:
        transitions.move(trigger, window, State.CANCELLED, window.reason or message)
    elif window.retries < policy.count:
        window.retries += 1
        at = transitions.now + timedelta(seconds=math.ceil(policy.interval_in_seconds))
        reason = f"Retry {window.retries} of {policy.count} is due at {iso(at)}. {message}"
        transitions.move(trigger, window, State.RETRYING, reason, at)
    else:
        tries = f"Failed {window.retries + 1} times. " if window.retries else ""
        transitions.move(trigger, window, State.FAILED, tries + message)


def _turned_away(
    transitions: Transitions, trigger: Trigger, window: Window, refusal: Refused
) -> None:
    if refusal.code not in PASSING:
        transitions.move(trigger, window, State.FAILED, refusal.message)
        return
    at = transitions.now + backoff(window.setbacks)
    window.setbacks += 1
    reason = f"It will be tried again at {iso(at)}, which costs no retry. {refusal.message}"
    transitions.move(trigger, window, State.RETRYING, reason, at)
    window.since = transitions.now
