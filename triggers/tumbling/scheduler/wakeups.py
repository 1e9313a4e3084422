"""Asks the loop to look at triggers. Call these in the transaction that gives the reason."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from factory.db import notify
from factory.db.bulk import insert_rows
from factory.db.prepared import prepared
from runs.models import PipelineRun
from triggers.models import Trigger, TriggerRun
from triggers.tumbling.definition import TUMBLING
from triggers.tumbling.models import AT_ONCE, Dependant, Wake


def wake(trigger_ids: Iterable[int], *, redefined: bool = False) -> None:
    wakes = [Wake(trigger_id=each, at=AT_ONCE, redefined=redefined) for each in trigger_ids]
    if wakes:
        Wake.objects.bulk_create(wakes)
        notify.send()


@prepared
def _dependants(keys: set[str]) -> QuerySet[Dependant, Any]:
    rows = Dependant.objects.filter(upstream_key__in=keys)
    return rows.values_list("trigger", "trigger__factory", "upstream_key")


@prepared
def _fired_by(trigger_run_ids: list[str]) -> QuerySet[TriggerRun, Any]:
    trigger_runs = TriggerRun.objects.filter(trigger_run_id__in=trigger_run_ids)
    return trigger_runs.values_list("trigger_run_id", "trigger")


def dependants_of(triggers: Collection[Trigger]) -> set[int]:
    if not triggers:
        return set()
    names = {(trigger.factory_id, trigger.key) for trigger in triggers}
    rows = _dependants({key for _, key in names})
    return {dependant for dependant, *name in rows if tuple(name) in names}


def pass_on_outcomes(runs: Sequence[PipelineRun], now: datetime, **_: Any) -> None:
    """Receives `runs_finished`. Its sender holds locks on runs, so this must lock no trigger."""
    ours = [run for run in runs if run.invoked_by_type == TUMBLING]
    if not ours:
        return
    trigger_ids = dict(_fired_by([run.invoked_by_id for run in ours]))
    outcomes: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for run in ours:
        if trigger_id := trigger_ids.get(run.invoked_by_id):
            outcomes[trigger_id][str(run.run_id)] = [run.status, run.message]
    insert_rows([Wake(trigger_id=pk, at=AT_ONCE, outcomes=each) for pk, each in outcomes.items()])
