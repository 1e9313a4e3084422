"""Passes finished runs on to the triggers that wait for them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from factory.db.bulk import insert_rows
from factory.db.prepared import prepared
from factory.definitions.base import member
from factory.models import Definition
from runs import dimensions
from runs.models import PipelineRun
from triggers.chaining.models import Arrival, Upstream


@prepared
def _followers(keys: set[str]) -> QuerySet[Upstream, Any]:
    return Upstream.objects.filter(pipeline_key__in=keys).values_list(
        *["trigger__factory", "pipeline_key", "trigger", "dimension"],
        *["trigger__started_at", "trigger__stopped_at"],
    )


def record(runs: Sequence[PipelineRun], now: datetime, **_: Any) -> None:
    """Receives `runs_finished`. Its sender holds locks on runs, so this must lock no trigger."""
    followers = defaultdict(list)
    for factory_id, key, *follower in _followers({run.pipeline_key for run in runs}):
        followers[factory_id, key].append(follower)
    insert_rows(
        [
            Arrival(
                trigger_id=trigger_id,
                run_id=run.run_id,
                pipeline_name=run.pipeline_name,
                status=run.status,
                ended_at=run.ended_at or now,
                **_value(run, dimension),
            )
            for run in runs
            for trigger_id, dimension, started, stopped in followers[
                run.factory_id, run.pipeline_key
            ]
            if started and started <= (run.ended_at or now) <= (stopped or run.ended_at or now)
        ]
    )


def _value(run: PipelineRun, dimension: str) -> dict[str, Any]:
    given, why = member(run.pipeline.dimensions, dimension), ""
    if given is None:  # The run began before its pipeline had the dimension.
        pipelines = Definition.objects.filter(factory=run.factory_id, kind="pipeline")
        current = pipelines.filter(key=run.pipeline_key).first()
        given = member(current and current.properties, "runDimensions", dimension)
    if not (value := member(run.dimensions, dimension)):
        value, why = dimensions.value_of(run, given)
    return {"dimensions": {dimension: value}, "why_none": why}
