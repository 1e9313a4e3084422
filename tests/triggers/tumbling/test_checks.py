import pytest

from factory.definitions.siblings import Siblings
from tests.triggers.tumbling.documents import START, on, on_itself, rerunning, tumbling
from triggers.catalog import TriggerHandler


def problems(properties, **others):
    triggers = [{"name": name, "properties": each} for name, each in others.items()]
    document = {"name": "this", "properties": properties}
    return list(TriggerHandler().check("this", document, Siblings.of(trigger=triggers)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"frequency": "Day"}, "frequency: must be Minute, Hour or Month"),
        ({"interval": 0}, "interval: must be greater than or equal to 1"),
        ({"interval": True}, "interval: must be a whole number"),
        ({"interval": 1.5}, "interval: must be a whole number"),
        ({"startTime": None}, "startTime: is required"),
        ({"startTime": "1 June"}, "startTime: must be an ISO 8601 time"),
        ({"endTime": "2027-05-01T00:00:00Z"}, "endTime: must not be earlier"),
        ({"maxConcurrency": 51}, "maxConcurrency: must be less than or equal to 50"),
        ({"maxConcurrency": None}, "maxConcurrency: is required"),
        ({"delay": "-00:01:00"}, "delay: must not be negative"),
        ({"retryPolicy": {"count": -1}}, "retryPolicy.count"),
        ({"dependsOn": [on_itself("01:00:00")]}, "offset: must be negative"),
        ({"dependsOn": [on_itself(None)]}, "offset: must be negative"),
        ({"dependsOn": [on_itself("-00:30:00")]}, "makes each window wait for itself"),
        ({"dependsOn": [on("other", size="00:00:00")]}, "size: must be longer"),
        ({"dependsOn": [on("other") | {"referenceTrigger": {}}]}, "referenceTrigger: is required"),
        ({"dependsOn": [on("THIS")]}, "Use a self-dependency"),
        ({"dependsOn": [on("nightly")]}, "must be a tumbling window trigger"),
    ],
)
def test_errors(change, words):
    (problem,) = problems(tumbling(**change), nightly={"type": "ScheduleTrigger"})
    assert problem.is_error
    assert words in str(problem)


@pytest.mark.parametrize(
    "change",
    [
        {"frequency": "Minute"},
        {"frequency": "monthly"},
        {"startTime": "2027-06-01T00:00:00"},
        {"endTime": "2027-06-01T00:30:00Z"},
        {"retryPolicy": {"intervalInSeconds": 1}},
        {"dependsOn": [on(name) for name in "abcdef"]},
    ],
)
def test_warnings(change):
    (problem,) = problems(tumbling(**change))
    assert not problem.is_error


def test_a_cycle_is_named_and_a_diamond_is_fine():
    a, b = tumbling(dependsOn=[on("B")]), tumbling(dependsOn=[on("this")])
    (problem,) = problems(tumbling(dependsOn=[on("a")]), a=a, b=b)
    assert "this -> a -> B -> this" in problem.message
    diamond = tumbling(interval="1", dependsOn=[on("a"), on("b"), on_itself()])
    assert problems(diamond, a=a, b=tumbling()) == []


def test_a_rerun_trigger_needs_a_range():
    (problem,) = problems(rerunning("hourly", START, START))
    assert "must be later than requestedStartTime" in problem.message
