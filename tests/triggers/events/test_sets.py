import json
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from factory.definitions.times import parse_time
from factory.errors import Refused
from runs.models import PipelineRun
from tests.support.access import client_for
from tests.support.engine import settle
from tests.support.pages import HTMX, text, texts, toast
from tests.support.rest import Api
from tests.triggers.events.support import TIME, blob_event, custom, event, outcomes, post, storage
from tests.triggers.support import link, load
from triggers import lifecycle
from triggers.alerts.models import Alert
from triggers.events import formats, inbox
from triggers.events import steps as event_steps
from triggers.events.models import Event
from triggers.models import TriggerRun
from triggers.sets import gathering
from triggers.sets.models import Member
from triggers.sets.retention import prune_members
from triggers.sets.steps import review

FILES = {
    "key": "@triggerBody().folderPath",
    "member": "@triggerBody().fileName",
    "expect": ["orders.csv", "lines.csv"],
    "within": "6 hours",
}


@pytest.fixture
def gather(shop, clock):
    def gather(properties=None, options=None, more=None, **changes):
        stated = {"gather": FILES | changes, "started": True} | (options or {})
        trigger = {
            "arrival": properties or storage(link(note="@string(triggerBody())", seconds=60))
        }
        load(shop, {"triggers": {"arrival": stated}} | (more or {}), trigger=trigger)
        return lifecycle.find(shop, "arrival")

    return gather


@pytest.fixture
def drop(shop):
    def drop(*names, size=1, deliver=True):
        events = [blob_event(f"landing/{name}.csv", size=size) for name in names]
        inbox.accept(shop, "acme", formats.messages_of(events, "acme", TIME))
        if deliver:
            settle()

    return drop


def bodies():
    return [json.loads(run.parameters["note"]) for run in PipelineRun.objects.order_by("id")]


def fired():
    return [
        [f"{each['folderPath'][8:]}/{each['fileName'][:-4]}" for each in body["events"]]
        for body in bodies()
    ]


def latest():
    return TriggerRun.objects.latest("pk")


def test_example_5_a_key_fires_once_with_the_latest_of_each_member(gather, drop):
    gather()
    drop("x/orders", "y/lines")
    drop("x/orders", "x/lines", size=2)
    assert fired() == [["x/orders", "x/lines"]]
    [body] = bodies()
    assert body["fileName"] == "lines.csv"
    assert body["events"][0]["event"]["data"]["contentLength"] == 2
    waiting = TriggerRun.objects.get(status="WaitingOnDependency")
    assert waiting.reason == (
        "Waiting for orders.csv. It has lines.csv. It fails at 2027-06-01T06:00:00Z."
    )
    assert outcomes() == ["Gathered", "Gathered", "Gathered", "Fired"]


@pytest.mark.parametrize("deadline_first", [False, True])
@pytest.mark.parametrize(("stored", "status"), [("03:59", "Succeeded"), ("04:00", "Failed")])
def test_example_6_the_deadline_goes_by_when_events_were_stored(
    gather, drop, clock, monkeypatch, stored, status, deadline_first
):
    gather()
    clock.move_to(parse_time("2027-06-01T22:00"))
    drop("x/orders", deliver=deadline_first)
    clock.move_to(parse_time(f"2027-06-02T{stored}"))
    drop("x/lines", deliver=False)
    clock.move_to(parse_time("2027-06-02T05:00"))
    if deadline_first:
        review(timezone.now())
    monkeypatch.setattr(event_steps, "BATCH", 1)
    settle()
    assert (TriggerRun.objects.get().status, len(fired())) == (status, status == "Succeeded")


def test_a_set_fails_at_its_deadline_and_a_late_event_joins_its_rerun(gather, drop, clock):
    gather(more={"alerts": {"any": {"failed": True, "lateBy": "1 hour"}}})
    drop("x/orders")
    clock.shift(timedelta(hours=2))
    settle()
    assert "Waiting for lines.csv" in Alert.objects.get().facts["reason"]
    clock.shift(timedelta(hours=4))
    settle()
    assert latest().reason == "Its deadline passed at 2027-06-01T06:00:00Z without lines.csv."
    assert Alert.objects.get(condition="failed").facts["summary"] == "A set of arrival failed"
    drop("x/lines")
    assert (outcomes()[-1], fired()) == ("Late", [])
    assert lifecycle.rerun(latest()).attempt == 2
    assert fired() == [["x/orders", "x/lines"]]


