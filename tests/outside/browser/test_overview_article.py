"""The factory of Data Factory's introductory article, started in each way that it describes."""

import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.outside.material import material
from tests.support.product import wait_for

SOURCE = material("factories/overview-article")
FILES = {"a.txt": b"first\n", "b.txt": "tweede ü\r\n".encode()}


@pytest.fixture
def account(product):
    product.command("load", SOURCE, "--factory", "article", "--sandbox")
    folder = product.storage / "article/sample"
    (folder / "in").mkdir(parents=True)
    for name, content in FILES.items():
        (folder / "in" / name).write_bytes(content)
    return folder


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_run_command_needs_no_server(product, account):
    arguments = ["-p", "sourceBlobContainer=in", "-p", "sinkBlobContainer=out"]
    run = product.json("run", "copyPipeline", "--factory", "article", *arguments)

    assert run["activities"][0]["output"]["filesWritten"] == 2
    assert files_in(account / "out") == FILES


def test_create_run(product, account):
    product.serve("--workers", 1)
    for version in ("2018-06-01", "2017-03-01-preview"):
        arguments = {"sourceBlobContainer": "in", "sinkBlobContainer": version}
        path = "pipelines/copyPipeline/createRun"
        reply = product.rest("POST", "article", path, arguments, **{"api-version": version})

        assert reply == {"runId": str(uuid.UUID(reply["runId"]))}
        assert product.finished("article", reply["runId"])["status"] == "Succeeded"
        assert files_in(account / version) == FILES


def test_trigger_now_and_the_schedule(product, account, page):
    page.goto("/factories/article/pipelines/copyPipeline/")
    page.get_by_text("Add trigger", exact=True).first.click()
    page.get_by_role("link", name="Trigger now").click()
    page.get_by_label("sourceBlobContainer").fill("in")
    page.get_by_label("sinkBlobContainer").fill("out")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#verdict")).to_contain_text("Succeeded")
    assert files_in(account / "out") == FILES

    file = SOURCE / "trigger/MyTrigger.json"
    trigger, soon = json.loads(file.read_text()), datetime.now(UTC) + timedelta(seconds=20)
    trigger["properties"]["typeProperties"]["recurrence"] |= {
        "startTime": soon.isoformat(timespec="seconds"),
        "endTime": (soon + timedelta(days=1)).isoformat(timespec="seconds"),
    }
    product.rest("PUT", "article", "triggers/MyTrigger", trigger)
    product.rest("POST", "article", "triggers/MyTrigger/start")
    wait_for(lambda: len(product.query("article", Status="Succeeded")) == 3)
    page.goto("/factories/article/runs/")
    expect(page.get_by_role("row").filter(has_text="MyTrigger")).to_have_count(2)
