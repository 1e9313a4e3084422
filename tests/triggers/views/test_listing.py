from django.db import connection
from django.test.utils import CaptureQueriesContext

from factory.catalog import definitions
from tests.support.access import client_for
from tests.support.build import fail
from tests.support.pages import HTMX, text, texts, toast
from tests.support.triggers_json import backfill, custom_events, link
from tests.triggers.support import run_until, schedule, started
from triggers import lifecycle

LIST = "/factories/shop/triggers/"


def names(client, query=""):
    return texts(client.get(LIST + query), "//tbody//a[@class='strong']")


def test_an_empty_list_says_what_to_do(editor):
    assert "Create the first" in text(editor.get(LIST))


def test_a_row_tells_how_the_last_firing_went_and_when_the_next_is(editor, factory, clock):
    definitions.save(factory, "pipeline", "main", {"properties": {"activities": [fail("No")]}})
    started(schedule(factory, startTime="2027-06-01T00:01:00Z"))
    run_until(clock, "00:02")
    cells = texts(editor.get(LIST), "//tbody/tr/td")
    assert cells[:4] == ["hourly Every hour", "Schedule", "Started", "main"]
    assert cells[4].startswith("Failed")
    assert cells[5].startswith("2027-06-01 01:01")


def test_filters(editor, factory, define):
    started(schedule(factory))
    define("posted", custom_events("erp", link("other")))
    assert names(editor) == ["hourly", "posted"]
    assert names(editor, "?q=OTH") == names(editor, "?type=CustomEventsTrigger") == ["posted"]
    assert names(editor, "?state=Started") == ["hourly"]
    assert "No trigger matches" in text(editor.get(f"{LIST}?q=zzz"))


def test_more_triggers_take_no_more_queries(editor, factory):
    def queries():
        editor.get(LIST)
        with CaptureQueriesContext(connection) as made:
            editor.get(LIST)
        return len(made)

    schedule(factory)
    few = queries()
    for number in range(5):
        schedule(factory, name=f"t{number}")
    assert queries() == few


def test_stopping_records_who_and_why_and_starting_says_what_was_passed_over(
    editor, factory, clock
):
    started(schedule(factory))
    operator = client_for("operator")
    stopped = operator.post(f"{LIST}hourly/stop/", {"reason": "Supplier is down"}, headers=HTMX)
    assert toast(stopped) == "Stopped hourly."
    for address in (LIST, f"{LIST}hourly/edit/", "/factories/shop/pipelines/main/triggers/"):
        assert "by operator: Supplier is down" in text(editor.get(address))
    clock.shift(3.5 * 3600)
    assert "3 occurrences were passed over" in text(operator.get(f"{LIST}hourly/start/"))
    assert not lifecycle.find(factory, "hourly").started
    answer = operator.post(f"{LIST}hourly/start/", headers=HTMX)
    assert toast(answer).startswith("Started hourly. 3 occurrences were passed over")


def test_windows_are_counted_before_starting(editor, define):
    define("old", backfill(48))
    assert "48 windows are due" in text(editor.get(f"{LIST}old/start/"))


def test_a_refused_start_says_why(editor, define):
    define("lost", backfill(1, pipeline="absent"))
    assert "no pipeline named 'absent'" in text(editor.post(f"{LIST}lost/start/", headers=HTMX))


def test_only_a_stopped_trigger_is_deleted(editor, factory):
    trigger = started(schedule(factory))
    assert toast(editor.post(f"{LIST}hourly/delete/", headers=HTMX)).startswith("Stop 'hourly'")
    lifecycle.stop(trigger)
    assert editor.post(f"{LIST}hourly/delete/", headers=HTMX)["HX-Redirect"] == LIST
    assert not factory.triggers.exists()


def test_new_or_edit_offers_the_triggers_that_can_take_the_pipeline(editor, factory, define):
    schedule(factory, name="attached")
    schedule(factory, link("other"), name="free")
    define("full", backfill(1, pipeline="other"))
    define("unlinked", backfill(1) | {"pipeline": {}})
    response = editor.get("/factories/shop/pipelines/main/add-trigger/", headers=HTMX)
    assert texts(response, "//a/*/strong") == ["attached", "free", "unlinked"]
    assert texts(response, "//*[@id='other-triggers']//strong") == ["free", "unlinked"]


def test_the_list_of_pipelines_shows_the_earliest_next_firing(editor, factory, define):
    started(schedule(factory, name="late", startTime="2027-06-02T00:00:00Z"))
    started(schedule(factory, name="soon"))
    schedule(factory, name="stopped", startTime="2027-06-01T00:10:00Z")
    define("posted", custom_events("erp", link("main"), link("other")))
    started(lifecycle.find(factory, "posted"))
    main, other = texts(editor.get("/factories/shop/pipelines/"), "//tbody/tr")
    assert "2027-06-01 01:00 soon" in main
    assert "On an event posted" in other
