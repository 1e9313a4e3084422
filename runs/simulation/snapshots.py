"""Runs as a test sees them, and which activities they reached."""

from collections import defaultdict

from factory.definitions import kinds
from factory.models import Factory, key_of
from factory.testing import records
from runs.engine.variables import Variables
from runs.models import ActivityRun, ActivityStatus, PipelineRun, pipeline_of
from runs.simulation.alone import GIVEN

_BRANCHES = {
    "ifTrueActivities": "true",
    "ifFalseActivities": "false",
    "defaultActivities": "default",
}
_LOOPS = ("ForEach", "Until")


def _branch(body: str) -> str:
    return _BRANCHES.get(body) or body.replace(":", " ", 1)


def _taken(attempt: ActivityRun) -> str:
    return (
        _branch((attempt.state or {}).get("body", ""))
        if attempt.type in ("IfCondition", "Switch")
        else ""
    )


def of(run: PipelineRun) -> records.Run:
    inside = defaultdict(list)
    for attempt in run.activities.order_by("iteration", "id"):
        inside[attempt.container_id].append(attempt)
    children = {each.invoked_by_id: each for each in PipelineRun.objects.filter(parent=run)}

    def activity(attempt: ActivityRun, iteration: int | None) -> records.ActivityRun:
        child, is_loop = children.get(str(attempt.activity_run_id)), attempt.type in _LOOPS
        return records.ActivityRun(
            *(
                attempt.name,
                attempt.type,
                str(attempt.status),
                attempt.input or {},
                attempt.output or {},
            ),
            error=attempt.error["message"] if attempt.error else "",
            references=(attempt.state or {}).get("references", {}),
            start=attempt.started_at,
            end=attempt.ended_at,
            mocked=attempt.mocked,
            iteration=iteration,
            attempt=attempt.retry_attempt,
            warnings=attempt.warnings or [],
            branch=_taken(attempt),
            activities=[
                activity(a, a.iteration if is_loop else iteration)
                for a in inside[attempt.activity_run_id]
            ],
            child=of(child) if child else None,
        )

    return records.Run(
        *(str(run.run_id), run.pipeline_name, str(run.status), run.message * run.finished),
        parameters=run.arguments or {},
        variables=dict(Variables(run)),
        return_value=run.return_value or {},
        trigger=run.origin_name * run.origin_type.endswith("Trigger"),
        start=run.created_at,
        end=run.ended_at,
        activities=[activity(each, None) for each in inside[None]],
        _defined=frozenset(each.name.lower() for each in run.pipeline.walk()),
    )


def reach(factory: Factory) -> dict[str, bool]:
    """Whether each activity, and each branch of an If or a Switch, has run."""
    ran = ActivityRun.objects.exclude(status=ActivityStatus.SKIPPED).exclude(type=GIVEN)
    reached = {(key, name, "") for key, name in ran.values_list("run__pipeline_key", "name")}
    for attempt in ran.filter(type__in=("IfCondition", "Switch")).select_related("run"):
        reached.add((attempt.run.pipeline_key, attempt.name, _taken(attempt)))
    found = {}
    for pipeline in factory.definitions.filter(kind=kinds.PIPELINE).order_by("key"):
        for each in pipeline_of(pipeline.version_id).walk(active=True):
            for branch in ("", *(() if each.type in _LOOPS else map(_branch, each.bodies))):
                label = f"{pipeline.name}/{each.name}{branch and f': {branch}'}"
                found[label] = (key_of(pipeline.name), each.name, branch) in reached
    return found
