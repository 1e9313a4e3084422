import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs import lifecycle
from runs.models import PipelineRun
from tests.support.build import activity, fail, pipeline, reference, wait
from tests.support.engine import attempts_of, finish, last, run_pipeline, settle, statuses

TEXT, NUMBER, ARRAY = {"type": "String"}, {"type": "Integer"}, {"type": "Array"}


def set_variable(name, variable, value, **settings):
    return activity(name, "SetVariable", variableName=variable, value=value, **settings)


def append(name, variable, value, **settings):
    return activity(name, "AppendVariable", variableName=variable, value=value, **settings)


def for_each(items, *body, name="Loop", **settings):
    return activity(name, "ForEach", items=items, activities=list(body), **settings)


def test_system_variables_and_parameters(factory, clock):
    text = (
        "@{pipeline().DataFactory} @{pipeline().Pipeline} @{pipeline().TriggerType} "
        "@{pipeline().TriggerTime} @{add(pipeline().parameters.N, pipeline().parameters.m)} "
        "@{equals(pipeline().RunId, pipeline().GroupId)} [@{pipeline()?.TriggeredByPipelineName}]"
    )
    definition = pipeline(
        factory,
        set_variable("Set", "V", text),
        variables={"v": TEXT},
        parameters={"n": {"type": "int"}, "m": {"type": "Int", "defaultValue": 2}},
    )
    run = run_pipeline(definition, n="40")

    assert run.variables == {"v": "shop main Manual 2027-06-01T00:00:00Z 42 True []"}
    assert run.parameters == {"n": "40", "m": "2"}


def test_window_times_are_not_available_inside_a_pipeline(factory):
    run = run_pipeline(pipeline(factory, wait("A", "@trigger().outputs.windowStartTime")))

    assert run.error_code == "InvalidTemplate"
    assert "windowStartTime" in run.message


def test_a_run_keeps_the_definition_that_it_started_with(factory, clock):
    run = lifecycle.create_run(pipeline(factory, wait("A", 5), wait("B", after="A")), {})
    settle()
    pipeline(factory, fail("C")).delete()

    assert statuses(finish(run, clock)) == {"A": "Succeeded", "B": "Succeeded"}


@pytest.mark.parametrize(("kind", "value"), [(TEXT, 1), (NUMBER, True), (ARRAY, "[]")])
def test_a_variable_refuses_another_type(factory, kind, value):
    run = run_pipeline(pipeline(factory, set_variable("Set", "v", value), variables={"v": kind}))

    assert run.error_code == "BadRequest"
    assert "The variable 'v' is of type" in run.message


def test_only_ancestors_can_be_referred_to(factory):
    run = run_pipeline(pipeline(factory, wait("A"), wait("B", "@activity('A').Duration")))

    assert "Make it depend on that activity" in run.message


def test_a_handler_reads_the_error(factory):
    handler = set_variable(
        "H", "v", "@{activity('a').Status}: @{activity('A').error.message}", after={"A": "Failed"}
    )
    run = run_pipeline(pipeline(factory, fail("A", "boom"), handler, variables={"v": TEXT}))

    assert run.variables == {"v": "Failed: boom"}


def test_for_each_goes_on_after_a_failure_and_fails_at_the_end(factory):
    body = [wait("Divide", "@div(0, item())"), append("Keep", "kept", "@item()", after="Divide")]
    loop = for_each([1, 0, 2], *body, isSequential="true")
    run = run_pipeline(pipeline(factory, loop, variables={"kept": ARRAY}))

    assert (run.status, run.variables) == ("Failed", {"kept": [1, 2]})
    assert "inner activity failed; Inner activity name: Divide" in run.message


@pytest.mark.parametrize(
    ("options", "seconds"), [({}, 20), ({"batchCount": 7}, 30), ({"isSequential": True}, 210)]
)
def test_for_each_runs_as_many_at_once_as_it_may(factory, clock, options, seconds):
    run = run_pipeline(
        pipeline(factory, for_each("@range(0, 21)", wait("W", 10), **options)), clock
    )

    assert (run.status, run.duration.seconds) == ("Succeeded", seconds)


