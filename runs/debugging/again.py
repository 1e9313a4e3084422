"""Whether the results of an earlier debug run can serve one activity that runs again."""

from collections.abc import Collection, Iterator

from django.utils import timezone

from factory.errors import Refused
from factory.models import key_of
from runs import rerun_risks
from runs.engine.debug import NO_RESULT
from runs.engine.plan import Node
from runs.engine.rerun.forecast import Forecast
from runs.models import ActivityRun, PipelineRun


def check(run: PipelineRun, earlier: PipelineRun, nodes: Collection[Node]) -> list[str]:
    """Raises `Refused`, or gives cautions. The unsaved `run` is of no use afterwards."""
    name = run.debug["until"]
    rerun_risks.refuse_loss(earlier, name)
    forecast = Forecast(run, timezone.now())
    reasons = [
        *(x.error["message"] for x in forecast.attempts if _lacks_result(x)),
        *_outdated(run, forecast),
        *_unset_variables(run, nodes),
        forecast.obstacle.partition(" Rerun from")[0].replace("The rerun", "The run"),
    ]
    if reason := next(filter(None, reasons), None):
        raise Refused(f"'{name}' cannot run by itself. {reason} Debug as far as '{name}' instead.")
    return list(rerun_risks.cautions(earlier, forecast))


def _lacks_result(attempt: ActivityRun) -> bool:
    return not attempt.reused and (attempt.error or {}).get("errorCode") == NO_RESULT


def _outdated(run: PipelineRun, forecast: Forecast) -> Iterator[str]:
    """A rerun compares what an activity is asked. Its datasets and so on are compared here."""
    reads = run.debug["reads"]
    kept = {
        (each.name, each.state["kept"]["PipelineRunId"])
        for each in forecast.attempts
        if each.reused and key_of(each.name) in reads
    }
    if not forecast.complete:
        kept |= {(key, run.recovery["of"]) for key in reads if key not in run.debug["only"]}
    runs = PipelineRun.objects.filter(run_id__in={origin for _, origin in kept})
    then = {str(run_id): debug["reads"] for run_id, debug in runs.values_list("run_id", "debug")}
    for name, origin in sorted(kept):
        if then.get(origin, {}).get(key_of(name)) != reads[key_of(name)]:
            yield f"A definition that '{name}' uses has changed since it ran."


def _unset_variables(run: PipelineRun, nodes: Collection[Node]) -> Iterator[str]:
    """Variables are rebuilt only by what leads to the activity."""
    reach = set(run.debug["reach"])
    loops = [each.inner_keys for each in nodes if each.activity.type == "ForEach"]
    writers = [x for x in nodes if x.variable_written and x.key not in reach]
    for writer in (each for each in writers if not each.activity.inactive):
        for reader in nodes:
            if reader.key not in reach or writer.variable_written not in reader.variables_read:
                continue
            is_later = reader.key in writer.visible or writer.key in reader.inner_keys
            if not is_later or any({reader.key, writer.key} <= keys for keys in loops):
                yield (
                    f"'{reader.activity.name}' reads a variable that '{writer.activity.name}' "
                    "may set first, and that would not run."
                )
