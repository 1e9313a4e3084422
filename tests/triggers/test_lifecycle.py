import json

import pytest

from factory.access import audit
from factory.access.models import AuditEntry
from factory.catalog import definitions
from factory.catalog.load import load as load_source
from factory.definitions.sources import read_path
from factory.errors import NotFound, Refused
from tests.support.deletion import delete_and_remove
from tests.triggers.support import (
    history,
    jump,
    link,
    schedule,
    schedule_document,
    started,
    waiting_pipeline,
)
from triggers import lifecycle
from triggers.models import Trigger, TriggerRun
from triggers.options import OptionsSection


@pytest.fixture(autouse=True)
def main(factory, clock):
    return waiting_pipeline(factory)


def save(factory, in_place=True, **properties):
    document = {"properties": schedule_document()["properties"] | properties}
    definitions.save(factory, "trigger", "hourly", document, in_place=in_place)
    return lifecycle.find(factory, "HOURLY")


def etag(factory):
    return definitions.find(factory, "trigger", "hourly").etag


def test_a_new_trigger_is_stopped_whatever_its_json_says(factory):
    assert not save(factory, runtimeState="Started").started


def test_start_and_stop_change_the_etag_and_are_audited_once(factory):
    trigger, etags = schedule(factory), []
    with audit.acting_as("operator"):
        for action in (lifecycle.start, lifecycle.start, lifecycle.stop, lifecycle.stop):
            action(trigger)
            etags.append(etag(factory))
    assert etags[0] == etags[1] != etags[2] == etags[3]
    entries = AuditEntry.objects.filter(actor="operator").order_by("id")
    assert [entry.action for entry in entries] == ["started", "stopped"]


def test_it_remembers_who_stopped_it_until_it_is_started(factory):
    with audit.acting_as("operator"):
        lifecycle.stop(started(schedule(factory)), "The source is down")
    trigger = Trigger.objects.get()
    assert (trigger.stopped_by, trigger.stop_reason) == ("operator", "The source is down")
    lifecycle.start(trigger)
    assert Trigger.objects.get().stop_reason == ""


@pytest.mark.parametrize("pipelines", [[], [{}], {}, [link(), link("absent")]])
def test_it_loads_but_does_not_start_without_its_pipelines(factory, pipelines):
    trigger = save(factory, pipelines=pipelines)
    with pytest.raises(Refused, match="Missing or invalid pipeline references for trigger hourly"):
        lifecycle.start(trigger)


def test_an_edit_cannot_leave_a_started_trigger_without_a_pipeline(factory):
    started(schedule(factory))
    with pytest.raises(Refused, match="absent"):
        schedule(factory, link("absent"))
    assert Trigger.objects.of_pipeline("Main").exists()


def test_an_unknown_type_loads_with_a_warning_and_does_not_start(factory):
    trigger = save(factory, type="BlobTrigger")
    (problem,) = definitions.check(factory, "trigger", "hourly", trigger.definition.document)
    assert (problem.path, problem.severity) == ("properties.type", "warning")
    with pytest.raises(Refused, match="cannot start a trigger of type 'BlobTrigger'"):
        lifecycle.start(trigger)


def test_parameters_are_checked_against_the_pipeline(factory):
    document = schedule_document(link(seconds="soon", typo=1, note="@trigger().startTime"))
    problems = definitions.check(factory, "trigger", "hourly", document)
    assert [each.path.rpartition(".")[2] for each in problems] == ["seconds", "typo"]


@pytest.mark.parametrize(
    "change",
    [
        lambda factory: save(factory, in_place=False),
        lambda factory: save(factory, type="BlobTrigger"),
        lambda factory: definitions.delete(definitions.find(factory, "trigger", "hourly")),
    ],
)
def test_a_started_trigger_refuses_what_adf_refuses(factory, change):
    started(schedule(factory))
    with pytest.raises(Refused) as refusal:
        change(factory)
    assert refusal.value.code == "TriggerEnabledCannotUpdate"


def test_history_survives_deletion_and_a_new_trigger_starts_afresh(factory, clock):
    trigger = started(schedule(factory))
    jump(clock, "01:00")
    lifecycle.stop(trigger)
    definitions.delete(trigger.definition)
    started(schedule(factory))
    jump(clock, "01:00")
    assert history() == [("01:00", "Succeeded")] * 2
    with pytest.raises(NotFound, match="has been deleted"):
        lifecycle.rerun(TriggerRun.objects.earliest("id"))


def test_a_factory_takes_its_triggers_with_it(factory, clock):
    started(schedule(factory))
    jump(clock, "01:00")
    delete_and_remove(factory)
    assert not Trigger.objects.exists()
    assert history() == []


def test_each_rerun_is_another_attempt_and_none_can_be_cancelled(factory, clock):
    started(schedule(factory))
    jump(clock, "01:00")
    first = TriggerRun.objects.get()
    assert [lifecycle.rerun(first).attempt for _ in range(2)] == [2, 3]
    with pytest.raises(Refused, match="finished as Succeeded"):
        lifecycle.cancel(first)


@pytest.fixture
def load(factory, tmp_path):
    def load(settings, **options):
        (tmp_path / "trigger").mkdir(exist_ok=True)
        document = {"name": "hourly", **schedule_document()}
        (tmp_path / "trigger/hourly.json").write_text(json.dumps(document))
        (tmp_path / "headrace.json").write_text(json.dumps(settings))
        load_source(read_path(tmp_path), factory.name, **options)
        return OptionsSection().items(factory)

    return load


def test_options_come_from_the_settings_file_and_go_back(load):
    options = {"hourly": {"overlap": "skip", "missed": "latest"}}
    assert load({"triggers": {"Hourly": {"Overlap": "Skip", "missed": "latest"}}}) == options
    assert load({}) == options
    assert load({}, prune=True) == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overlap": "never"}, "must be one of allow, skip, queue, replace"),
        ({"catchup": True}, "has only overlap, missed, calendar"),
        ("skip", "must be an object"),
    ],
)
def test_a_bad_option_refuses_the_load(load, options, message):
    with pytest.raises(Refused, match=message):
        load({"triggers": {"hourly": options}})
    assert not Trigger.objects.exists()