def test_an_iteration_sees_its_own_activities(factory, probe):
    loop = for_each(
        "@range(0, 30)",
        activity("Echo", "Probe", n="@item()"),
        activity(
            "If",
            "IfCondition",
            after="Echo",
            expression="@equals(activity('Echo').output.n, item())",
            ifTrueActivities=[append("Keep", "kept", "@activity('Echo').output.n")],
        ),
    )
    run = run_pipeline(pipeline(factory, loop, variables={"kept": ARRAY}))

    assert sorted(run.variables["kept"]) == list(range(30))
    assert run.activities.filter(retired=False).count() == 1


def test_appending_does_not_change_what_was_read_before(factory):
    definition = pipeline(
        factory,
        append("First", "v", 1),
        for_each("@variables('v')", append("Again", "v", 2), after="First"),
        variables={"v": ARRAY},
    )
    run = run_pipeline(definition)

    assert (run.variables, last(run, "Loop").input["items"]) == ({"v": [1, 2]}, [1])


def test_a_long_loop_is_spread_over_batches_without_a_query_per_item(factory):
    definition = pipeline(
        factory, for_each("@range(0, 2000)", append("A", "v", "@item()")), variables={"v": ARRAY}
    )
    with CaptureQueriesContext(connection) as queries:
        run = run_pipeline(definition)

    assert run.variables == {"v": list(range(2000))}
    assert len([query for query in queries if "runs_activityrun" in query["sql"]]) < 1500


@pytest.mark.parametrize(
    ("items", "words"),
    [
        ([], ""),
        ("@null", "must give an array"),
        ("@split(join(range(0,100000),',,'),',')", "limit"),
    ],
)
def test_for_each_items(factory, items, words):
    run = run_pipeline(pipeline(factory, for_each(items, fail("F"))))

    assert run.status == ("Failed" if words else "Succeeded")
    assert words in run.message


def counting_until(expression, *more, **settings):
    body = [
        set_variable("Add", "next", "@add(variables('n'), 1)"),
        set_variable("Store", "n", "@variables('next')", after="Add"),
        *more,
    ]
    return activity("Until", "Until", expression=expression, activities=body, **settings)


def test_until_survives_failures_and_ends_as_its_last_iteration(factory):
    flaky = wait("Flaky", "@if(less(variables('n'), 300), -1, 0)", after="Store")
    loop = counting_until("@equals(activity('Flaky').status, 'Succeeded')", flaky)
    after = set_variable("After", "next", "@mul(activity('Store').output.value, 2)", after="Until")
    run = run_pipeline(pipeline(factory, loop, after, variables={"n": NUMBER, "next": NUMBER}))

    assert (run.status, run.variables) == ("Succeeded", {"n": 300, "next": 600})


def test_until_times_out(factory, clock):
    loop = counting_until("@false", wait("Pause", 25), timeout="00:01:00")
    run = run_pipeline(pipeline(factory, loop, variables={"n": NUMBER, "next": NUMBER}), clock)

    assert (run.error_code, len(attempts_of(run, "Pause"))) == ("TimedOut", 3)


def test_an_empty_until_is_bounded(factory, monkeypatch):
    monkeypatch.setattr("runs.activities.control.until.MAX_ITERATIONS", 1000)
    run = run_pipeline(pipeline(factory, activity("U", "Until", expression="@false")))

    assert "still false after 1,000 iterations" in run.message


@pytest.mark.parametrize(("value", "ran"), [("a", "A"), ("A", "Other"), (1, "One")])
def test_switch(factory, value, ran):
    cases = [{"value": "a", "activities": [wait("A")]}, {"value": "1", "activities": [wait("One")]}]
    switch = activity("S", "Switch", on=value, cases=cases, defaultActivities=[wait("Other")])

    assert set(statuses(run_pipeline(pipeline(factory, switch)))) == {"S", ran}


