"""How fast runs get done."""

import statistics
import time

import requests

from tests.benchmarks.harness import CONTROL, Figure, cpu_seconds, seconds_until
from tests.support.build import wait
from tests.support.receiver import receiving
from tests.support.triggers_json import backfill

WINDOWS = 10_000
NO_RUN_LEFT = (
    "NOT EXISTS (SELECT 1 FROM triggers_triggerrun WHERE ended_at IS NULL) "
    f"AND (SELECT max(id) FROM triggers_triggerrun) >= {WINDOWS}"
)


def _backfill(product, pipeline):
    """Runs a second, from the request that starts the trigger to the last window's end."""
    product.load("shop", "--sandbox", pipeline={"main": pipeline}, trigger={"t": backfill(WINDOWS)})
    server = product.serve()
    product.rest("GET", "shop")
    began, cpu = time.perf_counter(), cpu_seconds(server)
    product.rest("POST", "shop", "triggers/t/start")
    seconds_until(product, f"SELECT {NO_RUN_LEFT}")
    seconds, cpu = time.perf_counter() - began, cpu_seconds(server) - cpu
    assert product.count("runs_pipelinerun WHERE status = 'Succeeded'") == WINDOWS
    return WINDOWS / seconds, Figure("  Headrace's CPU time a run", 1000 * cpu / WINDOWS, "ms")


def backfill_in_the_loop(product):
    rate, cpu = _backfill(product, CONTROL)
    yield Figure("Backfill, one control activity", rate, "runs/s", least=500)
    yield cpu


def backfill_on_workers(product):
    with receiving() as receiver:
        rate, cpu = _backfill(product, {"activities": [receiver.call("Call", "/")]})
        assert receiver.hits["/"] == WINDOWS
    yield Figure("Backfill, one activity on a worker", rate, "runs/s", least=200)
    yield cpu


def trigger_now(product):
    """From just before the request until REST says that the run has succeeded."""
    with receiving() as receiver, requests.Session() as session:
        product.load(
            "shop", "--sandbox", pipeline={"main": {"activities": [receiver.call("C", "/")]}}
        )
        product.serve()
        session.headers["Authorization"] = f"Bearer {product.token}"
        session.params = {"api-version": "2018-06-01"}
        times = []
        for _ in range(31):
            time.sleep(0.4)  # so that each request finds everything idle
            began = time.perf_counter()
            reply = session.post(product.address("shop", "pipelines/main/createRun")).json()
            url = product.address("shop", f"pipelineruns/{reply['runId']}")
            while session.get(url).json()["status"] != "Succeeded":
                time.sleep(0.005)
            times.append(time.perf_counter() - began)
    yield Figure("Trigger now to finished, median", 1000 * statistics.median(times), "ms", most=100)


def waiting_runs(product):
    with receiving() as receiver:
        pipelines = {
            "pause": {"activities": [wait("Pause", 3600)]},
            "main": {"activities": [receiver.call("Call", "/")]},
        }
        triggers = {f"t{n}": backfill(50, "pause") for n in range(200)}
        product.load("shop", "--sandbox", pipeline=pipelines, trigger=triggers)
        product.start_triggers()
        server = product.serve("--workers", 1)
        seconds_until(product, "SELECT count(*) = 10000 FROM runs_activityrun")
        assert product.finished("shop", product.create_run("shop", "main"))["status"] == "Succeeded"
    held = product.count("runs_activityrun WHERE phase IN ('ready', 'claimed')")
    yield Figure("10,000 runs in Wait", held, "workers held", most=0)
    cpu = cpu_seconds(server)
    time.sleep(10)
    yield Figure("  CPU meanwhile", 10 * (cpu_seconds(server) - cpu), "% of a core")
