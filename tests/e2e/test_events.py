"""A supplier's files and an ERP's events, on real processes."""

import json
import sqlite3
from contextlib import closing

import pytest
import requests
from azure.core.credentials import AzureKeyCredential
from azure.core.exceptions import ClientAuthenticationError
from azure.core.messaging import CloudEvent
from azure.eventgrid import EventGridEvent, EventGridPublisherClient

from tests.support.build import activity, reference, wait
from tests.support.lake import table, text
from tests.support.product import wait_for
from tests.support.triggers_json import link
from tests.triggers.events.support import custom, event, storage

TEXT = {"type": "String"}
SERVICES = {
    "lake": {"type": "AzureBlobFS", "typeProperties": {"url": "http://127.0.0.1/acme"}},
    "warehouse": {"type": "AzureSqlDatabase", "typeProperties": {}},
}
FOLDER, FILE = "@pipeline().parameters.folder", "@pipeline().parameters.file"


def csv(container=""):
    dataset = text(f"{container}/@dataset().folder/@dataset().file")
    return dataset | {"parameters": {"folder": TEXT, "file": TEXT}}


def file(folder, name):
    return reference("Dataset", "csv", folder=folder, file=name)


def copy(name, source, target, sink=None, **more):
    return activity(
        name, "Copy", inputs=[source], outputs=[target], source={}, sink=sink or {}, **more
    )


def write(product, path, content):
    target = product.storage / "shop/acme" / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(content)


def log(product):
    rows = product.sql("SELECT subject, outcome, verdicts FROM events_event ORDER BY id")
    decided = (row for row in rows if row[1] != "Pending")
    return [(subject, outcome, json.loads(said)[0][2]) for subject, outcome, said in decided]


def finished(product, count):
    wait_for(lambda: product.count("runs_pipelinerun WHERE ended_at IS NOT NULL") == count, 300)
    return sorted(product.query("shop"), key=lambda run: run["runStart"])


def test_a_supplier_drops_files(product):
    source, stock = file(FOLDER, FILE), reference("Dataset", "stock")
    take_stock = {
        "concurrency": 2,
        "parameters": {"folder": TEXT, "file": TEXT},
        "activities": [
            copy("Load", source, stock, {"tableOption": "autoCreate"}),
            copy("Archive", source, file("archive", FILE), after="Load"),
            activity("Remove", "Delete", "Archive", dataset=source),
        ],
    }
    trigger = storage(
        link("take_stock", folder="@triggerBody().folderPath", file="@triggerBody().fileName"),
        blobPathBeginsWith="/landing/blobs/acme/stock_",
        blobPathEndsWith=".csv",
    )
    product.load(
        "shop",
        "--sandbox",
        linkedService=SERVICES,
        dataset={"csv": csv("landing"), "stock": table("stock")},
        pipeline={"take_stock": take_stock},
        trigger={"arrival": trigger},
    )
    product.serve("--workers", 2)
    product.rest("POST", "shop", "triggers/arrival/start")

    write(product, "landing/acme/stock_0601.csv", "")
    wait_for(lambda: log(product))
    write(product, "landing/acme/stock_0601.csv", "sku\n1\n2\n3\n4\n5\n")
    (first,) = finished(product, 1)
    assert first["parameters"] == {"folder": "landing/acme", "file": "stock_0601.csv"}
    assert "landing/landing/acme/stock_0601.csv" in first["message"]
    product.rest("PUT", "shop", "datasets/csv", {"properties": csv()})
    rerun = "pipelines/take_stock/createRun"
    product.rest("POST", "shop", rerun, referencePipelineRunId=first["runId"])
    assert finished(product, 2)[-1]["status"] == "Succeeded"

    write(product, "landing/acme/stock_0602.csv.tmp", "sku\n")
    write(product, "landing/acme/price_0601.csv", "sku\n1\n")
    write(product, "landing/acme/stock_0603.csv", "")
    for number in range(1001, 1051):
        write(product, f"landing/acme/stock_{number}.csv", f"sku\n{number}\n")
    runs = finished(product, 52)[2:]

    assert {run["status"] for run in runs} == {"Succeeded"}
    spans = product.sql("SELECT started_at, ended_at FROM runs_pipelinerun")
    assert max(sum(start <= time < end for start, end in spans) for time, _ in spans) == 2
    assert len(list((product.storage / "shop/acme/archive").iterdir())) == 51
    (database,) = (product.home / "databases/shop").glob("*.sqlite3")
    with closing(sqlite3.connect(database)) as warehouse:
        assert warehouse.execute("SELECT count(*) FROM stock").fetchone() == (55,)
    ignored = {subject.rpartition("/")[2]: why for subject, _, why in log(product) if why}
    assert ignored == {
        "stock_0601.csv": "The file is empty, and the trigger ignores empty files.",
        "stock_0602.csv.tmp": "The path does not end with '.csv'.",
        "price_0601.csv": "The path does not begin with '/landing/blobs/acme/stock_'.",
        "stock_0603.csv": "The file is empty, and the trigger ignores empty files.",
    }


