"""Trigger runs as Data Factory's REST API gives them."""

from datetime import UTC, datetime

from factory.definitions.base import Json
from factory.definitions.times import iso
from triggers.models import TriggerRun


def trigger_run(run: TriggerRun) -> Json:
    """Pass runs through `kinds.explain` first."""
    return {
        "triggerRunId": run.trigger_run_id,
        "triggerName": run.trigger_name,
        "triggerType": run.trigger_type,
        "triggerRunTimestamp": iso(run.created_at),
        "status": run.status,
        "message": run.reason or None,
        "properties": _properties(run) | (run.properties or {}),
        # A retried window has several runs of one pipeline, of which this keeps the latest.
        "triggeredPipelines": dict(run.pipeline_runs),
        "runDimension": {},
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
