from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from factory.catalog import definitions
from factory.errors import Refused
from runs.engine.steps import announce
from runs.models import PipelineRun, RunStatus
from tests.triggers.tumbling.documents import BOUNDS
from tests.triggers.tumbling.rig import end_runs, hour
from triggers import lifecycle
from triggers.models import TriggerRun
from triggers.tumbling import reruns, windows
from triggers.tumbling.models import State, Wake, Window
from triggers.tumbling.scheduler import attempts
from triggers.tumbling.steps import fire


def test_a_window_runs_at_its_end_plus_the_delay_with_its_times(rig):
    times = {"from": "@trigger().scheduledTime", "to": "@trigger().startTime"}
    trigger = rig.start("t", delay="00:10:00", parameters=times)
    assert fire(timezone.now()) == trigger.next_at == hour(1) + timedelta(minutes=10)
    rig.after(minutes=69)
    assert rig.running("t") == []
    rig.after(minutes=2)
    run = rig.runs("t").get()
    assert run.parameters == {"from": "2027-06-01T01:00:00Z", "to": "2027-06-01T01:11:00Z"}
    assert (run.window_start, run.window_end) == (hour(0), hour(1))
    assert rig.trigger_run("t", 0).status == "Running"
    rig.end("t")
    assert rig.trigger_run("t", 0).status == "Succeeded"


def test_a_backfill_goes_oldest_first_and_refills_each_slot(rig):
    rig.at(10)
    rig.start("t", maxConcurrency=3)
    assert rig.running("t") == [0, 1, 2]
    rig.fail("t", 1)
    assert rig.running("t") == [0, 2, 3]
    rig.drain("t")
    assert rig.numbers("t") == list(range(10))
    assert windows.tally(rig.trigger("t")) == {State.SUCCEEDED: 9, State.FAILED: 1}


def test_ten_years_of_windows_are_counted_and_not_stored(rig):
    trigger = rig.save("t", frequency="Minute", interval=5, startTime="2017-06-01T00:00:00Z")
    assert lifecycle.outlook(trigger) == "1,051,776 windows are due."
    rig.start("t")
    assert (Window.objects.count(), TriggerRun.objects.count()) == (1, 1)


def test_stop_and_start_leave_no_gap_and_no_repeat(rig):
    rig.at(3)
    trigger = rig.start("t", maxConcurrency=2, retryPolicy={"count": 1})
    lifecycle.stop(trigger)
    rig.end("t", 0)
    rig.fail("t", 1)
    rig.at(5)
    assert rig.states("t", 3) == [State.SUCCEEDED, State.RETRYING, State.DUE]
    assert fire(timezone.now()) is None
    rig.start("t")
    rig.drain("t")
    assert rig.numbers("t") == [0, 1, 1, 2, 3, 4]


def test_a_retry_keeps_its_slot_and_its_values(rig):
    rig.at(2)
    policy = {"count": 2, "intervalInSeconds": 60}
    rig.start("t", retryPolicy=policy, parameters={"from": "@guid()", "to": "@utcnow()"})
    for _ in range(2):
        rig.fail("t", 0)
        rig.after(seconds=59)
        assert rig.running("t") == []
        rig.after(seconds=1)
    rig.fail("t", 0)
    assert rig.numbers("t") == [0, 0, 0, 1]
    first, second, third, other = (run.parameters for run in rig.runs("t"))
    assert first == second == third != other
    run = rig.trigger_run("t", 0)
    assert (run.status, run.reason) == ("Failed", "Failed 3 times. The run failed.")
    assert len(run.pipeline_runs) == 3


def test_a_cancelled_run_is_not_retried(rig):
    rig.at(1)
    rig.start("t", retryPolicy={"count": 5})
    rig.end("t", status=RunStatus.CANCELLED)
    assert rig.trigger_run("t", 0).status == rig.cell("t", 0).state == "Cancelled"


def test_a_full_queue_is_tried_again_with_backoff_and_costs_no_retry(rig, settings):
    settings.MAX_QUEUED_RUNS = 1
    rig.pipeline(concurrency=1)
    rig.at(2)
    rig.start("t", maxConcurrency=2)
    for seconds in (5, 10, 20):
        assert fire(timezone.now()) == timezone.now() + timedelta(seconds=seconds)
        assert "runs queued" in rig.cell("t", 1).reason
        rig.after(seconds=seconds)
    rig.end("t", 0)
    rig.after(seconds=40)
    assert (rig.running("t"), rig.cell("t", 1).retries) == ([1], 0)


