"""Calendars, sets, chains and local windows in `simulate`, and on two clusters at once."""

import json
from collections import Counter

from tests.support.folders import repository
from tests.support.product import wait_for
from tests.triggers.chaining.support import chain, upstream
from tests.triggers.events.support import custom, event
from tests.triggers.schedule.test_calendars import UK, at_six
from tests.triggers.support import link
from tests.triggers.tumbling.documents import tumbling

PIPELINES = {name: upstream() for name in ("a", "b", "main", "report")}
START = "@trigger().outputs.windowStartTime"


def test_easter_is_simulated(product, tmp_path):
    triggers = {
        "close": at_six()
        | {"pipelines": [link("a", day="@formatDateTime(trigger().scheduledTime, 'dd')")]},
        "days": tumbling(
            "b",
            {"day": "@formatDateTime(trigger().scheduledTime, 'dd')"},
            interval=24,
            startTime="2027-03-27T00:00:00Z",
        ),
        "after": chain("a", "b"),
        "pairs": custom(link()),
    }
    options = {
        "close": {"calendar": "uk", "onClosedDay": "next"},
        "days": {"timeZone": "Europe/London"},
        "pairs": {"gather": {"expect": 2, "within": "1 hour"}},
    }
    source = repository(
        tmp_path / "r",
        settings={"calendars": {"uk": UK}, "triggers": options},
        pipeline=PIPELINES,
        trigger=triggers,
    )
    posted = [event(f"e{n}", topic="erp", eventTime=f"2027-03-27T09:0{n}:00Z") for n in range(3)]
    (file := tmp_path / "events.json").write_text(json.dumps(posted))
    arguments = (
        "simulate",
        source,
        "--from",
        "2027-03-27",
        "--to",
        "2027-03-30T12:00",
        "--events",
        file,
    )

    found = product.json(*arguments)["pipelineRuns"]
    starts = {
        name: [r["runStart"][8:16] for r in found if r["pipelineName"] == name]
        for name in PIPELINES
    }
    assert starts == {
        "a": ["30T05:00"] * 5,
        "b": ["28T00:00", "28T23:00", "29T23:00"],
        "main": ["27T09:01"],
        "report": ["30T05:00"] * 2,
    }
    said = product.command(*arguments).stdout
    assert "pairs: Its deadline passed at 2027-03-27T10:02:00Z without 1 of its 2 members." in said
    assert "Waiting for b. It has a." in said
    assert "close: 5 firings" not in said


def test_two_clusters_fire_each_day_and_each_chain_once(product):
    days = {
        "interval": 24,
        "startTime": "2020-02-29T23:00:00Z",
        "endTime": "2020-04-29T22:00:00Z",
        "maxConcurrency": 20,
    }
    triggers = {name: tumbling(name, {"day": START}, **days) for name in "ab"}
    options = {name: {"timeZone": "Europe/Amsterdam"} for name in triggers}
    product.load(
        "shop",
        "--sandbox",
        settings={"triggers": options},
        pipeline=PIPELINES,
        trigger=triggers | {"after": chain("a", "b")},
    )
    product.serve("--workers", 1)
    product.start("qcluster", "--workers", 1)
    wait_for(lambda: product.count("runs_cluster") == 2)
    for name in ("after", "a", "b"):
        product.rest("POST", "shop", f"triggers/{name}/start")
    wait_for(lambda: product.count("runs_pipelinerun WHERE ended_at IS NOT NULL") >= 180)
    product.stop()
    found = product.sql("SELECT parameters FROM runs_pipelinerun")
    counts = Counter(json.loads(parameters)["day"] for (parameters,) in found)
    assert (len(counts), set(counts.values())) == (60, {3})
    assert "Traceback" not in product.log
