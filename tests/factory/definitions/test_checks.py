import copy
import random

import pytest

from factory.definitions import limits
from factory.definitions.checks import check_content, check_envelope
from factory.definitions.documents import walk
from factory.definitions.siblings import Siblings
from tests.factory.definitions.samples import activity, call, dataset, pipeline


def check(document, kind="pipeline", others=()):
    siblings = Siblings.of(**{kind: [*others, document]})
    problems = check_envelope(kind, document) or [
        *check_content(kind, document["name"], document, siblings)
    ]
    errors = [str(each) for each in problems if each.is_error]
    return errors, [str(each) for each in problems if not each.is_error]


def test_every_error_is_reported_at_once_with_its_path():
    bad_condition = activity("c") | {
        "dependsOn": [{"activity": "a", "dependencyConditions": ["OK"]}]
    }
    document = pipeline(
        "p",
        activity("a", after=["b"]),
        activity("b", after=["a"], waitTimeInSeconds="soon"),
        bad_condition,
        activity("loop", "ForEach", activities=[activity("A"), {"type": "Fail"}]),
        parameters={"day": {"type": "Date"}},
        concurrency=0,
    )
    errors = dict(error.split(": ", 1) for error in check(document)[0])
    assert list(errors) == [
        "properties.parameters.day.type",
        "properties.concurrency",
        "properties.activities[2].dependsOn[0].dependencyConditions[0]",
        "properties.activities[3].typeProperties.activities[1].name",
        "properties.activities[3].typeProperties.activities[0].name",
        "properties.activities[0].dependsOn",
        "properties.activities[1].typeProperties.waitTimeInSeconds",
        "properties.activities[3].typeProperties.items",
    ]
    assert "'SecureString'" in errors["properties.parameters.day.type"]
    assert "a -> b -> a" in errors["properties.activities[0].dependsOn"]


def test_letter_case_and_quoted_values_are_accepted():
    inner = {"Name": "w", "Type": "wait", "TypeProperties": {"WaitTimeInSeconds": "3"}}
    loop = activity(
        "loop", "foreach", Items="@range(0, 2)", isSequential="true", Activities=[inner]
    )
    document = pipeline("p", loop, concurrency="2", variables={"v": {"type": "boolean"}})
    assert check(document) == ([], [])
    typed = Siblings.of(pipeline=[document]).pipeline("P")
    assert [each.type for each in typed.walk()] == ["ForEach", "Wait"]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (activity("s", "SetVariable", variableName="v", value="@variables('V')"), "must not read"),
        (activity("s", "Switch", on="@'a'", cases=[{"value": "a"}] * 2), "is taken"),
        (activity("s", "WebActivity", url="http://localhost", method="FETCH"), "GET, POST"),
        (activity("s", "Lookup"), "dataset: is required"),
        (activity("s") | {"policy": {"timeout": "1 hour"}}, "hh:mm:ss"),
        (activity("s") | {"policy": {"retry": -1}}, "whole number from 0"),
        (activity("s", "Until", expression="@true", timeout="00:00:00"), "longer than 00:00:00"),
        (call("s", "P"), "cycle"),
    ],
)
def test_a_fault_is_an_error_unless_inactive_or_a_draft_from_studio(bad, words):
    def checked(extra):
        return check(pipeline("p", bad | extra, variables={"v": {"type": "String"}}))

    (error,), _ = checked({})
    assert words in error
    assert checked({"state": "Inactive"}) == ([], [])
    errors, warnings = checked({"userProperties": []})
    assert not errors
    assert any(words in warning for warning in warnings)


def test_a_cycle_through_other_pipelines_is_an_error():
    others = [pipeline("b", call("x", "c")), pipeline("c", call("x", "A"))]
    assert "leads back to 'a'" in check(pipeline("a", call("x", "b")), others=others)[0][0]


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (activity("a", after=["gone"]), "there is no activity 'gone'"),
        (call("a", "gone"), "there is no pipeline 'gone'"),
        (activity("a", waitTimeInSeconds="@add(1,"), "waitTimeInSeconds"),
        (activity("a", waitTimeInSeconds="@pipeline().parameters.gone"), "no parameter"),
        (activity("a", waitTimeInSeconds="@activity('other').output.n"), "ends before"),
        (activity("a", "SetVariable", variableName="gone", value=1), "no variable"),
        (activity("a") | {"policy": {"timeout": "00:00:05"}}, "10 minutes to 7 days"),
        (activity("a") | {"policy": {"retryIntervalInSeconds": 1}}, "30 to 86,400"),
        (activity("a.b"), "Azure refuses a name with ."),
        (
            activity("a", "ForEach", items=[], activities=[activity("b", "ForEach", items=[])]),
            "Azure allows no ForEach inside ForEach",
        ),
    ],
)
def test_what_azure_would_refuse_is_a_warning(odd, words):
    errors, (warning,) = check(pipeline("p", activity("other"), odd))
    assert not errors
    assert words in warning


