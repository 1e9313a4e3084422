"""Dependency conditions and the leaf rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from factory.definitions.pipelines import Condition, MarkAs
from runs.engine.plan import Node
from runs.models import ActivityRun, ActivityStatus

MEETS = {
    MarkAs.SUCCEEDED: {Condition.SUCCEEDED, Condition.COMPLETED},
    MarkAs.FAILED: {Condition.FAILED, Condition.COMPLETED},
    MarkAs.SKIPPED: {Condition.SKIPPED},
}


@dataclass(frozen=True)
class Failure:
    activity: str
    message: str
    code: str


@dataclass(frozen=True)
class Outcome:
    """How a pipeline, or one pass through a container's activities, ended."""

    failure: Failure | None = None


def result_of(node: Node, attempt: ActivityRun) -> MarkAs:
    """How a finished activity looks to those that depend on it."""
    match attempt.status:
        case ActivityStatus.SUCCEEDED:
            return MarkAs.SUCCEEDED
        case ActivityStatus.SKIPPED:
            return MarkAs.SKIPPED
        case ActivityStatus.INACTIVE:
            return node.activity.on_inactive_mark_as
    return MarkAs.FAILED


def unmet_need(node: Node, results: Mapping[str, MarkAs]) -> tuple[str, list[Condition]] | None:
    for key, conditions in node.needs:
        if MEETS[results[key]].isdisjoint(conditions):
            return key, conditions
    return None


def judge(
    nodes: Sequence[Node], results: Mapping[str, MarkAs], attempts: Mapping[str, ActivityRun]
) -> Outcome:
    """Only the leaves count, and a skipped one is replaced by those it depends on."""
    depended_on = {key for node in nodes for key, _ in node.needs}
    counted = {node.key for node in nodes} - depended_on
    for node in reversed(nodes):
        if node.key in counted and results[node.key] is MarkAs.SKIPPED:
            counted.update(key for key, _ in node.needs)
    failed = [
        attempts[node.key]
        for node in nodes
        if node.key in counted and results[node.key] is MarkAs.FAILED
    ]
    if not failed:
        return Outcome()
    first = min(failed, key=lambda attempt: attempt.ended_at or 0)
    error = first.error or {"message": "It is inactive, and marked as failed.", "errorCode": ""}
    return Outcome(Failure(first.name, error["message"], error["errorCode"]))
