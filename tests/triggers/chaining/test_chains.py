import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from factory.catalog import definitions, factories
from factory.errors import Refused
from runs import lifecycle as runs
from runs.engine.steps import advance, announce
from runs.launch import launch
from runs.models import PipelineRun
from runs.reruns import Rerun
from tests.support.build import activity, define, reference
from tests.support.engine import settle
from tests.support.pages import text
from tests.support.product import wait_for
from tests.support.rest import Api
from tests.triggers.chaining.support import chain, upstream
from tests.triggers.events.test_sets import PERIOD
from tests.triggers.support import load
from tests.triggers.tumbling.rig import end_runs
from tests.triggers.views import pane
from triggers import lifecycle
from triggers.chaining import steps
from triggers.models import Trigger, TriggerRun
from triggers.sets.gathering import Gathering
from triggers.sets.steps import review

RUN_ID = {"run": "@pipeline().RunId"}


@pytest.fixture
def chained(factory, clock):
    def chained(properties=None, pipelines=None, **options):
        usual = {"a": upstream("Int"), "b": upstream(), "report": upstream()}
        written = {"triggers": {"after": {"started": True, **options}}}
        trigger = {"after": properties or chain("a", "b")}
        load(factory, written, pipeline=usual | (pipelines or {}), trigger=trigger)
        return lifecycle.find(factory, "after")

    return chained


@pytest.fixture
def run(factory):
    def run(name, day="1", seconds=0, *, finish=True):
        pipeline = factory.definitions.named("pipeline", name)
        made = runs.create_run(pipeline, {"day": day, "seconds": seconds})
        if finish:
            settle()
            made.refresh_from_db()
        return made

    return run


def reports():
    found = PipelineRun.objects.filter(pipeline_key="report").order_by("id")
    return [each.parameters["day"] for each in found]


def calling(name, **parameters):
    return activity(
        "Call", "ExecutePipeline", pipeline=reference("Pipeline", name), parameters=parameters
    )


@pytest.mark.parametrize(("repeat", "count"), [(False, 1), (True, 2)])
def test_example_7(chained, run, repeat, count):
    chained(repeat=repeat)
    run("a")
    failed = run("b", seconds=-1)
    assert "The latest run of b ended as Failed." in TriggerRun.objects.get().reason
    launch([Rerun(failed, arguments={"seconds": 0}).prepare()])
    assert not reports()
    settle()
    assert reports() == ["1"]
    run("a")
    assert reports() == ["1"] * count


def test_example_8_values_are_compared_as_text(chained, run):
    chained()
    run("a", 1)
    run("b", "01")
    assert not reports()
    run("b", "1")
    assert reports() == ["1"]


@pytest.mark.django_db(transaction=True)
def test_example_8_on_racing_clusters_that_are_killed(chained, run):
    chained()
    done, days = threading.Event(), [str(n) for n in range(40)]

    def loop(turn):
        try:
            while not done.wait(0.002):
                for step in (announce, steps.fire, review):
                    with transaction.atomic():
                        step(timezone.now())
                        transaction.set_rollback((turn := turn + 1) % 4 == 0)
        finally:
            connection.close()

    made = [[run(name, day, finish=False) for name in "ab"] for day in days]
    with ThreadPoolExecutor() as pool:
        loops = [pool.submit(loop, number) for number in range(3)]
        try:
            for each in (each for pair in made for each in pair):
                end_runs(PipelineRun.objects.filter(pk=each.pk), "Succeeded")
            wait_for(lambda: len(reports()) >= len(days) or any(each.done() for each in loops))
        finally:
            done.set()
    for each in loops:
        each.result()
    settle()
    assert Counter(reports()) == Counter(days)
    assert TriggerRun.objects.count() == len(days)


def test_a_later_failure_takes_back_a_success(chained, run):
    chained()
    run("a")
    run("a", seconds=-1)
    run("b")
    assert not reports()
    run("a")
    assert reports() == ["1"]


def test_a_rerun_of_the_set_knows_of_a_failure_after_its_end(chained, run):
    chained()
    run("a")
    lifecycle.cancel(TriggerRun.objects.get())
    run("a", seconds=-1)
    run("b")
    assert "a ended as Failed" in lifecycle.rerun(TriggerRun.objects.get()).reason
    assert not reports()


def test_a_run_stops_counting_when_its_ending_is_no_longer_asked_for(chained, run):
    chained(on=["Succeeded", "Failed"])
    run("a", seconds=-1)
    chained(on=["Succeeded"])
    run("b")
    assert not reports()


