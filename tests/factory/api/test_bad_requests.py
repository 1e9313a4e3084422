"""Whatever is sent, the answer is JSON and no 500."""

import copy
import random

import pytest
from django.db import OperationalError, transaction

from factory.catalog import factories
from factory.definitions.documents import walk
from tests.support.rest import ALWAYS, Api, hourly, reference, wait
from tests.support.routes import rest_calls

ODD_VALUES = [None, True, -1, 10**30, 1.5, "", " ", "é\n", "@{", "x" * 5000, [], [[]], [None], {}]
ODD_VALUES += [{"type": {}}, "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59Z"]
ODD_BYTES = [b"{", b"[]", b"null", b'"x"', b"\xff\xfe\0", b'{"a": NaN}', b'{"a": "\\u0000"}']
ODD_BYTES += [b'{"a": "\\ud800"}', b"[" * 100_000, b'{"a": ' + b"9" * 5000 + b"}", b"a=1&b=2"]
ODD_NAMES = ["%00", "%FF", "%0A", "..", "%20", "%E2%80%AE", "x" * 5000, "%25s%7B%7D"]

PARAMETERS = {"n": {"type": "Int", "defaultValue": 1}}
GLOBALS = {"g": {"type": "Int", "value": 1}}
STORE = {"referenceName": "main", "type": "LinkedServiceReference"}
WINDOWS = {"frequency": "Hour", "interval": 1, "startTime": "2027-01-01T00:00:00Z"}
LOOP = {"items": {"type": "Expression", "value": "@range(0, 1)"}, "activities": [wait()]}


def run_filter(operand, value):
    filters = [{"operand": operand, "operator": "In", "values": [value]}]
    order = [{"orderBy": "Status", "order": "ASC"}]
    return {**ALWAYS, "continuationToken": "", "filters": filters, "orderBy": order}


GOOD = [
    ("PUT", "", {"location": "x", "tags": {"a": "b"}, "properties": {"globalParameters": GLOBALS}}),
    ("PATCH", "", {"tags": {"a": "b"}, "properties": {"publicNetworkAccess": "Enabled"}}),
    ("PUT", "globalParameters/default", {"properties": GLOBALS}),
    (
        "PUT",
        "pipelines/other",
        {
            "name": "other",
            "properties": {
                "activities": [{"name": "Each", "type": "Container", "typeProperties": LOOP}],
                "parameters": PARAMETERS,
                "concurrency": 1,
            },
        },
    ),
    ("PUT", "datasets/d", {"properties": {"type": "Binary", "linkedServiceName": STORE}}),
    ("PUT", "linkedservices/s", {"properties": {"type": "Sftp", "typeProperties": {"host": "h"}}}),
    ("PUT", "dataflows/f", {"properties": {"type": "MappingDataFlow"}}),
    ("PUT", "triggers/hourly", {"properties": hourly("main")}),
    (
        "PUT",
        "triggers/windows",
        {
            "properties": {
                "typeProperties": {**WINDOWS, "maxConcurrency": 1},
                "pipeline": reference("main"),
            }
        },
    ),
    ("POST", "pipelines/main/createRun", {"n": 2}),
    ("POST", "queryPipelineRuns", run_filter("RunStart", "2027-01-01T00:00:00Z")),
    ("POST", "queryPipelineRuns", run_filter("RunGroupId", "0" * 32)),
    ("POST", "queryTriggerRuns", run_filter("TriggerName", "main")),
    ("POST", "querytriggers", {"continuationToken": None, "parentTriggerName": "main"}),
]


@pytest.fixture
def api(factory):
    api = Api()
    api.define("pipelines/main", activities=[wait()], parameters=PARAMETERS)
    api.define("triggers/main", **hourly("main"))
    return api


def try_out(api, *request):
    """Send it, read back what it may have stored, and undo it."""
    with transaction.atomic():
        responses = [api.send(*request)]
        if request[0] in ("PUT", "PATCH") and responses[0].status_code == 200:
            responses.append(api.send("GET", request[1]))
        transaction.set_rollback(True)
    for response in responses:
        assert response.status_code < 500, request
        if response.status_code >= 400:
            assert response.json()["error"]["message"], request


def damaged(body, steps, value):
    holder = body = copy.deepcopy(body)
    for step in steps[:-1]:
        holder = holder[step]
    holder[steps[-1]] = value
    return body


@pytest.mark.parametrize(("method", "path", "body"), GOOD)
def test_odd_values_anywhere_in_a_body(api, method, path, body):
    api.ok(method, path, body)
    for steps, _ in list(walk(body))[1:]:
        for value in ODD_VALUES:
            try_out(api, method, path, damaged(body, steps, value))


def test_odd_bodies_names_and_options_on_every_route(api):
    run_id = api.ok("POST", "pipelines/main/createRun")["runId"]
    dice = random.Random(1)
    options = ["skipToken", "referencePipelineRunId", "isRecovery", "isRecursive", "api-version"]
    for method, path, _ in rest_calls(name="main", run_id=run_id):
        for body in ODD_BYTES:
            try_out(api, method, path, body)
        for odd in ODD_NAMES:
            try_out(api, method, f"{path}?{dice.choice(options)}={odd}", ALWAYS)
    for odd in ODD_NAMES:
        for names in (
            {"name": odd, "run_id": odd},
            {"name": "main", "run_id": odd, "factory_name": odd},
        ):
            for method, path, _ in rest_calls(**names):
                try_out(api, method, path, ALWAYS if method == "POST" else {"properties": {}})


def test_bad_json_says_where(api):
    error = api.refused(400, "PUT", "pipelines/p", b'{\n"properties": }')
    assert error["code"] == "InvalidRequestContent"
    assert "line 2" in error["message"]


@pytest.mark.parametrize(
    "label", ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data"]
)
def test_a_body_is_json_whatever_it_is_labelled(api, label):
    body = b'\xef\xbb\xbf{"n": 7}'
    run_id = api.ok("POST", "pipelines/main/createRun", body, content_type=label)["runId"]
    assert api.ok("GET", f"pipelineruns/{run_id}")["parameters"] == {"n": "7"}


def test_limits_are_named(api, settings):
    assert "64 levels" in api.refused(400, "PUT", "pipelines/p", b"[" * 65 + b"]" * 65)["message"]
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    assert "1 MB" in api.refused(413, "PUT", "pipelines/p", b" " * (2**20 + 1))["message"]


def test_unknown_routes_and_methods(api):
    assert api.refused(404, "POST", "nothing/here")["code"] == "InvalidResourceType"
    assert api.refused(405, "GET", "pipelines/main/createRun")["message"].endswith("POST.")
    Api(token="").refused(401, "GET", "nothing/here")


def test_a_database_outage_asks_for_a_retry(api, monkeypatch):
    def fail(name):
        raise OperationalError("connection lost")

    monkeypatch.setattr(factories, "find", fail)
    api.refused(503, "GET", "pipelines")
