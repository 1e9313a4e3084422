"""A user's debug runs of one pipeline, and what of them still holds."""

from typing import Any

from django.db.models import QuerySet

from factory.definitions import kinds
from factory.models import Factory, document_of, key_of
from runs.debugging.survey import Survey, declarations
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
    ran = document_of(run.version_id)["properties"]
    drafted = survey.siblings.properties(kinds.PIPELINE, pipeline)
    edited = then.keys() - now.keys() | {
        key
        for key, node in now.items()
        if key not in then
        or not same(_meaning(node, drafted), _meaning(then[key], ran))
        or (key in reads and reads[key] != survey.digest(pipeline, node))
    }
    return {
        key
        for key, node in then.items()
        if edited & {key, *node.inner_keys, *node.visible}
        or any(key in each.inner_keys for each in then.values() if each.key in edited)
    }


def _meaning(node: Node, properties: Any) -> object:
    rest = node.activity.model_dump(include={"type", "depends_on", "state", "on_inactive_mark_as"})
    return node.own, rest, list(node.bodies), declarations(node, properties)
