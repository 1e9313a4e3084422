import pytest
from django.utils import timezone

from factory.errors import Refused, Throttled
from runs import lifecycle
from runs.engine import steps
from runs.engine.activity_types import ActivityError
from runs.models import PipelineRun
from runs.signals import runs_finished
from tests.support.build import activity, pipeline, reference, wait
from tests.support.engine import finish, last, run_pipeline, settle, statuses


def states():
    return list(PipelineRun.objects.order_by("id").values_list("status", flat=True))


def call(child, **settings):
    link = reference("Pipeline", child)
    return activity("Call", "ExecutePipeline", pipeline=link, waitOnCompletion=True, **settings)


def test_surplus_runs_queue_in_order(factory, clock):
    definition = pipeline(factory, wait("A", 10), concurrency=2)
    runs = [lifecycle.create_run(definition, {}) for _ in range(5)]
    settle()
    assert states() == ["InProgress"] * 2 + ["Queued"] * 3
    assert "concurrency is 2" in runs[4].message

    lifecycle.cancel(runs[2])
    clock.shift(10)
    settle()

    assert states() == ["Succeeded", "Succeeded", "Cancelled", "InProgress", "InProgress"]


def test_a_full_queue_refuses(factory, settings):
    settings.MAX_QUEUED_RUNS = 1
    definition = pipeline(factory, wait("A"), concurrency=1)
    lifecycle.create_run(definition, {})

    with pytest.raises(Throttled, match="1 runs queued"):
        lifecycle.create_run(definition, {})


def test_a_bad_argument_starts_nothing(factory):
    with pytest.raises(Refused, match="'n' is of type Int"):
        lifecycle.create_run(pipeline(factory, parameters={"n": {"type": "Int"}}), {"n": "x"})

    assert states() == []


def test_a_repeated_request_gets_the_same_run(factory):
    definition = pipeline(factory, parameters={"n": {"type": "Int"}})
    first, again, other = (
        lifecycle.create_run(definition, {"n": n}, request_id="r") for n in (1, 1, 2)
    )

    assert first.run_id == again.run_id != other.run_id


@pytest.mark.parametrize(("recursive", "child"), [(True, "Cancelled"), (False, "InProgress")])
def test_cancel(factory, clock, recursive, child):
    pipeline(factory, wait("Long", 60), name="child")
    definition = pipeline(factory, call("child"), wait("Handler", after={"Call": "Completed"}))
    run = lifecycle.create_run(definition, {})
    settle()
    lifecycle.cancel(run, recursive=recursive)
    assert run.status == "Canceling"
    settle()

    assert states() == ["Cancelled", child]
    assert statuses(run) == {"Call": "Cancelled"}
    with pytest.raises(Refused, match="already ended as Cancelled"):
        lifecycle.cancel(run)


def test_a_cancelled_child_fails_its_parent(factory, clock):
    pipeline(factory, wait("Long", 60), name="child")
    run = lifecycle.create_run(pipeline(factory, call("child")), {})
    settle()
    lifecycle.cancel(run.children.get())

    assert finish(run).status == "Failed"


def test_each_run_is_announced_once(factory):
    announced = []

    def receive(runs, **_):
        announced.extend(run.run_id for run in runs)

    runs_finished.connect(receive)
    runs = [run_pipeline(pipeline(factory, wait("A"))) for _ in range(2)]
    settle()

    assert announced == [run.run_id for run in runs]


def test_a_run_is_not_stranded_when_the_clock_is_set_back(factory, clock):
    run = lifecycle.create_run(pipeline(factory, wait("A")), {})
    clock.shift(-3600)
    steps.follow_clock(timezone.now())

    assert finish(run).status == "Succeeded"


@pytest.fixture
def chain(factory, probe):
    return pipeline(
        factory,
        activity("Id", "SetVariable", variableName="id", value="@guid()"),
        activity("Code", "SetVariable", variableName="code", value="@pipeline().parameters.code"),
        activity("A", "Probe", n=1, after=["Id", "Code"]),
        activity("B", "Probe", n="@activity('A').output.n", code="@variables('code')", after="A"),
        activity("C", "Probe", after="B"),
        activity("Aside", "Probe"),
        parameters={"code": {"type": "String"}},
        variables={"id": {"type": "String"}, "code": {"type": "String"}},
    )


@pytest.mark.parametrize(
    ("options", "executed"),
    [
        ({}, {"A", "B", "C", "Aside"}),
        ({"from_failure": True}, {"B", "C"}),
        ({"from_activity": "a"}, {"A", "B", "C"}),
    ],
)
def test_rerun(chain, probe, options, executed):
    probe.plan("B", ActivityError("once"))
    first = run_pipeline(chain, code="EUX")
    probe.calls.clear()
    second = finish(lifecycle.rerun(first, **options))
    first.refresh_from_db()

    assert (second.status, set(probe.names)) == ("Succeeded", executed)
    assert last(second, "B").output == {"n": 1, "code": "EUX"}
    assert (second.variables["id"] == first.variables["id"]) == bool(options)
    assert (first.is_latest, second.is_latest, second.run_group_id) == (False, True, first.run_id)


def test_rerun_from_the_failure_with_a_changed_parameter(chain, probe):
    probe.plan("B", ActivityError("once"))
    first = run_pipeline(chain, code="EUX")
    probe.calls.clear()
    second = finish(lifecycle.rerun(first, from_failure=True, arguments={"CODE": "EUR"}))

    assert probe.calls == [("B", {"n": 1, "code": "EUR"}), ("C", {})]
    assert second.variables["id"] == first.variables["id"]
    assert last(second, "A").reused


def test_rerun_from_an_activity_keeps_failures_elsewhere(chain, probe):
    probe.plan("Aside", ActivityError("once"))
    second = finish(lifecycle.rerun(run_pipeline(chain), from_activity="C"))

    assert (second.status, last(second, "Aside").reused) == ("Failed", True)


def test_rerun_repeats_only_failed_iterations_and_goes_into_a_failed_child(factory, probe):
    pipeline(
        factory,
        activity("Before", "Probe", n="@pipeline().parameters.n"),
        activity("Flaky", "Probe", n="@pipeline().parameters.n", after="Before"),
        name="child",
        parameters={"n": {"type": "Int"}},
    )
    loop = activity(
        "Loop",
        "ForEach",
        items=[1, 2, 3],
        isSequential=True,
        activities=[call("child", parameters={"n": "@item()"})],
    )
    done = activity("Done", "ForEach", items=[1], activities=[activity("Inner", "Probe")])
    definition = pipeline(
        factory,
        loop,
        activity("After", "Probe", after={"Loop": "Completed"}),
        wait("End", after="Loop"),
        done,
        activity("AfterDone", "Probe", after="Done"),
    )
    probe.plan("Flaky", {}, ActivityError("once"))
    first = run_pipeline(definition)
    probe.calls.clear()
    second = finish(lifecycle.rerun(first, from_failure=True))

    assert (first.status, second.status) == ("Failed", "Succeeded")
    assert probe.calls == [("Flaky", {"n": 2}), ("After", {})]


def test_rerun_refuses_an_unknown_activity_and_an_unfinished_run(chain):
    run = lifecycle.create_run(chain, {})
    with pytest.raises(Refused, match="InProgress"):
        lifecycle.rerun(run)
    with pytest.raises(Refused, match="no activity named 'Z'"):
        lifecycle.rerun(finish(run), from_activity="Z")