def publisher(product, token, path="topics/erp/api/events", **options):
    address = f"{product.url}/factories/shop/{path}".rstrip("/")
    return EventGridPublisherClient(address, AzureKeyCredential(token), **options)


def test_an_erp_event_starts_the_month_end_close(product):
    ledger = file("ledger", "@{pipeline().parameters.period}.csv")
    rates = file("rates", "@{pipeline().parameters.currency}.csv")
    activities = [
        copy("Ledger", ledger, file("work", "ledger.csv")),
        activity("Rate", "Lookup", "Ledger", dataset=rates, source={}),
        wait("Log", after={"Rate": "Failed"}),
        copy("Report", file("work", "ledger.csv"), file("reports", "close.csv"), after="Rate"),
    ]
    close = {"parameters": {"period": TEXT, "currency": TEXT}, "activities": activities}
    data = "@triggerBody().event.data"
    trigger = custom(
        link("close", period=f"{data}.period", currency=f"{data}.currency"),
        events=["PeriodClosed"],
        subjectBeginsWith="books/",
        advancedFilters=[{"key": "data.final", "operatorType": "BoolEquals", "values": [True]}],
    )
    product.load(
        "shop",
        "--sandbox",
        linkedService=SERVICES,
        dataset={"csv": csv()},
        pipeline={"close": close},
        trigger={"closing": trigger},
    )
    write(product, "ledger/2027-05.csv", "amount\n1\n2\n3\n4\n5\n6\n")
    write(product, "rates/EUR.csv", "rate\n1.1\n")
    product.serve("--workers", 2)
    product.rest("POST", "shop", "triggers/closing/start")

    may = {"period": "2027-05", "currency": "EUX", "final": True}
    e1 = EventGridEvent("books/de", "PeriodClosed", may, "1", id="e1")
    e2 = EventGridEvent("books/de", "PeriodClosed", may | {"final": False}, "1", id="e2")
    e3 = EventGridEvent("books/fr", "periodclosed", {"currency": "EUR", "final": True}, "1")
    erp = publisher(product, product.token)
    erp.send([e1, e2, e3])
    erp.send(e1)

    wait_for(lambda: len(log(product)) == 4)
    assert [outcome for _, outcome, _ in log(product)] == ["Fired", "Filtered", "Failed", "Repeat"]
    (failed,) = product.query("shop", "queryTriggerRuns", Status="Failed")
    assert "'period'" in failed["message"]
    assert not failed["triggeredPipelines"]
    (run,) = finished(product, 1)
    assert run["status"] == "Failed"

    (copied := product.storage / "shop/acme/work/ledger.csv").write_text("amount\nkept\n")
    # REST, like Azure's, reruns with the old arguments. This is what the dashboard calls.
    again = "rerun(PipelineRun.objects.get(), from_failure=True, arguments={'currency': 'EUR'})"
    product.command("shell", "-c", f"from runs.lifecycle import rerun; {again}")
    assert finished(product, 2)[-1]["status"] == "Succeeded"
    assert "kept" in copied.read_text()

    without_report = {"properties": close | {"activities": activities[:3]}}
    product.rest("PUT", "shop", "pipelines/close", without_report)
    erp.send(EventGridEvent("books/de", "PeriodClosed", may, "1"))
    assert finished(product, 3)[-1]["status"] == "Succeeded"
    assert (
        product.count("runs_pipelinerun WHERE handled_failures = 1 AND status = 'Succeeded'") == 1
    )


def test_what_arrives_while_no_cluster_runs_fires_once_it_is_back(product):
    product.load(
        "shop",
        "--sandbox",
        pipeline={"main": {"parameters": {"note": TEXT}, "activities": [wait("Wait")]}},
        trigger={"files": storage(), "closing": custom()},
    )
    write(product, "landing/old.csv", "x")
    product.start_triggers()
    write(product, "landing/new.csv", "x")
    web = product.start("web", "--port", product.port)
    token = product.command("token", "erp", "--role", "publisher").stdout.strip()
    wait_for(lambda: product.healthy() is not None)

    publisher(product, token).send([CloudEvent("/erp", "Closed", id="cloud", data=b"\xff")])
    namespace = publisher(product, token, "", namespace_topic="erp")
    namespace.send(CloudEvent("/erp", "Closed", id="namespace", data={"a": 1}))
    with pytest.raises(ClientAuthenticationError):
        publisher(product, "wrong").send(event("refused"))

    def post_in_chunks(*chunks):
        address = f"{product.url}/factories/shop/topics/erp/api/events"
        return requests.post(address, iter(chunks), headers={"aeg-sas-key": token}, timeout=60)

    assert post_in_chunks(b"[", json.dumps(event("chunked")).encode(), b"]").status_code == 200
    assert post_in_chunks(b"[", b" " * 2**20, b"]").status_code == 413
    web.kill()
    web.wait()

    product.serve("--workers", 1)
    notes = {run["parameters"]["note"] for run in finished(product, 4)}
    assert notes == {"cloud", "namespace", "chunked", "landing/new.csv"}
    assert len(log(product)) == 4