def test_a_switch_keeps_its_case_when_its_value_changes(factory, clock):
    change = activity("Change", "SetVariable", variableName="v", value="b")
    cases = [
        {"value": "a", "activities": [change, wait("A", 5, after="Change")]},
        {"value": "b", "activities": [wait("B")]},
    ]
    switch = activity("S", "Switch", on="@variables('v')", cases=cases)
    main = pipeline(factory, switch, variables={"v": TEXT | {"defaultValue": "a"}})

    assert statuses(run_pipeline(main, clock)) == dict.fromkeys(["S", "Change", "A"], "Succeeded")


def test_if_needs_a_boolean(factory):
    run = run_pipeline(pipeline(factory, activity("If", "IfCondition", expression="true")))

    assert "must give a boolean" in run.message


def test_filter_has_its_own_item(factory):
    keep = activity("Keep", "Filter", items="@item()", condition="@greater(item(), 1)")
    run = run_pipeline(pipeline(factory, for_each([[3, 1, 2]], keep)))

    assert last(run, "Keep").output == {"ItemsCount": 3, "FilteredItemsCount": 2, "Value": [3, 2]}


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"message": "m", "errorCode": 5}, "ErrorCodeNotString", "m"),
        ({"message": " ", "errorCode": "c"}, "c", "Failed to interpret F fail message or"),
        ({"message": 1, "errorCode": 1}, "ErrorCodeNotString", "Failed to interpret F"),
        ({"message": 1, "errorCode": "c"}, "c", "F fail message parameter could not"),
        ({"errorCode": "c"}, "c", "Fail message was not provided"),
        ({"message": "@uriComponentToString('a%00')", "errorCode": "c"}, "c", "a"),
    ],
)
def test_fail(factory, options, code, message):
    error = last(run_pipeline(pipeline(factory, activity("F", "Fail", **options))), "F").error

    assert error["errorCode"] == code
    assert error["message"].startswith(message)


def call(child="child", **settings):
    settings.setdefault("waitOnCompletion", True)
    return activity("Call", "ExecutePipeline", pipeline=reference("Pipeline", child), **settings)


def entry(key, kind, content):
    return {"key": key, "value": {"type": kind, "content": content}}


def test_a_child_returns_values(factory, clock):
    entries = [
        entry("twice", "Expression", "@mul(pipeline().parameters.n, 2)"),
        entry("by", "Expression", "@pipeline().TriggeredByPipelineName"),
        entry("list", "Array", [{"type": "Int", "content": "1"}, "x"]),
        entry("map", "Object", [entry("a", "Null", None)]),
    ]
    returns = set_variable("R", "pipelineReturnValue", entries, setSystemVariable=True)
    pipeline(factory, wait("W", 3), returns, name="child", parameters={"n": {"type": "Int"}})
    run = run_pipeline(pipeline(factory, call("CHILD", parameters={"n": "@add(1, 1)"})), clock)

    assert last(run, "Call").output == {
        "pipelineName": "child",
        "pipelineRunId": str(run.children.get().run_id),
        "pipelineReturnValue": {"twice": 4, "by": "main", "list": [1, "x"], "map": {"a": None}},
    }


@pytest.mark.parametrize(("waits", "status"), [(True, "Failed"), (None, "Succeeded")])
def test_a_failed_child_fails_only_a_parent_that_waits(factory, waits, status):
    pipeline(factory, fail("F"), name="child")

    assert run_pipeline(pipeline(factory, call(waitOnCompletion=waits))).status == status


def test_a_missing_child_is_named(factory):
    assert "no pipeline named 'child'" in run_pipeline(pipeline(factory, call())).message


def test_recursion_is_bounded(factory):
    run = run_pipeline(pipeline(factory, call("main")))

    assert "at most 20 deep" in run.message
    assert PipelineRun.objects.count() == 21
