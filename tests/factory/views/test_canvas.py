"""The canvas's gestures, through their route."""

import json

import pytest

from factory.authoring.drafts import Drafts
from factory.catalog import definitions, factories
from factory.models import Draft
from tests.support.access import client_for
from tests.support.authoring import JsonView
from tests.support.build import activity, pipeline, wait
from tests.support.pages import HTMX, text, texts, toast, tree

EDIT = "/factories/shop/pipelines/main/edit/"
INNER = "properties.activities[0].typeProperties"


def do(client, gesture, body="", url=EDIT, **values):
    return client.post(f"{url}gesture/?body={body}", {"gesture": gesture, **values}, headers=HTMX)


def activities():
    return Draft.objects.get().document["properties"]["activities"]


def after(name, *conditions):
    return {"activity": name, "dependencyConditions": list(conditions)}


def drawn(response):
    return tree(response).xpath("//*[@id='board']/div/@data-name")


def test_added_activities_are_numbered_linked_and_selected(factory, editor):
    before = pipeline(factory, wait("wait1")).document
    do(editor, "add", type="Wait")
    answer = do(editor, "add", type="Wait", source="Wait2")
    assert drawn(answer) == ["wait1", "Wait2", "Wait3"]
    assert tree(answer).xpath("//*[@data-chosen]/@data-name") == ["Wait3"]
    assert activities()[2]["dependsOn"] == [after("Wait2", "Succeeded")]
    assert factory.definitions.get().document == before


def test_a_link_gains_changes_and_loses_conditions(factory, editor):
    odd = {"DependsOn": [{"Activity": "A", "note": 1}]}
    pipeline(factory, wait("a"), {"name": "b", "type": "Other", **odd})
    ends = {"source": "a", "target": "b"}
    do(editor, "link", **ends, on="Failed")
    do(editor, "link", **ends, on="Skipped", off="Succeeded")
    assert activities()[1]["DependsOn"] == [
        {"Activity": "A", "note": 1, "dependencyConditions": ["Failed", "Skipped"]}
    ]
    do(editor, "link", **ends, off="Failed")
    do(editor, "link", **ends, off="Skipped")
    assert activities()[1]["DependsOn"] == []


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [("b", "a", "circle"), ("a", "a", "circle"), ("inner", "a", "beside it"), ("x", "a", "no act")],
)
def test_a_link_that_cannot_run_is_refused(factory, editor, source, target, reason):
    loop = activity("loop", "ForEach", items=[1], activities=[wait("inner")])
    pipeline(factory, wait("a"), wait("b") | {"dependsOn": [after("a", "Succeeded")]}, loop)
    assert reason in toast(do(editor, "link", source=source, target=target, on="Failed"))
    assert not Draft.objects.exists()


def test_deleting_takes_its_links_and_undo_brings_both_back(factory, editor):
    stored = pipeline(factory, wait("a"), wait("b") | {"dependsOn": [after("A", "Failed")]})
    do(editor, "remove", names="a")
    assert [(each["name"], each["dependsOn"]) for each in activities()] == [("b", [])]
    assert texts(do(editor, "undo"), "//*[@id='draft-status']") == ["Published"]
    assert json.dumps(Draft.objects.get().document) == json.dumps(stored.document)
    assert drawn(do(editor, "redo")) == ["b"]
    do(editor, "undo")
    do(editor, "add", type="Wait")
    assert drawn(do(editor, "redo")) == ["a", "b", "Wait1"]


def test_undo_keeps_a_bounded_number_of_steps(factory, editor, monkeypatch):
    monkeypatch.setattr("factory.authoring.steps.KEPT", 2)
    pipeline(factory)
    for _ in range(4):
        do(editor, "add", type="Wait")
    for _ in range(4):
        do(editor, "undo")
    assert len(activities()) == 2


def test_a_repeated_request_counts_once(factory, editor):
    pipeline(factory)
    for request in ("1", "1", "2"):
        do(editor, "add", type="Wait", request=request)
    assert len(activities()) == 2


def test_deactivating_twice_leaves_no_trace(factory, editor):
    pipeline(factory, wait("a"))
    do(editor, "switch", names="a")
    assert (activities()[0]["state"], activities()[0]["onInactiveMarkAs"]) == (
        "Inactive",
        "Succeeded",
    )
    do(editor, "switch", names="a")
    assert not Draft.objects.get().is_changed


