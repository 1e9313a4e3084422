"""Backups, metrics and logs."""

import json
import zipfile

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support.build import activity
from tests.support.needs import missing
from tests.support.postgres import programs, running_postgres
from tests.support.product import running_product, wait_for
from tests.support.triggers_json import backfill

SECRET = {"type": "SecureString", "defaultValue": "swordfish"}
MAIN = {
    "activities": [
        activity(
            "Size", "SetVariable", variableName="n", value="@length(pipeline().parameters.key)"
        )
    ],
    "parameters": {"key": SECRET},
    "variables": {"n": {"type": "Integer"}},
}


def run_windows(product, count):
    product.load("shop", "--sandbox", pipeline={"main": MAIN}, trigger={"t": backfill(count)})
    product.command("trigger", "start", "t", "--factory", "shop")
    wait_for(lambda: product.count("triggers_triggerrun WHERE status = 'Succeeded'") >= count)


@pytest.fixture(params=["sqlite", "postgresql"])
def other(request, tmp_path):
    if request.param == "sqlite":
        with running_product(tmp_path, "") as product:
            yield product
        return
    if not programs():
        missing("PostgreSQL's server is not installed")
    with running_postgres() as postgres, running_product(tmp_path, postgres.url) as product:
        yield product


def test_a_backup_restores_into_either_database_and_work_goes_on(product, other):
    product.serve()
    run_windows(product, 5)
    history, backup = product.query("shop"), product.folder / "backup.zip"
    product.command("backup", backup)
    with zipfile.ZipFile(backup) as archive:
        assert not any(b"swordfish" in archive.read(name) for name in archive.namelist())

    assert "in use" in product.command("restore", backup, check=False).stderr
    other.command("restore", backup)
    other.token = product.token
    other.serve()

    assert other.query("shop") == history
    run_id = other.create_run("shop", "main")
    other.finished("shop", run_id)
    assert other.activities("shop", run_id)[0]["output"]["value"] == len("swordfish")
    run_windows(other, 7)
    assert other.count("runs_pipelinerun") == 8


def test_a_damaged_backup_is_refused(product):
    backup = product.folder / "backup.zip"
    backup.write_text("not a zip file")

    assert "not a whole Headrace backup" in product.command("restore", backup, check=False).stderr


def test_metrics_need_a_token_and_logs_name_their_runs(product):
    product.env["HEADRACE_LOG_FORMAT"] = "json"
    product.serve("--workers", 3)
    run_windows(product, 2)
    url = f"{product.url}/metrics"
    text = requests.get(url, headers={"Authorization": f"Bearer {product.token}"}, timeout=30).text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    entries = [json.loads(line) for line in product.log.splitlines() if line.startswith("{")]

    assert requests.get(url, timeout=30).status_code == 401
    assert samples["headrace_workers",] == 3
    assert samples["headrace_pipeline_runs_last_hour", "shop", "main", "Succeeded"] == 2
    assert {entry["runId"] for entry in entries if "runId" in entry} == {
        run["runId"] for run in product.query("shop")
    }
