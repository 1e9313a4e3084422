import pytest
from django.db import connection
from django.utils import timezone

from factory.errors import Refused
from tests.triggers.tumbling.documents import on, on_itself
from tests.triggers.tumbling.rig import hour
from triggers import kinds, lifecycle, records
from triggers.models import TriggerRun
from triggers.tumbling import reruns, windows
from triggers.tumbling.dependencies import holds, needs
from triggers.tumbling.models import State
from triggers.tumbling.scheduler import select
from triggers.tumbling.steps import fire

TWO_DAYS = "2027-06-03T00:00:00Z"


@pytest.fixture
def bad_hour(rig):
    """Two days of hours and their roll-up, of which 2 June 13:00 has failed."""
    rig.at(48)
    rig.start("hourly", maxConcurrency=50, endTime=TWO_DAYS)
    rig.start("daily", interval=24, dependsOn=[on("HOURLY")], endTime=TWO_DAYS)
    rig.drain("hourly", failing=[37])
    rig.drain("daily")


def test_a_day_names_the_hour_that_holds_it_and_goes_on_after_its_rerun(rig, bad_hour):
    assert rig.states("daily", 2) == [State.SUCCEEDED, State.BLOCKED]
    assert "2027-06-02T13:00:00Z" in rig.cell("daily", 1).reason
    (need,) = needs.of(rig.trigger("daily"), 1)
    assert (need.numbers, need.holding) == (range(24, 48), 1)
    assert need.holders[0].run_id == rig.runs("hourly").get(status="Failed").run_id
    (run,) = kinds.explain([rig.trigger_run("daily", 1)])
    assert records.trigger_run(run)["message"] == (
        "Waiting for 1 window of 'hourly': 2027-06-02T13:00:00Z to 2027-06-02T14:00:00Z (Failed)."
    )
    TriggerRun.objects.exclude(ended_at=None).delete()
    reruns.rerun(rig.trigger("hourly"), hour(37), hour(38))
    rig.settle()
    assert rig.running("daily") == []
    rig.end("hourly")
    assert rig.running("daily") == [1]


def test_the_wait_ends_after_seven_days(rig, bad_hour):
    rig.after(days=7, seconds=-1)
    assert rig.cell("daily", 1).state == State.BLOCKED
    rig.after(seconds=1)
    run = rig.trigger_run("daily", 1)
    assert run.status == "Failed"
    assert "7 days for window 2027-06-02T13:00:00Z" in run.reason


def test_the_days_do_not_count_while_the_trigger_is_stopped(rig, bad_hour):
    lifecycle.stop(rig.trigger("daily"))
    rig.after(days=10)
    rig.start("daily")
    rig.after(days=6)
    assert rig.cell("daily", 1).state == State.BLOCKED
    rig.after(days=1)
    assert rig.cell("daily", 1).state == State.FAILED


def test_the_days_do_not_count_while_the_upstream_catches_up(rig):
    rig.at(24)
    rig.start("hourly", endTime="2027-06-02T00:00:00Z")
    rig.start("daily", interval=24, dependsOn=[on("hourly")], endTime="2027-06-02T00:00:00Z")
    for _ in range(23):
        rig.after(days=1)
        rig.end("hourly")
    rig.fail("hourly")
    rig.after(days=6)
    assert rig.cell("daily", 0).state == State.BLOCKED
    rig.after(days=1)
    assert rig.cell("daily", 0).state == State.FAILED


@pytest.mark.parametrize("upstream", ["stopped", "ended"])
def test_an_upstream_that_will_not_come_times_out(rig, upstream):
    rig.at(1)
    if upstream == "stopped":
        rig.save("up")
    else:
        rig.start("up", endTime="2027-06-01T00:30:00Z")
    rig.start("down", dependsOn=[on("up")], endTime="2027-06-01T01:00:00Z")
    rig.after(days=7)
    assert rig.cell("down", 0).state == State.FAILED


