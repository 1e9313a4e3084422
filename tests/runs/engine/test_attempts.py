from datetime import timedelta

import pytest
from django.db import connection
from django.db.models.functions import Now

from factory.definitions.secrets import MASK
from runs import lifecycle, records
from runs.engine import claims, perform
from runs.engine.activity_types import ActivityError, Later
from runs.models import ActivityRun
from tests.support.build import activity, fail, pipeline, reference, wait
from tests.support.engine import attempts_of, finish, last, run_pipeline, settle


def started(factory, **settings):
    run = lifecycle.create_run(pipeline(factory, activity("A", "Probe", **settings)), {})
    settle(work=False)
    return run


def lose_worker(shift=timedelta(minutes=-1)):
    job = claims.claim("lost")
    ActivityRun.objects.filter(owner="lost").update(heartbeat_at=Now() + shift)
    settle(work=False)
    return job


def history(run):
    return [(each.status, each.retry_attempt) for each in attempts_of(run, "A")]


def test_retries_wait_their_interval(factory, clock, probe):
    probe.plan("A", ActivityError("1"), ActivityError("2"))
    run = finish(
        started(factory, policy={"retry": "@add(1, 2)", "retryIntervalInSeconds": 40}), clock
    )

    assert history(run) == [("Failed", 0), ("Failed", 1), ("Succeeded", 2)]
    assert (run.status, run.duration.seconds) == ("Succeeded", 80)


def test_retries_run_out(factory, clock, probe):
    run = finish(started(factory, fail=True, policy={"retry": 1}), clock)

    assert (run.status, history(run)) == ("Failed", [("Failed", 0), ("Failed", 1)])


def test_an_expression_error_is_not_retried(factory, clock, probe):
    run = finish(started(factory, x="@div(1, 0)", policy={"retry": 3}), clock)

    assert (run.error_code, history(run), probe.calls) == ("InvalidTemplate", [("Failed", 0)], [])


def test_a_timeout_fences_the_worker_and_is_retried(factory, clock, probe):
    run = started(factory, policy={"timeout": "0.00:01:00", "retry": 1})
    job = claims.claim("slow")
    clock.shift(60)
    settle(work=False)
    perform.perform(job)

    assert not claims.record(job)
    assert history(finish(run, clock)) == [("TimedOut", 0), ("Succeeded", 1)]


@pytest.mark.parametrize("shift", [timedelta(minutes=-1), timedelta(hours=1)])
def test_a_lost_attempt_starts_again_without_spending_retries(factory, probe, shift):
    run = started(factory)
    job = lose_worker(shift)
    perform.perform(job)

    assert not claims.record(job)
    assert history(finish(run)) == [("Interrupted", 0), ("Succeeded", 0)]


def test_an_attempt_is_restarted_three_times_at_most(factory, probe):
    run = started(factory)
    for _ in range(4):
        lose_worker()

    assert history(finish(run)) == [("Interrupted", 0)] * 4
    assert run.error_code == "Interrupted"


def test_a_live_claim_is_left_alone(factory, probe):
    run = started(factory)
    claims.claim("busy")
    settle()

    assert history(run) == [("InProgress", 0)]
    assert claims.claim("other") is None


def test_a_claim_records_the_job_before_it(factory, probe):
    runs = [started(factory), started(factory)]
    first = claims.claim("busy")
    perform.perform(first)
    second = claims.claim("busy", after=first)
    settle()

    assert [history(run) for run in runs] == [[("Succeeded", 0)], [("InProgress", 0)]]
    assert (second.run.run_id, second.run.created_at) == (runs[1].run_id, runs[1].created_at)
    assert (second.run.factory.name, second.run.factory.sandbox) == (factory.name, factory.sandbox)


def test_a_pause_holds_no_worker_and_survives_a_lost_one(factory, clock, probe):
    probe.plan("A", Later(10, "Polling.", {"n": 1}), lambda job: job.state)
    run = started(factory)
    settle()
    assert (last(run, "A").phase, last(run, "A").reason) == ("loop", "Polling.")

    clock.shift(10)
    settle(work=False)
    lose_worker()

    assert last(finish(run), "A").output == {"n": 1}


def test_a_callback_may_come_before_the_pause_and_counts_once(factory, probe):
    def call_back_at_once(job):
        assert perform.deliver(job.attempt.activity_run_id, {"n": 1})
        assert not perform.deliver(job.attempt.activity_run_id, {"n": 2})
        return Later()

    probe.plan("A", call_back_at_once, lambda job: job.callback)

    assert last(finish(started(factory)), "A").output == {"n": 1}


@pytest.mark.parametrize(
    ("result", "code"),
    [
        (KeyError("bug"), "InternalError"),
        ({"x": float("nan")}, "InternalError"),
        ({"x": "y" * 5_000_000}, "OutputTooLarge"),
    ],
)
def test_a_bad_result_fails_only_its_attempt(factory, probe, result, code):
    probe.plan("A", result)

    assert finish(started(factory)).error_code == code


def test_a_run_that_breaks_the_engine_blocks_no_other(factory):
    cycle = pipeline(factory, wait("A", after="B"), wait("B", after="A"), name="cycle")
    good = pipeline(factory, wait("A"))
    runs = [lifecycle.create_run(each, {}) for each in (good, cycle, good)]

    assert [finish(run).status for run in runs] == ["Succeeded", "Failed", "Succeeded"]


def test_secure_sides_are_masked_but_reach_later_activities(factory, probe):
    policy = {"secureInput": True, "secureOutput": True}
    definition = pipeline(
        factory,
        activity("A", "Probe", x=["hidden"], policy=policy),
        activity("B", "ForEach", items="@activity('A').output.x", after="A", activities=[]),
        activity("C", "Probe", n="@length(activity('A').output.x[0])", after="A"),
        wait("D", "@int(activity('A').output.x[0])", after="A"),
    )
    run = run_pipeline(definition)

    assert last(run, "C").shown_output == {"n": 6}
    assert (last(run, "A").shown_input, last(run, "A").shown_output) == (MASK, MASK)
    assert "hidden" not in str([records.activity_run(each) for each in run.activities.all()])


def test_a_secure_string_is_nowhere_in_the_clear(factory, probe):
    secret = "s3cret pa/ss"
    value = "@pipeline().parameters.key"
    pipeline(
        factory,
        fail("Quote", f"@encodeUriComponent({value[1:]})"),
        name="child",
        parameters={"key": {"type": "String"}},
    )
    definition = pipeline(
        factory,
        activity("Keep", "SetVariable", variableName="v", value=value),
        activity("Echo", "Probe", url="http://x/?k=@{variables('v')}", after="Keep"),
        activity(
            "Call",
            "ExecutePipeline",
            pipeline=reference("Pipeline", "child"),
            parameters={"key": value},
            waitOnCompletion=True,
        ),
        parameters={"key": {"type": "SecureString"}},
        variables={"v": {"type": "String"}},
    )
    run = run_pipeline(definition, key={"type": "SecureString", "value": secret})

    assert probe.calls == [("Echo", {"url": f"http://x/?k={secret}"})]
    shown = [records.pipeline_run(each) for each in (run, run.children.get())]
    shown += [records.activity_run(each) for each in ActivityRun.objects.all()]
    with connection.cursor() as cursor:
        for table in ("runs_pipelinerun", "runs_activityrun"):
            cursor.execute(f"SELECT * FROM {table}")
            shown += cursor.fetchall()
    assert "s3cret" not in str(shown)
