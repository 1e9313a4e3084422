"""What expressions see of a run itself."""

import uuid
from functools import lru_cache
from typing import Any

from factory.definitions.secrets import restore
from factory.definitions.times import iso
from factory.models import document_of
from runs.models import PipelineRun


def pipeline_values(run: PipelineRun) -> dict[str, Any]:
    """What `pipeline()` gives."""
    return {
        "DataFactory": run.factory.name,
        "Pipeline": run.pipeline_name,
        "RunId": str(run.run_id),
        "GroupId": str(run.run_group_id),
        "TriggerType": run.invoked_by_type,
        "TriggerId": run.invoked_by_id,
        "TriggerName": run.invoked_by_name,
        "TriggerTime": iso(run.created_at),
        "TriggeredByPipelineName": run.invoked_by_name if run.parent_id else None,
        "TriggeredByPipelineRunId": str(run.parent_id) if run.parent_id else None,
        "parameters": run.arguments or {},
        "globalParameters": _globals_of(run.global_values_id) if run.global_values_id else {},
        **(run.recovery or {}).get("trigger", {}),
    }


@lru_cache(maxsize=256)
def _globals_of(version_id: uuid.UUID) -> dict[str, Any]:
    """0.1.0 stored masks as values."""
    values: dict[str, Any] = restore(document_of(version_id), None)
    return values


def trigger_values(run: PipelineRun) -> dict[str, Any]:
    """What `trigger()` gives in a pipeline. As in ADF, outputs reach it only as parameters."""
    values = pipeline_values(run)
    return {
        "name": values["TriggerName"],
        "startTime": values["TriggerTime"],
        "scheduledTime": iso(run.scheduled_time) if run.scheduled_time else values["TriggerTime"],
        "outputs": {},
    }
