from datetime import timedelta

import pytest
from django.utils import timezone

from factory.catalog import definitions
from factory.models import Factory
from runs.lifecycle import create_run
from tests.support.build import activity, pipeline, reference
from tests.support.engine import settle
from tests.triggers.alerts.support import job, later, only_alert, rule, start, titles
from tests.triggers.support import jump, link, schedule, started
from tests.triggers.tumbling.documents import tumbling
from triggers import lifecycle
from triggers.alerts import failures, rules, steps
from triggers.alerts.check import Check
from triggers.alerts.models import Alert, Delivery, Failure
from triggers.alerts.retention import prune_alerts

HOUR = 3600


def windows(factory, error, **options):
    document = {"properties": tumbling(parameters={"error": error}, **options)}
    definitions.save(factory, "trigger", "hours", document)
    return started(lifecycle.find(factory, "hours"))


def test_a_failure_says_what_broke_and_keeps_secrets(factory, hook, clock):
    rule(factory, failed=True)
    run = start(job(factory), error="Refused hunter22", password="hunter22")
    later(clock)
    assert b"hunter22" not in hook.received[0].body
    assert only_alert(hook) == {
        "state": "new",
        "condition": "failed",
        "factory": "shop",
        "rule": "watch",
        "summary": "Pipeline main failed",
        "pipeline": "main",
        "runId": str(run.run_id),
        "activity": "Check",
        "error": type(run).objects.get().message,
        "parameters": {"seconds": "0", "error": "Refused **********", "password": "**********"},
        "count": 1,
        "since": "2027-06-01T00:00:00Z",
        "link": f"http://127.0.0.1:8000/factories/shop/runs/{run.run_id}/",
    }


def test_further_failures_are_counted_until_the_reminder_and_a_success_ends_it(
    factory, hook, clock
):
    rule(factory, failed=True)
    main = job(factory)
    for _ in range(3):
        start(main, error="down")
        later(clock, 60)
    assert titles(hook) == ["Pipeline main failed"]
    later(clock, HOUR)
    assert titles(hook) == ["Reminder: Pipeline main failed (3 failures)"]
    later(clock, 2 * HOUR)
    assert titles(hook) == []
    start(main)
    later(clock)
    assert titles(hook) == ["Pipeline main has recovered (3 failures)"]


def test_a_pipeline_that_flaps_is_not_believed_twice(factory, hook, clock):
    rule(factory, failed=True)
    main = job(factory)
    for error in ["down", ""] * 5:
        start(main, error=error)
        later(clock, 60)
    assert titles(hook) == [
        "Pipeline main failed",
        "Pipeline main has recovered",
        "Pipeline main failed",
    ]
    later(clock, HOUR)
    assert titles(hook) == ["Pipeline main has recovered (4 failures)"]


def test_a_success_amid_other_runs_is_no_recovery_yet(factory, hook, clock):
    rule(factory, failed=True)
    main = job(factory)
    start(main, error="down")
    start(main, seconds=600)
    start(main)
    later(clock, 60)
    assert titles(hook) == ["Pipeline main failed"]
    later(clock, 600)
    assert titles(hook) == ["Pipeline main has recovered"]


def test_without_recovery_it_closes_silently(factory, hook, clock):
    rule(factory, failed=True, recovery=False)
    for error in ("down", ""):
        start(job(factory), error=error)
        later(clock)
    assert titles(hook) == ["Pipeline main failed"]
    assert Alert.objects.get().closed_at


def test_a_failing_backfill_sends_one_message(factory, hook, clock, monkeypatch):
    monkeypatch.setattr(failures, "BATCH", 7)
    rule(factory, failed=True)
    job(factory)
    windows(factory, "down", startTime="2027-05-27T00:00:00Z", maxConcurrency=50)
    later(clock)
    later(clock, 600)
    assert len(titles(hook)) == 1
    assert Alert.objects.get().count == 120
    assert not Failure.objects.exists()


def test_a_window_fails_after_its_retries_and_recovers_when_it_is_rerun(factory, hook, clock):
    rule(factory, failed=True, trigger="HOURS")
    job(factory)
    first_only = "@if(startsWith(trigger().outputs.windowStartTime, '2027-05-31T23'), 'bad', '')"
    options = {"startTime": "2027-05-31T23:00:00Z", "retryPolicy": {"count": 1}}
    trigger = windows(factory, first_only, **options)
    later(clock)
    assert titles(hook) == []
    later(clock, 30)
    alert = only_alert(hook)
    assert (alert["summary"], alert["count"]) == ("A window of hours failed", 1)
    assert (alert["windowStart"], alert["activity"]) == ("2027-05-31T23:00:00Z", "Check")

    later(clock, 3 * HOUR)
    assert titles(hook) == []
    document = {"properties": tumbling(parameters={"seconds": 60}, **options)}
    definitions.save(factory, "trigger", "hours", document)
    lifecycle.rerun(trigger.runs.get(status="Failed"))
    later(clock)
    assert titles(hook) == []
    later(clock, 60)
    assert titles(hook) == ["Trigger hours has recovered"]


