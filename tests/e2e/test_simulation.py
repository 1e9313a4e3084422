"""`run --now --fast` and `simulate`."""

import json
from datetime import UTC, datetime

from tests.support.build import activity, fail, reference, wait
from tests.support.folders import repository
from tests.support.triggers_json import backfill, custom_events, link, schedule

DAY = ("--from", "2020-01-01T00:00:00Z", "--to", "2020-01-01T23:59:00Z")


def test_a_fast_run_jumps_over_waits_and_gives_variables_and_children(product):
    note = activity("Note", "SetVariable", "Rest", variableName="at", value="@utcNow('s')")
    child = {"variables": {"at": {"type": "String"}}, "activities": [wait("Rest", 86400), note]}
    call = activity("Call", "ExecutePipeline", pipeline=reference("Pipeline", "child"))
    call["typeProperties"]["waitOnCompletion"] = True
    product.load("shop", "--sandbox", pipeline={"main": {"activities": [call]}, "child": child})
    run = product.json("run", "main", "--factory", "shop", "--now", "2031-02-28T08:00Z", "--fast")
    assert (run["status"], run["durationInMs"]) == ("Succeeded", 86_400_000)
    assert [each["variables"] for each in run["children"]] == [{"at": "2031-03-01T08:00:00"}]
    assert product.count("runs_pipelinerun") == 0


def test_final_variables_hide_secrets(product):
    keep = activity("Keep", "SetVariable", variableName="v", value="@pipeline().parameters.key")
    main = {
        "parameters": {"key": {"type": "SecureString"}},
        "variables": {"v": {"type": "String"}},
        "activities": [keep],
    }
    product.load("shop", "--sandbox", pipeline={"main": main})
    for options in ((), ("--fast",)):
        run = product.json("run", "main", "--factory", "shop", "-p", "key=hush-hush-77", *options)
        assert "v" in run["variables"]
        assert "hush-hush" not in json.dumps(run)


def test_a_day_of_triggers_is_reported(product, tmp_path):
    pipelines = {
        "slow": {"activities": [wait("Rest", 5400)]},
        "broken": {"activities": [fail("Stop", "no luck")]},
    }
    triggers = {
        "windows": backfill(3, "slow", concurrency=1),
        "hourly": schedule(
            datetime(2020, 1, 1, 21, 30, tzinfo=UTC), link("slow"), frequency="Hour"
        ),
        "asked": custom_events("office", link("broken")),
    }
    event = {"eventTime": "2020-01-01T09:00:00Z", "topic": "office", "eventType": "happened"}
    files = {"events.json": json.dumps([event | {"subject": "s", "data": {}}])}
    source = repository(tmp_path / "r", pipeline=pipelines, trigger=triggers)
    arguments = ("simulate", source, *DAY, "--events", repository(tmp_path, files) / "events.json")

    found = product.json(*arguments)
    assert [(r["runStart"][11:16], r["status"]) for r in found["pipelineRuns"]] == [
        *[(time, "Succeeded") for time in ("01:00", "02:30", "04:00")],
        ("09:00", "Failed"),
        ("21:30", "Succeeded"),
        ("22:30", "InProgress"),
        ("23:30", "InProgress"),
    ]
    assert len(found["triggerRuns"]) == 7
    said = product.command(*arguments).stdout
    assert "slow: 2 runs started while another was going" in said
    assert "windows: 2 firings, for up to 1:00:00" in said
    assert "no luck" in said
    assert not list(product.storage.glob("*"))


def test_an_event_that_cannot_happen_is_refused(product, tmp_path):
    main = {"main": {"activities": [wait("Rest")]}}
    source = repository(tmp_path / "r", pipeline=main, trigger={"windows": backfill(1)})
    event = {"eventTime": "2020-01-01T09:00:00Z", "file": "lake/in/a.csv", "text": ""}
    for changed, said in (
        ({"eventTime": "2021-01-01"}, "not between"),
        ({"file": "../../a/b"}, "event 1"),
        ({"text": None}, "text or copyOf"),
    ):
        (file := tmp_path / "events.json").write_text(json.dumps([event | changed]))
        ended = product.command("simulate", source, *DAY, "--events", file, check=False)
        assert ended.returncode
        assert said in ended.stderr
