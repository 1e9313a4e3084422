"""Tests of the factory in test_plugin.py, which runs them."""

from datetime import timedelta

import pytest

from factory.testing import Fail, Response, SandboxError


@pytest.mark.headrace(now="2030-01-01")
def test_a_sequence_answers_retries(headrace):
    headrace.mock("Ask", [Fail("busy"), Fail("busy"), {"left": 0}])
    run = headrace.run("main")
    assert [each.error for each in run.all("Ask")] == ["busy", "busy", ""]
    assert [child.pipeline for child in run.children] == ["order"]
    assert run.end - run.start == timedelta(days=1, minutes=20)
    assert headrace.now.isoformat() == "2030-01-02T00:20:00+00:00"


def test_a_function_answers_an_address(headrace):
    mock = headrace.mock_http("https://stock.example/*", lambda asked: {"left": len(asked.url)})
    run = headrace.run("main", {"item": "oats"})
    assert [each.url for each in mock.calls] == ["https://stock.example/items/oats"]
    assert (run["Ask"].output["left"], run["Choose"].branch) == (32, "true")


def test_a_status_fails_the_real_activity(headrace):
    mock = headrace.mock_http("https://stock.example/*", Response("down", 503))
    assert "down" in headrace.run("main", expect="Failed").error
    assert len(mock.calls) == 3


def test_an_address_that_is_not_mocked_is_not_called(headrace):
    headrace.mock_http("https://other.example/*")
    assert "was not contacted" in headrace.run("main", expect="Failed").error


def test_one_activity_runs_alone(headrace):
    assert headrace.run_activity("Choose", outputs={"Ask": {"left": 3}}).branch == "true"


def test_an_assertion_in_a_mock_fails_the_test(headrace):
    def answer(given):
        assert given["method"] == "POST"

    headrace.mock("Ask", answer)
    with pytest.raises(AssertionError, match="POST"):
        headrace.run("main", expect=None)


@pytest.mark.parametrize("turn", range(2))
def test_each_sandbox_is_fresh(headrace, turn):
    assert headrace.files() == headrace.runs() == []
    headrace.write("lake/in/a.csv", "id")
    headrace.run("order")


def test_mistakes_are_named(headrace):
    with pytest.raises(SandboxError, match="Aks"):
        headrace.mock("Aks")
    with pytest.raises(SandboxError, match="itme"):
        headrace.run("main", {"itme": "rye"})
    with pytest.raises(SandboxError, match="cannot go back"):
        headrace.advance("2001-01-01")
    headrace.mock("Ask", {"left": 3})
    with pytest.raises(KeyError, match="no activity 'Aks'"):
        assert "Aks" not in headrace.run("main", expect=None)
