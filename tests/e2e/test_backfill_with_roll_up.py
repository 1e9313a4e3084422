"""Two days of hours with a daily roll-up, through commands and REST, on real processes."""

import pytest

from tests.support.build import activity, reference
from tests.support.lake import LAKE, WAREHOUSE, rows_in, table, text
from tests.support.product import wait_for
from tests.triggers.tumbling.documents import on, tumbling

RANGE = {"startTime": "2025-06-01T00:00:00Z", "endTime": "2025-06-03T00:00:00Z"}
TEXT = {"type": "String"}
DAY = "@{formatDateTime(pipeline().parameters.from, 'yyyy/MM/dd')}"
HOUR = "@{formatDateTime(pipeline().parameters.from, 'HH')}.csv"

WINDOW = {"parameters": {"from": TEXT, "to": TEXT}}
FROM, TO = "'@{pipeline().parameters.from}'", "'@{pipeline().parameters.to}'"

LOAD_HOUR = activity(
    "Copy",
    "Copy",
    inputs=[reference("Dataset", "hour", day=DAY, file=HOUR)],
    outputs=[reference("Dataset", "clicks")],
    source={"additionalColumns": [{"name": "hour", "value": "@pipeline().parameters.from"}]},
    sink={"preCopyScript": f"DELETE FROM clicks WHERE hour = {FROM}"},
)


def script(sql):
    warehouse = reference("LinkedService", "warehouse")
    return activity("Script", "Script", linkedServiceName=warehouse, scripts=[{"text": sql}])


CREATE = script("CREATE TABLE clicks (id int, hour datetime) CREATE TABLE days (day date, n int)")
ROLL_DAY = script(
    f"DELETE days WHERE day = {FROM} "
    f"INSERT days SELECT {FROM}, COUNT(*) FROM clicks WHERE hour >= {FROM} AND hour < {TO}"
)


def hourly(**changes):
    policy = {"count": 1, "intervalInSeconds": 1}
    return tumbling("load_hour", **RANGE | {"maxConcurrency": 4, "retryPolicy": policy} | changes)


def write_clicks(data, day, hour):
    path = data / f"clicks/2025/06/{day:02}/{hour:02}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("id\n" + "".join(f"{day}{hour:02}{row}\n" for row in range(10)))


@pytest.fixture
def data(product):
    hour = text("data/clicks/@{dataset().day}/@{dataset().file}")
    product.load(
        "shop",
        "--sandbox",
        linkedService={"lake": LAKE, "warehouse": WAREHOUSE},
        dataset={
            "hour": hour | {"parameters": {"day": TEXT, "file": TEXT}},
            "clicks": table("clicks"),
        },
        pipeline={
            "create": {"activities": [CREATE]},
            "load_hour": {"activities": [LOAD_HOUR], **WINDOW},
            "roll_day": {"activities": [ROLL_DAY], **WINDOW},
        },
        trigger={
            "hourly": hourly(startTime="2024-06-01T00:00:00Z"),
            "daily": tumbling("roll_day", **RANGE, interval=24, dependsOn=[on("hourly")]),
        },
    )
    product.command("run", "create", "--factory", "shop")
    data = product.storage / "shop/acme/data"
    for index in range(48):
        write_clicks(data, 1 + index // 24, index % 24)
    (data / "clicks/2025/06/02/13.csv").write_text("id\n1\nabc\n")
    return data


def test_a_bad_hour_holds_its_day_until_it_is_rerun(product, data):
    def headrace(line):
        return product.command(*line.split(), "--factory", "shop").stdout

    def having(status, name, count):
        def found():
            runs = product.query("shop", "queryTriggerRuns", TriggerName=name, Status=status)
            return runs if len(runs) == count else None

        return wait_for(found, what=f"{count} of {name} to be {status}")

    def clicks():
        return rows_in(product.home, "SELECT count(*), count(DISTINCT id) FROM clicks")[0]

    def days():
        return dict(rows_in(product.home, "SELECT day, n FROM days"))

    server = product.serve()
    assert "8,808 windows are due" in headrace("trigger start hourly --dry-run")
    product.rest("PUT", "shop", "triggers/hourly", {"properties": hourly()})
    product.rest("POST", "shop", "triggers/daily/start")
    assert "48 windows are due" in headrace("trigger start hourly")
    wait_for(lambda: clicks()[0])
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
    assert days() == {"2025-06-01": 240}
    failure = product.finished("shop", holder["runId"])["message"]
    assert "13.csv, line 3, column 'id': \"abc\"" in failure
    loads = product.query("shop", PipelineName="load_hour")
    assert (len(loads), len({run["parameters"]["from"] for run in loads})) == (49, 48)

    write_clicks(data, 2, 13)
    product.rest("POST", "shop", f"triggers/hourly/triggerRuns/{bad['triggerRunId']}/rerun")
    having("Succeeded", "daily", 2)
    assert days() == {"2025-06-01": 240, "2025-06-02": 240}
    assert clicks() == (480, 480)

    morning = "rerun-windows hourly --from 2025-06-01T06:00Z --to 2025-06-01T12:00Z"
    preview = headrace(f"{morning} --dry-run")
    assert "6 windows of 'hourly'" in preview
    assert "1 window of 'daily'" in preview
    headrace(f"{morning} --dependants")
    having("Succeeded", "daily", 3)
    having("Succeeded", "hourly", 54)
    assert product.json("windows", "hourly", "--factory", "shop")["counts"]["Succeeded"] == 48
    assert (clicks(), sum(days().values())) == ((480, 480), 480)