def test_the_rerun_of_a_set_that_still_lacks_a_member_waits_for_it(gather, drop):
    gather()
    drop("x/orders")
    lifecycle.cancel(first := latest())
    assert lifecycle.rerun(first).status == "WaitingOnDependency"
    with pytest.raises(Refused, match="waiting again"):
        lifecycle.rerun(first)
    drop("x/lines")
    assert (fired(), latest().attempt) == ([["x/orders", "x/lines"]], 2)


def test_it_can_fire_with_what_it_has(gather, drop, clock):
    gather(onTimeout="fire")
    drop("x/orders")
    clock.shift(timedelta(hours=6))
    settle()
    assert lifecycle.rerun(latest()).reason == "Rerun without lines.csv."
    assert fired() == [["x/orders"]] * 2


def test_without_a_key_the_next_event_begins_the_next_set(gather, drop, clock):
    gather(key=None, member=None, expect=2, onTimeout="fire")
    drop("a/1", "a/1", "b/1", "a/2", "a/3", "a/4", deliver=False)
    clock.shift(timedelta(hours=7))
    drop("a/5")
    assert fired() == [["a/1", "b/1"], ["a/2", "a/3"], ["a/4"]]
    assert "It has landing/a/5.csv" in TriggerRun.objects.get(ended_at=None).reason


def test_names_match_in_any_case_and_others_join_nothing(gather, drop):
    gather()
    drop("y/readme", "x/ORDERS", "x/lines")
    assert (outcomes()[0], TriggerRun.objects.count()) == ("Filtered", 1)
    assert fired() == [["x/ORDERS", "x/lines"]]


def test_an_event_that_is_sent_twice_counts_once(gather, shop):
    gather(custom(), key="@triggerBody().event.data.day", member=None, expect=2)
    post(shop, *[event("e1", data={"day": 1})] * 2, event("e2", data={"day": "1"}))
    assert outcomes() == ["Gathered", "Repeat", "Fired"]


@pytest.mark.parametrize("data", [{}, {"day": None}, {"day": " "}])
def test_an_event_without_its_key_fails_and_is_never_fired_alone(gather, shop, data):
    gather(custom(), key="@triggerBody().event.data.day", member=None, expect=2)
    post(shop, event(data=data))
    assert latest().reason.startswith("The event joined no set, as its key")
    with pytest.raises(Refused, match="Replay the event"):
        lifecycle.rerun(latest())
    assert not PipelineRun.objects.exists()


def test_a_secret_in_a_key_is_not_shown(gather, shop):
    gather(custom(), key="@triggerBody().event.data.password", member=None, expect=2)
    post(shop, event(data={"password": "hush-hush-77"}))
    assert "hush" not in str(Api("viewer").ok("POST", "queryTriggerRuns", PERIOD))


def test_sets_take_their_turn_in_the_order_in_which_they_are_complete(gather, drop, clock):
    gather(options={"overlap": "queue"})
    drop("z/orders", "y/orders", "x/orders", "x/lines", "y/lines", "z/lines")
    for count in (1, 2, 3):
        assert [each[0][0] for each in fired()] == ["x", "y", "z"][:count]
        clock.shift(60)
        settle()


def test_a_stopped_trigger_fires_nothing_at_the_deadline(gather, drop, clock):
    trigger = gather(onTimeout="fire")
    drop("x/orders")
    assert "Nothing will join its 1 waiting set" in lifecycle.stop(trigger)
    clock.shift(timedelta(hours=7))
    settle()
    assert not fired()
    assert "1 waiting set will time out at once" in lifecycle.start(trigger)
    settle()
    assert fired() == [["x/orders"]]


def test_waiting_sets_follow_a_change(gather, drop):
    gather()
    drop("x/orders", "y/lines")
    gather(expect=["orders.csv"])
    settle()
    assert fired() == [["x/orders"]]
    gather(options={"gather": None})
    settle()
    assert "no longer gathers" in TriggerRun.objects.get(status="Cancelled").reason


def test_a_member_that_is_no_longer_expected_is_left_out(gather, drop):
    gather(expect=["a.csv", "b.csv", "c.csv"])
    drop("x/a", "x/c")
    gather(expect=["a.csv"])
    settle()
    assert (fired(), bodies()[0]["fileName"]) == ([["x/a"]], "a.csv")


