"""Why a run has its status, and what that status leaves out."""

from collections import Counter
from dataclasses import dataclass

from django.template.defaultfilters import pluralize, truncatechars

from factory.definitions.pipelines import MarkAs
from factory.models import key_of
from factory.text import counted
from factory.ui.formats import look_of
from runs.engine.outcomes import MEETS
from runs.models import UNFINISHED, PipelineRun, RunStatus
from runs.views.tallies import Tally


@dataclass(frozen=True)
class Verdict:
    sentence: str
    tone: str
    remarks: list[str]


def explain(run: PipelineRun, tallies: list[Tally], children: Counter[str]) -> Verdict:
    """`children` counts its child runs by status."""
    tone, remarks = look_of(run.status).tone, []
    if run.status == RunStatus.SUCCEEDED:
        remarks = _not_executed(tallies) + _unsuccessful(children)
        if run.handled_failures or children[RunStatus.FAILED] or children[RunStatus.CANCELLED]:
            tone = "warn"
    if run.mocked and not any(each.mocks for each in tallies):
        remarks.append("A mock stood in for an activity of a child run.")
    if run.finished and (going := sum(children[status] for status in UNFINISHED)):
        remarks.append(f"{counted(going, 'child run')} {pluralize(going, 'has,have')} not ended.")
    sentence = " ".join(filter(None, [_sentence(run, tallies), _breakpoint(run, tallies)]))
    return Verdict(sentence, tone, remarks)


def _breakpoint(run: PipelineRun, tallies: list[Tally]) -> str:
    if not (run.finished and (name := (run.debug or {}).get("until"))):
        return ""
    if not any(each.name == name and each.status != "Skipped" for each in tallies):
        return f"It did not come to '{name}', where it was to stop."
    if run.debug.get("only"):
        return f"Only '{name}' ran again."
    return f"It stopped at the breakpoint '{name}', so later activities did not run."


def _sentence(run: PipelineRun, tallies: list[Tally]) -> str:
    match run.status:
        case RunStatus.SUCCEEDED:
            return _succeeded(run, tallies)
        case RunStatus.FAILED if run.failed_activity:
            return _failed(run, tallies)
        case RunStatus.IN_PROGRESS:
            if busy := [each for each in tallies if each.running or each.queued]:
                return f"In progress: waiting for {_names(busy)}."
            return "In progress: between activities." if tallies else "About to start."
        case RunStatus.CANCELING:
            return f"Its activities are being stopped. {run.message}".strip()
    return run.message or f"{run.status}."


def _succeeded(run: PipelineRun, tallies: list[Tally]) -> str:
    failed = [each for each in tallies if each.failed]
    if count := run.handled_failures or sum(each.failed for each in failed):
        loops = (each for each in run.pipeline.walk() if each.type == "Until")
        looped = {inner.name for loop in loops for inner in loop.walk() if inner is not loop}
        also = ", and the last iteration of an Until," * any(each.name in looped for each in failed)
        return (
            f"Succeeded with {counted(count, 'handled failure')}: "
            f"{_names(failed) or 'an inactive activity'} failed, but only the last "
            f"activities{also} decide a run's status, and none of those failed."
        )
    if retried := [each for each in tallies if each.retries]:
        return f"Succeeded after retrying {_names(retried)}."
    return "Succeeded: no activity failed."


def _not_executed(tallies: list[Tally]) -> list[str]:
    """Where the run did other than execute an activity once."""
    remarks = {
        "A mock stood in for {}.": [each for each in tallies if each.mocks],
        "Inactive, and so not executed: {}.": [each for each in tallies if each.inactive],
        "Reused from the earlier run: {}.": [each for each in tallies if each.all_reused],
        "Partly reused: {}.": [each for each in tallies if each.reuses and not each.all_reused],
        "Interrupted, and started again: {}.": [each for each in tallies if each.restarts],
    }
    return [remark.format(_names(found)) for remark, found in remarks.items() if found]


def _unsuccessful(children: Counter[str]) -> list[str]:
    """A parent that does not wait for its children succeeds whatever becomes of them."""
    remarks = []
    if failed := children[RunStatus.FAILED]:
        remarks.append(f"{counted(failed, 'child run')} failed.")
    if stopped := children[RunStatus.CANCELLED]:
        verb = pluralize(stopped, "was,were")
        remarks.append(f"{counted(stopped, 'child run')} {verb} cancelled.")
    return remarks


def _failed(run: PipelineRun, tallies: list[Tally]) -> str:
    name = run.failed_activity
    handles = {
        activity.name: not MEETS[MarkAs.FAILED].isdisjoint(each.dependency_conditions)
        for activity in run.pipeline.activities
        for each in activity.depends_on
        if key_of(each.activity) == key_of(name)
    }
    skipped = [each for each in tallies if each.skipped and each.name in handles]
    if stranded := [each for each in skipped if not handles[each.name]]:
        return f"Failed because '{name}' failed, which left {_names(stranded)} skipped."
    if skipped:
        return f"Failed because '{name}' failed and its handling was skipped: {_names(skipped)}."
    return f"Failed because '{name}' failed and no activity handles its failure."


def _names(tallies: list[Tally]) -> str:
    names = [f"'{truncatechars(each.name, 60)}'" for each in tallies[:3]]
    if len(tallies) > 3:
        names.append(f"{len(tallies) - 3} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
