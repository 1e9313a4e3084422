import pytest

from runs.lifecycle import create_run
from tests.support.build import activity, define, reference
from tests.support.engine import settle
from tests.support.pages import text, texts, tree
from tests.triggers.chaining.support import chain, upstream
from tests.triggers.support import link, load, schedule
from triggers.views.map import page

MAP = "/factories/shop/map/"


def nodes(client, **query):
    return sorted(texts(client.get(MAP, query), "//a[contains(@class, 'node')]/title"))


def names(client, **query):
    return [each.split()[1].rstrip(":") for each in nodes(client, **query)]


@pytest.fixture
def shop(factory, clock):
    """`a` has succeeded. `b` has failed in its child, and so holds up the report."""
    child = reference("Pipeline", "child")
    call = activity(
        "Call", "ExecutePipeline", pipeline=child, parameters={"seconds": -1}, waitOnCompletion=True
    )
    pipelines = {
        "a": upstream(),
        "b": upstream(activities=[call]),
        "child": upstream(),
        "report": upstream(),
    }
    load(
        factory,
        {"triggers": {"after": {"started": True}}},
        pipeline=pipelines,
        trigger={"after": chain("a", "b")},
    )
    schedule(factory, link("b"), name="nightly")
    for name in "ab":
        create_run(factory.definitions.named("pipeline", name), {"day": "1"})
    settle()
    for name in ("raw", "clean", "unused"):
        define(factory, "dataset", name)
    raw, clean = (reference("Dataset", name) for name in ("raw", "clean"))
    steps = [
        activity("Look", "Lookup", dataset=clean),
        activity("Copy", "Copy", inputs=[raw], outputs=[clean]),
    ]
    define(factory, "pipeline", "child", activities=steps)
    return factory


def test_it_shows_what_a_failure_holds_up(shop, operator):
    assert nodes(operator) == [
        "Dataset clean: Failed, in child",
        "Dataset raw",
        "Pipeline a: Succeeded",
        "Pipeline b: Failed",
        "Pipeline child: Failed",
        "Pipeline report",
        "Trigger after: Waiting, 1 held up",
        "Trigger nightly: Stopped",
    ]
    assert len(tree(operator.get(MAP)).xpath("//path[@marker-end]")) == 7


@pytest.mark.parametrize(
    ("around", "side", "expected"),
    [
        ("pipeline:A", "both", "a report after"),
        ("pipeline:child", "down", "clean b child report after"),
        ("pipeline:child", "up", "clean raw b child nightly"),
        ("dataset:unused", "", "unused"),
    ],
)
def test_narrowing(shop, operator, around, side, expected):
    assert names(operator, around=around, side=side) == expected.split()


def test_a_failed_window_holds_up_its_dependant(bad_hour, operator):
    assert nodes(operator)[1:] == [
        "Trigger daily: Waiting, 1 held up",
        "Trigger hourly: Failed, 1 window",
    ]


def test_a_large_factory_is_cut_short_and_says_so(shop, operator, monkeypatch):
    monkeypatch.setattr(page, "MOST_NODES", 3)
    assert "5 more are not drawn" in text(operator.get(MAP))
    assert operator.get(MAP, {"around": "pipeline:absent"}).status_code == 404


def test_a_dataset_has_a_box_for_each_place_and_shows_no_secret(factory, operator):
    define(factory, "dataset", "any", parameters={"pin": {"type": "SecureString"}})
    for name, read, written in (
        ("one", "raw", "clean"),
        ("two", "clean", "out"),
        ("far", "x", "y"),
    ):
        ends = [
            [reference("Dataset", "any", folder=each, file="@guid()", pin="hush-hush")]
            for each in (read, written)
        ]
        define(
            factory,
            "pipeline",
            name,
            activities=[activity("Copy", "Copy", inputs=ends[0], outputs=ends[1])],
        )
    found = nodes(operator, around="pipeline:one", side="down")
    assert [each.partition("/")[0] for each in found] == [
        "Dataset any (clean",
        "Dataset any (out",
        "Pipeline one",
        "Pipeline two",
    ]
    assert len(nodes(operator, around="dataset:any")) == 8
    assert "hush" not in operator.get(MAP).text
