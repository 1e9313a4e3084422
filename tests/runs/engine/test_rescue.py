"""A worker's silence counts only while the database would have taken its heartbeat."""

import os
import uuid
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.db.models.functions import Now
from django.utils import timezone

from factory.db import patience
from factory.models import Factory
from runs import lifecycle
from runs.cluster import workers
from runs.cluster.processes import Shared
from runs.engine import claims, perform, steps, timeouts
from runs.engine.rescue import Rescue
from runs.models import ActivityRun, PipelineRun
from tests.support.build import activity, pipeline
from tests.support.engine import finish, settle
from tests.support.product import wait_for
from tests.support.transactions import open_transaction

LOOKS = 11  # a second apart, they span what is left of a lease of 15 seconds after 5


def claimed(factory, **settings):
    run = lifecycle.create_run(pipeline(factory, activity("A", "Probe", **settings)), {})
    settle(work=False)
    return run, claims.claim("worker")


def last_heard(**ago):
    ActivityRun.objects.update(heartbeat_at=Now() - timedelta(**ago))


@pytest.fixture
def look(clock):
    """Calls the step so many times. Returns whether the worker still has its attempt."""
    rescue = Rescue()

    def look(times, apart=1):
        for _ in range(times):
            clock.shift(apart)
            rescue(timezone.now())
        return ActivityRun.objects.filter(phase="claimed").exists()

    return look


def refuse_writes(execute, sql, *args):
    if sql.startswith("UPDATE"):
        raise OperationalError("database or disk is full")
    return execute(sql, *args)


@pytest.mark.parametrize("hours", [1, -1])
def test_a_silent_worker_gets_the_rest_of_a_lease_however_old_its_heartbeat(
    factory, probe, look, hours
):
    claimed(factory)
    last_heard(hours=hours)

    assert look(LOOKS - 1)
    assert "Its worker is silent" in ActivityRun.objects.get().reason
    assert not look(1)
    assert ActivityRun.objects.get().status == "Interrupted"


def test_neither_a_long_stall_nor_many_quick_looks_use_up_the_lease(factory, probe, look):
    claimed(factory)
    last_heard(hours=1)

    assert look(3, apart=600)
    assert look(100, apart=0.01)


def test_any_heartbeat_starts_the_count_again(factory, probe, look):
    claimed(factory)
    for minutes in (3, 2, 1):  # each was old by the time that it could be written
        last_heard(minutes=minutes)
        assert look(LOOKS - 1)


def test_an_outage_starts_the_count_again(factory, probe, look):
    claimed(factory)
    last_heard(hours=1)
    look(LOOKS - 1)
    with connection.execute_wrapper(refuse_writes), pytest.raises(OperationalError):
        look(1)

    assert look(LOOKS - 1)
    assert not look(1)


def locked_elsewhere(model):
    return open_transaction(lambda: list(model.objects.select_for_update()))


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite locks no single rows")
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("model", [ActivityRun, PipelineRun])
def test_silence_behind_a_locked_row_does_not_count(factory, probe, look, model):
    claimed(factory)
    last_heard(hours=1)
    with locked_elsewhere(model):
        assert look(3 * LOOKS)

    assert look(LOOKS - 1)
    assert not look(1)


def test_a_result_that_waited_for_the_database_does_not_time_out(factory, probe, clock):
    run, job = claimed(factory, policy={"timeout": "00:00:30"})
    perform.perform(job)
    clock.shift(60)
    last_heard(seconds=60)
    timeouts.expire(timezone.now())
    steps.advance(timezone.now())

    assert claims.record(job)
    assert finish(run).status == "Succeeded"


@pytest.fixture
def worker(transactional_db, monkeypatch):
    """A worker's feed, in this process."""
    monkeypatch.setattr(patience, "PAUSE_SECONDS", 0)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # pytest keeps its own handlers
    return workers.Attempts(Shared(uuid.uuid4(), os.getpid(), 1, *[None] * 5), 0)


def test_a_claim_whose_answer_was_lost_is_taken_up(worker, factory, probe, monkeypatch):
    lifecycle.create_run(pipeline(factory, activity("A", "Probe")), {})
    settle(work=False)
    claim = claims.claim

    def lose_the_answer(*args, **options):
        monkeypatch.setattr(claims, "claim", claim)
        assert claim(*args, **options)
        raise OperationalError("server closed the connection unexpectedly")

    monkeypatch.setattr(claims, "claim", lose_the_answer)
    job = patience.persistently(worker._exchange, worker._exchange_again)

    assert job.attempt == ActivityRun.objects.get(phase="claimed")


def test_an_activity_waits_out_an_outage_in_its_own_queries(worker, factory, probe):
    failures = [OperationalError("the database system is shutting down")] * 2

    def outage(execute, *args):
        if failures:
            raise failures.pop()
        return execute(*args)

    def read(context):
        with connection.execute_wrapper(outage):
            return {"name": Factory.objects.get().name}

    probe.plan("A", read)
    _, job = claimed(factory)
    worker._execute(job)

    assert (job.attempt.status, job.attempt.output, failures) == ("Succeeded", {"name": "shop"}, [])


def test_a_worker_that_never_renewed_its_claim_loses_it(factory, probe, look, settings):
    settings.LEASE_SECONDS = 0.015  # so that the heartbeat, just as the claim wrote it, grows old
    claimed(factory)

    assert wait_for(lambda: not look(1), seconds=10)