def test_an_activity_may_read_what_ends_before_its_container():
    inner = activity("inner", waitTimeInSeconds="@activity('First').output.n")
    until = activity(
        "loop", "Until", ["second"], expression="@activity('inner').output.ok", activities=[inner]
    )
    assert check(pipeline("p", until, activity("second", after=["first"]), activity("first"))) == (
        [],
        [],
    )


def test_messages_do_not_quote_secrets():
    web = activity("a", "WebActivity", url="x", method="GET", authentication={"password": "@hush"})
    assert check(pipeline("p", web)) == ([], [])


def nested(depth):
    inner = activity("wait")
    for level in range(depth):
        inner = activity(f"if {level}", "IfCondition", expression="@true", ifTrueActivities=[inner])
    return pipeline("p", inner)


def many(count):
    return pipeline("p", *(activity(f"a{n}", after=[f"a{n - 1}"] * (n > 0)) for n in range(count)))


@pytest.mark.parametrize(("build", "limit"), [(nested, limits.NESTING), (many, limits.ACTIVITIES)])
def test_our_limits_are_exact(build, limit):
    assert not check(build(limit))[0]
    assert f"{limit:,}" in check(build(limit + 1))[0][0]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (float("nan"), "finite"),
        ("a\0b", "NUL"),
        ({"\ud800": 1}, "surrogate"),
        ("x" * limits.DEFINITION_BYTES, "4 MB"),
        (nested(30), "64 levels"),
    ],
    ids=["nan", "nul", "surrogate", "size", "depth"],
)
def test_what_cannot_be_stored_is_refused(value, words):
    assert words in check(pipeline("p", description=value))[0][0]


@pytest.mark.parametrize("name", ["", " ", "a/b", "..", "a\nb", "x" * 261])
def test_names_that_cannot_serve_in_an_address_are_refused(name):
    assert check(pipeline(name))[0][0].startswith("name: ")


def test_a_dataset_needs_a_type_and_a_linked_service():
    errors, _ = check({"name": "d", "properties": {}}, "dataset")
    assert [each.split(":")[0] for each in errors] == [
        "properties.type",
        "properties.linkedServiceName",
    ]
    assert check(dataset("d", "gone"), "dataset")[0] == []


def test_whatever_passes_the_checks_can_be_read_and_nothing_crashes_them():
    switch = activity(
        "s", "Switch", on="@'a'", cases=[{"value": "a", "activities": [call("c", "q")]}]
    )
    sound = pipeline(
        "p",
        activity("w") | {"policy": {"timeout": "01:00:00", "retry": 1}, "userProperties": []},
        activity("v", "SetVariable", ["w"], variableName="v", value="@string(1)"),
        activity("loop", "ForEach", items=[1], batchCount=2, activities=[switch]),
        parameters={"a": {"type": "int", "defaultValue": 1}},
        variables={"v": {"type": "String"}},
    )
    places = [steps for steps, _ in walk(sound) if steps[:1] == ("properties",)]
    junk = [None, 0, -1, 10**400, 1.5, True, "", "x", "@", [], [1], [[]], {}, {"a": 1}, [{}]]
    for steps, value in random.Random(1).sample([(s, v) for s in places for v in junk], 600):
        parent = document = copy.deepcopy(sound)
        for step in steps[:-1]:
            parent = parent[step]
        parent[steps[-1]] = value
        if not check(document)[0]:
            assert Siblings.of(pipeline=[document]).pipeline("p"), (steps, value)


def test_a_hyphen_in_a_global_parameters_name_is_a_warning():
    declared = {"globalParameters": {"lake-url": {"type": "string", "value": "x"}}}
    assert check({"name": "shop", "properties": declared}, "factory") == (
        [],
        ["properties.globalParameters.lake-url: Azure refuses a name with -; use _"],
    )
