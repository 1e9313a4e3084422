"""What a rerun remembers of the run that it repeats."""

import json
from typing import Any

from factory.models import key_of
from runs.models import PipelineRun, RunStatus
from runs.scopes import pipeline_values

# A watermark set from `TriggerTime` must agree with the Copy that was kept.
TRIGGER_VALUES = ("TriggerType", "TriggerId", "TriggerName", "TriggerTime")


def join(run: PipelineRun, earlier: PipelineRun) -> None:
    """Put the unsaved `run` in `earlier`'s group."""
    run.group_id, run.rerun_of = earlier.run_group_id, earlier.run_id
    run.origin_type, run.origin_name = earlier.origin_type, earlier.origin_name


def recover(
    run: PipelineRun,
    earlier: PipelineRun,
    *,
    from_activity: str | None = None,
    from_failure: bool,
    keep_failures: bool,
) -> None:
    """Let the unsaved `run` keep `earlier`'s results.

    `from_failure` is what the person asked for, and `keep_failures` what follows for this run.
    """
    before, now = pipeline_values(earlier), pipeline_values(run)
    changed = {
        key_of(name)
        for section in ("parameters", "globalParameters")
        for name in {*before[section], *now[section]}
        if not same(before[section].get(name), now[section].get(name))
    }
    # What a cancelled rerun did not come to is taken from the run before it.
    cut_short = earlier.status == RunStatus.CANCELLED or earlier.is_debug
    unspent = (cut_short and earlier.recovery) or {}
    run.keep_secrets(earlier.secrets)
    run.recovery = {
        "of": str(earlier.run_id),
        "parent": before["TriggeredByPipelineRunId"],
        "fromActivity": from_activity,
        "fromFailure": from_failure,
        "keepFailures": keep_failures,
        "changed": sorted(changed.union(unspent.get("changed", ()))),
        "edited": run.version_id != earlier.version_id or bool(unspent.get("edited")),
        "trigger": {name: before[name] for name in TRIGGER_VALUES},
    }


def spelling(value: Any) -> str:
    """Unlike `==`, it tells 1 from 1.0 and from true."""
    return json.dumps(value, sort_keys=True)


def same(one: Any, other: Any) -> bool:
    return spelling(one) == spelling(other)
