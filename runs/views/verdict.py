"""One sentence on why a run has its status."""

from django.template.defaultfilters import pluralize, truncatechars

from factory.models import key_of
from runs.models import PipelineRun, RunStatus
from runs.views.tallies import Tally


def explain(run: PipelineRun, tallies: list[Tally]) -> str:
    match run.status:
        case RunStatus.SUCCEEDED:
            return _succeeded(run, tallies)
        case RunStatus.FAILED if run.failed_activity:
            return _failed(run, tallies)
        case RunStatus.IN_PROGRESS:
            busy = [each for each in tallies if each.running or each.queued]
            return f"In progress: waiting for {_names(busy)}." if busy else "About to start."
        case RunStatus.CANCELING:
            return f"Its activities are being stopped. {run.message}".strip()
    return run.message or f"{run.status}."


def _succeeded(run: PipelineRun, tallies: list[Tally]) -> str:
    if count := run.handled_failures:
        failed = _names([each for each in tallies if each.failed]) or "an inactive activity"
        return (
            f"Succeeded with {count:,} handled failure{pluralize(count)}: {failed} failed, "
            "but only the last activities decide a run's status, and none of those failed."
        )
    sentence = "Succeeded: no activity failed"
    if retried := [each for each in tallies if each.retries]:
        sentence = f"Succeeded after retrying {_names(retried)}"
    if mocked := [each for each in tallies if each.mocked]:
        sentence += f", though a mock stood in for {_names(mocked)}"
    return f"{sentence}."


def _failed(run: PipelineRun, tallies: list[Tally]) -> str:
    name = run.failed_activity
    followers = {
        activity.name
        for activity in run.pipeline.activities
        if any(key_of(each.activity) == key_of(name) for each in activity.depends_on)
    }
    if skipped := [each for each in tallies if each.skipped and each.name in followers]:
        return f"Failed because '{name}' failed, which left {_names(skipped)} skipped."
    return f"Failed because '{name}' failed and no activity handles its failure."


def _names(tallies: list[Tally]) -> str:
    names = [f"'{truncatechars(each.name, 60)}'" for each in tallies[:3]]
    if len(tallies) > 3:
        names.append(f"{len(tallies) - 3} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
