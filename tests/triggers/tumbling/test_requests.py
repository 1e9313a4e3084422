"""Reruns and cancels."""

import pytest

from factory.access.models import AuditEntry
from factory.errors import Refused
from runs.models import RunStatus
from tests.triggers.tumbling.documents import START, on, on_itself, rerunning
from tests.triggers.tumbling.rig import end_runs, hour
from triggers import lifecycle
from triggers.tumbling import cancel, reruns, windows
from triggers.tumbling.models import State


def chosen(selections):
    return {each.trigger.name: each.numbers for each in selections}


def test_a_rerun_is_a_new_attempt_with_the_latest_definition(rig):
    rig.at(1)
    trigger = rig.start("t", interval=1)
    rig.fail("t")
    lifecycle.stop(trigger)
    rig.save("t", parameters={"from": "new", "to": "@trigger().outputs.windowEndTime"})
    first = rig.trigger_run("t", 0)
    assert lifecycle.rerun(first).attempt == 2
    with pytest.raises(Refused, match="being rerun already"):
        lifecycle.rerun(first)
    rig.settle()
    rig.end("t")
    assert rig.runs("t").last().parameters == {"from": "new", "to": "2027-06-01T01:00:00Z"}
    assert [run.status for run in windows.history(trigger, 0)] == ["Succeeded", "Failed"]


def test_a_range_rerun_keeps_to_the_concurrency_and_pauses_at_a_stop(rig):
    rig.at(8)
    trigger = rig.start("t", maxConcurrency=2)
    rig.drain("t", failing=[1, 3, 4, 7])
    assert chosen(reruns.rerun(trigger, hour(0), hour(7), failed_only=True)) == {"t": [1, 3, 4]}
    rig.settle()
    assert rig.running("t") == [1, 3]
    lifecycle.stop(trigger)
    rig.end("t")
    assert rig.running("t") == []
    rig.start("t")
    assert rig.running("t") == [4]
    assert AuditEntry.objects.get(action="rerun windows").detail.startswith("3 windows, 2027")


def test_dependants_are_found_all_the_way_down_and_wait_for_the_rerun(rig):
    rig.at(120)
    hourly = rig.start("hourly", maxConcurrency=50)
    rig.start("daily", interval=24, maxConcurrency=5, dependsOn=[on("hourly")])
    recent = on("daily", offset="-1.00:00:00", size="2.00:00:00")
    rig.start("moving", interval=24, dependsOn=[recent])
    rig.start("total", interval=24, dependsOn=[on("daily"), on_itself("-1.00:00:00")])
    for name in ("hourly", "daily", "moving", "total"):
        rig.drain(name)
    assert chosen(reruns.preview(hourly, hour(30), hour(32))) == {"hourly": [30, 31]}
    assert chosen(reruns.rerun(hourly, hour(30), hour(32), dependants=True)) == {
        "hourly": [30, 31],
        "daily": [1],
        "moving": [1, 2],
        "total": [1, 2, 3, 4],
    }
    rig.settle()
    assert rig.running("daily") == rig.running("moving") == []
    rig.end("hourly")
    rig.end("daily")
    assert (rig.running("moving"), rig.running("total")) == ([1], [1])


def test_requests_that_find_nothing_or_too_much_are_refused(rig, monkeypatch):
    rig.at(3)
    trigger = rig.start("t", maxConcurrency=3)
    with pytest.raises(Refused, match="no finished window"):
        reruns.rerun(trigger, None, None, dependants=True)
    rig.end("t")
    with pytest.raises(Refused, match="no due or unfinished window"):
        cancel.cancel(trigger, None, None)
    with pytest.raises(Refused, match="must end after it starts"):
        reruns.rerun(trigger, hour(2), hour(1))
    monkeypatch.setattr(reruns, "MAX_WINDOWS", 2)
    with pytest.raises(Refused, match="more than 2 windows"):
        reruns.rerun(trigger, None, None)
    rig.clock.move_to(hour(20_000))
    with pytest.raises(Refused, match="at most 10,000"):
        cancel.cancel(trigger, None, None)


def test_cancelling_a_range_takes_running_waiting_and_owed_windows(rig):
    rig.at(7)
    trigger = rig.start("t", maxConcurrency=2, retryPolicy={"count": 1})
    rig.fail("t", 1)
    assert cancel.preview(trigger, None, hour(5)) == 5
    assert cancel.cancel(trigger, None, hour(5)) == 5
    assert rig.runs("t").first().status == RunStatus.CANCELING
    reruns.rerun(trigger, hour(3), hour(4))
    rig.end("t", 0, status=RunStatus.CANCELLED)
    rig.drain("t")
    assert rig.numbers("t") == [0, 1, 3, 5, 6]
    assert windows.tally(rig.trigger("t")) == {State.CANCELLED: 4, State.SUCCEEDED: 3}


def test_a_cancel_that_comes_just_after_a_failure_still_prevents_the_retry(rig):
    rig.at(1)
    rig.start("t", retryPolicy={"count": 1})
    end_runs(rig.runs("t"), RunStatus.FAILED)
    lifecycle.cancel(rig.trigger_run("t", 0))
    rig.settle()
    assert rig.cell("t", 0).state == State.CANCELLED


def test_a_window_that_waits_on_a_dependency_is_cancelled_directly(rig):
    rig.at(1)
    rig.start("up", interval=1)
    rig.start("down", dependsOn=[on("up")])
    lifecycle.cancel(rig.trigger_run("down", 0))
    rig.end("up")
    assert (rig.trigger_run("down", 0).status, rig.numbers("down")) == ("Cancelled", [])


def test_a_rerun_trigger_goes_through_its_range_once(rig):
    rig.at(6)
    rig.start("t", maxConcurrency=4)
    rig.drain("t")
    rig.define("trigger", "again", rerunning("t", "2027-06-01T01:00:00Z", "2028-01-01", 2))
    assert lifecycle.outlook(rig.trigger("again")) == "5 windows of 't' will be rerun."
    again = rig.start("again")
    rig.at(7)
    assert rig.running("t") == [1, 2, 6]
    lifecycle.stop(again)
    rig.end("t")
    assert rig.running("t") == []
    for _ in range(2):
        rig.start("again")
        rig.drain("t")
        lifecycle.stop(again)
    assert rig.numbers("t")[6:] == [1, 2, 6, 3, 4, 5]


def test_a_rerun_trigger_needs_its_parent(rig):
    rig.define("trigger", "again", rerunning("absent", START, "2028-01-01"))
    with pytest.raises(Refused, match="no tumbling window trigger of that name"):
        rig.start("again")
