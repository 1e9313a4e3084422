"""Whether triggers fire on time while the cluster is busy."""

import time
from datetime import UTC, datetime, timedelta

from tests.benchmarks.harness import CONTROL, Figure, lateness, percentile, seconds_until
from tests.support.build import activity
from tests.support.receiver import receiving
from tests.support.triggers_json import backfill, link, schedule

TRIGGERS = 10_000
LOADING = timedelta(seconds=60)  # what loading and starting them may take


def _spread(count, start):
    """Each fires every minute, and a sixtieth of them in any one second."""
    return {
        f"t{n}": schedule(start + timedelta(seconds=n % 60), link("quick")) for n in range(count)
    }


def _soon():
    return datetime.now(UTC).replace(microsecond=0) + LOADING


def _sleep_until(moment):
    left = (moment - datetime.now(UTC)).total_seconds()
    assert left > 0, "Loading took too long."
    time.sleep(left)


def spread_triggers(product):
    start = _soon()
    with receiving() as receiver:
        pipelines = {"quick": CONTROL, "main": {"activities": [receiver.call("Call", "/")]}}
        triggers = {**_spread(TRIGGERS, start), "windows": backfill(50_000)}
        product.load("shop", "--sandbox", pipeline=pipelines, trigger=triggers)
        product.start_triggers(but="windows")
        product.serve()
        _sleep_until(start - timedelta(seconds=3))
        product.rest("POST", "shop", "triggers/windows/start")
        with lateness(product) as late:
            _sleep_until(start + timedelta(seconds=59.9))
        product.stop()
    assert len(late) >= TRIGGERS * 0.98
    measure = "Firing lateness, p99, of 10,000 triggers during a backfill"
    yield Figure(measure, 1000 * percentile(late, 99), "ms", most=250)
    yield Figure("  The backfill meanwhile", receiver.hits["/"] / 63, "runs/s")


def same_second(product):
    due = _soon()
    triggers = {f"t{n}": schedule(due, link("quick"), frequency="Day") for n in range(TRIGGERS)}
    product.load("shop", "--sandbox", pipeline={"quick": CONTROL}, trigger=triggers)
    product.start_triggers()
    product.serve()
    _sleep_until(due)
    seconds = seconds_until(product, f"SELECT count(*) = {TRIGGERS} FROM triggers_triggerrun")
    assert product.count("runs_pipelinerun") == TRIGGERS
    yield Figure("10,000 triggers due in the same second, all fired", seconds, "s", most=3)


def for_each(product):
    note = activity("Note", "SetVariable", variableName="id", value="@string(item())")
    each = activity(
        "Each", "ForEach", items="@range(0, pipeline().parameters.n)", activities=[note]
    )
    main = {**CONTROL, "activities": [each], "parameters": {"n": {"type": "Int"}}}
    triggers = _spread(300, datetime.now(UTC).replace(microsecond=0) - LOADING)
    product.load("shop", "--sandbox", pipeline={"main": main, "quick": CONTROL}, trigger=triggers)
    product.serve()
    product.start_triggers()
    time.sleep(3)
    seconds = {}
    for items in (10_000, 100_000):
        with lateness(product) as late:
            run = product.finished("shop", product.create_run("shop", "main", n=items), 600)
        assert run["status"] == "Succeeded"
        seconds[items] = run["durationInMs"] / 1000
    ratio = seconds[100_000] / seconds[10_000]
    yield Figure("ForEach over 100,000 items against 10,000", ratio, "times the time", most=12)
    yield Figure("  100,000 items", seconds[100_000], "s")
    yield Figure("  Firing lateness meanwhile, p99", 1000 * percentile(late, 99), "ms", most=250)
