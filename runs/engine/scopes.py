"""The system variables of a run."""

from typing import Any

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
        "globalParameters": document_of(run.global_values_id) if run.global_values_id else {},
    }


def trigger_values(run: PipelineRun) -> dict[str, Any]:
    """What `trigger()` gives in a pipeline. As in ADF, outputs reach it only as parameters."""
    return {
        "name": run.invoked_by_name,
        "startTime": iso(run.created_at),
        "scheduledTime": iso(run.scheduled_time or run.created_at),
        "outputs": {},
    }
