from itertools import pairwise

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from runs.models import PipelineRun
from tests.support.engine import settle
from tests.triggers.support import (
    history,
    jump,
    launched,
    link,
    run_until,
    schedule,
    started,
    waiting_pipeline,
)
from triggers import fire, lifecycle, steps
from triggers.models import TriggerRun

SLOW_AT_01_05 = "@if(endsWith(trigger().scheduledTime, '01:05:00Z'), 1020, 60)"


@pytest.fixture
def poller(factory, clock):
    """Every 5 minutes from 01:00. Runs take a minute, but the 01:05 one takes 17."""
    waiting_pipeline(factory)
    jump(clock, "00:59")
    return schedule(factory, link(seconds=SLOW_AT_01_05), frequency="Minute", interval=5)


def never_overlapped():
    runs = list(PipelineRun.objects.order_by("id"))
    return all(first.ended_at <= second.started_at for first, second in pairwise(runs))


def test_by_default_runs_overlap(poller, clock):
    started(poller)
    run_until(clock, "01:10")
    assert PipelineRun.objects.filter(ended_at=None).count() == 2


def test_skip_links_to_the_run_that_caused_it(poller, clock):
    started(poller, overlap="skip")
    run_until(clock, "01:25")
    assert launched() == ["01:00", "01:05", "01:25"]
    slow = PipelineRun.objects.order_by("id")[1]
    skipped = TriggerRun.objects.filter(status="Skipped")
    assert [run.blocked_by for run in skipped] == [slow.run_id] * 3


def test_queue_runs_them_one_by_one_in_order(poller, clock):
    started(poller, overlap="queue")
    run_until(clock, "01:21")
    assert [status for _, status in history()][2:] == ["Waiting"] * 3
    run_until(clock, "01:28")
    assert launched() == ["01:00", "01:05", "01:10", "01:15", "01:20", "01:25"]
    assert never_overlapped()


def test_replace_cancels_the_running_one_first(poller, clock):
    started(poller, overlap="replace")
    run_until(clock, "01:11")
    statuses = [run.status for run in PipelineRun.objects.order_by("id")]
    assert statuses == ["Succeeded", "Cancelled", "Succeeded"]
    assert never_overlapped()


@pytest.mark.parametrize(
    ("overlap", "statuses"),
    [
        ("skip", ["Succeeded", "Skipped", "Skipped"]),
        ("queue", ["Succeeded", "Waiting", "Waiting"]),
        ("replace", ["Succeeded", "Skipped", "Succeeded"]),
    ],
)
def test_the_rule_holds_within_one_batch(poller, overlap, statuses):
    started(poller, overlap=overlap)
    now = timezone.now()
    with transaction.atomic():
        fire.fire([poller.new_run(key, now) for key in "abc"], now)
    settle()
    assert [run.status for run in TriggerRun.objects.order_by("occurrence")] == statuses
    assert PipelineRun.objects.filter(ended_at=None).count() == 1


def test_other_triggers_runs_do_not_count(factory, poller, clock):
    started(poller)
    started(schedule(factory, name="other", startTime="2027-06-01T01:07:00Z"), overlap="skip")
    run_until(clock, "01:07")
    assert TriggerRun.objects.get(trigger_name="other").status == "Succeeded"


def test_a_queue_pauses_while_the_trigger_is_stopped(poller, clock):
    started(poller, overlap="queue")
    run_until(clock, "01:10")
    lifecycle.stop(poller)
    jump(clock, "01:31")
    assert launched() == ["01:00", "01:05"]
    lifecycle.start(poller)
    settle()
    assert launched() == ["01:00", "01:05", "01:10"]


def test_a_queued_firing_can_be_cancelled(poller, clock):
    started(poller, overlap="queue")
    run_until(clock, "01:15")
    lifecycle.cancel(TriggerRun.objects.filter(status="Waiting").earliest("id"))
    run_until(clock, "01:22")
    assert launched() == ["01:00", "01:05", "01:15"]


def test_allowing_overlap_again_empties_the_queue(poller, clock):
    started(poller, overlap="queue")
    run_until(clock, "01:15")
    lifecycle.set_options(poller, overlap="allow")
    settle()
    assert launched() == ["01:00", "01:05", "01:10", "01:15"]


def test_a_blocked_queue_costs_the_loop_one_query(poller, clock):
    started(poller, overlap="queue")
    run_until(clock, "01:15")
    with CaptureQueriesContext(connection) as queries:
        assert steps.release(timezone.now()) is None
    assert len(queries) == 1
