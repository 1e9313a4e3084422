from tests.outside.material import cases
from tests.support.build import pipeline
from tests.support.engine import run_pipeline, statuses


def test_reported_statuses(factory, clock):
    reported = cases("reported")
    checks = [check for case in reported if case["area"] == "status" for check in case["checks"]]
    assert checks
    for check in checks:
        run = run_pipeline(pipeline(factory, *check["input"]["activities"]), clock)
        assert {"pipeline": run.status, "activities": statuses(run)} == check["expected"]
