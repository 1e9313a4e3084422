import uuid
from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from django.db import transaction

from factory.db import notify
from runs.models import PipelineRun, RunStatus

CHUNK = 500


@transaction.atomic
def request_cancel(
    run_ids: Iterable[uuid.UUID | str], now: datetime, *, recursive: bool = False, reason: str = ""
) -> int:
    """End queued runs, and have the loop end running ones. Returns how many there were."""
    message, count, remaining = reason or "The run was cancelled.", 0, iter(run_ids)
    while chunk := list(islice(remaining, CHUNK)):
        runs = PipelineRun.objects.filter(run_id__in=chunk)
        # Locking first means that no parent starts a child after its children are listed.
        locked = list(
            runs.order_by("id").select_for_update(no_key=True).values_list("pk", "status")
        )
        queued = [pk for pk, status in locked if status == RunStatus.QUEUED]
        running = [pk for pk, status in locked if status == RunStatus.IN_PROGRESS]
        count += PipelineRun.objects.filter(pk__in=queued).update(
            status=RunStatus.CANCELLED,
            message=message,
            ended_at=now,
            updated_at=now,
            unannounced=True,
        )
        count += PipelineRun.objects.filter(pk__in=running).update(
            status=RunStatus.CANCELING, message=message, updated_at=now, wake_at=now
        )
        if recursive:
            children = PipelineRun.objects.filter(parent__run_id__in=chunk).values_list(
                "run_id", flat=True
            )
            count += request_cancel(list(children), now, recursive=True, reason=reason)
    if count:
        notify.send()
    return count
