import pytest
from django.conf import settings
from django.test import Client

from tests.support.build import activity, pipeline
from tests.support.engine import finish, last, run_pipeline


@pytest.fixture
def start(factory, endpoint, clock):
    def start(**properties):
        step = activity("hook", "WebHook", method="POST", url=endpoint.url, **properties)
        return run_pipeline(pipeline(factory, step))

    return start


def path_of(endpoint):
    address = endpoint.received[-1].json["callBackUri"]
    assert address.startswith(settings.PUBLIC_URL)
    return address.removeprefix(settings.PUBLIC_URL)


def post(path, body=""):
    client = Client(enforce_csrf_checks=True)
    return client.post(path, body, content_type="application/json").status_code


def test_the_callback_is_the_output_and_works_once(start, endpoint):
    run = start(body='{"order": 1}')
    assert (run.status, endpoint.received[0].json["order"]) == ("InProgress", 1)
    assert [post(path_of(endpoint), {"n": n}) for n in (1, 2)] == [200, 410]
    assert (finish(run).status, last(run, "hook").output) == ("Succeeded", {"n": 1})
    assert len(endpoint.received) == 1


def test_bad_callbacks_leave_it_waiting(start, endpoint):
    run, path = start(), path_of(endpoint)
    assert Client().get(path).status_code == 405
    assert post(f"/callbacks/{last(run, 'hook').activity_run_id.hex}.forged") == 404
    assert post(path, "{broken") == 400
    assert post(path, " " * 5_000_000) == 413
    assert finish(run).status == "InProgress"
    assert post(path) == 200
    assert finish(run).status == "Succeeded"


@pytest.mark.parametrize(("code", "status"), [("200", "Succeeded"), (403, "Failed")])
def test_a_reported_status(start, endpoint, code, status):
    run = start(reportStatusOnCallBack=True)
    error = {"ErrorCode": "Denied", "Message": "Not approved"}
    post(path_of(endpoint), {"Output": {"by": "desk"}, "Error": error, "StatusCode": code})
    assert finish(run).status == status
    assert last(run, "hook").output == {"by": "desk"}
    assert ("Not approved" in run.message) == (status == "Failed")


def test_without_a_callback_it_times_out(start, endpoint, clock):
    run = finish(start(timeout="00:05:00"), clock)
    hook = last(run, "hook")
    assert (hook.status, hook.duration.total_seconds()) == ("TimedOut", 300)
    assert post(path_of(endpoint)) == 410


def test_the_first_call_must_succeed_and_its_echo_hides_the_address(start, endpoint):
    endpoint.answer(lambda request: request.body, 400)
    run = start()
    assert run.status == "Failed"
    assert path_of(endpoint) not in str([run.message, last(run, "hook").shown_output])


def test_the_body_must_be_an_object(start):
    assert "must be a JSON object" in start(body="[1]").message
