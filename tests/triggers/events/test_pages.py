import json
import shlex

import pytest

from factory.access.models import AuditEntry
from factory.models import Factory
from tests.support.access import client_for
from tests.support.engine import settle
from tests.support.pages import HTMX, text, texts, toast, tree
from tests.triggers.events.support import (
    blob_event,
    custom,
    event,
    notes,
    outcomes,
    post,
    started,
    storage,
)
from tests.triggers.support import link
from triggers.events.models import Event, Watch

LOG = "/factories/shop/events/"


@pytest.fixture
def client(shop):
    started(shop, custom(subjectBeginsWith="books/"), "closing")
    started(shop, storage(), "files")
    post(shop, event("e1"), event("e2", subject="<b>notes</b>"), event("e1"))
    post(shop, blob_event("landing/in/a.csv", size=0), topic="acme")
    return client_for("operator")


def rows(client, **filters):
    return texts(client.get(LOG, filters), "//tbody/tr")


def test_the_log_says_what_each_event_started_or_why_not(client):
    file, repeat, filtered, fired = rows(client)
    assert file.startswith("landing/in/a.csv")
    assert "The file is empty" in file
    assert "already fired" in repeat
    assert filtered.startswith("<b>notes</b>")
    assert "does not begin with 'books/'" in filtered
    assert "closing In progress main" in fired


def test_the_log_says_where_stores_are_watched_and_which_cannot_be(client, lake, watchers):
    lake.write("landing/a.csv", "x")
    watchers.catch_up()
    lake.root.rename(lake.root.with_name("away"))
    watchers.catch_up()
    assert texts(client.get(LOG), "//section//dd") == [str(lake.root)]
    assert "files: Headrace cannot watch its files." in text(client.get(LOG))


def test_a_triggers_page_says_where_its_events_come_from(client, lake, watchers):
    lake.write("landing/a.csv", "x")
    watchers.catch_up()
    rule, watched, *_ = texts(client.get("/factories/shop/triggers/files/"), "//dd")
    assert rule.endswith("its path begins with landing/")
    assert watched == str(lake.root)
    closing = text(client.get("/factories/shop/triggers/closing/"))
    assert "/factories/shop/topics/erp/api/events" in closing


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"q": "landing/in/A"}, 1),
        ({"q": "e1"}, 2),
        ({"q": "%"}, 0),
        ({"trigger": "CLOSING"}, 3),
        ({"trigger": "gone"}, 0),
        ({"trigger": "closing", "outcome": "Repeat"}, 1),
        ({"source": "watched"}, 0),
        ({"outcome": "nonsense"}, 0),
    ],
)
def test_the_log_is_filtered(client, filters, count):
    assert len(rows(client, **filters)) == count


def test_the_queries_of_the_log_do_not_grow(shop, client, django_assert_max_num_queries):
    post(shop, *(event(str(n)) for n in range(60)))
    with django_assert_max_num_queries(15):
        assert len(rows(client)) == 50


def test_an_event_shows_its_payload_and_how_other_triggers_would_take_it(shop, client):
    started(shop, custom(events=["Opened"]), "opening")
    address = f"{LOG}{Event.objects.earliest('id').pk}/"
    shown = text(client.get(address, headers=HTMX))
    assert '"subject": "books/de"' in shown
    assert "The event type is Closed, not Opened." in shown
    assert "Replay" not in text(client_for("viewer").get(address, headers=HTMX))
    Factory.objects.create(name="other")
    assert client.get(address.replace("shop", "other")).status_code == 404


@pytest.mark.parametrize("name", ["closing", "files", "it's"])
def test_the_offered_test_event_fires_its_trigger(shop, client, name):
    reads_data = link(note="@triggerBody().event.data.a.b")
    started(shop, custom(reads_data, topic="other", subjectEndsWith="'$(x)"), "it's")
    address = f"{LOG}send/?trigger={name}"
    pane = tree(client.get(address, headers=HTMX))
    typed = dict(pane.xpath("//form")[0].fields)
    assert client.post(address, typed).url == LOG
    settle()
    assert Event.objects.latest("id").verdicts[0][:2] == [name, "Fired"]
    command = shlex.split(pane.get_element_by_id("request").text)
    assert json.loads(command[-1]) == [json.loads(typed["events"])]


def test_a_bad_test_event_is_explained_and_kept_in_the_form(client):
    shown = text(client.post(f"{LOG}send/", {"topic": "erp", "events": '{"id": "typed"}'}))
    assert "'subject' is required" in shown
    assert '{"id": "typed"}' in shown
    assert Event.objects.count() == 4


def test_a_test_event_can_be_sent_before_there_is_a_trigger(shop):
    assert "topics/example/api/events" in text(client_for("operator").get(f"{LOG}send/"))


def test_selected_events_are_replayed_all_or_none(client):
    ids = list(Event.objects.filter(event_id="e1").values_list("pk", flat=True))

    def replay(*ids):
        return toast(client.post(f"{LOG}replay/", {"event": ids}, headers=HTMX))

    assert "no such event" in replay(*ids, 10**18)
    assert replay("x") == "Select at least one event."
    assert replay(*ids) == "Replaying 2 events."
    settle()
    assert notes() == ["e1"] * 3
    assert AuditEntry.objects.filter(action="replayed", actor="operator").count() == 2


def test_the_admin_shows_and_replays_events(client):
    first, listing = Event.objects.earliest("id"), "/admin/events/event/"
    assert "books/de" in text(client.get(listing, {"q": "e1"}))
    assert "Fired" in text(client.get(f"{listing}{first.pk}/change/"))
    assert "landing" in text(client.get(f"/admin/events/watch/{Watch.objects.get().pk}/change/"))
    for who in (client_for("viewer"), client):
        who.post(listing, {"action": "replay", "_selected_action": [first.pk]})
    settle()
    assert outcomes()[4:] == ["Fired"]


@pytest.mark.parametrize(
    ("model", "search"),
    [
        ("subscription", "closing"),
        ("receipt", "closing"),
        ("watch", "acme"),
        ("watchedfolder", "landing"),
        ("shard", "seen.csv"),
    ],
)
def test_the_admin_finds_what_is_kept_about_events(client, lake, watchers, model, search):
    lake.write("landing/seen.csv", "x")
    watchers.catch_up()

    def found(words):
        page = client.get(f"/admin/events/{model}/", {"q": words})
        return tree(page).xpath("//*[@id='result_list']/tbody//a/@href")

    [row] = found(search)
    assert search in text(client.get(row))
    assert not found("absent")
