"""Whether triggers fire on time while the cluster is busy."""

import time
from datetime import UTC, datetime, timedelta

from tests.benchmarks.harness import CONTROL, Figure, lateness, percentile, seconds_until
from tests.support.build import activity
from tests.support.receiver import receiving
from tests.support.triggers_json import backfill, link, schedule

TRIGGERS = 10_000
START = datetime(2020, 1, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def _spread(count, over=60):
    """Each fires every minute, in one of its first `over` seconds."""
    return {
        f"t{n}": schedule(START + timedelta(seconds=n % over), link("quick")) for n in range(count)
    }


def _serve_and_catch_up(product):
    """Starting them all takes long enough for some to fall due."""
    product.start_triggers(but="windows")
    product.serve()
    time.sleep(2)
    seconds_until(product, "SELECT count(*) = 0 FROM runs_pipelinerun WHERE ended_at IS NULL")


def spread_triggers(product):
    with receiving() as receiver:
        pipelines = {"quick": CONTROL, "main": {"activities": [receiver.call("Call", "/")]}}
        triggers = {**_spread(TRIGGERS), "windows": backfill(50_000)}
        product.load("shop", "--sandbox", pipeline=pipelines, trigger=triggers)
        _serve_and_catch_up(product)
        product.rest("POST", "shop", "triggers/windows/start")
        with lateness(product) as late:
            time.sleep(60)
        product.stop()
    assert len(late) >= TRIGGERS * 0.98
    measure = "Firing lateness, p99, of 10,000 triggers during a backfill"
    yield Figure(measure, 1000 * percentile(late, 99), "ms", most=250)
    yield Figure("  The backfill meanwhile", receiver.hits["/"] / 60, "runs/s")


def same_second(product):
    product.load("shop", "--sandbox", pipeline={"quick": CONTROL}, trigger=_spread(TRIGGERS, 1))
    _serve_and_catch_up(product)
    due = datetime.now(UTC).replace(second=0, microsecond=0) + MINUTE
    after = product.count("triggers_triggerrun") + TRIGGERS
    time.sleep((due - datetime.now(UTC)).total_seconds())
    seconds = seconds_until(product, f"SELECT count(*) >= {after} FROM triggers_triggerrun")
    assert product.count("runs_pipelinerun") == after
    yield Figure("10,000 triggers due in the same second, all fired", seconds, "s", most=3)


def for_each(product):
    note = activity("Note", "SetVariable", variableName="id", value="@string(item())")
    each = activity(
        "Each", "ForEach", items="@range(0, pipeline().parameters.n)", activities=[note]
    )
    main = {**CONTROL, "activities": [each], "parameters": {"n": {"type": "Int"}}}
    pipelines = {"main": main, "quick": CONTROL}
    product.load("shop", "--sandbox", pipeline=pipelines, trigger=_spread(300))
    _serve_and_catch_up(product)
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
