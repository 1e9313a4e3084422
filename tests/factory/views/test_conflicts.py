"""Two people edit one thing."""

import json

import pytest

from factory.catalog import factories, mocks
from tests.support.build import pipeline, wait
from tests.support.pages import HTMX, text, texts, tree

SHOP = "/factories/shop/"
MOCK = f"{SHOP}pipelines/main/mock/?name=first"
GLOBALS = f"{SHOP}settings/global-parameters/"


def form_of(response, **typed):
    [form] = tree(response).xpath("//form[@id='pane-form']")
    return {name: value or "" for name, value in form.fields.items()} | typed


def declared(value, kind="string"):
    return json.dumps({"env": {"type": kind, "value": value}})


@pytest.mark.parametrize("existed", [True, False])
def test_a_mock_is_replaced_only_knowingly(factory, editor, existed):
    pipeline(factory, wait("first"))
    if existed:
        mocks.save(factory, "main", "first", {"output": {"rows": 1}})
    opened = form_of(editor.get(MOCK), seconds="5")
    mocks.save(factory, "main", "first", {"output": {"rows": 2, "password": "hunter22"}})

    assert "someone else changed" in text(editor.post(MOCK, opened | {"drop": 1}))
    warned = editor.post(MOCK, opened)
    assert '- "rows": 2' in text(warned)
    assert "hunter22" not in warned.text
    typo = editor.post(MOCK, form_of(warned, output="{"))
    assert "Replace their version" in text(typo)
    assert factory.mocks.get().output["rows"] == 2
    editor.post(MOCK, form_of(typo, output="{}"))
    assert mocks.outcome_of(factory.mocks.get()) == {"output": {}, "seconds": 5}


def test_a_removed_mock_does_not_come_back_unasked(factory, editor):
    pipeline(factory, wait("first"))
    mock = mocks.save(factory, "main", "first", {"output": {}})
    opened = form_of(editor.get(MOCK))
    mocks.delete(mock)
    editor.post(MOCK, opened | {"drop": 1})
    assert "someone deleted this mock" in text(editor.post(MOCK, opened))
    assert not factory.mocks.exists()


def test_global_parameters_are_replaced_only_knowingly(factory, editor):
    opened = form_of(editor.get(GLOBALS))
    editor.post(GLOBALS, opened | {"declared": declared("theirs")})
    warned = editor.post(GLOBALS, opened | {"declared": declared("mine")}, headers=HTMX)
    assert '- "value": "theirs" + "value": "mine"' in text(warned)
    assert texts(editor.get(f"{SHOP}settings/"), "//td") == ["env", "string", "theirs"]
    editor.post(GLOBALS, form_of(warned))
    assert texts(editor.get(f"{SHOP}settings/"), "//td") == ["env", "string", "mine"]


def test_a_typed_global_parameter_must_fit_its_type(factory, editor):
    refused = editor.post(GLOBALS, form_of(editor.get(GLOBALS), declared=declared("abc", "int")))
    assert "'env' must be a whole number" in text(refused)
    assert not factory.definitions.exists()

    factories.set_globals(factory, json.loads(declared("abc", "int")))
    assert editor.post(GLOBALS, form_of(editor.get(GLOBALS))).status_code == 302
