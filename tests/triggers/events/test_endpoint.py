import json

import pytest
from django.test import Client

from tests.support.access import client_for, token_for
from tests.support.engine import settle
from tests.triggers.events.support import custom, event, log, notes, started
from triggers.events.formats import MAX_BYTES
from triggers.events.models import Event

ADDRESS = "/factories/shop/topics/ERP/api/events"
CLOUD = {"specversion": "1.0", "id": "c1", "source": "/erp", "type": "Closed"}


@pytest.fixture
def token(shop):
    started(shop, custom())
    return token_for("publisher", "shop")


def send(body, token, address=ADDRESS, content_type="application/json", **headers):
    text = body if isinstance(body, str | bytes) else json.dumps(body)
    client = Client(enforce_csrf_checks=True, headers={"aeg-sas-key": token, **headers})
    return client.post(address, text, content_type)


def refusal(response):
    assert not Event.objects.exists()
    return response.status_code, response.json()["error"]["message"]


def test_events_are_stored_before_the_answer_and_fire_in_order(token):
    assert send([event("a"), event("b"), CLOUD], token).json() == {"accepted": 3}
    assert (Event.objects.count(), notes()) == (3, [])
    settle()
    assert notes() == ["a", "b", "c1"]


@pytest.mark.parametrize(
    "body",
    [
        json.dumps(event()),
        "\ufeff" + json.dumps([event()]),
        json.dumps([event()]).encode("utf-16"),
        json.dumps({key.capitalize(): value for key, value in event().items()}),
        json.dumps(event(eventTime="2027-06-01T00:00:00.1234567+02:00", topic=None)),
        json.dumps(event(subject="nul \0 and \ud800", data=["\0"])),
    ],
    ids=["single", "BOM", "UTF-16", "capitals", ".NET", "odd characters"],
)
def test_an_event_as_publishers_write_it(token, body):
    assert send(body, token).status_code == 200
    settle()
    assert notes() == ["e1"]


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("application/json", b'{"a": 1}', {"data": {"a": 1}}),
        ("text/plain", b"hello", {"data": "hello"}),
        ("application/octet-stream", b"\xff", {"data_base64": "/w=="}),
    ],
)
def test_a_cloud_event_in_binary_mode(token, content_type, body, expected):
    headers = {f"ce-{name}": value for name, value in CLOUD.items()}
    assert send(body, token, content_type=content_type, **headers).status_code == 200
    assert Event.objects.get().payload.items() >= (expected | CLOUD).items()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (event("b", eventType=""), "'eventType' is required"),
        (event("b", subject=7), "'subject' must be text"),
        (event("b", eventTime="yesterday"), "'eventTime' must be a time"),
        (event("b", topic="/topics/other"), "'topic' must be left out"),
        (event("b", metadataVersion="2"), "'metadataVersion'"),
        (event("b", data=json.loads("[" * 70 + "]" * 70)), "nested more than"),
        (CLOUD | {"specversion": "0.3"}, "'specversion'"),
        (event("b" * 2000), "'id' may have at most"),
        (5, "must be an object"),
    ],
)
def test_a_bad_event_has_its_batch_refused_whole(token, bad, message):
    status, text = refusal(send([event(), bad], token))
    assert (status, text[:12]) == (400, "Event 2 of 2")
    assert message in text


@pytest.mark.parametrize("body", [" ", "[{", b"\xff\xfe\xfd", "[NaN]", "[1e999]", "[" * 100_000])
def test_what_is_not_json_is_refused(token, body):
    assert refusal(send(body, token))[0] == 400


def test_a_megabyte_is_the_limit(token):
    body = json.dumps([event()]).ljust(MAX_BYTES)
    assert refusal(send(body + " ", token))[0] == 413
    assert send(body, token).status_code == 200


def test_it_takes_a_token_that_may_publish_to_the_factory(token):
    assert refusal(send([event()], ""))[0] == 401
    assert refusal(send([event()], "hr_wrong"))[0] == 401
    assert refusal(client_for("admin").post(ADDRESS, [event()], "application/json"))[0] == 401
    assert refusal(send([event()], token_for("viewer")))[0] == 403
    assert refusal(send([event()], token_for("operator", "other")))[0] == 403
    assert "signature" in refusal(send([event()], "", **{"aeg-sas-token": "r=x"}))[1]
    assert refusal(send([event()], token_for("admin"), ADDRESS.replace("shop", "no")))[0] == 404
    assert refusal(Client().get(ADDRESS, headers={"aeg-sas-key": token}))[0] == 405


def test_the_token_may_come_in_other_ways(token):
    assert send([event()], "", f"{ADDRESS}?aeg-sas-key={token}").status_code == 200
    assert send([event()], "", Authorization=f"Bearer {token}").status_code == 200


def test_event_grids_handshake_is_answered_and_not_stored(token):
    validation = event(
        subject="",
        topic="/subscriptions/s",
        eventType="Microsoft.EventGrid.SubscriptionValidationEvent",
        data={"validationCode": "512d"},
    )
    assert refusal(send([validation], ""))[0] == 401
    assert send([validation], token).json() == {"validationResponse": "512d"}
    assert refusal(send([validation | {"data": {}}], token))[0] == 400


def test_the_handshake_of_cloud_events_gives_consent_only_with_a_token(token):
    client = Client(headers={"WebHook-Request-Origin": "grid.example"})
    assert "WebHook-Allowed-Origin" not in client.options(ADDRESS)
    answer = client.options(f"{ADDRESS}?aeg-sas-key={token}")
    assert (answer.status_code, answer["WebHook-Allowed-Origin"]) == (200, "grid.example")


def test_an_event_for_a_topic_without_triggers_is_kept_and_warned_of(token):
    answer = send([event()], token, ADDRESS.replace("ERP", "typo")).json()
    settle()
    assert log() == [("Ignored", answer["warning"])]
