import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.triggers.tumbling.documents import on


def headrace(line):
    output = StringIO()
    call_command(*line.split(), "--factory", "shop", stdout=output)
    return json.loads(output.getvalue()) if "--json" in line else output.getvalue()


def starts(listing):
    return [window["windowStart"][8:13] for window in listing["windows"]]


@pytest.fixture(autouse=True)
def two_days(rig, monkeypatch):
    monkeypatch.setattr("factory.site.home.prepare", lambda: None)
    rig.at(48)
    rig.start("hourly", maxConcurrency=50)
    rig.start("daily", interval=24, dependsOn=[on("hourly")])
    rig.drain("hourly", failing=[37])
    rig.drain("daily")


def test_listing(rig):
    assert "47 succeeded, 1 failed" in headrace("windows hourly")
    assert "2027-06-02T13:00:00Z to 2027-06-02T14:00:00Z (Failed)" in headrace("windows daily")
    assert starts(headrace("windows hourly --status Failed --json")) == ["02T13"]
    assert starts(headrace("windows hourly --limit 2 --json")) == ["02T22", "02T23"]
    assert starts(headrace("windows hourly --from 2027-06-02 --limit 1 --json")) == ["02T00"]
    (later,) = headrace("windows hourly --at 2030-01-01T00:30 --json")["windows"]
    assert later["status"] == "NotDue"
    rig.save("stopped")
    headrace("cancel-windows stopped --at 2027-06-02T23:00")
    owed = headrace("windows stopped --status due --limit 1 --json")
    assert (starts(owed), owed["counts"]["Due"], owed["counts"]["Cancelled"]) == (["02T22"], 47, 1)


def test_a_rerun_is_listed_first_and_offers_the_dependent_day(rig):
    morning = "rerun-windows hourly --from 2027-06-01T06:00Z --to 2027-06-01T12:00Z"
    text = headrace(f"{morning} --dry-run")
    assert "Would rerun 6 windows of 'hourly'" in text
    assert "--dependants adds 1 window of 'daily'" in text
    rig.settle()
    assert rig.running("hourly") == []
    hours, days = headrace(f"{morning} --dependants --json")["triggers"]
    assert (len(hours["windows"]), starts(days)) == (6, ["01T00"])
    rig.settle()
    assert rig.running("hourly") == list(range(6, 12))


def test_cancelling(rig):
    assert headrace("cancel-windows daily --all --dry-run --json")["count"] == 1
    assert headrace("cancel-windows daily --all") == "Cancelled 1 window of 'daily'.\n"
    assert rig.cell("daily", 1).reason == "Cancelled by command line."


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rerun-windows hourly", "Choose the windows"),
        ("cancel-windows hourly --all --at 2027-06-01", "Choose the windows"),
        ("rerun-windows hourly --at yesterday", "ISO 8601"),
        ("rerun-windows daily --all --failed", "no failed window"),
        ("windows weekly", "no trigger named 'weekly'"),
        ("windows hourly --limit 0", "--limit must be"),
    ],
)
def test_refusals(line, words):
    with pytest.raises(CommandError, match=words):
        headrace(line)
