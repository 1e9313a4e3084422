"""A factory with something of every kind. Each piece of its work calls a path of its own."""

from datetime import UTC, datetime, timedelta

import requests

from tests.support.build import activity, fail, reference, wait
from tests.support.lake import table, text
from tests.support.triggers_json import FIRST_WINDOW, backfill, custom_events, link, schedule

HALF_AN_HOUR = 1800
TEXT = {"type": "String"}
RETRY = {"retry": 1, "retryIntervalInSeconds": 1}
HOUR = "@{formatDateTime(trigger().outputs.windowStartTime, 'HH')}"
DAY = "@{formatDateTime(trigger().scheduledTime, 'dd')}"
SCHEMA = """
CREATE TABLE stock (item nvarchar(20), amount decimal(10, 2))
CREATE TABLE totals (id int IDENTITY PRIMARY KEY, file_name nvarchar(20), items int)
GO
CREATE PROCEDURE add_up @file nvarchar(20) AS
INSERT INTO totals (file_name, items) SELECT @file, COUNT(*) FROM stock
"""

SETTINGS = {
    "bindings": {"archive": "kept"},
    "mocks": {"connect/Notebook": {"output": {"rows": 42}}},
    "triggers": {"orders": {"overlap": "queue"}, "nightly": {"missed": "all"}},
    "alerts": {
        "Checks": {"pipeline": "check", "failed": True, "to": ["ops", "pager"]},
    },
}


def definitions(url):
    return {
        "linkedService": _services(url),
        "dataset": _datasets(),
        "pipeline": _pipelines(url),
        "trigger": _triggers(),
    }


def call(url, path, name="Call", policy=RETRY, **settings):
    settings |= {"url": f"{url}/{path}", "method": "GET", "httpRequestTimeout": "00:10:00"}
    return activity(name, "WebActivity", policy=policy, **settings)


def _services(url):
    return {
        "lake": {"type": "AzureBlobFS", "typeProperties": {"url": "http://127.0.0.1/acme"}},
        "archive": {"type": "AzureBlobFS", "typeProperties": {"url": "http://127.0.0.1/other"}},
        "warehouse": {"type": "AzureSqlDatabase", "typeProperties": {}},
        "function": {"type": "AzureFunction", "typeProperties": {"functionAppUrl": url}},
        "vault": {"type": "AzureKeyVault", "typeProperties": {"baseUrl": url}},
    }


def _datasets():
    file = {"parameters": {"file": TEXT}}
    archive = {"linkedServiceName": reference("LinkedService", "archive")}
    return {
        "landed": text("landing/@dataset().file") | file,
        "archived": text("old/@dataset().file") | file | archive,
        "stock": table("stock"),
    }


def _pipelines(url):
    key = "@{pipeline().parameters.key}"
    keyed = {"parameters": {"key": TEXT}}
    warehouse = {"linkedServiceName": reference("LinkedService", "warehouse")}
    script = activity("Create", "Script", scripts=[{"type": "Query", "text": SCHEMA}], **warehouse)
    check = activity(
        "Check",
        "IfCondition",
        expression={"type": "Expression", "value": "@equals(pipeline().parameters.key, 'bad')"},
        ifTrueActivities=[fail("Complain")],
    )
    return {
        "step": {"activities": [call(url, key)], **keyed},
        "check": {"activities": [check], **keyed},
        "prepare": {"activities": [script]},
        "take_stock": _take_stock(warehouse),
        "connect": _connect(url),
        "long": _long(url),
        "one_at_a_time": {
            "concurrency": 1,
            "parameters": {"key": TEXT, "seconds": {"type": "Int"}},
            "activities": [
                wait("Rest", "@pipeline().parameters.seconds"),
                call(url, key, after="Rest"),
            ],
        },
    }


def _take_stock(warehouse):
    file = "@pipeline().parameters.file"

    def copy(name, target, **sink):
        source = reference("Dataset", "landed", file=file)
        return activity(name, "Copy", inputs=[source], outputs=[target], source={}, sink=sink)

    add_up = activity(
        "Add up",
        "SqlServerStoredProcedure",
        after="Load",
        storedProcedureName="add_up",
        storedProcedureParameters={"file": {"type": "String", "value": file}},
        **warehouse,
    )
    load = copy("Load", reference("Dataset", "stock"))
    archive = copy("Archive", reference("Dataset", "archived", file=file))
    return {"parameters": {"file": TEXT}, "activities": [load, add_up, archive]}