def test_a_container_is_entered_and_offers_what_azure_allows_in_it(factory, editor):
    pipeline(factory, activity("if", "IfCondition", expression="@true"))
    answer = do(editor, "add", f"{INNER}.ifFalseActivities", type="Wait")
    assert texts(answer, "//*[@id='trail']/button") == ["main", "if: False"]
    assert activities()[0]["typeProperties"]["ifFalseActivities"][0]["name"] == "Wait1"
    offered = tree(answer).xpath("//@data-add")
    assert "Copy" in offered
    assert not {"ForEach", "Switch"} & set(offered)
    assert drawn(editor.get(EDIT, {"activity": "wait1"})) == ["Wait1"]
    assert "no longer there" in toast(do(editor, "add", f"{INNER}.activities", type="Wait"))


def test_pasted_activities_use_each_other_and_keep_their_secrets(factory, editor):
    signed = {"type": "Basic", "password": {"type": "SecureString", "value": "hunter22"}}
    first = activity("get", "WebActivity", url="http://x", method="GET", authentication=signed)
    second = activity("put", "WebActivity", url="@activity('get').output.next", method="GET")
    first["dependsOn"], second["dependsOn"] = [after("a", "Failed")], [after("get", "Succeeded")]
    pipeline(factory, wait("a"), first, second)
    clip = do(editor, "copy", names=["get", "put"]).json()["clip"]
    answer = do(editor, "paste", clip=clip)
    assert "hunter22" not in clip + answer.text
    get, put = activities()[3:]
    assert (get["dependsOn"], put["dependsOn"]) == ([], [after("get_copy1", "Succeeded")])
    assert put["typeProperties"]["url"] == "@activity('get_copy1').output.next"
    assert get["typeProperties"]["authentication"] == signed

    pipeline(factories.create("other"))
    elsewhere = EDIT.replace("shop", "other")
    assert "nothing to paste" in toast(do(editor, "paste", url=elsewhere, clip=clip))
    assert "nothing to paste" in toast(do(editor, "paste", clip="é"))


@pytest.mark.parametrize(
    "properties",
    [
        {"activities": 5},
        {"activities": [5, {}, {"name": 5, "type": [], "dependsOn": [5, {"activity": 5}]}]},
        {"activities": [wait("a") | {"dependsOn": [after("a", "Failed", "nonsense")]}, wait("A")]},
        {"activities": [{"name": "s", "type": "switch", "typeProperties": {"cases": [5, {}]}}]},
        {"activities": [{"name": "<b>", "type": "ForEach", "typeProperties": []}]},
    ],
)
def test_whatever_was_typed_as_json_is_drawn_with_its_problems(factory, editor, properties):
    pipeline(factory)
    JsonView(editor).type({"name": "main", "properties": properties})
    assert tree(editor.get(EDIT)).xpath("//a[@class='problem error']")
    assert do(editor, "add", type="Wait").status_code in (200, 204)


def test_a_problem_leads_into_its_container(factory, editor):
    pipeline(factory, activity("loop", "ForEach", items=[1], activities=[wait("inner")]))
    do(editor, "add", f"{INNER}.activities", type="WebActivity")
    [link] = tree(editor.get(EDIT)).xpath("//a[@class='problem error']/@href")
    assert tree(editor.get(EDIT + link)).xpath("//*[@data-chosen]/@data-name") == ["Web1"]


def test_each_user_has_their_own_draft_and_hears_of_the_other(factory, editor):
    pipeline(factory, wait("a"))
    do(editor, "remove", names="a")
    page = client_for("admin").get(EDIT)
    assert drawn(page) == ["a"]
    assert "editor also has a draft" in text(page)
    assert client_for("operator").get(EDIT).url.endswith("/json/")


def test_a_draft_with_no_change_follows_what_is_published(factory, editor):
    pipeline(factory, wait("a"))
    do(editor, "remove", names="a")
    do(editor, "undo")
    pipeline(factory, wait("theirs"))
    assert drawn(do(editor, "redo")) == ["theirs"]
    user = Draft.objects.get().user
    definitions.delete(factory.definitions.get())
    assert Drafts(factory, user).names("pipeline") == []


def test_nothing_is_added_to_the_case_that_took_the_place_of_the_one_shown(factory, editor):
    cases = [{"value": "two", "activities": []}]
    pipeline(factory, activity("Pick", "Switch", on="@'x'", cases=cases))
    body = f"{INNER}.cases[0].activities"
    do(editor, "add", f"{body}&within=Pick: Case one", type="Wait")
    assert not Draft.objects.exists()
    assert drawn(do(editor, "add", f"{body}&within=Pick: Case two", type="Wait")) == ["Wait1"]
