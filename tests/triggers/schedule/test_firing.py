import random
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from factory.errors import Refused
from runs.models import PipelineRun
from tests.support.engine import settle
from tests.triggers.support import (
    at,
    history,
    jump,
    launched,
    link,
    run_until,
    schedule,
    started,
    waiting_pipeline,
)
from triggers import lifecycle
from triggers.models import Trigger, TriggerRun
from triggers.schedule import steps


@pytest.fixture(autouse=True)
def main(factory, clock):
    return waiting_pipeline(factory)


def test_it_fires_on_time_and_not_before(factory, clock):
    started(schedule(factory))
    assert steps.fire(timezone.now()) == at("01:00")
    jump(clock, "00:59:59.999999")
    assert history() == []
    jump(clock, "01:00")
    assert history() == [("01:00", "Succeeded")]
    assert PipelineRun.objects.get().status == "InProgress"


def test_a_stopped_trigger_never_fires(factory, clock):
    schedule(factory)
    jump(clock, "01:00")
    assert history() == []


def test_starting_drops_the_past_but_not_the_present(factory, clock):
    clock.move_to(at("05:00"))
    trigger = started(schedule(factory))
    settle()
    lifecycle.stop(trigger)
    lifecycle.start(trigger)
    settle()
    assert history() == [("05:00", "Succeeded")]


def test_it_ends_after_its_count(factory, clock):
    trigger = started(schedule(factory, count=2))
    run_until(clock, "05:00", timedelta(hours=1))
    assert launched() == ["01:00", "02:00"]
    lifecycle.stop(trigger)
    with pytest.raises(Refused, match="ended at 2027-06-01T02:00:00Z") as refusal:
        lifecycle.start(trigger)
    assert refusal.value.code == "InvalidWorkflowTriggerRecurrence"


def test_without_a_start_time_it_counts_from_its_creation(factory, clock):
    clock.move_to(at("00:20"))
    trigger = schedule(factory, startTime=None)
    clock.move_to(at("00:45"))
    assert started(schedule(factory, startTime=None, interval=2)).next_at == at("02:20")
    assert trigger.created_at == at("00:20")


def test_starting_again_says_how_many_were_passed_over(factory, clock):
    trigger = started(schedule(factory, frequency="Minute", interval=5))
    clock.move_to(at("08:47"))
    lifecycle.stop(trigger)
    clock.move_to(at("09:31"))
    assert lifecycle.start(trigger).startswith("9 occurrences were passed over")
    settle()
    assert launched() == []


def test_stopping_records_what_was_still_owed(factory, clock):
    trigger = started(schedule(factory))
    clock.move_to(at("02:01"))
    lifecycle.stop(trigger)
    assert history() == [("01:00", "Missed"), ("02:00", "Missed")]


@pytest.mark.parametrize(("back", "status"), [("01:05", "Succeeded"), ("01:05:00.001", "Missed")])
def test_it_still_fires_up_to_five_minutes_late(factory, clock, back, status):
    started(schedule(factory))
    jump(clock, back)
    assert history() == [("01:00", status)]


def test_a_missed_occurrence_can_be_run_with_its_own_time(factory, clock):
    started(schedule(factory, link(note="@trigger().scheduledTime")))
    jump(clock, "01:30")
    again = lifecycle.rerun(TriggerRun.objects.get())
    assert (again.attempt, again.status) == (2, "Succeeded")
    assert PipelineRun.objects.get().parameters["note"] == "2027-06-01T01:00:00Z"


@pytest.mark.parametrize(
    ("missed", "expected"),
    [("skip", []), ("latest", ["03:00"]), ("all", ["01:00", "02:00", "03:00"])],
)
def test_the_missed_option_decides_what_runs_after_downtime(factory, clock, missed, expected):
    started(schedule(factory), missed=missed)
    jump(clock, "03:30")
    assert launched() == expected
    assert len(history()) == 3


def test_a_long_outage_is_one_row_that_can_be_run(factory, clock):
    started(schedule(factory))
    jump(clock, "12:30")
    summary = TriggerRun.objects.get()
    assert (summary.occurrences, summary.last_scheduled_time) == (12, at("12:00"))
    lifecycle.rerun(summary)
    run_until(clock, "12:30:15", timedelta(seconds=1))
    assert launched() == [f"{hour:02}:00" for hour in range(1, 13)]


def test_years_of_missed_minutes_are_counted(factory, clock):
    started(schedule(factory, frequency="Minute"))
    clock.move_to(at("01:00") + timedelta(days=3650))
    settle()
    assert TriggerRun.objects.get(status="Missed").occurrences == 3650 * 1440 - 5
    assert len(launched()) == 6


@pytest.mark.parametrize(("overlap", "at_once"), [("allow", 10), ("skip", 1)])
def test_catching_up_on_many_is_paced(factory, clock, overlap, at_once):
    started(schedule(factory), missed="all", overlap=overlap)
    jump(clock, "15:30")
    assert len(launched()) == at_once
    run_until(clock, "15:30:20", timedelta(seconds=1))
    assert launched() == [f"{hour:02}:00" for hour in range(1, 16)]