def test_an_internal_error_loses_nothing_and_holds_up_no_other_trigger(rig, monkeypatch):
    def launch(transitions, windows):
        if any(trigger.name == "bad" for trigger, _ in windows):
            raise RuntimeError("out of order")
        real(transitions, windows)

    real = attempts.launch
    monkeypatch.setattr(attempts, "launch", launch)
    for name in ("bad", "good"):
        rig.start(name, interval=1)
    rig.at(1)
    assert (rig.running("bad"), rig.running("good")) == ([], [0])
    assert "out of order" in rig.trigger("bad").error
    rig.after(seconds=5)
    assert fire(timezone.now()) == timezone.now() + timedelta(seconds=10)
    monkeypatch.undo()
    rig.after(seconds=10)
    assert (rig.running("bad"), rig.errors()) == ([0], [])


def test_a_parameter_that_cannot_be_evaluated_fails_each_window(rig):
    rig.at(3)
    rig.start("t", parameters=BOUNDS | {"to": "@trigger().outputs.nothing"})
    assert rig.states("t", 3) == [State.FAILED] * 3
    assert "Parameter 'to'" in rig.cell("t", 2).reason


def test_pruned_history_makes_no_window_run_again(rig):
    rig.at(3)
    trigger = rig.start("t", interval=1)
    rig.drain("t", failing=[1])
    TriggerRun.objects.all().delete()
    PipelineRun.objects.all().delete()
    lifecycle.stop(trigger)
    rig.start("t")
    assert rig.states("t", 3) == [State.SUCCEEDED, State.FAILED, State.SUCCEEDED]
    reruns.rerun(trigger, None, None, failed_only=True)
    rig.settle()
    assert (rig.numbers("t"), rig.trigger_run("t", 1).attempt) == ([1], 2)


def test_a_clock_set_back_repeats_nothing_and_strands_no_retry(rig):
    rig.at(1000)
    rig.start("t", startTime="2027-07-12T14:00:00Z", maxConcurrency=2, retryPolicy={"count": 1})
    rig.end("t", 0)
    rig.fail("t", 1)
    rig.at(0)
    rig.after(seconds=30)
    rig.drain("t")
    rig.at(1001)
    assert rig.numbers("t") == [0, 1, 1, 2]


def test_the_end_time_moves_both_ways(rig):
    rig.at(6)
    rig.start("t", endTime="2027-06-01T04:00:00Z")
    rig.end("t")
    rig.save("t", endTime="2027-06-01T01:00:00Z")
    rig.drain("t")
    assert (rig.numbers("t"), rig.trigger("t").next_at) == ([0, 1], None)
    rig.save("t", endTime="2027-06-01T05:00:00Z")
    rig.settle()
    rig.drain("t")
    assert rig.numbers("t") == [0, 1, 2, 3, 4]


def test_the_start_time_may_change_until_the_first_start(rig):
    rig.save("t")
    with pytest.raises(Refused, match="frequency and interval"):
        rig.save("t", interval=2)
    lifecycle.stop(rig.start("t", startTime="2027-07-01T00:00:00Z"))
    with pytest.raises(Refused, match="start time cannot change"):
        rig.save("t")


def test_a_recreated_trigger_begins_again(rig):
    rig.at(2)
    trigger = rig.start("t", interval=1)
    rig.end("t")
    lifecycle.stop(trigger)
    definitions.delete(trigger.definition)
    end_runs(rig.runs("t").filter(ended_at=None), RunStatus.SUCCEEDED)
    rig.settle()
    assert not Wake.objects.exists()
    rig.start("t", interval=1)
    assert rig.numbers("t") == [0, 1, 0]


def queries_for_a_batch(rig, names, concurrency):
    for name in names:
        rig.start(name, maxConcurrency=concurrency)
    end_runs(PipelineRun.objects.filter(invoked_by_name__in=names), RunStatus.SUCCEEDED)
    announce(timezone.now())
    with CaptureQueriesContext(connection) as queries:
        fire(timezone.now())
    assert all(len(rig.running(name)) == concurrency for name in names)
    return len(queries)


def test_a_batch_costs_the_same_queries_whatever_its_size(rig):
    rig.at(100)
    assert queries_for_a_batch(rig, ["one"], 1) == queries_for_a_batch(rig, list("abcde"), 5)


def test_many_triggers_all_get_their_turn(rig):
    names = [f"t{index}" for index in range(6)]
    for name in names:
        rig.start(name, maxConcurrency=50)
    rig.at(60)
    assert [len(rig.running(name)) for name in names] == [50] * 6
