"""What a simulation came to, for people."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from factory.definitions.times import iso
from factory.models import Factory
from factory.text import counted
from runs.models import PipelineRun, RunStatus
from triggers.kinds import kind_of
from triggers.models import UNFINISHED, Trigger, TriggerRun

LISTED = 10


def _tally(rows: Sequence[PipelineRun] | Sequence[TriggerRun]) -> str:
    return ", ".join(
        f"{count:,} {status}" for status, count in Counter(r.status for r in rows).most_common()
    )


def _listed(title: str, lines: list[str]) -> Iterator[str]:
    yield from [title] * bool(lines)
    yield from (f"  {line}" for line in lines[:LISTED])
    yield from [f"  and {len(lines) - LISTED:,} more"] * (len(lines) > LISTED)


def _overlaps(runs: list[PipelineRun], end: datetime) -> int:
    """How many started while an earlier one was still going."""
    count, busy_until = 0, None
    for start, stop in sorted((r.started_at, r.ended_at or end) for r in runs if r.started_at):
        count += bool(busy_until and start < busy_until)
        busy_until = max(stop, busy_until or stop)
    return count


def _wait(
    firing: TriggerRun, trigger: Trigger, created: dict[str, datetime], end: datetime
) -> timedelta:
    """From when it was due until its first pipeline run was made."""
    due = max(firing.due_at, trigger.started_at or firing.created_at)
    if firing.pipeline_runs:
        return created.get(firing.pipeline_runs[0][1], end) - due
    return (firing.ended_at or end) - due


def _waits(name: str, waits: list[timedelta], what: str) -> list[str]:
    long = [each for each in waits if each >= timedelta(seconds=1)]
    return [f"{name}: {counted(len(long), what)}, for up to {max(long)}"] if long else []


def lines(
    factory: Factory, fired: list[TriggerRun], runs: list[PipelineRun], end: datetime
) -> Iterator[str]:
    by_pipeline: dict[str, list[PipelineRun]] = {}
    for run in runs:
        by_pipeline.setdefault(run.pipeline_name, []).append(run)
    created, waited = {str(run.run_id): run.created_at for run in runs}, []
    waiting = [
        f"{each.trigger_name}, at {iso(each.created_at)}: {each.reason}"
        for each in fired
        if each.status in UNFINISHED[:2] and not each.window_start
    ]
    yield "Fired"
    for trigger in factory.triggers.order_by("key"):
        own = [each for each in fired if each.trigger_key == trigger.key]
        said = _tally(own) or ("never" if trigger.started_at else "not started")
        yield f"  {trigger.name}: {said}{trigger.error and f'. {trigger.error}'}"
        waits = [_wait(each, trigger, created, end) for each in own]
        waited += _waits(trigger.name, waits, "firing")
        its_row = factory.triggers.filter(pk=trigger.pk)
        for late in kind_of(trigger.type).late(its_row, end):
            waiting.append(f"{trigger.name}, from its window of {iso(late.start)}: {late.reason()}")
    yield from ["Ran"] * bool(runs)
    yield from (f"  {name}: {_tally(own)}" for name, own in sorted(by_pipeline.items()))
    overlapped = []
    for name, its_runs in sorted(by_pipeline.items()):
        if count := _overlaps(its_runs, end):
            overlapped.append(f"{name}: {counted(count, 'run')} started while another was going")
        waited += _waits(
            name, [(r.started_at or r.ended_at or end) - r.created_at for r in its_runs], "run"
        )
    yield from _listed("Overlapped", overlapped)
    yield from _listed("Waited", waited)
    yield from _listed("Still waiting", waiting)
    failed = [
        f"{iso(r.created_at)} {r.pipeline_name}: {r.message}"
        for r in runs
        if r.status == RunStatus.FAILED
    ]
    failed += [
        f"{iso(r.created_at)} {r.trigger_name}: {r.reason}"
        for r in fired
        if r.status == "Failed" and not r.pipeline_runs
    ]
    yield from _listed("Failed", sorted(failed))
