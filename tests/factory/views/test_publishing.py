"""Drafts change nothing until they are published, and never overwrite others unasked."""

import json

import pytest

from factory.authoring.merging import merged
from factory.catalog import definitions
from factory.errors import Refused
from factory.models import Draft
from tests.factory.views.test_canvas import do, drawn
from tests.support.access import client_for
from tests.support.authoring import PUBLISH, JsonView, form_in, publish
from tests.support.build import activity, pipeline, reference, wait
from tests.support.pages import text, texts, toast, tree
from triggers import lifecycle

MAIN = "?kind=pipeline&name=main"


def stored(factory, name="main"):
    return json.dumps(factory.definitions.named("pipeline", name).document)


def begin(client, name):
    client.post("/factories/shop/new/pipelines/", {"name": name})
    return JsonView(client, f"/factories/shop/pipelines/{name}/json/")


def calling(name, child):
    call = activity("call", "ExecutePipeline", pipeline=reference("Pipeline", child))
    return {"name": name, "properties": {"activities": [call]}}


def test_publishing_shows_the_diff_and_ends_the_draft(factory, editor):
    pipeline(factory, wait("first"))
    JsonView(editor).replace("first", "mine")
    pane = editor.get(PUBLISH)
    assert '- "name": "first", + "name": "mine",' in text(pane)
    assert "first" in stored(factory)
    assert editor.post(PUBLISH, form_in(pane)).status_code == 302
    assert "mine" in stored(factory)
    assert not Draft.objects.exists()
    assert "Nothing to publish" in text(editor.post(PUBLISH, form_in(pane)))


def test_a_yes_holds_only_for_the_diff_that_was_shown(factory, editor):
    pipeline(factory, wait("first"))
    view = JsonView(editor)
    view.replace("first", "mine")
    pane = editor.get(PUBLISH)
    view.replace("mine", "later")
    assert "not the one that you saw" in text(editor.post(PUBLISH, form_in(pane)))
    assert "first" in stored(factory)
    assert "later" in str(Draft.objects.get().document)


def test_a_draft_brings_what_belongs_with_it_and_leaves_the_rest(factory, editor):
    begin(editor, "child")
    begin(editor, "apart")
    begin(editor, "main").type(calling("main", "child"))
    alone = editor.post(PUBLISH, {"draft": "pipeline/main", "preview": 1})
    assert "uses the pipeline child, which is only a draft" in text(alone)
    publish(editor, MAIN)
    assert sorted(each.name for each in factory.definitions.all()) == ["child", "main"]
    assert texts(
        editor.get("/factories/shop/pipelines/"), "//*[@id='drafts']//a[@class='strong']"
    ) == ["apart"]


def test_one_error_keeps_all_back(factory, editor):
    begin(editor, "good")
    begin(editor, "main").type({"name": "main", "properties": {"concurrency": 0}})
    answer = publish(editor)
    assert (
        tree(answer)
        .xpath("//*[@class='notice bad']//a/@href")[0]
        .endswith("/edit/?field=properties.concurrency")
    )
    assert not factory.definitions.exists()


@pytest.mark.parametrize("fate", ["changed", "deleted", "created"])
def test_their_version_is_replaced_only_knowingly(factory, editor, fate):
    if fate == "created":
        begin(editor, "main").type({"name": "main", "properties": {"description": "mine"}})
    else:
        pipeline(factory, wait("first"))
        JsonView(editor).replace("first", "mine")
    theirs = pipeline(factory, wait("theirs"))
    if fate == "deleted":
        definitions.delete(theirs)
    pane = publish(editor)
    assert f"{fate} main" in text(pane)
    assert fate == "deleted" or "theirs" in stored(factory)

    knowing = form_in(pane) | {"replace": tree(pane).xpath("//*[@name='replace']/@value")}
    agreed = form_in(editor.post(PUBLISH, knowing))
    pipeline(factory, wait("third"))
    pane = editor.post(PUBLISH, agreed)
    assert "third" in stored(factory)

    knowing = form_in(pane) | {"replace": tree(pane).xpath("//*[@name='replace']/@value")}
    editor.post(PUBLISH, form_in(editor.post(PUBLISH, knowing)))
    assert "mine" in stored(factory)


def test_two_peoples_changes_are_brought_together(factory, editor):
    pipeline(factory, wait("a"), wait("b"))
    other = client_for("admin")
    do(other, "remove", names="a")
    do(editor, "add", type="Wait", source="b")
    publish(other)
    assert drawn(do(editor, "update")) == ["b", "Wait1"]
    assert "admin changed main" in text(do(editor, "undo"))
    do(editor, "redo")
    assert publish(editor).status_code == 302
    assert '"a"' not in stored(factory)


def test_changes_to_one_value_are_not_merged(factory, editor):
    pipeline(factory, wait("a"))
    do(editor, "remove", names="a")
    pipeline(factory, wait("a") | {"description": "theirs"})
    assert "You both changed properties.activities.a" in toast(do(editor, "update"))


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "result"),
    [
        ({"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 1, "c": 3}, {"a": 2, "c": 3}),
        ({"a": 1}, {"a": True}, {"a": 1}, {"a": True}),
        ({}, {"p": {"x": 1}}, {"p": {"y": 2}}, {"p": {"y": 2, "x": 1}}),
        ({"a": [1]}, {"a": [1, 2]}, {"a": [0, 1]}, None),
        ({"a": None}, {}, {"a": 0}, None),
    ],
)
def test_merging(base, mine, theirs, result):
    if result is None:
        with pytest.raises(Refused, match="both changed a"):
            merged(base, mine, theirs)
    else:
        assert json.dumps(merged(base, mine, theirs)) == json.dumps(result)


def test_the_pane_names_the_started_trigger_that_will_run_the_change(factory, editor):
    pipeline(factory, wait("first"), name="child")
    definitions.save(factory, "pipeline", "main", calling("main", "child"))
    recurrence = {"frequency": "Day", "interval": 1, "startTime": "2020-01-01T00:00:00Z"}
    definitions.save(
        factory,
        "trigger",
        "daily",
        {
            "properties": {
                "type": "ScheduleTrigger",
                "typeProperties": {"recurrence": recurrence},
                "pipelines": [{"pipelineReference": reference("Pipeline", "main")}],
            }
        },
    )
    JsonView(editor, "/factories/shop/pipelines/child/json/").replace("first", "mine")
    assert "daily runs main" not in text(editor.get(PUBLISH))
    lifecycle.start(lifecycle.find(factory, "daily"))
    assert "daily runs main" in text(editor.get(PUBLISH))


def test_discarding_leaves_what_is_published(factory, editor):
    pipeline(factory, wait("first"))
    JsonView(editor).replace("first", "mine")
    assert drawn(editor.post(f"/factories/shop/discard/{MAIN}", follow=True)) == ["first"]