def test_members_are_told_apart_anew_when_their_expression_changes(gather, drop):
    gather(expect=3)
    drop("x/a", "x/b")
    gather(expect=3, member="@toUpper(triggerBody().fileName)")
    drop("x/a")
    assert not fired()
    drop("x/c")
    assert fired() == [["x/b", "x/a", "x/c"]]


def test_limits(gather, drop, monkeypatch):
    gather()
    monkeypatch.setattr(gathering, "MOST_WAITING", 1)
    drop("x/orders", "y/orders")
    assert "as 1 sets of the trigger were waiting" in latest().reason
    monkeypatch.setattr(gathering, "MOST_BYTES", 800)
    drop("x/lines")
    assert (latest().status, fired()) == ("Failed", [])


def test_after_retention_a_key_has_still_fired(gather, drop, clock):
    gather()
    drop("x/orders", "x/lines", "y/lines")
    assert prune_members(timezone.now() + timedelta(days=1), 10) == 1
    assert Member.objects.count() == 1
    drop("x/lines")
    assert outcomes()[-1] == "Late"
    lifecycle.rerun(TriggerRun.objects.get(status="Succeeded"))
    assert fired() == [["x/orders", "x/lines"]] * 2


def test_a_replayed_event_joins_its_set(gather, drop):
    trigger = gather()
    drop("x/orders")
    lifecycle.stop(trigger)
    drop("x/lines")
    lifecycle.start(trigger)
    inbox.replay(Event.objects.latest("pk"))
    settle()
    assert fired() == [["x/orders", "x/lines"]]


PERIOD = {"lastUpdatedAfter": "2027-01-01T00:00:00Z", "lastUpdatedBefore": "2028-01-01T00:00:00Z"}


def test_rest_shows_fires_and_cancels_a_waiting_set(gather, drop):
    gather()
    drop("x/orders", "y/orders")
    api = Api("operator")
    x, y = sorted(
        api.ok("POST", "queryTriggerRuns", PERIOD)["value"], key=lambda r: r["properties"]["Set"]
    )
    assert x["dependencyStatus"] == {
        "members": ["orders.csv"],
        "missing": ["lines.csv"],
        "deadline": "2027-06-01T06:00:00Z",
    }
    api.ok("POST", f"triggers/arrival/triggerRuns/{x['triggerRunId']}/fire")
    api.ok("POST", f"triggers/arrival/triggerRuns/{y['triggerRunId']}/cancel")
    drop("y/lines")
    assert fired() == [["x/orders"]]


def test_of_two_people_only_the_first_decides(gather, drop):
    gather()
    drop("x/orders")
    mine, theirs = latest(), latest()
    lifecycle.fire_early(theirs)
    for act in (lifecycle.fire_early, lifecycle.cancel):
        with pytest.raises(Refused, match="has finished as Succeeded"):
            act(mine)


def test_pages(gather, drop, operator):
    gather()
    drop("x/orders")
    run_id = latest().trigger_run_id
    for address in ("", "triggers/arrival/"):
        assert "Waiting for lines.csv" in text(operator.get(f"/factories/shop/{address}"))
    pane = operator.get(f"/factories/shop/trigger-runs/{run_id}/", headers=HTMX)
    assert [row[:16] for row in texts(pane, "//*[@id='members']//tr")] == [
        "lines.csvMissing",
        "orders.csvCame20",
    ]
    fire = "/factories/shop/trigger-runs/fire/"
    assert client_for("viewer").post(fire, {"run": run_id}).status_code == 403
    assert toast(operator.post(fire, {"run": run_id}, headers=HTMX)).startswith("Fired")
    admin = client_for("admin")
    assert "landing/x" in text(admin.get(reverse("admin:sets_set_changelist")))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"expect": []}, "must be an array of up to 1,000 names"),
        ({"expect": True}, "must be an array"),
        ({"expect": ["a", "A"]}, "has a name twice"),
        ({"within": "500 days"}, "between 1 second and 400 days"),
        ({"key": "folderPath"}, "key: must be an expression"),
        ({"key": "@triggerBody().folder"}, "gather.key: "),
        ({"member": "@guid()"}, "member: must be an expression of the event"),
        ({"deadline": "1 hour"}, 'has no option "deadline"'),
    ],
)
def test_mistakes(gather, changes, message):
    with pytest.raises(Refused, match=message):
        gather(**changes)
