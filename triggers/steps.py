"""The loop's step for firings that the overlap rule has queued."""

import uuid
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, F, Min, OuterRef, Q, QuerySet

from factory.db.bulk import together_or_alone, update_rows
from factory.db.prepared import prepared
from runs.models import PipelineRun
from triggers import fire
from triggers.models import NO_RUN, Overlap, Trigger, TriggerRun, TriggerRunStatus, TriggerState
from triggers.overlap import queued, unfinished_runs

BATCH = 100


def release(now: datetime) -> datetime | None:
    """Start the oldest queued firing of each trigger whose runs have finished."""
    ids = _ready(most=BATCH)
    together_or_alone(
        ids, lambda some: _release(some, now), lambda one, error: _fail_oldest(one, error, now)
    )
    return now if ids else None


_HOLDING = Trigger.objects.filter(waits_for__isnull=False, state=TriggerState.STARTED)
_OLDER_THAN_OWED = TriggerRun.objects.filter(
    trigger=OuterRef("pk"),
    ended_at=None,
    status=TriggerRunStatus.WAITING,
    scheduled_time__lt=OuterRef("owed_from"),
)
_NOT_BEHIND_MISSED = (
    Q(trigger__owed_from=None)
    | Q(trigger__overlap=Overlap.ALLOW)
    | Q(scheduled_time__lt=F("trigger__owed_from"))
)


@prepared
def _ready(*, most: int) -> QuerySet[Trigger, int]:
    return _HOLDING.filter(
        ~Exists(PipelineRun.objects.filter(run_id=OuterRef("waits_for"), ended_at=None)),
        Q(owed_from=None) | Q(overlap=Overlap.ALLOW) | Exists(_OLDER_THAN_OWED),
    ).values_list("id", flat=True)[:most]


def _release(ids: Sequence[int], now: datetime) -> None:
    triggers = list(_HOLDING.filter(id__in=ids).select_for_update(skip_locked=True))
    running = unfinished_runs([each for each in triggers if each.overlap != Overlap.ALLOW])
    free = [trigger for trigger in triggers if trigger.pk not in running]
    next_up = queued(free).filter(_NOT_BEHIND_MISSED)
    oldest = next_up.values("trigger").annotate(first=Min("id")).values("first")
    heads = {run.trigger_id: run for run in TriggerRun.objects.filter(id__in=oldest)}
    fire.fire_queued(list(heads.values()), now)
    for trigger in triggers:
        if trigger.pk in running:
            trigger.waits_for = running[trigger.pk][0]
        elif trigger.pk not in heads:
            behind = trigger.owed_from and trigger.overlap != Overlap.ALLOW
            trigger.waits_for = NO_RUN if behind else None
        elif heads[trigger.pk].run_ids and trigger.overlap != Overlap.ALLOW:
            trigger.waits_for = uuid.UUID(heads[trigger.pk].run_ids[0])
    update_rows(triggers, ["waits_for"])


def _fail_oldest(trigger_id: int, error: Exception, now: datetime) -> None:
    locked = Trigger.objects.filter(id=trigger_id).select_for_update()
    oldest = queued(locked).order_by("id").values("id")[:1]
    TriggerRun.objects.filter(id__in=oldest).update(
        status=TriggerRunStatus.FAILED, ended_at=now, reason=f"Headrace could not start it: {error}"
    )
