"""Every store keeps the same promises, against a real server."""

import base64
import errno
import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest

from factory.catalog.bindings import bind
from factory.connectors import inspection
from factory.connectors.errors import ConnectorError, PathNotFound
from factory.connectors.files.stores.base import draft_name
from factory.connectors.files.stores.connect import account_is_local, account_store, open_store
from factory.connectors.resolve import Resolver
from tests.support.lake import binary, dataset, failed, succeeded, text


class Folder:
    def __init__(self, root):
        self.root = root
        self.linked_service = {"type": "FileServer", "host": str(root)}

    def create(self, container):
        (self.root / container).mkdir()


@pytest.fixture
def folder(settings, tmp_path_factory):
    root = tmp_path_factory.mktemp("share")
    settings.LOCAL_ROOTS = [str(root)]
    return Folder(root)


@pytest.fixture(params=["folder", "azurite", "s3", "sftp", "ftps", "old_ftp", "azure_files"])
def server(request, live):
    server = request.getfixturevalue(request.param)
    live.service("remote", **server.linked_service)
    return server


@pytest.fixture
def box(server):
    server.create(name := f"box{uuid4().hex}")
    return name


@pytest.fixture
def store(live, server):
    with open_store(Resolver(live.factory).linked_service("remote")) as store:
        yield store


@pytest.fixture
def put(store, tmp_path):
    def put(path, content=b"x"):
        (tmp_path / "upload").write_bytes(content)
        store.put(tmp_path / "upload", path)

    return put


def paths(entries):
    return sorted(entry.path.partition("/")[2] for entry in entries)


def test_files_are_listed_read_replaced_and_deleted(store, box, put):
    names = ["a/b/deep.csv", "a/é #1 [x]%20+.csv", "ab.csv"]
    for name in names:
        put(f"{box}/{name}", b"one")
    assert paths(store.files(box)) == names
    assert paths(store.files(box, "a/b/d")) == ["a/b/deep.csv"]
    assert paths(store.files(box, "nothing/here")) == []
    assert {e.name: e.is_folder for e in store.children(box)} == {"a": True, "ab.csv": False}
    assert store.stat(f"{box}/a/b").is_folder

    path = f"{box}/{names[1]}"
    before = store.stat(path)
    assert before.etag in {entry.etag for entry in store.files(box)}
    assert abs(before.modified - datetime.now(UTC)) < timedelta(minutes=10)
    put(path, b"three")
    assert (store.stat(path).size, store.stat(path).etag != before.etag) == (5, True)
    with store.open(path) as file:
        assert file.read() == b"three"

    store.delete(path)
    store.delete(path)
    assert store.stat(path) is None


def test_what_is_missing_is_an_error_with_its_full_path(store, box):
    assert list(store.files(box)) == []
    for folder in (f"{box}/absent", "absent"):
        assert store.stat(folder) is None
        with pytest.raises(PathNotFound):
            list(store.files(folder))
    with pytest.raises(PathNotFound) as caught, store.open(f"{box}/no.csv"):
        pass
    assert store.describe(f"{box}/no.csv") in caught.value.message


def test_activities_work_on_it(live, box):
    live.write("in/a.csv", "id\n007\n")
    live.write("in/sub/big.bin", big := os.urandom(9 * 1024 * 1024))
    there = binary(f"{box}/day/", service="remote")
    assert live.copy(binary("in/"), there)["filesWritten"] == 2
    assert live.lookup(text(f"{box}/day/a.csv", service="remote")) == [{"id": "007"}]
    live.copy(there, binary("back/"))
    assert (live.root / "back/sub/big.bin").read_bytes() == big
    assert succeeded(live.run("Delete", there, recursive=True))["filesDeleted"] == 2
    assert succeeded(live.run("GetMetadata", there, fieldList=["exists"])) == {"exists": False}
    assert inspection.test_connection(live.factory, "remote").startswith("Connected to")


@pytest.mark.parametrize("path", ["../x", "a/../../x", "a\\..\\..\\x"])
def test_dots_do_not_climb(live, box, path):
    live.write("in/a")
    attempt = live.attempt_copy(binary("in/a"), binary(f"{box}/{path}", service="remote"))
    assert "stays inside its store" in failed(attempt)


