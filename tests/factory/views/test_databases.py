"""A sandbox's databases, what its pipelines need, and its reset."""

import pyarrow
import pytest
from django.conf import settings
from pyarrow import parquet

from factory.catalog import definitions
from tests.support.access import client_for
from tests.support.build import azure_sql, script
from tests.support.engine import run_pipeline
from tests.support.pages import HTMX, text, texts, toast

DATABASES, RESET = "/factories/shop/databases/", "/factories/shop/reset/"


@pytest.fixture(autouse=True)
def service(factory):
    save(factory, "linkedService", "db", azure_sql())


def save(factory, kind, name, properties):
    definitions.save(factory, kind, name, {"name": name, "properties": properties})
    return factory.definitions.named(kind, name)


def test_a_query_shows_its_rows_as_text_and_the_tables(editor):
    page = editor.post(DATABASES, {"sql": "SELECT '<b>' AS [<i>] INTO t; SELECT * FROM t"})
    assert texts(page, "//td")[:3] == ["<b>", "t", "1"]
    assert "<i>" in texts(page, "//th")


def test_a_long_result_is_cut_and_an_error_is_shown(editor):
    many = "SELECT value FROM GENERATE_SERIES(1, 500)"
    assert "The first 200 rows" in text(editor.post(DATABASES, {"sql": many}))
    assert "Divide by zero" in text(editor.post(DATABASES, {"sql": "SELECT 1 / 0"}))
    said = text(editor.post(DATABASES, {"sql": "SELECT 1 AS a INTO kept\nSELECT 1 / 0"}))
    assert "Line 2: Divide by zero error encountered. What other statements committed" in said


def test_the_databases_that_parameters_chose_are_listed(factory, editor):
    varied = azure_sql("@{linkedService().db}", parameters={"db": {"type": "String"}})
    save(factory, "linkedService", "varied", varied)
    activities = [script("Make", "SELECT 1 AS id INTO shelf", "varied", db="north")]
    run_pipeline(save(factory, "pipeline", "main", {"activities": activities}))
    assert "shelf" in text(editor.get(DATABASES, {"database": "varied@north"}))
    assert "shelf" not in text(editor.get(DATABASES, {"database": "db"}))
    assert editor.get(DATABASES, {"database": "../db"}).status_code == 404


def test_a_pipeline_says_what_it_needs(factory, editor):
    save(factory, "pipeline", "main", {"activities": [script("Ask", "SELECT * FROM stage.t")]})
    assert "The table stage.t in db" in text(editor.get("/factories/shop/pipelines/main/"))


def test_a_reset_empties_files_and_databases(editor):
    (file := settings.STORAGE_ROOT / "shop/lake/in/a.csv").parent.mkdir(parents=True)
    file.write_text("id\n<7>")
    assert "<7>" in text(editor.get("/factories/shop/files/preview/", {"path": "lake/in/a.csv"}))
    editor.post(DATABASES, {"sql": "CREATE TABLE t (id int)"})
    assert "was reset" in str(toast(editor.post(RESET, headers=HTMX)))
    assert "No tables yet" in text(editor.get(DATABASES))
    assert not file.exists()


def test_a_parquet_file_is_previewed_with_all_its_digits(editor):
    (file := settings.STORAGE_ROOT / "shop/lake/in/a.parquet").parent.mkdir(parents=True)
    parquet.write_table(pyarrow.table({"at": pyarrow.array([1], pyarrow.timestamp("ns"))}), file)
    page = editor.get("/factories/shop/files/preview/", {"path": "lake/in/a.parquet"})
    assert texts(page, "//td") == ["1970-01-01 00:00:00.000000001"]


def test_they_are_for_editors_and_for_sandboxes(factory, editor):
    editor.post(DATABASES, {"sql": "CREATE TABLE t (id int)"})
    viewer = client_for("viewer")
    assert viewer.get(DATABASES).status_code == viewer.post(RESET).status_code == 403
    factory.sandbox = False
    factory.save()
    assert editor.get(DATABASES).status_code == 404
    editor.post(RESET)
    assert (settings.DATABASES_ROOT / "shop/db.sqlite3").exists()
