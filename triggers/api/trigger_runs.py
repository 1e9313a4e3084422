from collections.abc import Callable

from django.db.models import Q

from factory.access.roles import Role
from factory.api.base.calls import Call
from factory.api.base.pagination import continued
from factory.api.base.queries import Query, RunFilter, one_of, status_in
from factory.api.base.routes import endpoint
from factory.db.keyset import Key
from factory.definitions.base import Json
from factory.definitions.times import parse_time
from factory.errors import NotFound, Refused
from factory.models import key_of
from triggers import lifecycle, records
from triggers.models import UNFINISHED, TriggerRun, TriggerRunStatus

TRIGGER_RUNS = Query(
    operands={
        "TriggerName": one_of("trigger_key", key_of),
        "Status": status_in(TriggerRunStatus.values, inprogress=UNFINISHED),
        "TriggerRunTimestamp": one_of("created_at", parse_time),
    },
    orders={"TriggerName": "trigger_key", "Status": "status", "TriggerRunTimestamp": "created_at"},
    default_order=Key("created_at"),
    times={"created_at"},
)


@endpoint(Role.VIEWER)
def query(call: Call) -> Json:
    rows, asked = call.factory.trigger_runs.all(), call.body_as(RunFilter)
    fired = Q(created_at__range=asked.period)
    found, token = TRIGGER_RUNS.page(rows, asked, fired, lambda: asked.period)
    return continued(records.trigger_runs(found), token)


@endpoint(Role.OPERATOR)
def rerun(call: Call, name: str, run_id: str) -> None:
    _act(lifecycle.rerun, _find(call, name, run_id))


@endpoint(Role.OPERATOR)
def cancel(call: Call, name: str, run_id: str) -> None:
    _act(lifecycle.cancel, _find(call, name, run_id))


@endpoint(Role.OPERATOR)
def fire(call: Call, name: str, run_id: str) -> None:
    _act(lifecycle.fire_early, _find(call, name, run_id))


def _act(action: Callable[[TriggerRun], object], run: TriggerRun) -> None:
    try:
        action(run)
    except Refused as refusal:
        refusal.target = refusal.target or run.trigger_name
        raise


def _find(call: Call, name: str, run_id: str) -> TriggerRun:
    run = lifecycle.find_run(call.factory, run_id.upper())
    if run.trigger_key != key_of(name):
        raise NotFound(f"The trigger '{name}' has no run with the id '{run_id}'.")
    return run
