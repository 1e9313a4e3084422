"""The latest state of each node."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count

from factory.db.index_hints import in_any
from factory.definitions import kinds
from factory.models import Factory
from runs.models import PipelineRun
from triggers.models import TriggerRun, TriggerRunStatus
from triggers.views.lists import rows_of
from triggers.views.map.network import Network, node


class State(NamedTuple):
    status: str = ""
    note: str = ""
    at: datetime | None = None


def states_of(factory: Factory, network: Network, keys: Collection[str]) -> dict[str, State]:
    datasets = [key for key in keys if key.startswith(kinds.DATASET)]
    writers = [each for key in datasets for each in network.before[key]]
    states = _of_pipelines(factory, {*keys, *writers}) | _of_triggers(network, keys)
    for key in datasets:
        writes = [(states[each].at, each) for each in network.before[key] if each in states]
        if writes:
            writer = max(writes)[1]
            states[key] = states[writer]._replace(note=f"in {network.names[writer]}")
    return states


def _of_pipelines(factory: Factory, keys: Collection[str]) -> dict[str, State]:
    wanted = [key.partition(":")[2] for key in keys if key.startswith(kinds.PIPELINE)]
    newest = factory.runs.usual().order_by("-created_at", "-pk")
    runs = PipelineRun.objects.filter(in_any(newest.filter(pipeline_key=key)[:1] for key in wanted))
    rows = runs.values_list("pipeline_name", "status", "created_at") if wanted else ()
    return {node(kinds.PIPELINE, name): State(status, at=at) for name, status, at in rows}


def _of_triggers(network: Network, keys: Collection[str]) -> dict[str, State]:
    triggers = [network.triggers[key] for key in keys if key in network.triggers]
    waiting = TriggerRun.objects.filter(
        trigger__in=triggers, ended_at=None, status=TriggerRunStatus.WAITING_ON_DEPENDENCY
    )
    held, states = dict(waiting.values_list("trigger").annotate(Count("pk"))), {}
    for row in rows_of(triggers):
        trigger = row.trigger
        if not trigger.started:
            state = State(trigger.state)
        elif trigger.error:
            state = State("Error")
        elif gaps := row.kind.unmended(trigger):
            state = State(TriggerRunStatus.FAILED, gaps)
        elif trigger.pk in held:
            state = State(TriggerRunStatus.WAITING, f"{held[trigger.pk]:,} held up")
        else:
            state = State(
                row.outcome or trigger.state, at=row.last.created_at if row.last else None
            )
        states[node(kinds.TRIGGER, trigger.name)] = state
    return states
