from django.db.models import Q

from factory.access.roles import Role
from factory.definitions.base import Json
from factory.definitions.times import parse_time
from factory.rest.calls import Call
from factory.rest.paging import Key, continued
from factory.rest.queries import Operand, Query, RunFilter, one_of, status_in
from factory.rest.routing import endpoint
from runs import lifecycle, records
from runs.models import ActivityRun, ActivityStatus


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
    nullable={"started_at", "ended_at"},
)


@endpoint(Role.VIEWER)
def query(call: Call, run_id: str) -> Json:
    asked, run = call.body_as(RunFilter), lifecycle.find_run(call.factory, run_id)
    after, before = asked.last_updated_after, asked.last_updated_before
    # One that is under way counts as updated throughout.
    under_way = Q(ended_at=None) & ~Q(started_at__gt=before)
    found, token = ACTIVITY_RUNS.page(
        run.activities.filter(Q(ended_at__range=(after, before)) | under_way), asked
    )
    return continued([_resource(call, row) for row in found], token)


def _resource(call: Call, row: ActivityRun) -> Json:
    steps = ("pipelineruns", row.run.run_id, "activityruns", row.activity_run_id)
    return {"id": call.id_of(call.factory, *steps), **records.activity_run(row)}
