import pytest
from django.apps import apps
from django.contrib.admin import site
from django.urls import reverse

from factory.access.models import AuditEntry
from factory.catalog import definitions
from factory.db import index_hints
from factory.models import Draft, DraftStep, Factory
from tests.support.access import client_for
from tests.support.engine import settle
from tests.support.pages import texts, tree
from tests.triggers.support import at, schedule
from tests.triggers.tumbling.documents import on, rerunning
from tests.triggers.tumbling.rig import Rig
from triggers import lifecycle
from triggers.models import Trigger, TriggerRun
from triggers.schedule import backfills
from triggers.schedule.calendars import store
from triggers.schedule.models import Backfill
from triggers.tumbling.models import Window

MODELS = [
    model
    for model in apps.get_models()
    if model.__module__ in ("triggers.models", "triggers.schedule.models", Window.__module__)
]


def address(model, *pk):
    page = "change" if pk else "changelist"
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=pk)


def rows(client, model, **query):
    return texts(client.get(address(model), query), "//*[@id='result_list']/tbody/tr")


def act(client, action, selected):
    chosen = {"action": action, "_selected_action": [row.pk for row in selected]}
    response = client.post(address(selected.model), chosen, follow=True)
    return texts(response, "//ul[@class='messagelist']/li")


@pytest.fixture
def rig(factory, clock):
    """Window 0 has failed and window 1 is running."""
    rig = Rig(factory, clock)
    rig.at(3)
    rig.start("windows", maxConcurrency=1)
    rig.fail("windows", 0)
    backfills.create(schedule(factory, name="timed"), at("01:00"), at("03:00"))
    return rig


@pytest.fixture
def admin(rig):
    return client_for("admin")


def test_every_model_is_listed_searched_and_read_only(rig, admin):
    rig.save("daily", interval=24, dependsOn=[on("windows")])
    rig.define("trigger", "again", rerunning("windows", "2027-06-01T00:00Z", "2027-06-01T01:00Z"))
    rig.start("again")
    store.save(rig.factory, "office", {})
    for model in MODELS:
        assert texts(admin.get(address(model), {"q": "windows"}), "//*[@id='changelist-search']")
        one = address(model, model.objects.first().pk)
        assert not tree(admin.get(one)).xpath("//*[@name='_save' or @class='deletelink']")
        assert admin.post(one).status_code == 403


def test_trigger_runs_are_found_by_id_name_and_type(rig, admin):
    def count(**query):
        return len(rows(admin, TriggerRun, **query))

    assert count(q=rig.trigger_run("windows", 0).trigger_run_id) == 1
    assert count(q="WINDOWS") == count(type="TumblingWindowTrigger") == 2
    assert count(q="timed") == count(type="ScheduleTrigger") == 0
    lifecycle.stop(rig.trigger("windows"))
    definitions.delete(rig.trigger("windows").definition)
    assert count() == 2


@pytest.mark.parametrize("few", [0, 100])
def test_windows_are_found_by_trigger_however_many_there_are(admin, monkeypatch, few):
    monkeypatch.setattr(index_hints, "QUICK_TO_SORT", few)
    assert len(rows(admin, Window, q="wind")) == 2
    assert len(rows(admin, Window, state__exact="Failed")) == 1
    assert not rows(admin, Window, q="timed")


def test_stop_and_start(rig, admin):
    assert act(admin, "stop", Trigger.objects.filter(name="windows")) == ["Stopped 1 trigger."]
    assert rig.trigger("windows").stopped_by == "admin"
    started = act(admin, "start", Trigger.objects.all())
    assert (started[0], started[-1]) == ("Windows: 1 window is due.", "Started 2 triggers.")
    assert AuditEntry.objects.filter(actor="admin", action="started").count() == 2


def test_what_was_so_already_is_counted_apart(rig, admin):
    def every(action, model=Trigger):
        return act(admin, action, model.objects.all())[-1]

    assert every("start") == "Started 1 trigger. 1 was already started."
    assert every("start") == "Started 0 triggers. 2 were already started."
    lifecycle.stop(rig.trigger("windows"))
    assert every("stop") == "Stopped 1 trigger. 1 was already stopped."
    Factory.objects.create(name="live", sandbox=False)
    assert every("make_sandbox", Factory) == "Sandboxed 1 factory. 1 was already sandboxed."
    assert not Factory.objects.filter(sandbox=False).exists()


def test_a_window_is_not_cancelled_twice(rig, admin):
    running = Window.objects.filter(state="Running")
    assert act(admin, "cancel", running) == ["Cancelled 1 window."]
    assert act(admin, "cancel", running) == ["Cancelled 0 windows. 1 was already being cancelled."]


def test_too_large_a_selection_changes_nothing(admin, monkeypatch):
    monkeypatch.setattr("factory.ui.admin.MOST_SELECTED", 1)
    assert act(admin, "start", Trigger.objects.all()) == ["Select at most 1 trigger at a time."]
    assert Trigger.objects.filter(state="Stopped").count() == 1


@pytest.mark.parametrize("model", [Window, TriggerRun])
def test_rerun_and_cancel(rig, admin, model):
    assert "Reran 1 " in act(admin, "rerun", model.objects.all())[0]
    assert (rig.cell("windows", 0).state, rig.cell("windows", 0).attempt) == ("Waiting", 2)
    assert "Cancelled 2 " in act(admin, "cancel", model.objects.all())[0]
    settle()
    assert rig.states("windows", 2) == ["Cancelled", "Cancelled"]


def test_cancel_a_backfill(admin):
    assert act(admin, "cancel", Backfill.objects.all()) == ["Cancelled 1 backfill."]
    assert "cannot be cancelled" in act(admin, "cancel", Backfill.objects.all())[0]


def test_no_model_of_ours_is_missing_or_lacks_a_search_or_a_filter():
    private = {Draft, DraftStep}  # only their author sees them
    assert not any(site.is_registered(model) for model in private)
    for model in set(apps.get_models()) - private:
        if model.__module__.startswith(("factory.", "runs.", "triggers.")):
            assert site.get_model_admin(model).search_fields, model
            assert site.get_model_admin(model).list_filter, model
