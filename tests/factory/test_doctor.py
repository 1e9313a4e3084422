import json
import re
import shutil
import sys
import uuid
from datetime import timedelta
from io import StringIO
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from factory.connectors.spark import isolation
from factory.db import identity
from factory.doctor.findings import check, ok
from factory.models import Binding, Factory
from runs.models import Cluster
from tests.support.build import define, pipeline, reference, script
from tests.support.folders import repository
from tests.support.needs import ROOT
from tests.support.product import free_port
from tests.support.triggers_json import link

pytestmark = pytest.mark.django_db


@pytest.fixture
def doctor(settings):
    """Gives what is not ok, of the checks whose paths hold a word."""
    every = settings.DOCTOR_CHECKS

    def run(word):
        settings.DOCTOR_CHECKS = [path for path in every if word in path]
        said, has_failed = StringIO(), False
        try:
            call_command("doctor", json=True, stdout=said)
        except CommandError:
            has_failed = True
        report = json.loads(said.getvalue())
        found = [f"{x['status']}: {x['message']} {x['remedy']}" for x in report["findings"]]
        assert has_failed == (not report["ok"]) == any(x.startswith("failed") for x in found)
        return [each for each in found if not each.startswith("ok")]

    return run


@check("first")
def crashing():
    yield ok("So far.")
    raise ValueError("hunter22")


def test_a_check_that_crashes_fails_quietly_and_hides_no_other(settings):
    settings.DEBUG = True
    settings.DOCTOR_CHECKS = [f"{__name__}.crashing", "factory.doctor.variables.risky"]
    with pytest.raises(CommandError, match="Found 1 failure"):
        call_command("doctor", stdout=(said := StringIO()))

    assert "stopped with ValueError" in said.getvalue()
    assert "HEADRACE_DEBUG is on" in said.getvalue()
    assert "hunter22" not in said.getvalue()


def test_misspelt_variables_are_named_but_not_other_programs(doctor, monkeypatch):
    for name in ("RETENSION_DAYS", "DATABASE_URL", "WORKERS", "SERVICE_PORT", "SECRET_HOME", "URL"):
        monkeypatch.setenv(f"HEADRACE_{name}", "hunter22")

    assert doctor("misspelt") == [
        "advice: Headrace does not read HEADRACE_DATABASE_URL. Did you mean DATABASE_URL?",
        "advice: Headrace does not read HEADRACE_RETENSION_DAYS. "
        "Did you mean HEADRACE_RETENTION_DAYS?",
    ]


def test_no_documented_variable_looks_misspelt(doctor, monkeypatch):
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md") if page.stem != "doctor")
    for name in re.findall(r"HEADRACE_[A-Z_]*[A-Z]\b", manual):
        monkeypatch.setenv(name, "1")
    assert doctor("misspelt") == []


@pytest.mark.parametrize(("free", "status"), [(50, "failed"), (500, "advice")])
def test_a_disk_that_is_nearly_full(doctor, monkeypatch, free, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free * 2**20))
    (found,) = doctor("disk.room")
    assert found.startswith(status)
    assert f"has {free} MB free" in found


def test_a_folder_that_cannot_be_written(doctor, home, monkeypatch):
    (home / "notes.txt").touch()
    monkeypatch.setattr("os.access", lambda path, _: path.name not in ("storage", "notes.txt"))
    (found,) = doctor("disk.writable")
    assert found.startswith(f"failed: This user cannot write to {home / 'storage'}.")


def test_a_key_that_others_could_read(doctor, home):
    (key := home / "keys/signing").touch(mode=0o600)
    assert doctor("disk.private") == []
    key.chmod(0o644)
    assert f"chmod 600 {key}" in doctor("disk.private")[0]