@pytest.mark.parametrize(
    "expression",
    ["@toUpper(pipeline()?.parameters?.day)", "@base64(string(pipeline().parameters))"],
)
def test_no_spelling_gets_a_secret_into_a_dimension(chained, run, expression):
    chained(chain("b"), {"b": upstream("SecureString", {"day": expression})})
    one, other = (run("b", secret).dimensions for secret in ("hush-hush", "other-one"))
    assert one == other


def test_after_every_failure_with_the_run_as_an_argument(chained, run):
    properties = chain("a", dimension="run", day="@triggerBody().runId")
    chained(properties, {"a": upstream(dimensions=RUN_ID)}, on=["failed"])
    failed = [run("a", seconds=seconds) for seconds in (-1, 0, -1)][::2]
    assert reports() == [str(each.run_id) for each in failed]
    assert TriggerRun.objects.count() == 2


def test_a_child_counts_and_chains_go_on(chained, factory, run):
    chained(chain("a"), {"b": upstream(activities=[calling("a", day=7)]), "last": upstream()})
    load(
        factory,
        {"triggers": {"then": {"started": True}}},
        trigger={"then": chain("report", to="last")},
    )
    run("b")
    assert factory.runs.get(pipeline_key="last").parameters["day"] == "7"


def test_only_runs_that_end_while_it_is_started_count(chained, run, clock):
    trigger = chained(chain("a"))
    lifecycle.stop(trigger)
    clock.shift(1)
    run("a", 1)
    run("a", 2, seconds=10)
    clock.shift(1)
    lifecycle.start(trigger)
    clock.shift(10)
    settle()
    assert reports() == ["2"]


@pytest.mark.parametrize("jump", [3600, 0, -3600])
def test_a_run_counts_by_the_state_at_its_end_whatever_the_clock_or_the_loop(
    chained, run, clock, jump
):
    def end_unannounced(day):
        clock.shift(jump)
        run("a", day, finish=False)
        while PipelineRun.objects.filter(ended_at=None).exists():
            advance(timezone.now())
        assert PipelineRun.objects.filter(unannounced=True).count() == day

    trigger = chained(chain("a"), repeat=True)
    end_unannounced(1)
    lifecycle.stop(trigger)
    end_unannounced(2)
    lifecycle.start(trigger)
    end_unannounced(3)
    lifecycle.stop(trigger)
    lifecycle.start(trigger)
    clock.shift(jump)
    run("a", 4)
    assert sorted(reports()) == ["1", "3", "4"]


def test_a_run_from_before_its_pipeline_had_the_dimension_counts(chained, factory, run, clock):
    load(factory, pipeline={"a": upstream(dimensions=None)})
    run("a", "3", seconds=10)
    chained(chain("a"))
    clock.shift(10)
    settle()
    assert reports() == ["3"]


@pytest.mark.parametrize(("seconds", "fired"), [(3599, ["1"]), (3600, [])])
def test_the_deadline_goes_by_when_runs_ended(chained, run, clock, seconds, fired):
    chained(within="1 hour")
    run("a")
    clock.shift(seconds)
    late = run("b", finish=False)
    while not PipelineRun.objects.get(pk=late.pk).finished:
        advance(timezone.now())
    clock.shift(timedelta(hours=1))
    for step in (review, announce):
        step(timezone.now())
    clock.shift(1)
    review(timezone.now())
    settle()
    assert reports() == fired


@pytest.mark.parametrize("day_type", ["String", "SecureString"])
def test_a_run_without_a_value_or_with_a_secret_one_fails_the_trigger(chained, run, day_type):
    loud = {"day": "@toUpper(pipeline().parameters.day)"}
    chained(chain("b"), {"b": upstream(day_type, loud)})
    made = run("b", "hush-hush" if day_type == "SecureString" else None)
    assert (made.status, made.dimensions, reports()) == ("Succeeded", {"day": None}, [])
    reason = TriggerRun.objects.get(status="Failed").reason
    assert "no value of the run dimension 'day'" in reason
    assert ("reads a secret" in reason) == (day_type == "SecureString")
    with pytest.raises(Refused, match="nothing to fire with"):
        lifecycle.rerun(TriggerRun.objects.get())


def test_a_given_parameter_wins_and_firing_by_hand_keeps_the_value(chained, run):
    chained()
    run("a", 5)
    lifecycle.fire_early(TriggerRun.objects.get())
    chained(chain("a", "b", day="fixed"))
    lifecycle.rerun(TriggerRun.objects.get())
    assert reports() == ["5", "fixed"]


def test_another_dimension_ends_the_sets_of_the_old_one(chained, run):
    chained()
    run("a")
    chained(chain("a", dimension="run"), {"a": upstream(dimensions=RUN_ID)})
    settle()
    assert (TriggerRun.objects.get().status, reports()) == ("Cancelled", [])


