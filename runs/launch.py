"""Creates pipeline runs, for people, triggers and parent pipelines alike."""

import json
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.conf import settings

from factory.db import notify
from factory.db.bulk import insert_rows
from factory.definitions.arguments import bind, lacks_secret
from factory.definitions.base import member
from factory.definitions.pipelines import ValueType
from factory.definitions.secrets import MASK, mask, telling_values
from factory.definitions.shapes.spelling import Slip, refuse_harmful, slips_in
from factory.errors import Refused, Throttled
from factory.expressions import to_text
from factory.models import Definition, document_of
from runs import dimensions, known_secrets
from runs.models import PipelineRun, RunStatus, pipeline_of

MAX_SHOWN_CHARACTERS = 65_536


@dataclass(frozen=True)
class Invoker:
    """ADF's `invokedBy`. The default is a person."""

    type: str = "Manual"
    name: str = "Manual"
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    scheduled_time: datetime | None = None
    window_start: datetime | None = None
    window_end: datetime | None = None


def prepare(
    pipeline: Definition, arguments: Mapping[str, Any], invoker: Invoker, now: datetime
) -> PipelineRun:
    """An unsaved run, or `Refused`. With `pipeline.factory` loaded, it only fills caches."""
    typed = pipeline_of(pipeline.version_id)
    refuse_harmful(_slips(pipeline.version_id), f"the pipeline '{pipeline.name}'")
    bound = bind(typed.parameters, arguments)
    for name, parameter in typed.parameters.items():
        if lacks_secret(name, parameter, member(dict(arguments), name)):
            message = f"The parameter '{name}' was given a mask, not the secret. Enter the secret."
            raise Refused(message, "SecretNotSet")
    run = PipelineRun(
        factory=pipeline.factory,
        pipeline_name=pipeline.name,
        pipeline_key=pipeline.key,
        version_id=pipeline.version_id,
        global_values_id=pipeline.factory.global_values_id,
        arguments=bound or None,
        created_at=now,
        updated_at=now,
        invoked_by_type=invoker.type,
        invoked_by_name=invoker.name,
        invoked_by_id=invoker.id,
        origin_type=invoker.type,
        origin_name=invoker.name,
        scheduled_time=invoker.scheduled_time,
        window_start=invoker.window_start,
        window_end=invoker.window_end,
    )
    if typed.concurrency:
        _queue(run, typed.concurrency)
    else:
        run.status, run.started_at, run.wake_at = RunStatus.IN_PROGRESS, now, now
    run.keep_secrets(telling_values(bound) | known_secrets.in_global_parameters(run.factory))
    show_parameters(run)
    return run


@lru_cache(maxsize=1024)
def _slips(version_id: uuid.UUID) -> list[Slip]:
    return slips_in("pipeline", document_of(version_id)["properties"])


def _queue(run: PipelineRun, concurrency: int) -> None:
    run.status, run.started_at, run.wake_at = RunStatus.QUEUED, None, None
    run.message = f"Waiting for its turn: the pipeline's concurrency is {concurrency}."


def mark_debug(run: PipelineRun, debug: dict[str, Any]) -> None:
    """Make a prepared run a debug run. It works on the same data as the published pipeline's
    runs, so it takes its turn among them, whatever concurrency the draft has."""
    run.is_debug, run.debug = True, debug
    published = run.factory.definitions.filter(kind="pipeline", key=run.pipeline_key).first()
    if published and (concurrency := pipeline_of(published.version_id).concurrency):
        _queue(run, concurrency)


def show_parameters(run: PipelineRun, *, hide_all: bool = False) -> None:
    declared, shown = run.pipeline.parameters, mask(run.arguments or {}, known=run.secrets)
    run.parameters = {
        name: MASK
        if hide_all or declared[name].type is ValueType.SECURE_STRING
        else _as_text(value)[:MAX_SHOWN_CHARACTERS]
        for name, value in zip(run.arguments or {}, shown.values(), strict=True)
    }


def _as_text(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool) else to_text(value)


def launch(runs: Sequence[PipelineRun]) -> dict[uuid.UUID, Refused]:
    """Save prepared runs in the caller's transaction. Returns, by run id, those turned away."""
    refused = _beyond_queue_limits([run for run in runs if run.status == RunStatus.QUEUED])
    if accepted := [run for run in runs if run.run_id not in refused]:
        if groups := {run.group_id for run in accepted if run.group_id}:
            PipelineRun.objects.filter(run_id__in=groups).update(is_latest=False)
            PipelineRun.objects.filter(group_id__in=groups).update(is_latest=False)
        for run in accepted:
            run.dimensions = dimensions.of(run)
        insert_rows(accepted)
        notify.send()
    return refused


def lock_pipelines(
    pipelines: set[tuple[int, str]], *, lock: bool = True
) -> dict[tuple[int, str], Definition]:
    """Lock pipelines, given as (factory id, key), in the order that rules out deadlocks."""
    candidates = Definition.objects.filter(
        kind="pipeline",
        factory__in={factory_id for factory_id, _ in pipelines},
        key__in={key for _, key in pipelines},
    )
    locked = candidates.order_by("id").select_for_update(no_key=True) if lock else candidates
    return {(pipeline.factory_id, pipeline.key): pipeline for pipeline in locked}


def _beyond_queue_limits(runs: list[PipelineRun]) -> dict[uuid.UUID, Refused]:
    if not runs:
        return {}
    queues: dict[tuple[int, str], list[PipelineRun]] = defaultdict(list)
    for run in runs:
        queues[run.factory_id, run.pipeline_key].append(run)
    lock_pipelines(set(queues))
    refused: dict[uuid.UUID, Refused] = {}
    for (factory_id, key), arrivals in queues.items():
        queued = PipelineRun.objects.filter(
            ended_at=None, status=RunStatus.QUEUED, factory=factory_id, pipeline_key=key
        ).count()
        for run in arrivals[max(settings.MAX_QUEUED_RUNS - queued, 0) :]:
            refused[run.run_id] = Throttled(
                f"Pipeline '{run.pipeline_name}' has {settings.MAX_QUEUED_RUNS:,} runs queued, "
                "which is the limit. Try again when some have finished."
            )
    return refused
