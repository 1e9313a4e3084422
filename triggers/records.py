"""Trigger runs as Data Factory's REST API gives them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from django.db.models import OuterRef, Subquery

from factory.definitions.base import Json
from factory.definitions.times import iso
from triggers import kinds
from triggers.models import DIMENSION, SET, TriggerRun


def trigger_runs(runs: Sequence[TriggerRun]) -> list[Json]:
    groups = _first_attempts(runs)
    return [
        trigger_run(run) | {"groupId": groups.get(run.pk, run.trigger_run_id)}
        for run in kinds.explain(runs)
    ]


def _first_attempts(runs: Sequence[TriggerRun]) -> dict[int, str]:
    """For each later attempt, the id of the earliest that is kept of the same occurrence."""
    same = TriggerRun.objects.filter(trigger=OuterRef("trigger"), occurrence=OuterRef("occurrence"))
    first = Subquery(same.order_by("attempt").values("trigger_run_id")[:1])
    later = TriggerRun.objects.filter(pk__in=[run.pk for run in runs if run.attempt > 1])
    return dict(later.values_list("pk", first))


def trigger_run(run: TriggerRun) -> Json:
    """What the row itself says."""
    more = run.properties or {}
    return {
        "triggerRunId": run.trigger_run_id,
        "triggerName": run.trigger_name,
        "triggerType": run.trigger_type,
        "triggerRunTimestamp": iso(run.created_at),
        "status": run.status,
        "message": run.reason or None,
        "properties": _properties(run) | more,
        # A retried window has several runs of one pipeline, of which this keeps the latest.
        "triggeredPipelines": dict(run.pipeline_runs),
        "runDimension": {more[DIMENSION]: more[SET]} if DIMENSION in more else {},
        "dependencyStatus": run.dependency_status or {},
    }


def _properties(run: TriggerRun) -> dict[str, str]:
    if run.window_start and run.window_end:
        times = {
            "TriggerTime": run.created_at,
            "windowStartTime": run.window_start,
            "windowEndTime": run.window_end,
        }
        return {name: f"{time.astimezone(UTC):%m/%d/%Y %H:%M:%S}" for name, time in times.items()}
    properties = {"TriggerTime": _twelve_hour(run.created_at)}
    if run.scheduled_time:
        properties["ScheduleTime"] = _twelve_hour(run.scheduled_time)
    return properties


def _twelve_hour(time: datetime) -> str:
    """Such as 6/16/2018 12:43:15 AM."""
    time = time.astimezone(UTC)
    half = "AM" if time.hour < 12 else "PM"
    return f"{time.month}/{time.day}/{time.year} {time.hour % 12 or 12}:{time:%M:%S} {half}"
