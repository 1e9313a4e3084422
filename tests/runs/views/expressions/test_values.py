import base64

import pytest

from factory.models import Mock
from runs.models import PipelineRun
from tests.runs.debugging.conftest import Author
from tests.support.access import user_for
from tests.support.build import activity, define, fail, pipeline, wait
from tests.support.engine import run_pipeline
from tests.support.pages import text, texts

DAY = {"day": {"type": "String", "defaultValue": "mon"}}
SECRET = "hunter2-hunter2"


def mock(factory, name, **output):
    Mock.objects.create(factory=factory, pipeline_key="main", activity_key=name, output=output)


def put(name, variable, value, after=(), type="SetVariable", **more):
    return activity(name, type, after, variableName=variable, value=value, **more)


def test_without_a_run_it_says_what_only_a_run_knows(factory, builder):
    steps = activity("Find", "Lookup"), put("Set", "v", "x", "Find"), wait("End", after="Set")
    pipeline(factory, *steps, parameters=DAY, variables={"v": {"defaultValue": "first"}})
    pane = builder("End")
    assert "there is no run yet" in text(pane.open())
    assert pane.value("@toUpper(pipeline().parameters.day)") == "MON"
    assert pane.value("@if(true, 1, pipeline().RunId)") == "1"
    assert builder("Find").value("@variables('v')") == "first"
    for unknown in (
        "@variables('v')",
        "@length(pipeline().RunId)",
        "@string(pipeline())",
        "@coalesce(activity('Find').output?.firstRow, 'none')",
        "@equals(activity('Find').status, 'Failed')",
    ):
        assert pane.says(unknown).startswith("Only a run knows"), unknown
    assert pane.says("@{pipeline().parameters.day}/@{pipeline().RunId}").startswith(
        "mon/\u2039?\u203aIn part"
    )
    assert "Expect no 'value' there" in pane.says("@activity('Find').output.value")


def test_a_fault_is_shown_at_its_place(factory, builder):
    pipeline(factory, wait("A"), wait("B"), parameters=DAY)
    pane = builder("B")
    answer = pane.type("select 1\nfrom @{pipeline().parameters.dya}")
    assert "Line 2, character 30" in text(answer)
    assert texts(answer, "//mark") == ["d"]
    assert "Character 8" in pane.says("@add(1 2)")
    assert "Did you mean 'concat'?" in pane.says("@if(true, 1, concatt('a'))")
    assert "may not have ended yet" in pane.says("@activity('A').output")
    assert "only available in a ForEach" in pane.says("@item()")
    assert "100,000" in pane.says("@range(0, 99999999)")
    assert pane.value("@range(0, 100000)").endswith("… and more")


def test_it_goes_by_ones_own_debug_run_or_else_the_latest(factory, builder):
    main = pipeline(factory, wait("End"), parameters=DAY)
    mine, usual, theirs = (run_pipeline(main, day=day) for day in ("mine", "usual", "theirs"))
    runs = PipelineRun.objects.filter
    runs(pk=theirs.pk).update(is_debug=True, debugged_by=user_for("admin").pk)
    assert builder("End").value("@pipeline().parameters.day") == "usual"
    assert f"in the run {str(usual.run_id)[:8]}" in text(builder("End").open())
    runs(pk=mine.pk).update(is_debug=True, debugged_by=user_for("editor").pk)
    assert builder("End").value("@pipeline().parameters.day") == "mine"
    assert "in your debug run" in text(builder("End").open())


def test_each_iteration_has_its_own_item_outputs_and_variables(factory, builder):
    def define_loop(**options):
        body = [
            wait("Before"),
            put("Name", "name", "@item()", "Before"),
            put("Note", "seen", "@item()", "Name", "AppendVariable"),
            wait("After", after="Note"),
        ]
        loop = activity("Each", "ForEach", items=["a", "b", "c"], activities=body, **options)
        variables = {"name": {"defaultValue": "none"}, "seen": {"type": "Array"}}
        return pipeline(
            factory, loop, wait("End", after="Each"), wait("Aside"), variables=variables
        )

    run_pipeline(define_loop(isSequential=True))
    seen = "@{item()} @{variables('name')} @{join(variables('seen'), '')}"
    assert builder("Before").value(seen) == "a none"
    assert builder("Before").value(seen, iteration=2) == "c b ab"
    assert builder("After").value(seen, iteration=1) == "b b ab"
    assert builder("After").value("@activity('Name').output.value", iteration=1) == "b"
    assert builder("End").value("@join(variables('seen'), '')") == "abc"
    assert builder("Each").value("@variables('name')") == "none"
    assert "no output outside it" in builder("End").says("@activity('Name').output")
    assert "neither depends on the other" in builder("Aside").says("@variables('name')")
    run_pipeline(define_loop())
    assert "depends on timing" in builder("After").says(seen)


