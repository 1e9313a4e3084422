"""Runs as Data Factory's REST API writes them."""

from datetime import datetime
from typing import Any

from factory.definitions.base import member
from factory.definitions.secrets import MASK, mask
from factory.definitions.times import iso
from factory.models import key_of
from runs.engine.variables import Variables
from runs.models import ActivityRun, PipelineRun, Timed

INT32_MAX = 2**31 - 1  # .NET clients read a duration into 32 bits


def pipeline_run(run: PipelineRun) -> dict[str, Any]:
    return {
        "runId": str(run.run_id),
        "debugRunId": None,
        "runGroupId": str(run.run_group_id),
        "isLatest": run.is_latest,
        "pipelineName": run.pipeline_name,
        "parameters": run.parameters,
        "runDimensions": run.shown_dimensions,  # as the SDKs read it
        "runDimension": run.shown_dimensions,  # as Azure sends it
        "invokedBy": _invoker(run),
        "runStart": iso(run.created_at),
        "runEnd": _time(run.ended_at),
        "durationInMs": _milliseconds(run) if run.started_at else run.ended_at and 0,
        "lastUpdated": iso(run.updated_at),
        "status": run.status,
        "message": run.message,
        "pipelineReturnValue": run.shown_return_value if run.return_value else {},
        "annotations": [],
        "mocked": run.mocked,  # Headrace's own
    }


def whole_run(run: PipelineRun) -> dict[str, Any]:
    """With Headrace's own members for its activities, its variables and its children."""
    attempts = list(run.activities.order_by("id"))
    variables = mask(dict(Variables(run)), known=run.secrets, data=True)
    for each in attempts:
        if each.type in ("SetVariable", "AppendVariable") and (
            each.secure_input or each.secure_output
        ):
            hidden = key_of(str(member(each.input, "variableName")))
            variables |= {name: MASK for name in variables if key_of(name) == hidden}
    return pipeline_run(run) | {
        "activities": list(map(activity_run, attempts)),
        "variables": variables,
        "children": [
            whole_run(each) for each in PipelineRun.objects.filter(parent=run).order_by("id")
        ],
    }


def activity_run(attempt: ActivityRun) -> dict[str, Any]:
    error = attempt.error or {"errorCode": "", "message": "", "failureType": ""}
    return {
        "activityRunId": str(attempt.activity_run_id),
        "activityName": attempt.name,
        "activityType": attempt.type,
        "pipelineName": attempt.run.pipeline_name,
        "pipelineRunId": str(attempt.run_id),
        "linkedServiceName": attempt.linked_service_name,
        "status": attempt.status,
        "activityRunStart": _time(attempt.started_at),
        "activityRunEnd": _time(attempt.ended_at),
        "durationInMs": _milliseconds(attempt),
        "retryAttempt": attempt.retry_attempt or None,
        "input": attempt.shown_input,
        "output": attempt.shown_output if attempt.finished else attempt.progress,
        "error": {**error, "target": attempt.name, "details": []},
        "userProperties": attempt.user_properties or {},
        "recoveryStatus": "Reused" if attempt.reused else "None",
        # Headrace's own
        "iteration": attempt.iteration if attempt.container_id else None,
        "mocked": attempt.mocked,
        "reason": attempt.reason,
        "warnings": attempt.warnings or [],
    }


def _invoker(run: PipelineRun) -> dict[str, Any]:
    invoker = {
        "id": run.invoked_by_id,
        "name": run.invoked_by_name,
        "invokedByType": run.invoked_by_type,
    }
    if run.parent_id:
        invoker |= {"pipelineName": run.invoked_by_name, "pipelineRunId": str(run.parent_id)}
    return invoker


def _time(time: datetime | None) -> str | None:
    return iso(time) if time else None


def _milliseconds(run: Timed) -> int | None:
    duration = run.duration
    return None if duration is None else min(round(duration.total_seconds() * 1000), INT32_MAX)