def test_rest_gives_dimensions(chained, run):
    chained()
    api, made = Api("viewer"), run("a", 5)
    assert api.ok("GET", f"pipelineruns/{made.run_id}")["runDimensions"] == {"day": "5"}
    [waiting] = api.ok("POST", "queryTriggerRuns", PERIOD)["value"]
    assert (waiting["runDimension"], waiting["dependencyStatus"]["missing"]) == (
        {"day": "5"},
        ["b"],
    )


@pytest.mark.parametrize(
    ("properties", "pipelines", "message"),
    [
        (chain("a", "report"), {}, "cycle: report -> report"),
        (chain("a"), {"report": upstream(activities=[calling("a")])}, "cycle: a -> report -> a"),
        (chain("a"), {"a": upstream(dimensions=None)}, "'a' has no run dimension 'day'"),
        (chain(), {}, "dependsOn: must have 1 to 100"),
        (chain("absent"), {}, "absent"),
    ],
)
def test_mistakes(chained, properties, pipelines, message):
    with pytest.raises(Refused, match=message):
        chained(properties, pipelines)


def test_no_later_edit_breaks_a_chain_or_closes_a_circle(chained, factory):
    chained()
    for kind, name, properties, message in [
        ("pipeline", "a", upstream(dimensions={}), "must have 'day', by which the trigger 'after'"),
        ("pipeline", "report", upstream(activities=[calling("b")]), "form a cycle"),
        ("trigger", "back", chain("report", to="a"), "report -> a -> report"),
    ]:
        with pytest.raises(Refused, match=message):
            definitions.save(factory, kind, name, {"properties": properties})
    with pytest.raises(Refused, match="referenced by after"):
        definitions.delete(factory.definitions.named("pipeline", "a"))


def test_a_run_that_cannot_be_taken_fails_and_holds_up_no_other(chained, run, monkeypatch):
    chained(chain("a"))
    add = Gathering.add

    def faulty(self, key, *more):
        assert key != "1"
        return add(self, key, *more)

    monkeypatch.setattr(Gathering, "add", faulty)
    run("a", 1, finish=False)
    run("a", 3)
    assert "could not take it" in TriggerRun.objects.get(status="Failed").reason
    assert reports() == ["3"]


def test_a_malformed_one_of_the_first_release_opens_and_does_not_start(factory, editor):
    old = define(factory, "trigger", "old", type="chainingTrigger", typeProperties={"a": 1})
    trigger = Trigger.objects.create(
        definition=old,
        factory=factory,
        name="old",
        key="old",
        type="chainingTrigger",
        version_id=old.version_id,
    )
    trigger.links.create(pipeline_name="main", pipeline_key="main")
    for address in ("triggers/", "triggers/old/", "triggers/old/edit/", "map/"):
        assert "old" in text(editor.get(f"/factories/shop/{address}"))
    with pytest.raises(Refused, match="runDimension: is required"):
        lifecycle.start(trigger)


def test_in_the_pane_after_a_success_is_one_choice(factory, editor, run):
    form = pane.new(editor, "ChainingTrigger").fill("chaining-0", reference_name="other")
    assert form.text("sentence") == "Each time other succeeds"
    assert "Saving adds this" in form.text("upstream-1")
    assert form.save().startswith("Created and started")
    run("other")
    run("other")
    assert factory.runs.filter(pipeline_key="main").count() == 2
    before = factory.definitions.named("trigger", "trigger1").version_id
    assert pane.edit(editor, "trigger1").save()
    assert factory.definitions.named("trigger", "trigger1").version_id == before


def test_in_the_pane_several_are_matched_by_a_parameter(factory, editor, run):
    load(factory, pipeline={"report": upstream(), "a": upstream(dimensions=None)})
    form = pane.new(editor, "ChainingTrigger", "report").fill("chaining-0", reference_name="a")
    form.add("chaining", reference_name="other")
    assert form.save() is None
    assert "has no run dimension 'week'" in form.fill("chaining", run_dimension="week").errors[0]
    form.fill("chaining", run_dimension="day", within="6 hours", repeat="on")
    assert form.save(), form.errors
    assert factory.triggers.get().settings == {"within": "6 hours", "repeat": True}
    run("a", "x")
    run("other", "x")
    assert reports() == ["x"]


def test_a_chain_and_a_child_name_only_their_own_factorys_pipelines(factory, chained):
    chained(chain("a"))
    mill = factories.create("mill", sandbox=True)
    theirs = runs.create_run(define(mill, "pipeline", "a", **upstream()), {"day": "1"})
    parent = runs.create_run(define(mill, "pipeline", "parent", activities=[calling("report")]), {})
    settle()
    assert PipelineRun.objects.get(pk=theirs.pk).status == "Succeeded"
    assert "no pipeline named 'report'" in PipelineRun.objects.get(pk=parent.pk).message
    assert not factory.runs.exists()
