"""A draft as text."""

import json

import pytest

from factory.catalog import definitions
from factory.models import Draft
from tests.factory.views.test_canvas import do
from tests.support.access import client_for
from tests.support.authoring import JsonView, publish
from tests.support.build import activity, define, pipeline, reference, wait
from tests.support.pages import HTMX, text, texts, toast

MAIN = "/factories/shop/pipelines/main/json/"


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ('{\n"name": "a"\n"properties": {}}', "Error on line 3"),
        ("[]", "must be a JSON object"),
        ("", "is not valid JSON"),
        ('{"name": "other", "properties": {}}', 'name: must be "main"'),
        ('{"name": "main", "properties": {\n"concurrency": 0}}', "line 2properties.concurrency"),
    ],
)
def test_errors_are_shown_and_the_text_is_kept(factory, editor, typed, problem):
    before = pipeline(factory).version_id
    assert problem in texts(JsonView(editor).type(typed), "//*[@id='problems']")[0]
    assert "".join(JsonView(editor).text.split()) == "".join(typed.split())
    publish(editor)
    assert factory.definitions.get().version_id == before


def test_the_canvas_does_not_drop_unfinished_text(factory, editor):
    pipeline(factory)
    JsonView(editor).type("{ half")
    assert "Mend it there" in toast(do(editor, "add", type="Wait"))
    do(editor, "undo")
    assert do(editor, "add", type="Wait").status_code == 200


def test_an_older_tab_does_not_overwrite_a_newer(factory, editor):
    pipeline(factory, wait("first"))
    older = JsonView(editor)
    do(editor, "add", type="Wait")
    assert "changed in another tab" in text(older.replace("first", "mine"))
    assert "Wait1" in JsonView(editor).text


def test_a_save_whose_answer_was_lost_can_be_repeated(factory, editor):
    pipeline(factory, wait("first"))
    view = JsonView(editor)
    stamp, typed = view.stamp, view.text.replace("first", "mine")
    view.type(typed, request="1")
    view.stamp = stamp
    assert "another tab" not in text(view.type(typed, request="1"))


def test_secrets_are_hidden_and_kept(factory, editor):
    settings = {"connectionString": "Server=old;Password=hunter22"}
    define(factory, "linkedService", "db", type="AzureSqlDatabase", typeProperties=settings)
    view = JsonView(editor, "/factories/shop/linked-services/db/json/")
    assert "hunter22" not in view.text
    assert "enter the secret" in text(view.replace("Password=", "Database="))
    assert "hunter22" not in view.replace("Database=", "User=me;Password=").text
    publish(editor)
    assert "User=me;Password=hunter22" in json.dumps(factory.definitions.get().document)


def test_a_draft_that_makes_a_parameter_plain_uncovers_no_argument(factory, editor):
    declared = {"properties": {"parameters": {"word": {"type": "SecureString"}}}}
    definitions.save(factory, "pipeline", "child", declared)
    child, given = reference("Pipeline", "child"), {"word": "hunter22"}
    pipeline(factory, activity("call", "ExecutePipeline", pipeline=child, parameters=given))
    JsonView(editor, MAIN.replace("main", "child")).replace("SecureString", "String")
    assert "hunter22" not in editor.get(MAIN).text


def test_a_viewer_reads_what_is_published(factory, editor):
    pipeline(factory, wait("first"))
    JsonView(editor).replace("first", "mine")
    viewer = client_for("viewer")
    assert "first" in text(viewer.get(MAIN))
    assert viewer.post(MAIN, {"text": "{}"}).status_code == 403


@pytest.mark.parametrize(("name", "reason"), [("MAIN", "already a"), ("a/b", "must not hold /")])
def test_a_new_pipeline_needs_a_free_name(factory, editor, name, reason):
    pipeline(factory)
    assert reason in text(editor.post("/factories/shop/new/pipelines/", {"name": name}))
    assert not Draft.objects.exists()


def test_only_what_nothing_uses_is_deleted(factory, editor):
    pipeline(factory, name="child")
    pipeline(factory, activity("call", "ExecutePipeline", pipeline=reference("Pipeline", "child")))
    refused = editor.post("/factories/shop/pipelines/child/delete/", headers=HTMX)
    assert "Not deleted" in text(refused)
    editor.post("/factories/shop/pipelines/main/delete/")
    assert [each.name for each in factory.definitions.all()] == ["child"]
