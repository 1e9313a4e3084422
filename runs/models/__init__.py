"""Pipeline runs and activity runs. docs/architecture.md draws their states."""

from runs.models.activity_runs import ActivityRun, ActivityStatus, Phase
from runs.models.announcements import Announcement
from runs.models.cells import Cell
from runs.models.clusters import Cluster, ClusterState
from runs.models.file_changes import FileChange
from runs.models.pipeline_runs import RUNNING, UNFINISHED, PipelineRun, RunStatus, pipeline_of
from runs.models.remote_jobs import RemoteJob
from runs.models.repeatable import Repeatable
from runs.models.timed import Timed

__all__ = [
    "RUNNING",
    "UNFINISHED",
    "ActivityRun",
    "ActivityStatus",
    "Announcement",
    "Cell",
    "Cluster",
    "ClusterState",
    "FileChange",
    "Phase",
    "PipelineRun",
    "RemoteJob",
    "Repeatable",
    "RunStatus",
    "Timed",
    "pipeline_of",
]
