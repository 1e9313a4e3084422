from datetime import timedelta

from django.utils import timezone

from runs import lifecycle, retention
from runs.models import ActivityRun, PipelineRun
from tests.support.build import activity, pipeline, wait
from tests.support.engine import run_pipeline, settle


def prune_all():
    batches = 0
    while retention.prune(timezone.now()):
        batches += 1
    return batches


def test_only_finished_runs_past_the_limit_go(factory, clock, settings):
    quick = pipeline(factory, wait("None"))
    run_pipeline(quick)
    waiting = lifecycle.create_run(pipeline(factory, wait("Week", 600_000), name="slow"), {})
    settle()
    clock.shift(timedelta(days=3))
    recent = run_pipeline(quick)
    assert prune_all() == 0

    settings.RETENTION_DAYS = 2
    prune_all()

    assert set(PipelineRun.objects.all()) == {waiting, recent}
    assert {each.run_id for each in ActivityRun.objects.all()} == {waiting.run_id, recent.run_id}


def test_a_large_run_goes_in_several_batches(factory, clock, settings, monkeypatch):
    each = activity("Each", "ForEach", items="@range(0, 50)", activities=[wait("None")])
    run_pipeline(pipeline(factory, each))
    clock.shift(timedelta(days=3))
    settings.RETENTION_DAYS = 2
    monkeypatch.setattr(retention, "BATCH", 2)

    assert prune_all() == 3
    assert not PipelineRun.objects.exists()
    assert not ActivityRun.objects.exists()