def test_sqlite_on_a_network_file_system(doctor, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite has a file")
    folder = str(Path(connection.settings_dict["NAME"]).parent)
    mounts = [
        SimpleNamespace(mountpoint=at, fstype=x) for at, x in [(folder, "nfs4"), ("/", "xfs")]
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert "network file system (nfs4)" in doctor("usable")[0]


def test_postgresql_that_is_not_durable_has_another_time_or_too_few_connections(doctor):
    if connection.vendor != "postgresql":
        pytest.skip("These are PostgreSQL's settings")
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL synchronous_commit = off")
    with time_machine.travel(timezone.now() + timedelta(minutes=5, seconds=30)):
        found = "\n".join(doctor("usable"))
    assert "failed: synchronous_commit is off" in found
    assert "failed: Its clock is 5 minutes" in found
    assert doctor("connections") == []
    running_cluster(workers=512)
    assert "may use 1,036" in doctor("connections")[0]


def running_cluster(workers=1):
    now = timezone.now()
    Cluster.objects.create(
        id=uuid.uuid4(), host="h", pid=1, workers=workers, started_at=now, heartbeat_at=now
    )


def test_where_the_public_address_leads(doctor, settings, monkeypatch, httpserver):
    def found(url):
        settings.PUBLIC_URL = url
        monkeypatch.setenv("HEADRACE_PUBLIC_URL", url)
        return "".join(doctor("doctor.destination"))

    served, closed = f"http://127.0.0.1:{httpserver.port}", f"http://127.0.0.1:{free_port()}"
    httpserver.expect_request("/ours/healthz").respond_with_json({"database": identity.mark()})
    httpserver.expect_request("/other/healthz").respond_with_json({"database": "0"})
    httpserver.expect_request("/proxy/healthz").respond_with_data("Sign in", 401)

    assert found(f"{served}/ours") == ""
    assert "another database" in found(f"{served}/other")
    assert found(closed).startswith("unchecked")
    running_cluster()
    assert "gives 401" in found(f"{served}/proxy")
    assert f"failed: {closed} cannot be reached" in found(closed.replace("//", "//a:hunter22@"))


def test_an_address_that_is_unset_or_plain_off_loopback(doctor, settings, monkeypatch):
    settings.HOST = "0.0.0.0"
    assert "It is unset" in doctor("runs.doctor.address")[0]
    settings.PUBLIC_URL = "http://headrace.invalid"
    monkeypatch.setenv("HEADRACE_PUBLIC_URL", settings.PUBLIC_URL)
    assert "plain http" in doctor("runs.doctor.address")[0]


def test_secrets_and_extras_of_pipelines_bindings_triggers_and_alerts(
    doctor, monkeypatch, tmp_path
):
    vault = reference("LinkedService", "vault")
    secret = {"type": "AzureKeyVaultSecret", "store": vault, "secretName": "db-address"}
    account = "DefaultEndpointsProtocol=http;AccountName=lake;AccountKey=aHVudGVyMjI=;BlobEndpoint="
    scope = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/lake"
    arrival = {"scope": scope, "events": ["Microsoft.Storage.BlobCreated"]}
    repository(
        tmp_path,
        linkedService={
            "vault": {"type": "AzureKeyVault", "typeProperties": {"baseUrl": "https://v.invalid"}},
            "db": {"type": "PostgreSql", "typeProperties": {"connectionString": secret}},
            "lake": {
                "type": "AzureBlobStorage",
                "typeProperties": {"connectionString": f"{account}http://127.0.0.1:1/lake"},
            },
            "spare": {"type": "MySql", "typeProperties": {}},
        },
        pipeline={"main": {"activities": [script("Query", "SELECT 1")]}},
        trigger={
            "arrival": {
                "type": "BlobEventsTrigger",
                "typeProperties": {**arrival, "blobPathBeginsWith": "/in/blobs/"},
                "pipelines": [link("main")],
            }
        },
        settings={"alerts": {"broken": {"failed": True, "to": "ops"}}},
    )
    call_command("load", tmp_path, factory="live", stdout=StringIO())
    live, target = Factory.objects.get(), "mysql://etl:${HEADRACE_SECRET_SPARE}@127.0.0.1:1/a"
    Binding.objects.create(factory=live, linked_service="spare", key="spare", target=target)
    for module in ("azure.storage.blob", "pymysql"):
        monkeypatch.setitem(sys.modules, module, None)

    query, binding = doctor("factories.needs")
    assert query.startswith("failed: 'live' lacks a secret for main/Query. The secret 'db-address'")
    assert "the binding of spare. The variable HEADRACE_SECRET_SPARE is not set" in binding
    assert "an extra for the trigger arrival. The 'azure' extra" in doctor("events")[0]
    assert "HEADRACE_SECRET_ALERTS_OPS" in doctor("alerts")[0]

    monkeypatch.setenv("HEADRACE_SECRET_DB_ADDRESS", "Host=127.0.0.1;Username=a;Password=hunter22")
    monkeypatch.setenv("HEADRACE_SECRET_SPARE", "hunter22")
    monkeypatch.setenv("HEADRACE_SECRET_ALERTS_OPS", "http://127.0.0.1:1/hunter22")
    (binding,) = doctor("factories.needs")
    assert 'pip install ".[mysql]"' in binding
    assert "hunter22" not in binding
    assert doctor("alerts") == []


def test_isolation_is_missed_only_by_a_factory_with_notebooks(doctor, settings, monkeypatch):
    monkeypatch.setattr(isolation, "lack", lambda: "Install bubblewrap.")
    live = Factory.objects.create(name="live")
    pipeline(live)
    assert doctor("notebooks") == []

    define(live, "notebook", "clean", cells=[])
    assert doctor("notebooks")[0].startswith("failed: Those of 'live' cannot run")
    settings.NOTEBOOKS_WITHOUT_ISOLATION = True
    assert doctor("notebooks")[0].startswith("advice: Those of 'live' run without isolation")
