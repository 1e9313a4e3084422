"""Passes finished runs on to the triggers that wait for them.

No clock says whether a run ended while a trigger was started, as a clock can be set back. Starting
and stopping deal with the runs that have ended but are not yet announced.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from factory.db.index_hints import unindexed
from factory.db.prepared import prepared
from factory.definitions.base import member
from factory.models import Definition
from runs import dimensions
from runs.models import Announcement, PipelineRun
from runs.signals import name_of
from triggers.chaining.models import Arrival, Upstream
from triggers.models import Trigger, TriggerState


@prepared
def _followers(keys: set[str]) -> QuerySet[Upstream, Any]:
    started = Upstream.objects.filter(pipeline_key__in=keys, trigger__state=TriggerState.STARTED)
    return started.values_list(
        "trigger__factory", "pipeline_key", "trigger", "dimension", "trigger__plan"
    )


def record(runs: Sequence[PipelineRun], now: datetime, **_: Any) -> None:
    """Receives `runs_finished`. Its sender holds locks on runs, so this must lock no trigger."""
    _pass_on(runs, _followers({run.pipeline_key for run in runs}), now)


def on_their_way(trigger: Trigger, *conditions: Q) -> list[QuerySet[PipelineRun]]:
    """Upstream runs that have ended, in the order of their way here, so that none slips past."""
    keys = trigger.upstreams.values("pipeline_key")
    ours = unindexed(Q(*conditions, factory=trigger.factory_id, pipeline_key__in=keys))
    owed = Announcement.objects.filter(receiver=name_of(record)).values("run")
    return [
        PipelineRun.objects.usual().filter(ours, each)
        for each in (Q(unannounced=True), Q(pk__in=owed))
    ]


def open_to(trigger: Trigger) -> None:
    ids = (each for runs in on_their_way(trigger) for each in runs.values_list("run_id", flat=True))
    trigger.plan = {"before": [each.hex for each in ids]}


def close_to(trigger: Trigger, now: datetime) -> None:
    followers = [
        (trigger.factory_id, each.pipeline_key, trigger.pk, each.dimension, trigger.plan)
        for each in trigger.upstreams.all()
    ]
    _pass_on([run for runs in on_their_way(trigger) for run in runs], followers, now)


def _pass_on(runs: Sequence[PipelineRun], followers: Iterable[Any], now: datetime) -> None:
    by_pipeline = defaultdict(list)
    for factory_id, key, trigger_id, dimension, plan in followers:
        by_pipeline[factory_id, key].append((trigger_id, dimension, set(plan["before"])))
    arrivals = [
        Arrival(
            trigger_id=trigger_id,
            run_id=run.run_id,
            pipeline_name=run.pipeline_name,
            status=run.status,
            ended_at=run.ended_at or now,
            **_value(run, dimension),
        )
        for run in runs
        for trigger_id, dimension, before in by_pipeline[run.factory_id, run.pipeline_key]
        if run.run_id.hex not in before
    ]
    # A stop and an announcement may both have the run.
    Arrival.objects.bulk_create(arrivals, ignore_conflicts=True)


def _value(run: PipelineRun, dimension: str) -> dict[str, Any]:
    given, why = member(run.pipeline.dimensions, dimension), ""
    if given is None:  # The run began before its pipeline had the dimension.
        pipelines = Definition.objects.filter(factory=run.factory_id, kind="pipeline")
        current = pipelines.filter(key=run.pipeline_key).first()
        given = member(current and current.properties, "runDimensions", dimension)
    if not (value := member(run.dimensions, dimension)):
        value, why = dimensions.value_of(run, given)
    return {"dimensions": {dimension: value}, "why_none": why}
