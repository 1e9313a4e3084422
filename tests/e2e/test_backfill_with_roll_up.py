"""Two days of hours with a daily roll-up, through commands and REST, on real processes."""

import pytest

from tests.support.product import wait_for
from tests.triggers.tumbling.documents import on, tumbling

RANGE = {"startTime": "2025-06-01T00:00:00Z", "endTime": "2025-06-03T00:00:00Z"}
TEXT = {"type": "String"}
DAY = "@{formatDateTime(pipeline().parameters.from, 'yyyy/MM/dd')}"
HOUR = "@{formatDateTime(pipeline().parameters.from, 'HH')}.csv"

LAKE = {"type": "AzureBlobStorage", "typeProperties": {"serviceEndpoint": "http://127.0.0.1/lake"}}
CSV = {
    "type": "DelimitedText",
    "linkedServiceName": {"referenceName": "lake", "type": "LinkedServiceReference"},
    "parameters": {"folder": TEXT, "file": TEXT},
    "typeProperties": {
        "firstRowAsHeader": True,
        "location": {
            "type": "AzureBlobStorageLocation",
            "container": "data",
            "folderPath": "@dataset().folder",
            "fileName": "@dataset().file",
        },
    },
}


def copying(source, sink, read=None, write=None):
    def csv(folder, file):
        parameters = {"folder": folder, "file": file}
        return [{"referenceName": "csv", "type": "DatasetReference", "parameters": parameters}]

    copy = {"name": "Copy", "type": "Copy", "inputs": csv(*source), "outputs": csv(*sink)}
    copy["typeProperties"] = {
        "source": {"type": "DelimitedTextSource", "storeSettings": read or {}},
        "sink": {"type": "DelimitedTextSink", "storeSettings": write or {}},
    }
    return {"parameters": {"from": TEXT, "to": TEXT}, "activities": [copy]}


def hourly(**changes):
    policy = {"count": 1, "intervalInSeconds": 1}
    return tumbling("load_hour", **RANGE | {"maxConcurrency": 4, "retryPolicy": policy} | changes)


def write_clicks(data, day, hour):
    path = data / f"clicks/2025/06/{day:02}/{hour:02}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("id\n" + "".join(f"{day}{hour:02}{row}\n" for row in range(10)))


def rows(*paths):
    return sum(len(path.read_text().splitlines()) - 1 for path in paths)


@pytest.fixture
def data(product):
    product.load(
        "shop",
        "--sandbox",
        linkedService={"lake": LAKE},
        dataset={"csv": CSV},
        pipeline={
            "load_hour": copying((f"clicks/{DAY}", HOUR), (f"hours/{DAY}", HOUR)),
            "roll_day": copying(
                (f"hours/{DAY}", ""),
                (f"days/{DAY}", "all.csv"),
                {"wildcardFileName": "*.csv"},
                {"copyBehavior": "MergeFiles"},
            ),
        },
        trigger={
            "hourly": hourly(startTime="2024-06-01T00:00:00Z"),
            "daily": tumbling("roll_day", **RANGE, interval=24, dependsOn=[on("hourly")]),
        },
    )
    data = product.storage / "shop/lake/data"
    for index in set(range(48)) - {37}:
        write_clicks(data, 1 + index // 24, index % 24)
    return data


def test_a_bad_hour_holds_its_day_until_it_is_rerun(product, data):
    def headrace(line):
        return product.command(*line.split(), "--factory", "shop").stdout

    def having(status, name, count):
        def found():
            runs = product.query("shop", "queryTriggerRuns", TriggerName=name, Status=status)
            return runs if len(runs) == count else None

        return wait_for(found, what=f"{count} of {name} to be {status}")

    server = product.serve()
    assert "8,808 windows are due" in headrace("trigger start hourly --dry-run")
    product.rest("PUT", "shop", "triggers/hourly", {"properties": hourly()})
    product.rest("POST", "shop", "triggers/daily/start")
    assert "48 windows are due" in headrace("trigger start hourly")
    wait_for(lambda: list(data.glob("hours/*/*/*/*.csv")))
    server.terminate()
    server.wait(60)
    product.serve()

    having("Succeeded", "hourly", 47)
    (bad,) = having("Failed", "hourly", 1)
    having("Succeeded", "daily", 1)
    (held,) = having("WaitingOnDependency", "daily", 1)
    assert "2025-06-02T13:00:00Z to 2025-06-02T14:00:00Z (Failed)" in held["message"]
    (holder,) = held["dependencyStatus"]["dependencies"][0]["holders"]
    assert holder["runId"] == bad["triggeredPipelines"]["load_hour"]
    assert rows(data / "days/2025/06/01/all.csv") == 240
    loads = product.query("shop", PipelineName="load_hour")
    assert (len(loads), len({run["parameters"]["from"] for run in loads})) == (49, 48)

    write_clicks(data, 2, 13)
    product.rest("POST", "shop", f"triggers/hourly/triggerRuns/{bad['triggerRunId']}/rerun")
    having("Succeeded", "daily", 2)
    assert rows(data / "days/2025/06/02/all.csv") == 240
    assert rows(*data.glob("hours/*/*/*/*.csv")) == 480

    morning = "rerun-windows hourly --from 2025-06-01T06:00Z --to 2025-06-01T12:00Z"
    preview = headrace(f"{morning} --dry-run")
    assert "6 windows of 'hourly'" in preview
    assert "1 window of 'daily'" in preview
    headrace(f"{morning} --dependants")
    having("Succeeded", "daily", 3)
    having("Succeeded", "hourly", 54)
    assert product.json("windows", "hourly", "--factory", "shop")["counts"]["Succeeded"] == 48
