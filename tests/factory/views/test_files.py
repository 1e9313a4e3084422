"""The page for a sandbox's data files."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Barrier
from urllib.parse import quote

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from factory.access.models import AuditEntry
from factory.catalog import definitions, factories
from factory.connectors.files import sandbox
from factory.errors import Refused
from factory.views import files
from tests.support import starters
from tests.support.access import client_for
from tests.support.pages import HTMX, text, texts, toast, tree

FILES = "/factories/shop/files/"


@pytest.fixture
def folder(factory, settings, tmp_path):
    settings.STORAGE_ROOT = tmp_path / "storage"
    (settings.STORAGE_ROOT / "shop").mkdir(parents=True)
    return settings.STORAGE_ROOT / "shop"


def put(client, folder, *contents, **more):
    chosen = [SimpleUploadedFile(name, data) for name, data in contents]
    return client.post(
        f"{FILES}upload/", {"folder": folder, "chosen": chosen, **more}, headers=HTMX
    )


def remove(client, path):
    return client.post(f"{FILES}remove/?path={quote(path)}", headers=HTMX)


def listed(client, **query):
    return texts(client.get(FILES, query), "//tbody/tr/td[1]")


def test_the_templates_read_an_uploaded_file(factory, folder, editor):
    definitions.save(
        factory, "linkedService", "storage", starters.of("linkedService")["Blob storage"]
    )
    definitions.save(factory, "dataset", "csv_file", starters.of("dataset")["CSV file"])
    preview = "/factories/shop/datasets/csv_file/preview/"
    assert "Upload it under Data files" in text(editor.post(preview))
    suggested = tree(editor.get(f"{FILES}upload/")).get_element_by_id("id_folder").value
    put(editor, suggested, ("data.csv", b"id\n7\n"))
    assert texts(editor.post(preview), "//th|//td") == ["id", "7"]


@pytest.mark.parametrize("name", ["a b&c#ü%20+?.csv", "<b>.html", ".hidden"])
@pytest.mark.parametrize("data", [b"", b"\xff\0<script>"])
def test_a_file_is_put_listed_downloaded_and_removed(folder, editor, name, data):
    answer = put(editor, "storage/shop/acct/in/", (name, data))
    page = editor.get(answer["HX-Redirect"])
    assert texts(page, "//tbody/tr/td[1]") == [name]
    got = editor.get(tree(page).xpath("//tbody//a/@href")[-1])
    assert got.getvalue() == data == (folder / "acct/in" / name).read_bytes()
    assert got["Content-Disposition"].startswith("attachment")
    assert got["Content-Type"] == "application/octet-stream"

    assert "is not empty" in toast(remove(editor, "acct"))
    editor.post(tree(page).xpath("//tbody//button/@hx-post")[0])
    assert listed(editor, folder="acct/in") == []
    remove(editor, "acct")
    assert list(folder.iterdir()) == []
    assert AuditEntry.objects.filter(target=f"file acct/in/{name}").count() == 2


def test_a_file_is_overwritten_only_when_asked(folder, editor):
    put(editor, "in", ("b", b"old"))
    assert "already a file in/b" in toast(put(editor, "in", ("a", b"new"), ("b", b"new")))
    assert [each.read_bytes() for each in (folder / "in").iterdir()] == [b"old"]
    put(editor, "in", ("b", b"new"), replace="on")
    assert (folder / "in/b").read_bytes() == b"new"


@pytest.mark.django_db(transaction=True)
def test_of_two_uploads_of_one_name_at_once_one_is_refused(factory, folder):
    store, together = sandbox.SandboxFiles(factory), Barrier(2)

    def upload(byte):
        file = SimpleUploadedFile("a", byte * 3_000_000)
        together.wait()
        with suppress(Refused), closing(connection):
            store.put("in", [file], replace=False)
            return byte

    with ThreadPoolExecutor() as pool:
        [winner] = filter(None, pool.map(upload, (b"1", b"2")))
    assert (folder / "in/a").read_bytes()[:1] == winner


@pytest.mark.parametrize(
    ("where", "contents", "reason"),
    [
        ("in", [], "Choose a file"),
        ("in", [("a", b"123"), ("b", b"123")], "One upload may hold"),
        ("in", [("a", b"1"), ("a", b"2")], "Two of the files"),
        ("in", [("a", b""), ("ü" * 200, b"")], "A name may have"),
        ("in", [("a" * 300 + ".csv", b"")], "A name may have"),
        ("a/" * 600, [("a", b"")], "A name may have"),
        ("in", [(".headrace-draft-1", b"")], "unfinished files"),
        ("", [("taken", b"")], "is a folder"),
        ("taken/file", [("a", b"")], "a file is where one of its folders should be"),
        ("in\0", [("a", b"")], "not allowed"),
    ],
    ids=range(10),
)
def test_a_refused_upload_stores_nothing(folder, editor, monkeypatch, where, contents, reason):
    monkeypatch.setattr(sandbox, "UPLOAD_BYTES", 5)
    (folder / "taken").mkdir()
    (folder / "taken/file").touch()
    assert reason in toast(put(editor, where, *contents, replace="on"))
    assert sorted(each.name for each in folder.rglob("*")) == ["file", "taken"]


def test_nothing_leads_out_of_the_folder(folder, editor):
    (other := folder.with_name("shop2")).mkdir()
    (other / "private").write_text("theirs")
    (folder / "link").symlink_to(other)
    (folder / "private").symlink_to(other / "private")
    assert listed(editor) == []
    assert editor.get(f"{FILES}download/", {"path": "private"}).status_code == 400
    for way in ["../shop2", "..\\shop2", "link", str(other)]:
        assert "private" not in editor.get(FILES, {"folder": way}).text
        assert editor.get(f"{FILES}download/", {"path": f"{way}/private"}).status_code >= 400
        remove(editor, f"{way}/private")
        put(editor, way, ("private", b"mine"), replace="on")
        assert [each.read_text() for each in other.iterdir()] == ["theirs"]
    assert "no file or folder" in toast(remove(editor, ""))


def test_a_viewer_sees_names_only_and_a_live_factory_nothing(factory, folder, editor):
    put(editor, "", ("a", b"1"))
    viewer = client_for("operator")
    assert listed(viewer) == ["a"]
    assert viewer.get(f"{FILES}download/?path=a").status_code == 403
    factories.set_sandbox(factory, False)
    for address in ("", "upload/", "download/?path=a"):
        assert editor.get(FILES + address).status_code == 404
    assert "Only a sandbox" in toast(remove(editor, "a"))
    assert "Data files" not in text(editor.get("/factories/shop/datasets/"))


def test_a_long_folder_comes_in_pages(folder, editor, monkeypatch):
    monkeypatch.setattr(files, "ROWS", 2)
    for name in ["c", "a&", "b&", os.fsdecode(b"d\xfc")]:
        (folder / name).touch()
    first = editor.get(FILES)
    assert texts(first, "//tbody/tr/td[1]") == ["a&", "b&"]
    second = editor.get(FILES + tree(first).xpath("//a[@rel='next']/@href")[0])
    assert texts(second, "//tbody/tr/td[1]") == ["c", "dü"]
    shutil.rmtree(folder)
    assert listed(editor) == []
