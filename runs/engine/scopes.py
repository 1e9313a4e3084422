"""What expressions see of a run's activities."""

from datetime import timedelta
from typing import Any

from factory.definitions.times import iso
from runs.engine.batch import payload
from runs.models import ActivityRun, ActivityStatus, PipelineRun


def activity_values(run: PipelineRun, name: str, attempt: ActivityRun | None) -> dict[str, Any]:
    """What `activity('x')` gives. There is no attempt in a branch that was not taken."""
    values = {"name": name, "PipelineName": run.pipeline_name, "PipelineRunId": str(run.run_id)}
    if attempt is None or attempt.status in (ActivityStatus.SKIPPED, ActivityStatus.INACTIVE):
        return {**values, "status": attempt.status if attempt else "Skipped"}
    succeeded = attempt.status == ActivityStatus.SUCCEEDED
    return {
        **values,
        "status": "Succeeded" if succeeded else "Failed",
        "output": payload(attempt, "output"),
        "error": attempt.error and {**attempt.error, "target": attempt.name, "details": []},
        "StatusCode": 200 if succeeded else 400,
        "ActivityType": attempt.type,
        "ActivityRunId": str(attempt.activity_run_id),
        "ExecutionStartTime": iso(attempt.started_at or run.created_at),
        "ExecutionEndTime": iso(attempt.ended_at or run.created_at),
        "Duration": int((attempt.duration or timedelta(0)).total_seconds()),
        **((attempt.state or {}).get("kept", {}) if attempt.reused else {}),
    }