class TestLocal:
    def test_an_absolute_path_is_within_the_store(self, lake, tmp_path):
        (tmp_path / "private.csv").write_text("a\n1\n")
        message = failed(lake.run("Lookup", text(f"/{tmp_path}/private.csv")))
        assert (
            f"no file or folder at storage/{lake.factory.name}/acme{tmp_path}/private.csv"
            in message
        )

    def test_links_do_not_lead_out(self, lake, tmp_path):
        (tmp_path / "private.csv").write_text("a\n1\n")
        inside = lake.write("in/own.csv").parent
        (inside / "file.csv").symlink_to(tmp_path / "private.csv")
        (inside / "folder").symlink_to(tmp_path)
        assert "outside its store" in failed(lake.run("Lookup", text("in/file.csv")))
        attempt = lake.attempt_copy(binary("in/own.csv"), binary("in/folder/new"))
        assert "outside its store" in failed(attempt)
        lake.copy(binary("in/"), binary("out/"))
        assert lake.files("out") == ["own.csv"]

    def test_only_listed_roots_are_open_and_never_the_home(self, live, settings, tmp_path):
        live.service("share", "FileServer", host=str(tmp_path))
        with pytest.raises(ConnectorError, match="HEADRACE_LOCAL_ROOTS"):
            inspection.test_connection(live.factory, "share")
        settings.LOCAL_ROOTS = [str(settings.HOME.parent)]
        (settings.KEYS_ROOT / "signing").write_text("secret")
        live.service("share", "FileServer", host=str(settings.HOME.parent))
        key = text(f"{settings.HOME.name}/keys/signing", service="share")
        assert "outside its store" in failed(live.run("Lookup", key))

    def test_a_sandbox_ignores_the_folder_that_is_named(self, lake, folder):
        lake.service("share", **folder.linked_service)
        lake.write("in/a")
        lake.copy(binary("in/a"), binary("out/a", service="share"))
        assert (lake.root.parent / "share/out/a").exists()
        assert not list(folder.root.iterdir())

    def test_a_sandbox_needs_no_secrets(self, lake):
        secret = {"type": "AzureKeyVaultSecret", "secretName": "absent"}
        lake.service("vaulted", "AzureBlobStorage", connectionString=secret)
        assert inspection.sandbox_location(lake.factory, "vaulted").endswith("shop/vaulted")

    def test_a_draft_is_not_listed(self, lake):
        lake.write(f"in/{draft_name()}")
        assert list(account_store(Resolver(lake.factory), "ACME").files("in")) == []

    def test_writing_to_another_disk(self, lake, monkeypatch):
        replace = Path.replace

        def within_a_folder(path, target):
            if path.parent != target.parent:
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            return replace(path, target)

        monkeypatch.setattr(Path, "replace", within_a_folder)
        lake.write("in/a", "whole")
        lake.copy(binary("in/a"), binary("out/a"))
        assert (lake.files("out"), lake.read("out/a")) == (["a"], "whole")


class TestBindings:
    def test_a_folder(self, lake, folder):
        bind(lake.factory, "lake", str(folder.root))
        assert account_store(Resolver(lake.factory), "acme").root == folder.root

    def test_a_folder_for_a_web_server_that_is_not_defined(self, lake):
        lake.write("v1/a b.csv", "a\n1\n")
        lake.write("v1/other.csv", "a\n2\n")
        download = text("", service="site", location={"relativeUrl": "v1/a%20b.csv?raw=true"})
        assert "bind that name" in failed(lake.run("Lookup", download))
        bind(lake.factory, "site", str(lake.root))
        assert lake.lookup(download) == [{"a": "1"}]

    def test_whether_an_account_is_local_is_told_without_connecting(self, lake, closed_port):
        assert account_is_local(Resolver(lake.factory), "acme")
        bind(lake.factory, "lake", f"sftp://me@127.0.0.1:{closed_port}/in")
        assert not account_is_local(Resolver(lake.factory), "acme")

    def test_azure_by_connection_string_and_by_signature(self, lake, azurite):
        from azure.storage.blob import generate_account_sas

        azurite.create(box := uuid4().hex)
        azurite.client().get_blob_client(box, "a.csv").upload_blob(b"a\n1\n")
        tomorrow = datetime.now(UTC) + timedelta(days=1)
        signature = generate_account_sas(azurite.account, azurite.key, "sco", "rl", tomorrow)
        for target in (azurite.connection_string, f"{azurite.endpoint}?{signature}"):
            bind(lake.factory, "lake", target)
            assert lake.lookup(text(f"{box}/a.csv")) == [{"a": "1"}]

    def test_a_prefix_in_a_bucket(self, lake, s3, monkeypatch):
        s3.create(box := uuid4().hex)
        s3.client().put_object(Bucket=box, Key="dev/in/a.csv", Body=b"a\n1\n")
        monkeypatch.setenv("HEADRACE_SECRET_S3", s3.secret)
        target = f"s3://{s3.key_id}:${{HEADRACE_SECRET_S3}}@{box}/dev?endpoint={s3.endpoint}"
        bind(lake.factory, "lake", target)
        lake.copy(text("in/"), dataset("Json", "out/"))
        assert (
            s3.client().get_object(Bucket=box, Key="dev/out/a.json")["Body"].read()
            == b'{"a":"1"}\n'
        )

    def test_sftp(self, lake, sftp):
        sftp.create(box := uuid4().hex)
        (sftp.root / box / "a.csv").write_text("a\n1\n")
        address = f"sftp://{sftp.user}:{sftp.password}@127.0.0.1:{sftp.port}/{box}"
        bind(lake.factory, "lake", f"{address}?fingerprint={sftp.host_key.get_fingerprint()}")
        assert lake.lookup(text("/a.csv")) == [{"a": "1"}]


