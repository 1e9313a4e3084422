"""A pipeline's `concurrency`: surplus runs wait, first in, first out."""

import uuid
from datetime import datetime
from typing import Any

from django.db.models import Count, QuerySet

from factory.db import notify
from factory.db.prepared import prepared
from runs.launch import lock_pipelines
from runs.models import RUNNING, PipelineRun, RunStatus, pipeline_of

BATCH = 500

PipelineKey = tuple[int, str]


@prepared
def _waiting() -> QuerySet[PipelineRun, Any]:
    queued = PipelineRun.objects.filter(ended_at=None, status=RunStatus.QUEUED)
    return queued.values_list("factory", "pipeline_key").distinct()


def pipelines_with_room() -> set[PipelineKey]:
    """A first look, without locks, so that a full pipeline costs no transaction."""
    if not (waiting := set(_waiting())):
        return waiting
    return {key for key, room in _room(waiting, lock=False).items() if room > 0}


def admit_runs(pipelines: set[PipelineKey], now: datetime, root: uuid.UUID | None) -> None:
    for (factory_id, key), room in _room(pipelines, lock=True).items():
        queued = PipelineRun.objects.in_family(root).filter(ended_at=None, status=RunStatus.QUEUED)
        first = queued.filter(factory=factory_id, pipeline_key=key).order_by("id")[: max(room, 0)]
        admitted = PipelineRun.objects.filter(
            pk__in=list(first.values_list("pk", flat=True)), ended_at=None
        ).update(
            status=RunStatus.IN_PROGRESS,
            message="",
            started_at=now,
            updated_at=now,
            wake_at=now,
        )
        if admitted:
            notify.send()


def _room(pipelines: set[PipelineKey], *, lock: bool) -> dict[PipelineKey, int]:
    definitions = lock_pipelines(pipelines, lock=lock)
    running = PipelineRun.objects.filter(
        ended_at=None,
        status__in=RUNNING,
        factory__in={factory_id for factory_id, _ in pipelines},
        pipeline_key__in={key for _, key in pipelines},
    )
    counts = {
        (factory_id, key): count
        for factory_id, key, count in running.values_list("factory", "pipeline_key").annotate(
            Count("id")
        )
    }
    room = {}
    for key in pipelines:
        # The current limit applies. A pipeline that has been deleted is drained one at a time.
        limit = pipeline_of(definitions[key].version_id).concurrency if key in definitions else 1
        room[key] = min(limit - counts.get(key, 0), BATCH) if limit else BATCH
    return room
