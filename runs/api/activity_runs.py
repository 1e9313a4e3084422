from django.db.models import Q

from factory.access.roles import Role
from factory.api.base.calls import Call
from factory.api.base.pagination import continued
from factory.api.base.queries import Operand, Query, RunFilter, one_of, status_in
from factory.api.base.routes import endpoint
from factory.db.keyset import Key
from factory.definitions.base import Json
from factory.definitions.times import parse_time
from runs import lifecycle, records
from runs.models import ActivityRun, ActivityStatus, PipelineRun


def _in_any_case(column: str) -> Operand:
    return lambda values: Q(
        Q(pk__in=[]), *(Q(**{f"{column}__iexact": value}) for value in values), _connector=Q.OR
    )


ACTIVITY_RUNS = Query(
    operands={
        "ActivityName": _in_any_case("name"),
        "ActivityType": _in_any_case("type"),
        "Status": status_in(ActivityStatus.values, canceled=[ActivityStatus.CANCELLED]),
        "ActivityRunStart": one_of("started_at", parse_time),
        "ActivityRunEnd": one_of("ended_at", parse_time),
    },
    orders={
        "ActivityName": "name",
        "Status": "status",
        "ActivityRunStart": "started_at",
        "ActivityRunEnd": "ended_at",
    },
    default_order=Key("id"),
    times={"started_at", "ended_at"},
    nullable={"started_at", "ended_at"},
)


@endpoint(Role.VIEWER)
def query(call: Call, run_id: str) -> Json:
    asked, run = call.body_as(RunFilter), lifecycle.find_run(call.factory, run_id)
    # One that is under way counts as updated throughout.
    under_way = Q(ended_at=None) & ~Q(started_at__gt=asked.last_updated_before)
    updated = Q(ended_at__range=asked.period) | under_way
    found, token = ACTIVITY_RUNS.page(run.activities.all(), asked, updated)
    return continued([_resource(call, run, row) for row in found], token)


def _resource(call: Call, run: PipelineRun, row: ActivityRun) -> Json:
    row.run = run  # or each row would fetch it
    steps = ("pipelineruns", run.run_id, "activityruns", row.activity_run_id)
    return {"id": call.id_of(call.factory, *steps), **records.activity_run(row)}