def _connect(url):
    """Uses a stored secret, a secret in the definition, a binding and a mock."""
    vault = reference("LinkedService", "vault")
    passwords = {
        "stored": {"type": "AzureKeyVaultSecret", "store": vault, "secretName": "api-password"},
        "inline": {"type": "SecureString", "value": "in-the-definition"},
    }
    calls = [
        call(url, name, name, authentication={"type": "Basic", "username": "u", "password": value})
        for name, value in passwords.items()
    ]
    function = activity(
        "Function",
        "AzureFunctionActivity",
        after="Notebook",
        linkedServiceName=reference("LinkedService", "function"),
        functionName="rows-@{activity('Notebook').output.rows}",
        method="GET",
    )
    notebook = activity("Notebook", "DatabricksNotebook", notebookPath="/count")
    return {"activities": [*calls, notebook, function]}


def _long(url):
    """Stops in a child run in a loop, at a callback and before a retry, all at once."""
    child = activity(
        "Child",
        "ExecutePipeline",
        pipeline=reference("Pipeline", "step"),
        parameters={"key": "item/@{item()}"},
        waitOnCompletion=True,
    )
    remembered = [
        "variables('colour')",
        "activity('Ask').output.answer",
        "pipeline().globalParameters.region",
        "length(pipeline().parameters.password)",
    ]
    end = "/".join(["end", *(f"@{{{each}}}" for each in remembered)])
    return {
        "parameters": {"password": {"type": "SecureString"}},
        "variables": {"colour": TEXT},
        "activities": [
            activity("Set", "SetVariable", variableName="colour", value="green"),
            activity(
                "Each", "ForEach", items="@range(1, 3)", isSequential=True, activities=[child]
            ),
            activity("Ask", "WebHook", url=f"{url}/ask", method="POST", timeout="10:00:00"),
            call(url, "shaky", "Shaky", {"retry": 1, "retryIntervalInSeconds": HALF_AN_HOUR}),
            call(url, end, "End", after=["Set", "Each", "Ask", "Shaky"]),
        ],
    }


def _triggers():
    half_an_hour_ago = datetime.now(UTC) - timedelta(seconds=HALF_AN_HOUR)
    rollup = backfill(4, "step", key=f"rollup/{HOUR}")
    rollup["typeProperties"] |= {
        "interval": 2,
        "dependsOn": [
            {
                "type": "TumblingWindowTriggerDependencyReference",
                "referenceTrigger": reference("Trigger", "hourly"),
            }
        ],
    }
    again = {
        "parentTrigger": reference("Trigger", "hourly"),
        "requestedStartTime": FIRST_WINDOW.isoformat(),
        "requestedEndTime": (FIRST_WINDOW + timedelta(hours=2)).isoformat(),
        "rerunConcurrency": 1,
    }
    files = {
        "scope": "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage"
        "/storageAccounts/acme",
        "events": ["Microsoft.Storage.BlobCreated"],
        "blobPathBeginsWith": "/landing/blobs/",
    }
    return {
        "nightly": schedule(half_an_hour_ago, link("step", key="nightly"), frequency="Day"),
        "daily": schedule(FIRST_WINDOW, link("step", key=f"daily/{DAY}"), frequency="Day"),
        "hourly": backfill(5, "step", 1, key=f"hourly/{HOUR}"),
        "rollup": rollup,
        "again": {"type": "RerunTumblingWindowTrigger", "typeProperties": again},
        "orders": custom_events("erp", link("step", key="order/@{triggerBody().event.id}")),
        "paused": custom_events("erp", link("step", key="paused")),
        "files": {
            "type": "BlobEventsTrigger",
            "typeProperties": files,
            "pipelines": [link("take_stock", file="@triggerBody().fileName")],
        },
    }


def post_order(product, token, name):
    event = {"id": name, "eventType": "happened", "subject": "s", "eventTime": "2020-01-01T00:00Z"}
    url = f"{product.url}/factories/shop/topics/erp/api/events"
    response = requests.post(url, json=[event], headers={"aeg-sas-key": token}, timeout=60)
    assert response.ok, response.text


def deliver_file(product, name):
    """One line of stock, which appears whole."""
    (landing := product.storage / "shop/acme/landing").mkdir(parents=True, exist_ok=True)
    draft = product.folder / "draft"
    draft.write_text(f"item,amount\n{name},1.50\n")
    draft.rename(landing / f"{name}.csv")