def test_an_until_sees_its_own_iteration(factory, builder):
    count = "@length(variables('pages'))"
    body = [put("Next", "pages", "x", type="AppendVariable")]
    loop = activity("Loop", "Until", expression=f"@equals({count[1:]}, 3)", activities=body)
    run_pipeline(pipeline(factory, loop, variables={"pages": {"type": "Array"}}))
    assert [builder("Loop").value(count, iteration=n) for n in range(4)] == ["1", "2", "3", None]
    assert texts(builder("Loop").open(), "//option") == ["1 of 3", "2 of 3", "3 of 3"]


def test_what_was_edited_since_the_run_is_not_taken_from_it(factory, builder):
    mock(factory, "find", firstRow={"list": [7, 8]})
    steps = [activity("Find", "Lookup"), fail("Stop", "no luck", after="Find")]
    run_pipeline(pipeline(factory, *steps))
    items = "@activity('Find').output.firstRow.list"
    added = activity("Each", "ForEach", {"Stop": "Failed"}, items=items, activities=[wait("New")])
    pipeline(factory, *steps, added, parameters=DAY)
    pane = builder("New")
    assert pane.value("@{item()} @{pipeline().parameters.day}", iteration=1) == "8 mon"
    assert pane.value("@activity('Stop').error.message") == "no luck"
    assert "did not fail in this run" in pane.says("@activity('Find').error.message")
    pipeline(factory, activity("Find", "Lookup", source={"query": "x"}), steps[1], added)
    assert "'Find' has been edited since this run" in pane.says("@body('Find')")
    pipeline(factory, activity("Find", "Lookup", firstRowOnly=False), steps[1], added)
    assert "has not run 'Find' as it is now" in pane.says("@body('Find').count")


@pytest.mark.parametrize("has_run", [True, False])
def test_nothing_secure_is_shown_completed_or_derived(factory, builder, has_run):
    define(factory, "factory", "shop", globalParameters={"password": {"value": f"g-{SECRET}"}})
    mock(factory, "vault", value="from-the-vault", list=[{"private": "from-the-vault"}])
    mock(factory, "echo", said=f"it is {SECRET}")
    inner = [put("Inner", "c", "@item().private")]
    main = pipeline(
        factory,
        activity("Vault", "WebActivity", policy={"secureOutput": True}),
        activity("Echo", "WebActivity", "Vault"),
        put("Copied", "a", "@activity('Vault').output.list", "Echo"),
        put("Encoded", "b", "@base64(pipeline().parameters.key)", "Copied"),
        put("Quiet", "d", "@concat('from-the-', 'vault')", "Encoded", policy={"secureInput": True}),
        activity("Some", "Filter", "Quiet", items="@variables('a')", condition="@true"),
        activity(
            "Each",
            "ForEach",
            "Some",
            items="@body('Some').Value",
            activities=[*inner, wait("End", after="Inner")],
        ),
        parameters={"key": {"type": "SecureString", "defaultValue": SECRET}},
        variables={"a": {"type": "Array"}, "b": {}, "c": {}, "d": {}},
    )
    if has_run:
        assert run_pipeline(main).status == "Succeeded"
    pane = builder("End")
    pages = [pane.open().text, pane.type("@pipeline().parameters").text]
    for source in (
        "pipeline().parameters.key",
        "pipeline().parameters",
        "pipeline().globalParameters.password",
        "activity('Vault')",
        "body('Vault').value",
        "body('Echo').said",
        "body('Copied').value",
        "body('Encoded').value",
        "body('Some').Value",
        "item()",
        *(f"variables('{name}')" for name in "abcd"),
    ):
        pages += [pane.type(f"@{source}").text, pane.type(f"@{source}.").text]
        for derived in ("length(string({}))", "base64(string({}))", "contains(string({}), 'h')"):
            assert pane.value("@" + derived.format(source)) is None, source
    for secret in (SECRET, "from-the-vault", "private", base64.b64encode(SECRET.encode()).decode()):
        assert secret not in "".join(pages)
    assert ("input is secure" in builder("Quiet").says("@concat('a')")) == has_run
    # Masking a result would confirm a guess.
    assert pane.value(f"@concat('{SECRET}')") == SECRET


def test_an_output_that_the_run_holds_as_secure_stays_so_without_its_policy(factory, builder):
    mock(factory, "vault", value=SECRET)
    run = run_pipeline(
        pipeline(factory, activity("Vault", "WebActivity"), wait("End", after="Vault"))
    )
    run.activities.filter(name="Vault").update(secure_output=True)
    assert "not shown" in builder("End").says("@activity('Vault').output.value")


def test_a_draft_goes_by_its_debug_run_also_after_one_activity_ran_again(factory, builder):
    author = Author(factory)
    mock(factory, "find", firstRow={"mark": 7})
    keep = put("Keep", "mark", "@string(body('Find').firstRow.mark)", "Find")
    steps = activity("Find", "WebActivity", url="http://127.0.0.1:1", method="GET"), keep
    author.pipeline(*steps, wait("End", after="Keep"), variables={"mark": {"type": "String"}})
    both = "@{body('Find').firstRow.mark} @{variables('mark')}"
    for where in ({}, {"only": "End"}):
        author.debug(**where)
        assert builder("End").value(both) == "7 7"
