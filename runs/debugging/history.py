"""A user's debug runs of one pipeline, and what of them still holds."""

from typing import Any

from django.db.models import QuerySet

from factory.definitions.pipelines import Activity
from factory.models import Factory, key_of
from runs.debugging.survey import Survey
from runs.engine.plan import Node, plan_of
from runs.engine.rerun.recovery import same
from runs.models import PipelineRun


def runs_of(factory: Factory, user: Any, pipeline: str) -> QuerySet[PipelineRun]:
    """Newest first."""
    runs = factory.runs.filter(debugged_by=user.pk, pipeline_key=key_of(pipeline))
    return runs.order_by("-created_at", "-pk")


def outdated(run: PipelineRun, survey: Survey, pipeline: str) -> set[str]:
    """The keys of the activities that have been edited since, or that follow one which has."""
    then = {each.key: each for node in plan_of(run.version_id) for each in node.walk()}
    now, reads = survey.nodes(pipeline), run.debug["reads"]
    edited = then.keys() - now.keys() | {
        key
        for key, node in now.items()
        if key not in then
        or not same(_meaning(node), _meaning(then[key]))
        or (key in reads and reads[key] != survey.digest(pipeline, node))
    }
    return {
        key
        for key, node in then.items()
        if edited & {key, *node.inner_keys, *node.visible}
        or any(key in each.inner_keys for each in then.values() if each.key in edited)
    }


def _meaning(node: Node) -> object:
    activity: Activity = node.activity
    rest = activity.model_dump(include={"type", "depends_on", "state", "on_inactive_mark_as"})
    return node.own, rest, list(node.bodies)
