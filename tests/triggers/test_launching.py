import pytest
from django.db.models import TextField
from django.db.models.functions import Cast

from factory.definitions.secrets import MASK
from runs.models import PipelineRun
from tests.triggers.support import jump, link, schedule, started, waiting_pipeline
from triggers import records
from triggers.models import Link, TriggerRun


@pytest.fixture(autouse=True)
def pipelines(factory, clock):
    waiting_pipeline(factory)
    waiting_pipeline(factory, "other", concurrency=1)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("plain", "plain"),
        ("@trigger().scheduledTime", "2027-06-01T01:00:00Z"),
        ({"type": "Expression", "value": "@trigger().startTime"}, "2027-06-01T01:00:02.5Z"),
        ("day @{formatDateTime(trigger().scheduledTime, 'dd')}", "day 01"),
    ],
)
def test_parameters_see_the_firing(factory, clock, value, expected):
    started(schedule(factory, link(note=value)))
    jump(clock, "01:00:02.5")
    assert PipelineRun.objects.get().parameters == {"seconds": "1", "note": expected}


def test_one_trigger_run_starts_every_pipeline(factory, clock):
    started(schedule(factory, link("MAIN"), link("other")))
    jump(clock, "01:00:02")
    run = TriggerRun.objects.get()
    started_runs = PipelineRun.objects.filter(
        invoked_by_type="ScheduleTrigger", invoked_by_id=run.trigger_run_id
    )
    assert len(started_runs) == 2
    assert records.trigger_run(run) == {
        "triggerRunId": run.trigger_run_id,
        "triggerName": "hourly",
        "triggerType": "ScheduleTrigger",
        "triggerRunTimestamp": "2027-06-01T01:00:02Z",
        "status": "Succeeded",
        "message": None,
        "properties": {"TriggerTime": "6/1/2027 1:00:02 AM", "ScheduleTime": "6/1/2027 1:00:00 AM"},
        "triggeredPipelines": {each.pipeline_name: str(each.run_id) for each in started_runs},
        "runDimension": {},
        "dependencyStatus": {},
    }


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"note": "@trigger().outputs.period"}, "period"),
        ({"note": "@concat("}, "Parameter 'note'"),
        ({"seconds": "soon"}, "'seconds' is of type Int"),
    ],
)
def test_a_link_that_fails_is_named_and_spares_the_others(factory, clock, parameters, cause):
    started(schedule(factory, link(**parameters), link("other")))
    jump(clock, "01:00")
    run = TriggerRun.objects.get()
    assert run.status == "Failed"
    assert "Pipeline 'main' was not started" in run.reason
    assert cause in run.reason
    assert PipelineRun.objects.get().pipeline_name == "other"


def test_a_full_queue_fails_the_trigger_run(factory, clock, settings):
    settings.MAX_QUEUED_RUNS = 1
    started(schedule(factory, link("other"), link("other")))
    jump(clock, "01:00")
    run = TriggerRun.objects.get()
    assert (run.status, len(run.run_ids)) == ("Failed", 1)
    assert "runs queued" in run.reason


def test_each_firing_uses_the_pipeline_as_it_then_is(factory, clock):
    started(schedule(factory))
    edited = waiting_pipeline(factory, description="edited")
    jump(clock, "01:00")
    assert PipelineRun.objects.get().version_id == edited.version_id


def test_a_secret_argument_is_neither_stored_nor_shown_in_clear(factory, clock):
    waiting_pipeline(factory, parameters={"key": {"type": "SecureString"}})
    started(schedule(factory, link(key={"type": "SecureString", "value": "hunter2"})))
    jump(clock, "01:00")
    run = PipelineRun.objects.get()
    assert (run.arguments, run.parameters) == ({"key": "hunter2"}, {"key": MASK})
    stored = Link.objects.annotate(raw=Cast("parameters", TextField())).get().raw
    assert "hunter2" not in stored
