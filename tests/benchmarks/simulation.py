"""A month on the simulated clock, and tests of the pytest plugin."""

import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from factory.testing.remote import Remote
from factory.testing.sandbox import Sandbox
from tests.benchmarks.harness import Figure
from tests.support.build import wait
from tests.support.folders import repository
from tests.support.needs import ROOT
from tests.support.triggers_json import FIRST_WINDOW, backfill


def _small_test(remote):
    began = time.perf_counter()
    sandbox = Sandbox(remote, ROOT / "factory/demo", "", None, None)
    sandbox.start_triggers("delivery_arrived")
    sandbox.write("lake/landing/deliveries/dairy.csv", "product,quantity\nButter,14\n")
    assert sandbox.sql("warehouse", "SELECT product FROM Deliveries")
    sandbox._call("end")
    return time.perf_counter() - began


def simulation(product):
    with tempfile.TemporaryDirectory() as folder:
        main = {"main": {"activities": [wait("Work", 600)]}}
        source = repository(Path(folder), pipeline=main, trigger={"hourly": backfill(744)})
        end, began = FIRST_WINDOW + timedelta(days=32), time.perf_counter()
        found = product.json("simulate", source, "--from", "2020-01-01", "--to", end.isoformat())
        assert len(found["pipelineRuns"]) == 744
        yield Figure("A month of hourly windows", time.perf_counter() - began, "s")
    remote = Remote()
    try:
        first, *further = (_small_test(remote) for _ in range(21))
    finally:
        remote.close()
    yield Figure("The first test", first, "s")
    yield Figure("A further test, median", statistics.median(further), "s", most=0.5)
