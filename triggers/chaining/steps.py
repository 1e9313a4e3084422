"""The loop's step for chaining triggers."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet

from factory.db.bulk import delete_rows, together_or_alone
from factory.db.prepared import prepared
from factory.definitions.base import member
from triggers import fire as firing
from triggers import kinds
from triggers.chaining.definition import CHAINING, ChainingProperties
from triggers.chaining.models import Arrival
from triggers.models import Trigger, TriggerRun, TriggerRunStatus, TriggerState
from triggers.sets.gathering import Gathering

BATCH = 50
COURTESY = timedelta(milliseconds=20)  # to another loop that has the triggers locked


@prepared
def _due(*, most: int) -> QuerySet[Arrival, int]:
    started = Arrival.objects.filter(trigger__state=TriggerState.STARTED)
    return started.order_by("id").values_list("id", flat=True)[:most]


def fire(now: datetime) -> datetime | None:
    """Add the runs that have ended to their sets, and fire those that are complete."""
    if not (ids := _due(most=BATCH)):
        return None
    taken: list[Arrival] = []
    together_or_alone(
        ids, lambda some: taken.extend(_take(some, now)), lambda pk, e: _set_aside(pk, e, now)
    )
    return now if taken else now + COURTESY


def _take(ids: Sequence[int], now: datetime) -> list[Arrival]:
    arrivals = Arrival.objects.filter(pk__in=ids).order_by("ended_at", "id")
    owners = Trigger.objects.filter(
        pk__in=list(arrivals.values_list("trigger", flat=True)), state=TriggerState.STARTED
    )
    triggers = owners.order_by("id").select_for_update(skip_locked=True).in_bulk()
    ours = list(arrivals.filter(trigger__in=triggers))
    delete_rows(ours)
    firing.fire([run for each in ours for run in _join(triggers[each.trigger_id], each, now)], now)
    return ours


def _join(trigger: Trigger, arrival: Arrival, now: datetime) -> list[TriggerRun]:
    typed: ChainingProperties = kinds.kind_of(CHAINING).typed(trigger)
    rule = typed.rule
    if not rule or not (name := rule.spelling(arrival.pipeline_name)):
        return []  # it has been edited since
    value, counts = member(arrival.dimensions, rule.dimension), arrival.status in typed.settings.on
    gathering = Gathering(trigger, rule, now)
    body = {
        "pipelineName": arrival.pipeline_name,
        "runId": str(arrival.run_id),
        "status": arrival.status,
        "runDimension": {rule.dimension: value},
    }
    if value:
        (gathering.add if counts else gathering.set_back)(value, name, body, arrival.ended_at)
    elif counts:
        lack = f"It has no value of the run dimension '{rule.dimension}'. {arrival.why_none}"
        return [_failure(trigger, arrival, lack.strip(), now)]
    return gathering.ended


def _failure(trigger: Trigger, arrival: Arrival, why: str, now: datetime) -> TriggerRun:
    subject = f"Run {arrival.run_id} of {arrival.pipeline_name}"
    run = trigger.new_run(arrival.run_id.hex, now, properties={"Subject": subject})
    run.finish(TriggerRunStatus.FAILED, now, f"{subject} was not counted. {why}")
    return run


def _set_aside(pk: int, error: Exception, now: datetime) -> None:
    arrivals = Arrival.objects.filter(pk=pk)
    owners = Trigger.objects.filter(pk__in=list(arrivals.values_list("trigger", flat=True)))
    for trigger in owners.select_for_update():
        for arrival in arrivals:
            _failure(trigger, arrival, f"Headrace could not take it: {error}", now).save()
        arrivals.delete()
