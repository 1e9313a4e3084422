"""Behaviour that Data Factory's users have reported."""

import pytest
from django.utils import timezone

from factory.definitions.times import iso, parse_time, parse_timespan
from factory.errors import Refused
from tests.outside.material import cases
from tests.triggers.tumbling.documents import on
from triggers import lifecycle
from triggers.tumbling.dependencies import needs
from triggers.tumbling.stored import rule_of


def checks(case_id):
    (case,) = (each for each in cases("reported") if each["id"] == case_id)
    return [(check["input"], check["expected"]) for check in case["checks"]]


def test_a_window_runs_when_it_ends(rig):
    for index, (given, expected) in enumerate(checks("R11")):
        rig.clock.move_to(parse_time(given["now"]))
        rig.start(f"t{index}", **given["trigger"])
        ran = [[run.parameters["from"], run.parameters["to"]] for run in rig.runs(f"t{index}")]
        assert ran == expected["due_windows"]


def test_the_delay_is_no_pause_between_backfill_runs(rig):
    ((given, expected),) = checks("R12")
    rig.clock.move_to(parse_time(given["started_at"]))
    rig.start("t", **given["trigger"])
    for _ in range(15):
        rig.after(minutes=1)
        began = timezone.now() - parse_timespan(given["each_run_takes"])
        if rig.runs("t").filter(ended_at=None, started_at__lte=began).exists():
            rig.end("t")
    ran = [{"windowStart": iso(r.window_start), "starts": iso(r.started_at)} for r in rig.runs("t")]
    assert ran == expected["runs"]


def test_a_dependency_has_an_offset_and_a_size(rig):
    for index, (given, expected) in enumerate(checks("R13")):
        start, end = given["downstream_window"]
        hours = (parse_time(end) - parse_time(start)).seconds // 3600
        series = rule_of(rig.save("up", **given["upstream"])).series
        dependency = on("up", **given["dependency"])
        down = rig.save(f"t{index}", startTime=start, interval=hours, dependsOn=[dependency])
        (need,) = needs.of(down, 0)
        starts = [iso(series.boundary(number)) for number in need.numbers]
        assert starts == expected["required_upstream_window_starts"]


def test_the_windows_of_a_published_trigger_are_fixed(rig):
    for index, (given, expected) in enumerate(checks("R15")):
        name, published = f"t{index}", given["published_and_started"]
        lifecycle.stop(rig.start(name, **published))
        rig.end(name)
        if expected["error"]:
            with pytest.raises(Refused) as refusal:
                rig.save(name, **published | given["change"])
            assert expected["error"] in (True, refusal.value.code)
        else:
            rig.start(name, **published | given["change"])
            assert (rig.cell(name, 0).state, rig.numbers(name)) == ("Succeeded", [0, 1])


def test_a_window_s_times_reach_the_pipeline_as_parameters(rig):
    _, (given, expected) = checks("R22")
    start, end = given["window"]
    rig.clock.move_to(parse_time(end))
    rig.start("t", startTime=start, parameters={"from": given["expression"], "to": ""})
    assert rig.runs("t").get().parameters["from"] == expected["value"]
