"""One activity runs again, on the outputs of the latest debug run."""

import pytest

from factory.errors import Refused
from runs.engine.rerun import forecast
from tests.runs.debugging.test_drafts import call, step
from tests.support.build import activity, azure_sql, script
from tests.support.engine import last

TEXT = {"v": {"type": "String"}}


def assign(name, value, after=()):
    return activity(name, "SetVariable", after, variableName="v", value=value)


def test_it_gets_outputs_and_variables_as_they_were_at_its_turn(author, probe):
    def draft(says):
        before = assign("Before", "@activity('A').output.id", "A")
        rest = [step("X", "Before", says=says), assign("After", "late", "X"), step("Z", "After")]
        author.pipeline(step("A", id="@guid()"), before, *rest, variables=TEXT)

    draft("first")
    guid = last(author.debug(), "A").output["id"]
    draft("@concat(variables('v'), '/', activity('A').output.id)")

    for _ in range(2):
        run = author.debug(only="X")
        assert last(run, "X").output == {"says": f"{guid}/{guid}"}
    assert (probe.names, last(run, "A").reused) == (["A", "X", "Z", "X", "X"], True)


def test_inside_a_loop_it_runs_for_each_item(author, probe):
    body = [step("Read", n="@item()"), step("X", "Read", n="@activity('Read').output.n")]
    author.pipeline(activity("Each", "ForEach", items="@createArray(1, 2)", activities=body))
    author.debug()
    probe.calls.clear()

    author.debug(only="X")
    assert probe.calls == [("X", {"n": 1}), ("X", {"n": 2})]


def test_what_follows_an_activity_that_ran_again_is_stale_and_what_is_beside_it_is_not(
    author, probe
):
    author.pipeline(step("A"), step("B", "A"), step("C", "B"), step("P"), step("Q", "P"))
    author.debug()
    probe.calls.clear()
    author.debug(only="A")
    author.debug(only="Q")

    with pytest.raises(Refused, match="no result of 'B'"):
        author.debug(only="C")
    author.debug(only="B")
    author.debug(only="C")
    assert probe.names == ["A", "Q", "B", "C"]


@pytest.mark.parametrize(
    ("edited", "reason"),
    [
        ([step("A", n=2), step("X", "A")], "'A' would now do something else"),
        ([step("A", n=1), step("New", "A"), step("X", "New")], "no result of 'New'"),
        ([step("A", n=1), step("X", {"A": "Failed"})], "would not come to 'X'"),
        (
            [step("A", n=1), assign("Set", "y"), step("X", "A", v="@variables('v')")],
            "a variable that 'Set' may set first",
        ),
    ],
)
def test_outputs_that_cannot_serve_are_refused(author, probe, edited, reason):
    author.pipeline(step("A", n=1), step("X", "A"), variables=TEXT)
    author.debug()
    author.pipeline(*edited, variables=TEXT)

    with pytest.raises(Refused, match=reason):
        author.debug(only="X")
    assert probe.names == ["A", "X"]


def test_an_edit_of_what_an_earlier_activity_uses_is_refused(author, probe):
    author.draft("linkedService", "db", **azure_sql())
    author.pipeline(script("Read", "SELECT 1 AS n"), name="kid")
    author.pipeline(call("kid"), step("X", "Call"))
    author.debug()
    assert not author.debug(only="X").children.exists()

    author.draft("linkedService", "db", **azure_sql("other"))
    with pytest.raises(Refused, match="that 'Call' uses has changed"):
        author.debug(only="X")


def test_the_engine_repeats_nothing_that_a_hurried_check_has_missed(author, probe, monkeypatch):
    author.pipeline(step("First"), step("A", "First", n=1), step("X", {"A": "Completed"}))
    author.debug()
    author.pipeline(step("First"), step("A", "First", n=2), step("X", {"A": "Completed"}))
    monkeypatch.setattr(forecast, "SECONDS", -1)

    run = author.debug(only="X")
    assert (run.status, run.error_code) == ("Failed", "NoEarlierResult")
    assert probe.names == ["First", "A", "X"]


def test_it_needs_a_run_that_has_ended(author, probe):
    author.pipeline(step("X"))
    with pytest.raises(Refused, match="no debug run"):
        author.request(only="X").cautions()
    author.request().start({})
    with pytest.raises(Refused, match="has not ended"):
        author.request(only="X").cautions()
