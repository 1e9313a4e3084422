import json

import pytest

from factory.catalog import definitions
from factory.views.definitions import SLUGS
from tests.support import starters
from tests.support.access import client_for
from tests.support.build import activity, define, pipeline, reference, wait
from tests.support.pages import HTMX, text, texts, tree

MAIN = "/factories/shop/pipelines/main/json/"
NEW = "/factories/shop/new/pipelines/"


def fields(response):
    form = tree(response).get_element_by_id("editor").fields
    return {"text": form["text"], "etag": form["etag"] or ""}


def edited(form, old, new):
    assert old in form["text"]
    return {**form, "text": form["text"].replace(old, new)}


def stored(factory, kind="pipeline", name="main"):
    return json.dumps(factory.definitions.named(kind, name).document)


def test_every_starter_saves_without_a_problem(factory, editor):
    for kind, slug in SLUGS.items():
        for title in starters.of(kind):
            url = f"/factories/shop/new/{slug}/"
            assert editor.post(url, fields(editor.get(url, {"template": title}))).status_code == 302
    assert factory.definitions.count() == 12
    for each in factory.definitions.all():
        assert definitions.check(factory, each.kind, each.name, each.document) == []


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ('{\n"name": "a"\n"properties": {}}', "Error on line 3"),
        ("[]", "must be a JSON object"),
        ("", "is not valid JSON"),
        ('{"properties": {}}', "name: is required"),
        ('{"name": "a/b", "properties": {}}', "must not hold /"),
        ('{"name": "MAIN", "properties": {}}', "is taken"),
        ('{"name": "a", "properties": {\n"concurrency": 0}}', "line 2properties.concurrency"),
    ],
)
def test_errors_are_shown_and_the_text_is_kept(factory, editor, typed, problem):
    pipeline(factory)
    response = editor.post(NEW, {"text": typed})
    assert problem in texts(response, "//*[@id='problems']")[0]
    assert fields(response)["text"].strip() == typed
    assert factory.definitions.count() == 1


def test_checking_stores_nothing(factory, editor):
    response = editor.post(NEW, {**fields(editor.get(NEW)), "check": 1}, headers=HTMX)
    assert text(response) == "No problems found"
    assert not factory.definitions.exists()


def test_a_second_editor_is_warned_and_can_then_replace(factory, editor):
    pipeline(factory, wait("first"))
    opened = fields(editor.get(MAIN))
    editor.post(MAIN, edited(opened, "first", "theirs"))

    warned = editor.post(MAIN, edited(opened, "first", "mine"))
    assert "someone else changed" in text(warned)
    assert '- "name": "theirs"' in text(warned)
    assert "theirs" in stored(factory)

    editor.post(MAIN, fields(warned))
    assert "mine" in stored(factory)


def test_text_survives_a_deletion_meanwhile(factory, editor):
    main = pipeline(factory, wait("first"))
    opened = fields(editor.get(MAIN))
    definitions.delete(main)
    warned = editor.post(MAIN, opened)
    assert "someone deleted" in text(warned)
    editor.post(MAIN, fields(warned))
    assert "first" in stored(factory)


def test_secrets_are_hidden_and_kept(factory, editor):
    settings = {"connectionString": "Server=old;Password=hunter22"}
    define(factory, "linkedService", "db", type="AzureSqlDatabase", typeProperties=settings)
    url = "/factories/shop/linked-services/db/json/"
    opened = editor.get(url)
    assert "hunter22" not in opened.text
    assert (
        editor.post(url, edited(fields(opened), '"type"', '"description": "d", "type"')).status_code
        == 302
    )
    assert "hunter22" in stored(factory, "linkedService", "db")


def test_a_viewer_reads_but_cannot_save(factory):
    pipeline(factory, wait("first"))
    viewer = client_for("viewer")
    assert viewer.post(MAIN, edited(fields(viewer.get(MAIN)), "first", "x")).status_code == 403


def test_only_what_nothing_uses_is_deleted(factory, editor):
    pipeline(factory, name="child")
    pipeline(factory, activity("call", "ExecutePipeline", pipeline=reference("Pipeline", "child")))
    refused = editor.post("/factories/shop/pipelines/child/delete/", headers=HTMX)
    assert "Not deleted" in text(refused)
    editor.post("/factories/shop/pipelines/main/delete/")
    assert [each.name for each in factory.definitions.all()] == ["child"]
