import pytest

from factory.catalog.renaming import rename
from factory.errors import Refused
from runs import lifecycle as runs
from runs.engine.steps import advance, announce
from tests.support.engine import settle
from tests.support.pages import texts
from tests.triggers.chaining.support import chain, upstream
from tests.triggers.support import at, go_to, history, launched, link, load
from tests.triggers.tumbling.documents import on, on_itself, rerunning
from triggers import lifecycle
from triggers.alerts.models import Alert
from triggers.events.models import Event
from triggers.tumbling.models import Replay


@pytest.mark.parametrize(("kind", "old"), [("trigger", "hourly"), ("pipeline", "main")])
def test_a_started_schedule_fires_each_time_once(factory, clock, hourly, kind, old):
    lifecycle.set_options(hourly, overlap="skip")
    go_to(clock, "2027-06-01T01:30:00Z")
    clock.move_to(at("02:00:01"))  # due, and not yet fired
    rename(factory, kind, old, "new")
    go_to(clock, "2027-06-01T03:30:00Z")
    assert launched() == ["01:00", "02:00", "03:00"]
    assert history() == [(each, "Succeeded") for each in launched()]
    trigger = factory.triggers.get()
    assert (trigger.started, trigger.overlap) == (True, "skip")
    assert set(trigger.runs.values_list("trigger_name", flat=True)) == {trigger.name}
    names = factory.runs.values_list("origin_name", "pipeline_name")
    assert set(names) == {(trigger.name, trigger.links.get().pipeline_name)}


def test_windows_and_their_dependants_go_on(factory, rig, operator):
    rig.at(2)
    rig.start("hourly", dependsOn=[on_itself()])
    rig.start("pairs", interval=4, dependsOn=[on("hourly")])
    with pytest.raises(Refused, match="under way"):
        rename(factory, "trigger", "hourly", "hours")
    rig.drain("hourly")
    rename(factory, "trigger", "hourly", "hours")
    rig.at(4)
    assert rig.numbers("pairs") == []
    rig.drain("hours")
    assert (rig.numbers("hours"), rig.numbers("pairs")) == ([0, 1, 2, 3], [0])
    page = operator.get("/factories/shop/triggers/hours/")
    assert texts(page, "//*[@id='used-by']//a") == ["pairs"]


def test_a_rerun_trigger_keeps_its_place(factory, rig):
    rig.at(3)
    rig.start("hourly", maxConcurrency=3)
    rig.drain("hourly")
    rig.define("trigger", "again", rerunning("hourly", "2027-06-01T00:00Z", "2027-06-01T03:00Z"))
    lifecycle.start(rig.trigger("again"))
    Replay.objects.update(next_number=2)
    rename(factory, "trigger", "hourly", "hours")
    assert Replay.objects.get().next_number == 2


def test_a_chain_counts_runs_from_before_the_rename(factory, clock):
    pipelines = {name: upstream() for name in ("a", "b", "c", "d", "report")}
    started = {"triggers": {"after": {"started": True}}}
    load(factory, started, pipeline=pipelines, trigger={"after": chain(*"abcd")})
    # One is in its set, one has arrived, and one has only ended.
    for name, steps in (("a", ()), ("b", (advance, announce)), ("c", (advance,))):
        runs.create_run(factory.definitions.named("pipeline", name), {"day": "1"})
        for step in steps:
            step(at("00:00"))
        if not steps:
            settle()
    for name in "abcd":
        rename(factory, "pipeline", name, name * 2)
    runs.create_run(factory.definitions.named("pipeline", "dd"), {"day": "1"})
    settle()
    [fired] = factory.triggers.get().runs.all()
    assert [each["pipelineName"] for each in fired.body["events"]] == ["aa", "bb", "cc", "dd"]
    assert factory.runs.filter(pipeline_key="report").count() == 1


def test_an_alert_stays_open_and_then_recovers(factory, clock):
    rules = {"alerts": {"Watch": {"failed": True, "pipeline": "a"}}}
    load(factory, rules, pipeline={"a": upstream()})
    runs.create_run(factory.definitions.named("pipeline", "a"), {"seconds": -1})
    go_to(clock, "2027-06-01T00:05:00Z")
    rename(factory, "pipeline", "a", "b")
    assert factory.alert_rules.get().pipeline == "b"
    assert Alert.objects.get(closed_at=None).subject == "b"
    runs.create_run(factory.definitions.named("pipeline", "b"), {})
    go_to(clock, "2027-06-01T01:00:00Z")
    assert Alert.objects.get().closed_at


def test_a_storage_trigger_keeps_its_verdicts_and_its_linked_service(factory, clock):
    scope = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/disk"
    settings = {"scope": scope, "blobPathBeginsWith": "/in/blobs/"}
    settings["events"] = ["Microsoft.Storage.BlobCreated"]
    trigger = {"type": "BlobEventsTrigger", "typeProperties": settings, "pipelines": [link("a")]}
    disk = {"type": "FileServer", "typeProperties": {"host": "C:"}}
    load(
        factory, pipeline={"a": upstream()}, trigger={"new": trigger}, linkedService={"disk": disk}
    )
    with pytest.raises(Refused, match="would then watch other files"):
        rename(factory, "linkedService", "disk", "share")
    event = Event.objects.create(
        factory=factory, payload={}, outcome="filtered", verdicts=[["new", "x"], ["newer", "y"]]
    )
    rename(factory, "trigger", "new", "file")
    event.refresh_from_db()
    assert event.verdicts == [["file", "x"], ["newer", "y"]]