def test_a_firing_that_starts_nothing_or_is_missed_is_a_failure(factory, hook, clock):
    rule(factory, failed=True, pipeline="main")
    job(factory)
    started(schedule(factory, link(seconds="@div(1, 0)")))
    later(clock, HOUR)
    alert = only_alert(hook)
    assert alert["summary"] == "Trigger hourly could not start a pipeline"
    assert "seconds" in alert["error"]
    schedule(factory)
    later(clock, HOUR)
    assert titles(hook) == ["Trigger hourly has recovered"]
    jump(clock, "03:30")
    later(clock)
    assert titles(hook) == ["Trigger hourly missed a firing"]


def test_failures_that_come_together_share_a_message(factory, hook, clock):
    rule(factory, failed=True)
    job(factory)
    child = reference("Pipeline", "main")
    call = activity(
        "Call", "ExecutePipeline", pipeline=child, waitOnCompletion=True, parameters={"error": "x"}
    )
    start(pipeline(factory, call, name="parent"))
    for number in range(23):
        start(job(factory, f"other{number}"), error="down")
    later(clock)
    text = hook.received[0].json["message"]
    assert "Pipeline parent failed" in text
    assert "5 more are not listed" in text
    assert titles(hook) == ["Pipeline main failed, and 24 more"]


@pytest.mark.parametrize(
    ("scope", "told"),
    [({"pipeline": "MAIN"}, 1), ({"pipeline": "other"}, 0), ({"trigger": "Manual"}, 0)],
)
def test_a_rule_watches_only_its_own(factory, hook, clock, scope, told):
    start(job(factory), error="before the rule")
    rule(factory, failed=True, **scope)
    start(job(factory), error="down")
    start(job(Factory.objects.create(name="elsewhere")), error="down")
    later(clock)
    assert titles(hook) == ["Pipeline main failed"] * told


def test_a_rules_first_destination_hears_of_what_is_open(factory, hook, clock):
    rule(factory, failed=True, to=[])
    start(job(factory), error="down")
    later(clock)
    for _ in range(2):
        rule(factory, failed=True)
        later(clock)
    assert titles(hook) == ["Pipeline main failed"]


def test_closing_by_hand_lets_the_next_failure_through(factory, hook, clock):
    rule(factory, failed=True)
    for _ in range(2):
        start(job(factory), error="down")
        later(clock)
        rules.close(Alert.objects.get(closed_at=None))
    assert titles(hook) == ["Pipeline main failed"] * 2


def test_a_clock_that_is_set_back_does_not_silence_it(factory, hook, clock):
    rule(factory, failed=True)
    later(clock)
    clock.shift(-HOUR)
    start(job(factory), error="down")
    later(clock)
    assert titles(hook) == ["Pipeline main failed"]


def test_a_rule_that_raises_is_set_aside_and_loses_nothing(factory, hook, clock, monkeypatch):
    broken, check = rule(factory, "broken", failed=True), Check.run
    rule(factory, failed=True)
    start(job(factory), error="down")
    with monkeypatch.context() as patch:
        patch.setattr(Check, "run", lambda c: 1 / 0 if c.rule == broken else check(c))
        later(clock)
    assert only_alert(hook)["rule"] == "watch"
    assert "division by zero" in factory.alert_rules.get(name="broken").error
    later(clock, 60)
    assert only_alert(hook)["rule"] == "broken"


def test_between_checks_the_loop_pays_one_query(factory, hook, django_assert_num_queries):
    rule(factory, failed=True, longerThan="1h", lateBy="1h", noSuccessFor="1h")
    run = create_run(job(factory), {})
    settle()
    run.refresh_from_db()
    with django_assert_num_queries(1):
        assert steps.notice(timezone.now()) is None
        failures.record_runs([run], timezone.now())


def test_pruning_keeps_what_is_open_or_on_its_way(factory, hook, clock):
    rule(factory, failed=True)
    for error in ("down", ""):
        start(job(factory), error=error)
        later(clock)
    hook.answer(status=500)
    start(job(factory), error="down")
    later(clock)
    assert prune_alerts(timezone.now() - timedelta(days=1), 100) == 0
    assert prune_alerts(timezone.now() + timedelta(days=1), 100) == 3
    assert (Alert.objects.get().closed_at, Delivery.objects.get().status) == (None, "Pending")