def test_catching_up_pauses_while_the_trigger_is_stopped(factory, clock):
    trigger = started(schedule(factory), missed="all")
    jump(clock, "15:30")
    lifecycle.stop(trigger)
    jump(clock, "15:31")
    assert len(launched()) == 10
    lifecycle.start(trigger)
    settle()
    assert len(launched()) == 15


def test_an_edit_does_not_lose_a_firing_that_is_due(factory, clock):
    started(schedule(factory))
    clock.move_to(at("01:00:01"))
    schedule(factory, startTime="2027-06-01T00:30:00Z")
    run_until(clock, "01:31", timedelta(minutes=3))
    assert history() == [("01:00", "Succeeded"), ("01:30", "Succeeded")]


def test_an_edit_neither_repeats_a_firing_nor_invents_a_past(factory, clock):
    started(schedule(factory))
    jump(clock, "01:00")
    clock.move_to(at("01:40"))
    schedule(factory, frequency="Minute", interval=30)
    jump(clock, "02:00")
    assert history() == [("01:00", "Succeeded"), ("02:00", "Succeeded")]


def test_a_clock_that_is_set_back_repeats_nothing(factory, clock):
    started(schedule(factory))
    run_until(clock, "02:00", timedelta(hours=1))
    jump(clock, "00:00")
    run_until(clock, "03:00", timedelta(hours=1))
    assert launched() == ["01:00", "02:00", "03:00"]


def test_it_recovers_from_a_clock_that_was_far_ahead(factory, clock):
    started(schedule(factory))
    clock.move_to(at("00:30") + timedelta(days=365))
    settle()
    jump(clock, "02:30")
    assert TriggerRun.objects.get().occurrences == 2
    jump(clock, "03:00")
    assert launched() == ["03:00"]


def test_a_trigger_that_raises_is_set_aside_and_tried_again(factory, clock):
    broken = started(schedule(factory, name="broken"))
    started(schedule(factory))
    Trigger.objects.filter(pk=broken.pk).update(plan={})
    jump(clock, "01:00")
    assert [run.trigger_name for run in TriggerRun.objects.all()] == ["hourly"]
    assert "could not fire" in Trigger.objects.get(pk=broken.pk).error
    Trigger.objects.filter(pk=broken.pk).update(plan=broken.plan)
    jump(clock, "01:01")
    assert launched() == ["01:00", "01:00"]
    assert Trigger.objects.get(pk=broken.pk).error == ""


def test_queries_do_not_grow_with_the_batch(factory, clock):
    def queries(clock_time):
        steps.fire(timezone.now())
        clock.move_to(at(clock_time))
        with CaptureQueriesContext(connection) as captured:
            steps.fire(timezone.now())
        return len(captured)

    started(schedule(factory, link(seconds=2)), overlap="queue")
    assert queries("00:30") == 1
    few = queries("01:00")
    for number in range(12):
        started(schedule(factory, link(seconds=2), name=f"t{number}"), overlap="queue")
    run_until(clock, "01:02")
    assert queries("02:00") == few
    assert launched().count("02:00") == 13


@pytest.mark.parametrize("seed", range(4))
def test_each_occurrence_is_accounted_for_once_whatever_happens(factory, clock, seed):
    dice, interval, expected = random.Random(seed), 1, set()
    trigger = started(schedule(factory, frequency="Minute", startTime="2027-06-01T00:01:00Z"))
    for _ in range(60):
        before = timezone.now()
        clock.shift(timedelta(minutes=dice.choice([0, 1, 1, 2, 9]), milliseconds=1))
        if trigger.started:
            minutes = (at("00:01") + timedelta(minutes=n) for n in range(0, 600, interval))
            expected |= {time for time in minutes if before < time <= timezone.now()}
        action = dice.choice(["settle", "settle", "edit", "toggle"])
        if action == "settle":
            settle()
        elif action == "edit":
            interval = dice.choice([1, 2, 3])
            schedule(
                factory, frequency="Minute", interval=interval, startTime="2027-06-01T00:01:00Z"
            )
        else:
            (lifecycle.stop if trigger.started else lifecycle.start)(trigger)
    settle()
    runs = list(TriggerRun.objects.all())
    assert sum(run.occurrences for run in runs) == len(expected)
    assert {run.scheduled_time for run in runs} <= expected
    assert len(launched()) == sum(run.status == "Succeeded" for run in runs) > 0


@pytest.mark.django_db(transaction=True)
def test_racing_loops_fire_each_occurrence_once(factory, clock):
    for number in range(20):
        started(schedule(factory, name=f"t{number}", frequency="Minute"))
    barrier, errors = threading.Barrier(3), []

    def loop():
        try:
            for minute in range(10):
                now = at(f"01:{minute:02}")
                barrier.wait()
                while steps.fire(now) == now:
                    pass
        except Exception as error:
            errors.append(error)
            barrier.abort()
        finally:
            connection.close()

    threads = [threading.Thread(target=loop) for _ in range(barrier.parties)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert errors == []
    fired = PipelineRun.objects.values_list("invoked_by_name", "scheduled_time")
    assert len(fired) == len(set(fired)) == 200
    assert not Trigger.objects.exclude(error="").exists()