def test_a_slow_self_dependent_backfill_never_times_out(rig):
    rig.at(20)
    rig.start("t", maxConcurrency=5, dependsOn=[on_itself()], endTime="2027-06-01T20:00:00Z")
    for number in range(20):
        assert rig.running("t") == [number]
        rig.after(days=2)
        rig.end("t")
    assert rig.states("t", 20) == [State.SUCCEEDED] * 20


def test_one_failure_stalls_a_self_dependent_trigger_for_one_week_only(rig):
    rig.at(250)
    rig.start("t", dependsOn=[on_itself()], endTime="2027-06-11T10:00:00Z")
    rig.fail("t")
    rig.after(days=7)
    assert windows.tally(rig.trigger("t")) == {State.FAILED: 250}


def test_a_waiting_window_takes_no_slot(rig):
    rig.at(3)
    rig.start("up", maxConcurrency=3)
    rig.start("down", dependsOn=[on("up")])
    rig.end("up", 1, 2)
    assert rig.states("down", 3) == [State.BLOCKED, State.RUNNING, State.WAITING]
    rig.end("up", 0)
    rig.drain("down")
    assert rig.numbers("down") == [1, 0, 2]


def test_a_released_window_waits_again_if_its_upstream_is_rerun(rig):
    rig.at(2)
    up = rig.start("up", maxConcurrency=2)
    rig.start("down", dependsOn=[on("up")])
    rig.end("up")
    reruns.rerun(up, hour(1), hour(2))
    rig.end("down", 0)
    assert rig.cell("down", 1).state == State.BLOCKED


def test_a_thousand_wait_as_rows_and_cost_one_query(rig, django_assert_num_queries):
    rig.at(5000)
    trigger = rig.start("t", dependsOn=[on_itself()])
    rig.fail("t")
    counts = {State.FAILED: 1, State.BLOCKED: select.MAX_BLOCKED, State.DUE: 3999}
    assert windows.tally(rig.trigger("t")) == counts
    with django_assert_num_queries(1):
        assert fire(timezone.now()) == hour(5001)
    reruns.rerun(trigger, hour(0), hour(1))
    rig.settle()
    rig.end("t", 0)
    assert rig.running("t") == [1]


def test_a_range_is_checked_through_the_index_of_unsucceeded_windows(rig):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL plans by the table's statistics.")
    query = holds._UNSUCCEEDED.format(direction="DESC", rows="(0, 0, 100000)")
    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN QUERY PLAN {query}", [1])
        assert "window_unsucceeded" in str(cursor.fetchall())


def test_edits_reach_waiting_windows(rig, bad_hour):
    rig.save("daily", interval=24, endTime="2027-06-02T00:00:00Z", dependsOn=[on("hourly")])
    rig.after(days=8)
    assert (rig.cell("daily", 1).state, rig.trigger_run("daily", 1)) == (State.NOT_DUE, None)
    rig.save("daily", interval=24, endTime=TWO_DAYS, dependsOn=[on("hourly")])
    rig.settle()
    assert rig.cell("daily", 1).state == State.BLOCKED
    rig.save("daily", interval=24, endTime=TWO_DAYS, dependsOn=[on("hourly", size="13:00:00")])
    rig.settle()
    assert rig.running("daily") == [1]


def test_an_upstream_that_is_created_later(rig, bad_hour):
    rig.save("daily", interval=24, endTime=TWO_DAYS, dependsOn=[on("later")])
    rig.settle()
    assert "'later', which does not exist" in rig.cell("daily", 1).reason
    rig.start("later", maxConcurrency=50)
    rig.end("later")
    assert rig.running("daily") == [1]


def test_a_missing_upstream_refuses_the_start_and_a_cycle_the_save(rig):
    with pytest.raises(Refused, match="depends on 'b'"):
        rig.start("a", dependsOn=[on("b")])
    with pytest.raises(Refused, match="b -> a -> b"):
        rig.save("b", dependsOn=[on("a")])
