"""Test connection and Preview data."""

import base64
import json
import socket
import time

import pytest

from factory.access import vault
from factory.authoring.drafts import Drafts
from factory.catalog import bindings, definitions, factories
from factory.connectors import inspection
from factory.connectors.errors import ConnectorError
from factory.models import Factory
from tests.support import starters
from tests.support.access import user_for
from tests.support.build import define, reference
from tests.support.pages import HTMX, text, texts
from tests.support.web import serving

SERVICES = "/factories/shop/linked-services/"
CLONE = "/factories/shop/new/linked-services/?copy=api"
SECURE = {"type": "SecureString", "value": "hunter22"}
IN_VAULT = {
    "type": "AzureKeyVaultSecret",
    "secretName": "word",
    "store": reference("LinkedService", "kv"),
}


@pytest.fixture
def live(factory):
    factories.set_sandbox(factory, False)
    return factory


@pytest.fixture
def server():
    with serving() as endpoint:
        yield endpoint


def define_api(factory, url, password=SECURE):
    settings = {"url": url, "authenticationType": "Basic", "userName": "ann", "password": password}
    define(factory, "linkedService", "api", type="RestService", typeProperties=settings)


def tried(editor, name, *changes, kind="linked-services", pane="test"):
    """Changes the draft's JSON, and tries that."""
    url = f"/factories/shop/{kind}/{name}/"
    drafts = Drafts(Factory.objects.get(), user_for("editor"))
    draft = drafts.open("dataset" if kind == "datasets" else "linkedService", name)
    typed = json.dumps(drafts.shown(draft))
    for old, new in changes:
        assert old in typed
        typed = typed.replace(old, new)
    assert drafts.type(draft.kind, name, typed).text is None
    return editor.post(f"{url}edit/{pane}/", headers=HTMX)


def sign_ins(server):
    sent = [each.headers["Authorization"].split()[1] for each in server.received]
    return [base64.b64decode(each).decode() for each in sent]


def test_a_draft_is_tested_and_not_published(live, editor, server):
    define_api(live, server.url)
    before = live.definitions.get().document
    tried(editor, "api")
    tried(editor, "api", ("ann", "bob"))
    tried(editor, "api", ("**********", "WRONG"))
    editor.post(CLONE, {"name": "clone"})
    tried(editor, "clone")
    assert sign_ins(server) == ["ann:hunter22", "bob:hunter22", "bob:WRONG", "ann:hunter22"]
    assert live.definitions.get().document == before


@pytest.mark.parametrize("password", [SECURE, IN_VAULT])
def test_a_stored_secret_goes_to_no_other_server(live, editor, server, password):
    vault.store(live, "word", "hunter22")
    define_api(live, server.url, password)
    with serving() as other:
        moved = (server.url, other.url)
        editor.post(CLONE, {"name": "clone"})
        for name in ("api", "clone"):
            assert "Nothing was tried" in text(tried(editor, name, moved))
        assert other.received == []
        if password is SECURE:
            tried(editor, "api", ("**********", "typed"))
            assert sign_ins(other) == ["ann:typed"]


@pytest.mark.parametrize(
    ("change", "is_tried"),
    [
        (("Database=sales", "Database=nope"), True),
        (("Host=127.0.0.1", "Host=localhost"), False),
        (("Database=sales", "Database=sales;Server=localhost"), False),
        (("Database=sales", "Database=**********"), False),
        (("SslMode=3", "SslMode=0"), False),
    ],
)
def test_a_connection_string_may_change_its_database_only(live, editor, change, is_tried):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        where = f"Host=127.0.0.1;Port={closed.getsockname()[1]};SslMode=3"
        settings = {"connectionString": f"{where};Database=sales;Username=a;Password=hunter22"}
        define(live, "linkedService", "api", type="PostgreSql", typeProperties=settings)
        answer = tried(editor, "api", change)
    assert ("Cannot connect" in text(answer)) == is_tried
    assert not is_tried or "'nope'" in text(answer)
    assert "hunter22" not in answer.text


def test_a_sandbox_needs_no_secret_to_test_changed_text(factory, editor):
    settings = {"connectionString": "AccountName=one;AccountKey=hunter22"}
    define(factory, "linkedService", "api", type="AzureBlobStorage", typeProperties=settings)
    assert "shop/two" in text(tried(editor, "api", ("=one", "=two")))


def test_a_substitute_is_called_one(factory, editor):
    definitions.save(
        factory, "linkedService", "storage", starters.of("linkedService")["Blob storage"]
    )
    url = f"{SERVICES}storage/test/"
    assert "The real server was not contacted" in text(editor.post(url))
    bindings.bind(factory, "storage", "shop/other")
    assert "That is its binding" in text(editor.post(url))


@pytest.mark.parametrize("kind", ["AzureDatabricks", "AzureFunction", "AzureKeyVault"])
def test_what_cannot_be_tested_is_not_called_connected(factory, editor, settings, kind):
    define(factory, "linkedService", "api", type=kind, typeProperties={})
    answer = editor.post(f"{SERVICES}api/test/")
    assert texts(answer, "//*[@class='notice info']")[0].startswith("Nothing was tested.")
    assert not list(settings.DATABASES_ROOT.rglob("api.sqlite3"))


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("RestService", "http://{}/"),
        ("HttpServer", "https://{}/"),
        ("PostgreSql", "postgresql://u:p@{}/d"),
        ("MySql", "mysql://u:p@{}/d"),
        ("Sftp", "sftp://u:p@{}/"),
        ("AmazonS3", "s3://key:secret@bucket?endpoint=http://{}"),
        ("AzureBlobStorage", "AccountName=a;AccountKey=a2V5;BlobEndpoint=http://{}/a"),
    ],
)
def test_a_silent_server_is_given_up_on(live, monkeypatch, kind, target):
    monkeypatch.setattr(inspection, "TEST_SECONDS", 1)
    define(live, "linkedService", "api", type=kind, typeProperties={})
    with socket.create_server(("127.0.0.1", 0)) as silent:
        bindings.bind(live, "api", target.format(f"127.0.0.1:{silent.getsockname()[1]}"))
        began = time.monotonic()
        with pytest.raises(ConnectorError, match=r"(?i)time"):
            inspection.test_connection(live, "api")
    assert time.monotonic() - began < 12


def test_a_preview_reads_the_draft(factory, editor, settings):
    definitions.save(
        factory, "linkedService", "storage", starters.of("linkedService")["Blob storage"]
    )
    (folder := settings.STORAGE_ROOT / "shop/myaccount/landing").mkdir(parents=True, exist_ok=True)
    (folder / "other.csv").write_text("id\n7\n")
    (folder / "empty.csv").touch()
    definitions.save(factory, "dataset", "csv_file", starters.of("dataset")["CSV file"])

    def preview(*change):
        return tried(editor, "csv_file", change, kind="datasets", pane="preview")

    assert texts(preview("data.csv", "other.csv"), "//th|//td") == ["id", "7"]
    assert "The dataset is empty" in text(preview("other.csv", "empty.csv"))
