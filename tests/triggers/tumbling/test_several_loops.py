import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.utils import timezone

from runs.engine.steps import announce
from runs.models import PipelineRun, RunStatus
from tests.triggers.tumbling.documents import on, on_itself
from tests.triggers.tumbling.rig import end_runs
from triggers import lifecycle
from triggers.tumbling.steps import fire

HOURS = 96
LIMITS = {"hourly": 7, "block": 3, "chain": 2}


def loop(done, number):
    """Every third pass is undone, as by a kill before its commit."""
    try:
        while not done.wait(0.002):
            number += 1
            announce(timezone.now())
            with transaction.atomic():
                fire(timezone.now())
                transaction.set_rollback(number % 3 == 0)
    finally:
        connection.close()


@pytest.mark.django_db(transaction=True)
def test_three_loops_share_the_work_and_lose_no_wake(rig):
    rig.clock.shift(HOURS * 3600)
    hourly = rig.start("hourly", maxConcurrency=7)
    rig.start("block", interval=6, maxConcurrency=3, dependsOn=[on("hourly")])
    rig.start(
        "chain", interval=12, maxConcurrency=2, dependsOn=[on("block"), on_itself("-12:00:00")]
    )
    succeeded, done = {name: set() for name in LIMITS}, threading.Event()
    with ThreadPoolExecutor() as pool:
        loops = [pool.submit(loop, done, number) for number in range(3)]
        try:
            while len(succeeded["chain"]) < HOURS // 12 and not any(each.done() for each in loops):
                finish_what_runs(rig, succeeded)
                lifecycle.stop(hourly)
                lifecycle.start(hourly)
                done.wait(0.01)
        finally:
            done.set()
    for each in loops:
        each.result()
    assert rig.errors() == []
    assert rig.numbers("hourly") == list(range(HOURS))
    assert sorted(rig.numbers("block")) == list(range(HOURS // 6))
    assert rig.numbers("chain") == list(range(HOURS // 12))


def finish_what_runs(rig, succeeded):
    for name, upstream, ratio in [("chain", "block", 2), ("block", "hourly", 6), ("hourly", "", 0)]:
        runs = list(rig.runs(name).filter(ended_at=None).values_list("pk", flat=True))
        assert len(runs) <= LIMITS[name]
        for number in rig.numbers(name, pk__in=runs):
            assert succeeded.get(upstream, set()) >= set(
                range(number * ratio, (number + 1) * ratio)
            )
            succeeded[name].add(number)
        end_runs(PipelineRun.objects.filter(pk__in=runs), RunStatus.SUCCEEDED)