class TestCredentials:
    def connect(self, live, server, **changes):
        live.service("remote", **{**server.linked_service, **changes})
        return inspection.test_connection(live.factory, "remote")

    @pytest.mark.parametrize("fingerprint", [None, "SHA256:" + "A" * 43])
    def test_an_unknown_host_key_is_refused(self, live, sftp, fingerprint):
        with pytest.raises(ConnectorError, match="host key") as caught:
            self.connect(live, sftp, hostKeyFingerprint=fingerprint)
        assert sftp.host_key.get_fingerprint() in caught.value.message

    def test_studios_fingerprint_and_a_private_key(self, live, sftp):
        md5 = sftp.host_key.get_fingerprint("md5").removeprefix("MD5:")
        key = base64.b64encode(sftp.user_key.export_private_key()).decode()
        changes = {"password": None, "privateKeyContent": key}
        assert self.connect(live, sftp, hostKeyFingerprint=f"ssh-ed25519 256 {md5}", **changes)

    def test_a_wrong_password(self, live, sftp):
        with pytest.raises(ConnectorError, match="Permission denied"):
            self.connect(live, sftp, password="mistaken")

    def test_a_wrong_account_key_is_not_repeated(self, live, azurite):
        wrong = base64.b64encode(b"mistaken").decode()
        written = azurite.connection_string.replace(azurite.key, wrong)
        with pytest.raises(ConnectorError, match="authenticate") as caught:
            self.connect(live, azurite, connectionString=written)
        assert wrong not in caught.value.message

    def test_a_key_from_key_vault(self, live, azurite, monkeypatch):
        monkeypatch.setenv("HEADRACE_SECRET_LAKE_KEY", azurite.key)
        key = {"type": "AzureKeyVaultSecret", "secretName": "lake-key"}
        live.service("remote", "AzureBlobFS", url=azurite.endpoint, accountKey=key)
        with account_store(Resolver(live.factory), azurite.account) as store:
            store.check()
            assert store.describe("a") == f"{azurite.endpoint}/a"

    def test_this_machines_credentials_are_not_used(self, live, azurite, s3, monkeypatch):
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", azurite.connection_string)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.key_id)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret)
        with pytest.raises(ConnectorError, match="Azure sign-in is not allowed"):
            self.connect(live, azurite, connectionString=None, serviceEndpoint=azurite.endpoint)
        with pytest.raises(ConnectorError, match="needs accessKeyId"):
            self.connect(live, s3, accessKeyId=None)

    def test_a_server_that_is_down_is_not_an_empty_listing(self, live, sftp, closed_port):
        live.service("remote", **{**sftp.linked_service, "port": closed_port})
        with open_store(Resolver(live.factory).linked_service("remote")) as store:
            with pytest.raises(ConnectorError) as caught:
                list(store.files("in"))
            assert not isinstance(caught.value, PathNotFound)

    def test_a_missing_extra_is_named(self, live, sftp, monkeypatch):
        monkeypatch.setitem(sys.modules, "asyncssh", None)
        with pytest.raises(ConnectorError, match=r'pip install "\.\[sftp\]"'):
            self.connect(live, sftp)
