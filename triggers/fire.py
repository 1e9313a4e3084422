"""Starts the pipelines that triggers link to, many trigger runs at a time."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from factory.db.bulk import insert_rows, update_rows
from factory.db.prepared import prepared
from factory.definitions.base import Json, member
from factory.definitions.secrets import mask, secret_values, telling_values
from factory.errors import NotFound, Refused
from factory.expressions import ExpressionError, Scope, evaluate
from factory.models import Definition
from runs.launch import Invoker, launch, prepare
from runs.models import PipelineRun
from triggers.models import Link, TriggerRun, TriggerRunStatus
from triggers.overlap import Gate

# Why links started nothing, by `trigger_run_id`.
Refusals = dict[str, list[Refused]]


def fire(trigger_runs: Sequence[TriggerRun], now: datetime, *, overlap: bool = True) -> None:
    """Start the pipelines of new trigger runs, which thereby succeed, and save both.

    The caller's transaction must have locked each `run.trigger`. Runs that are already finished,
    such as missed ones, are only saved. `overlap=False` is for what a person asked for.
    """
    waiting = [run for run in trigger_runs if not run.finished]
    gate = Gate({run.trigger for run in waiting} if overlap else (), now)
    _start(waiting, gate, now)
    insert_rows(trigger_runs)
    gate.save()


def fire_queued(trigger_runs: Sequence[TriggerRun], now: datetime) -> None:
    """Start the pipelines of stored trigger runs whose turn has come."""
    for run in trigger_runs:
        run.reason = ""  # it said why the run waited
    _start(trigger_runs, Gate((), now), now)
    update_rows(trigger_runs, ["status", "reason", "ended_at", "pipeline_runs"])


def _start(trigger_runs: Sequence[TriggerRun], gate: Gate, now: datetime) -> None:
    launcher, admitted = Launcher({run.trigger_id for run in trigger_runs}, now), []
    for run in trigger_runs:
        if gate.admits(run):
            gate.started(run, launcher.add(run))
            admitted.append(run)
    refusals = launcher.launch()
    for run in admitted:
        if refused := refusals.get(run.trigger_run_id):
            run.finish(TriggerRunStatus.FAILED, now, " ".join(each.message for each in refused))
        else:
            run.finish(TriggerRunStatus.SUCCEEDED, now, run.reason)


@prepared
def _links(trigger_ids: set[int]) -> QuerySet[Link, Any]:
    return Link.objects.filter(trigger__in=trigger_ids).values_list(
        "trigger", "trigger__factory", "pipeline_name", "pipeline_key", "parameters"
    )


@prepared
def _pipelines(factory_ids: set[int], keys: set[str]) -> QuerySet[Definition]:
    pipelines = Definition.objects.select_related("factory")
    return pipelines.filter(kind="pipeline", factory__in=factory_ids, key__in=keys)


class Launcher:
    """Prepares pipeline runs in memory and saves them together, in a fixed number of queries."""

    def __init__(self, trigger_ids: set[int], now: datetime) -> None:
        self.now = now
        self._prepared: list[tuple[TriggerRun, PipelineRun]] = []
        self._refusals: Refusals = defaultdict(list)
        self._links: dict[int, list[tuple[str, str, Json | None]]] = defaultdict(list)
        links = _links(trigger_ids)
        for trigger_id, _, name, key, parameters in links:
            self._links[trigger_id].append((name, key, parameters))
        pipelines = _pipelines({link[1] for link in links}, {link[3] for link in links})
        self._pipelines = {(each.factory_id, each.key): each for each in pipelines}

    def add(self, run: TriggerRun, arguments: Json | None = None) -> list[uuid.UUID]:
        """Prepare a run of each linked pipeline. A link that fails leaves the others alone.

        `arguments` take the place of the links' parameters, as they do in a retry.
        """
        if not self._links[run.trigger_id]:
            self._refusals[run.trigger_run_id].append(Refused("The trigger has no pipeline."))
        run_ids = []
        for name, key, parameters in self._links[run.trigger_id]:
            try:
                given = self._evaluate(run, parameters) if arguments is None else arguments
                pipeline_run = self._prepare(run, key, given)
            except Refused as refusal:
                link = {"pipelineReference": name, "parameters": parameters}
                known = telling_values(link, run.factory.siblings())
                why = mask(refusal.message, known=known, data=True)
                message = f"Pipeline '{name}' was not started. {why}"
                self._refusals[run.trigger_run_id].append(Refused(message, refusal.code))
            else:
                self._prepared.append((run, pipeline_run))
                run_ids.append(pipeline_run.run_id)
        return run_ids

    def launch(self) -> Refusals:
        refused = launch([pipeline_run for _, pipeline_run in self._prepared])
        for run, pipeline_run in self._prepared:
            if refusal := refused.get(pipeline_run.run_id):
                self._refusals[run.trigger_run_id].append(refusal)
            else:
                run.pipeline_runs.append([pipeline_run.pipeline_name, str(pipeline_run.run_id)])
        return dict(self._refusals)

    def _evaluate(self, run: TriggerRun, parameters: Json | None) -> Json:
        if not (parameters or run.body):
            return {}
        return arguments_of(parameters or {}, run.trigger_values(self.now))

    def _prepare(self, run: TriggerRun, key: str, arguments: Json) -> PipelineRun:
        pipeline = self._pipelines.get((run.factory_id, key))
        if pipeline is None:
            raise NotFound("The factory has no pipeline of that name.")
        return prepare(pipeline, arguments, invoker_of(run), self.now)


def invoker_of(run: TriggerRun) -> Invoker:
    return Invoker(
        run.trigger_type,
        run.trigger_name,
        run.trigger_run_id,
        run.scheduled_time,
        run.window_start,
        run.window_end,
    )


def arguments_of(parameters: Json, trigger_values: Json) -> Json:
    """Evaluate a link's parameters, or raise Refused naming the one at fault."""
    scope, arguments = Scope(trigger=trigger_values), {}
    for name, value in parameters.items():
        try:
            arguments[name] = evaluate(value, scope)
        except ExpressionError as error:
            known = secret_values(parameters)
            cause = mask(str(error.sparing(known)), known=known, data=True)
            raise Refused(f"Parameter '{name}': {cause}", "InvalidTemplate") from None
    given = {name.casefold() for name, value in parameters.items() if value is not None}
    implied = implied_arguments(trigger_values)
    return arguments | {name: implied[name] for name in implied if name.casefold() not in given}


def implied_arguments(trigger_values: Json) -> Json:
    """A parameter that is named like the firing's run dimension gets its value."""
    return member(trigger_values, "outputs", "body", "runDimension") or {}
