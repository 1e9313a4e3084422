import uuid
from datetime import UTC, datetime

from django.db.models import Count, Min, Q, QuerySet

from factory.access.roles import Role
from factory.api.base.calls import Call
from factory.api.base.pagination import continued
from factory.api.base.queries import Query, RunFilter, one_of, status_in
from factory.api.base.routes import endpoint
from factory.db.index_hints import are_few
from factory.db.keyset import Key, Span
from factory.definitions import kinds
from factory.definitions.base import Json, describe
from factory.definitions.times import parse_time
from factory.errors import NotFound, Refused
from factory.models import Definition, key_of
from runs import lifecycle, records
from runs.models import PipelineRun, RunStatus

EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)


def _guid(text: str) -> uuid.UUID:
    try:
        return uuid.UUID(text)
    except ValueError:
        raise ValueError(f"must be a GUID, not {describe(text)}") from None


def _in_groups(values: list[str]) -> Q:
    groups = [_guid(value) for value in values]
    members = Q(group_id__in=groups) | Q(run_id__in=groups, group_id=None)
    return Q(pk__in=list(PipelineRun.objects.filter(members).values_list("pk", flat=True)))


def _latest_only(values: list[str]) -> Q:
    words = {value.lower() for value in values}
    if words - {"true", "false"}:
        raise ValueError("must be true or false")
    # False removes the restriction. It does not ask for the runs that were superseded.
    return Q() if "false" in words else Q(is_latest=True)


PIPELINE_RUNS = Query(
    operands={
        "PipelineName": one_of("pipeline_key", key_of),
        "Status": status_in(
            RunStatus.values, cancelling=[RunStatus.CANCELING], canceled=[RunStatus.CANCELLED]
        ),
        "RunStart": one_of("created_at", parse_time),
        "RunEnd": one_of("ended_at", parse_time),
        "RunGroupId": _in_groups,
        "LatestOnly": _latest_only,
    },
    orders={
        "PipelineName": "pipeline_key",
        "Status": "status",
        "RunStart": "created_at",
        "RunEnd": "ended_at",
    },
    default_order=Key("created_at", descending=True),
    times={"created_at", "ended_at"},
    nullable={"ended_at"},
)


def resource(call: Call, run: PipelineRun) -> Json:
    return {"id": call.id_of(call.factory, "pipelineruns", run.run_id), **records.pipeline_run(run)}


@endpoint(Role.OPERATOR)
def create(call: Call, name: str) -> Json:
    pipeline = call.factory.definitions.named(kinds.PIPELINE, name)
    if call.option("referencePipelineRunId"):
        run = _rerun(call, pipeline)
    elif call.option("startActivityName") or call.flag("startFromFailure"):
        raise Refused("To start part of the way in, name an earlier run in referencePipelineRunId.")
    else:
        run = lifecycle.create_run(pipeline, call.body, request_id=_request_id(call))
    return {"runId": str(run.run_id)}


def _rerun(call: Call, pipeline: Definition) -> PipelineRun:
    run_id = call.option("referencePipelineRunId")
    try:
        earlier = lifecycle.find_run(call.factory, run_id)
    except NotFound:
        earlier = None
    if earlier is None or earlier.pipeline_key != pipeline.key:
        raise Refused(
            f"Referenced pipeline run id {run_id} is not a valid run id.",
            code="ReferencedPipelineRunNotValid",
            target=f"pipeline/{pipeline.name}/",
        )
    activity, from_failure = call.option("startActivityName"), call.flag("startFromFailure")
    recovery = call.flag("isRecovery")
    if (activity or from_failure) and not recovery:
        # Running everything again, when told to run a part, could repeat what must not repeat.
        raise Refused("startActivityName and startFromFailure need isRecovery=true.")
    return lifecycle.rerun(
        earlier,
        from_activity=activity or None,
        from_failure=from_failure and not activity,
        recovery=recovery,
        request_id=_request_id(call),
    )


def _request_id(call: Call) -> str:
    """What a client's retry of this very request has in common with it."""
    return call.request.headers.get("x-ms-client-request-id", "").strip()


@endpoint(Role.VIEWER)
def get(call: Call, run_id: str) -> Json:
    return resource(call, lifecycle.find_run(call.factory, run_id))


@endpoint(Role.OPERATOR)
def cancel(call: Call, run_id: str) -> None:
    factory = call.factory
    try:
        run = lifecycle.find_run(factory, run_id)
    except NotFound as absent:
        raise Refused(absent.message, "ReferencedPipelineRunNotFound", "pipelinerun") from None
    lifecycle.cancel(run, recursive=call.flag("isRecursive"))


@endpoint(Role.VIEWER)
def query(call: Call) -> Json:
    runs, asked = call.factory.runs.all(), call.body_as(RunFilter)
    updated = Q(updated_at__range=asked.period)
    found, token = PIPELINE_RUNS.page(
        runs, asked, updated, lambda: _span(runs, *asked.period), most=Q(is_debug=False)
    )
    return continued([resource(call, run) for run in found], token)


def _span(runs: QuerySet[PipelineRun], after: datetime, before: datetime) -> Span:
    """From when to when the runs that were last updated in a period began and ended."""
    if are_few(runs.filter(created_at__lt=after)):
        return EARLIEST, before
    # With the count beside it, the minimum is not sought by a walk from the start of history.
    found = runs.filter(updated_at__range=(after, before)).aggregate(
        first=Min("created_at"), count=Count("*")
    )
    return found["first"] or after, before
