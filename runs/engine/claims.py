"""Hands attempts to workers and takes their results back.

This is SQL because every attempt passes through it, under SQLite's one write lock, and the ORM
would spend longer building these statements than the database does running them.
"""

import uuid
from collections.abc import Iterable
from typing import Any

from django.db import connection, models, transaction
from django.db.models import QuerySet
from django.utils import timezone

from factory import doorbell
from factory.batches import stored_values
from factory.models import Factory
from runs.engine.job import Job
from runs.models import ActivityRun, Phase, PipelineRun

RESULT_FIELDS = [
    "status",
    "phase",
    "reason",
    "output",
    "error",
    "retryable",
    "warnings",
    "progress",
    "state",
    "wake_at",
    "deadline",
    "ended_at",
]

_CLAIM = """
    UPDATE runs_activityrun
    SET phase = 'claimed', status = 'InProgress', reason = '', heartbeat_at = {now}, owner = %s
    WHERE id = (
        SELECT id FROM runs_activityrun WHERE phase = 'ready' {family} ORDER BY id LIMIT 1 {lock}
    )
    RETURNING *
"""
_FAMILY = """AND EXISTS (
    SELECT 1 FROM runs_pipelinerun run
    WHERE run.run_id = runs_activityrun.run_id AND %s IN (run.run_id, run.root_id)
)"""
_DIALECTS = {
    "postgresql": {"now": "statement_timestamp()", "lock": "FOR NO KEY UPDATE SKIP LOCKED"},
    "sqlite": {"now": "strftime('%%Y-%%m-%%d %%H:%%M:%%f', 'now')", "lock": ""},
}
_RUN_COLUMNS = ", ".join(
    f'run."{field.column}"'
    for field in PipelineRun._meta.concrete_fields
    if field.name not in ("parameters", "variables")
)
_RUN = f"""
    SELECT {_RUN_COLUMNS}, factory.name AS factory_name, factory.sandbox
    FROM runs_pipelinerun run JOIN factory_factory factory ON factory.id = run.factory_id
    WHERE run_id = %s
"""
_WAKE = """
    UPDATE runs_pipelinerun SET wake_at = %s, updated_at = %s WHERE run_id = %s AND ended_at IS NULL
"""
_RECORD = f"""
    UPDATE runs_activityrun SET {", ".join(f'"{name}" = %s' for name in RESULT_FIELDS)}
    WHERE id = %s AND owner = %s AND phase = 'claimed'
"""


def claim(owner: str, root: uuid.UUID | None = None, *, after: Job | None = None) -> Job | None:
    """Take the oldest ready attempt, in the same commit that records the job before it."""
    statement = _CLAIM.format(family=_FAMILY if root else "", **_DIALECTS[connection.vendor])
    arguments = [owner, *_stored(ActivityRun(run_id=root), ["run_id"])] if root else [owner]
    with transaction.atomic():
        if after:
            record(after)
        taken = list(ActivityRun.objects.raw(statement, arguments))
    return _job(taken[0]) if taken else None


def _job(attempt: ActivityRun) -> Job | None:
    found: list[Any] = list(PipelineRun.objects.raw(_RUN, _stored(attempt, ["run_id"])))
    if not found:  # its factory has just been deleted
        return None
    attempt.run = run = found[0]
    values = [run.factory_id, run.factory_name, bool(run.sandbox)]
    run.factory = Factory.from_db(connection.alias, ["id", "name", "sandbox"], values)
    return Job(attempt)


def held(attempt: ActivityRun) -> QuerySet[ActivityRun]:
    """The attempt's row, if it is still its worker's."""
    return ActivityRun.objects.filter(pk=attempt.pk, phase=Phase.CLAIMED, owner=attempt.owner)


@transaction.atomic(savepoint=False)
def record(job: Job) -> bool:
    """Store a result, unless the attempt was cancelled, timed out or rescued meanwhile."""
    attempt, now = job.attempt, connection.ops.adapt_datetimefield_value(timezone.now())
    attempt.progress = None
    with connection.cursor() as cursor:
        cursor.execute(_WAKE, [now, now, *_stored(attempt, ["run_id"])])
        doorbell.ring()
        if job.kept_secrets:
            run = PipelineRun.objects.filter(run_id=attempt.run_id)
            known = run.values_list("other_secrets", flat=True).first() or ()
            run.update(other_secrets=sorted({*known, *job.kept_secrets}))
        cursor.execute(_RECORD, _stored(attempt, [*RESULT_FIELDS, "id", "owner"]))
        return bool(cursor.rowcount)


def _stored(row: models.Model, names: Iterable[str]) -> list[Any]:
    return stored_values([row], [row._meta.get_field(name) for name in names])[0]
