"""Calendars, sets and zones in the pane, and the calendars' own pages."""

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.access import client_for
from tests.support.pages import HTMX, text, texts, toast, tree
from tests.triggers.events.support import storage
from tests.triggers.schedule.test_calendars import UK
from tests.triggers.support import link, load
from tests.triggers.views import pane
from triggers import settings
from triggers.schedule.calendars import store

CALENDARS = "/factories/shop/calendars/"


def test_a_schedule_shows_why_firings_move_and_keeps_its_calendar(factory, editor):
    store.save(factory, "uk", UK)
    form = pane.new(editor).fill("schedule", frequency="Day", start_time="2027-12-24T06:00")
    form.fill("schedule", calendar="uk")
    assert form.table("firings")[2] == ["Skipped on Sat 25 Dec 2027: Christmas Day."]
    form.fill("schedule", on_closed_day="next")
    assert (
        "Wed 29 Dec 2027 06:00Moved from Sat 25 Dec 2027: Christmas Day."
        in form.table("firings")[2]
    )
    assert "closed days" in form.text("in-azure")
    assert form.save()

    form = pane.edit(editor, "trigger1")
    form.fill("schedule", frequency="Month", month_days=["3", "-1"], count_working_days="on")
    assert form.text("sentence").startswith("The 3rd and the last working day of every month")
    assert form.save()
    assert factory.triggers.get().settings == {"calendar": "uk", "countWorkingDays": True}
    assert pane.Pane(editor, "/factories/shop/triggers/trigger1/clone/").save()
    assert factory.triggers.latest("pk").settings == {"calendar": "uk", "countWorkingDays": True}
    assert pane.edit(editor, "trigger1").fill("schedule", frequency="Day", calendar="").save()
    assert factory.triggers.earliest("pk").settings is None


def test_another_persons_change_of_an_option_is_not_overwritten(factory, editor):
    store.save(factory, "uk", UK)
    assert pane.new(editor).save()
    form = pane.edit(editor, "trigger1")
    settings.change(factory.triggers.get(), {"calendar": "uk"})
    assert form.save() is None
    assert '-  "calendar": "uk"' in form.html.replace("&quot;", '"')


def test_a_set_is_tried_and_saved(factory, editor):
    form = pane.new(editor, "BlobEventsTrigger")
    form.fill("storage", scope="acme", container="landing", gather="on", expect=["a.csv", "b.csv"])
    form.fill("storage", trial="landing/monday/a.csv")
    assert "It joins the set 'landing/monday' as 'a.csv'." in form.text("trials")
    assert "with a unit" in form.fill("storage", within="soon").errors[0]
    assert form.fill("storage", within="90 minutes", expect_by="number", number="3").save()
    assert factory.triggers.get().settings["gather"] == {
        "key": "@triggerBody().folderPath",
        "member": "@triggerBody().fileName",
        "expect": 3,
        "within": "90 minutes",
        "onTimeout": "fail",
    }


def test_saving_without_a_change_keeps_options_as_they_were_written(factory, editor):
    written = {"gather": {"Expect": 2, "within": "06:00:00"}}
    load(factory, {"triggers": {"files": written}}, trigger={"files": storage(link())})
    assert pane.edit(editor, "files").save()
    assert factory.triggers.get().settings == written


def test_windows_are_typed_and_shown_in_their_zone(factory, editor, stored):
    form = pane.new(editor, "TumblingWindowTrigger")
    form.fill("tumbling", time_zone="Amsterdam", start_time="2027-10-30T00:00")
    assert "24 hours or a multiple" in form.errors[0]
    form.fill("tumbling", interval="24")
    assert form.text("sentence").startswith(
        "A window every day from 30 October 2027 00:00 Amsterdam"
    )
    assert "Sun 31 Oct 2027 00:00 to Mon 1 Nov 00:00" in form.text("firings")
    assert form.save()
    assert stored("trigger1")["typeProperties"]["startTime"] == "2027-10-29T22:00:00Z"
    assert pane.edit(editor, "trigger1").fill("tumbling", delay="01:00:00").save()
    assert stored("trigger1")["typeProperties"]["startTime"] == "2027-10-29T22:00:00Z"
    assert "2027-10-30 00:00" in editor.get("/factories/shop/triggers/trigger1/").text


def test_a_calendar_is_made_shown_imported_into_and_deleted(factory, editor):
    new, given = "/factories/shop/new/calendar/", {"name": "uk", "place": "country GB"}
    assert "needs the subdivision ENG" in text(editor.post(new, given))
    given |= {"subdivision": "eng", "closed": "2027-12-24 Christmas Eve\r\n\r\n"}
    assert editor.post(new, given).status_code == 302
    assert "already a calendar" in text(editor.post(new, given))
    stamp = tree(editor.get(f"{CALENDARS}uk/edit/")).xpath("//input[@name='stamp']/@value")

    file = SimpleUploadedFile("days.csv", b"2027-12-24\n2027-12-31;<b>Party</b>")
    assert "Added 1 closed day" in toast(
        editor.post(f"{CALENDARS}uk/import/", {"file": file}, headers=HTMX)
    )
    assert "someone else" in text(editor.post(f"{CALENDARS}uk/edit/", given | {"stamp": stamp}))
    viewer = client_for("viewer")
    closed = texts(viewer.get(f"{CALENDARS}uk/"), "//*[@id='closed']//li/p[1]")
    assert (closed[2], closed[-1]) == ("Easter Monday", "<b>Party</b>")
    assert "United Kingdom (ENG), weekends and 2 other days" in text(viewer.get(CALENDARS))
    assert viewer.post(f"{CALENDARS}uk/delete/").status_code == 403
    editor.post(f"{CALENDARS}uk/delete/")
    assert not factory.calendars.exists()
    changes = factory.revisions.filter(kind="calendar").order_by("pk")
    assert [each.change for each in changes] == ["added", "changed", "deleted"]
    assert (
        "calendar" in text(viewer.get("/factories/shop/history/")).lower().partition("history")[2]
    )
