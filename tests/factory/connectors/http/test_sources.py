"""RestService and HttpServer, through Copy."""

import gzip
import json

import pytest
from django.conf import settings

from tests.support.build import define, reference


@pytest.fixture
def folder(factory):
    define(factory, "linkedService", "lake", type="AzureBlobStorage")
    location = {"type": "AzureBlobStorageLocation", "container": "c", "fileName": "rows.json"}
    dataset(factory, "json", "Json", "lake", location=location)
    return settings.STORAGE_ROOT / "shop" / "lake" / "c"


def dataset(factory, name, type, service, **properties):
    service = reference("LinkedService", service)
    define(
        factory, "dataset", name, type=type, linkedServiceName=service, typeProperties=properties
    )


def copy(attempt, source_name, sink_name, source=None, sink=None):
    inputs, outputs = [reference("Dataset", source_name)], [reference("Dataset", sink_name)]
    return attempt("Copy", inputs=inputs, outputs=outputs, source=source or {}, sink=sink or {})


@pytest.fixture
def read(attempt, factory, endpoint, folder):
    def read(rules=None, relative="items", service=None, **source):
        properties = {"url": f"{endpoint.url}/v1", **(service or {})}
        define(factory, "linkedService", "api", type="RestService", typeProperties=properties)
        dataset(factory, "api", "RestResource", "api", relativeUrl=relative)
        done = copy(
            attempt, "api", "json", {"type": "RestSource", "paginationRules": rules, **source}
        )
        if done.error:
            return done.error["message"]
        return [
            json.loads(line) for line in (folder / "rows.json").read_text("utf-8-sig").splitlines()
        ]

    return read


def test_link_headers_are_followed_by_default(read, endpoint):
    endpoint.answer(
        b'[\n {"id": 1},\n {"id": 2}\n]', Link='</v1/0>; rel="prev", </v1/2>; rel="next"'
    )
    endpoint.answer([{"id": 3}])
    assert read() == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert endpoint.paths == ["/v1/items", "/v1/2"]


@pytest.mark.parametrize(
    ("rules", "relative", "pages", "paths"),
    [
        (
            {"AbsoluteUrl": "$['@odata.nextLink']"},
            "i",
            [{"@odata.nextLink": "/b"}, {"n": 2}],
            ["/v1/i", "/b"],
        ),
        (
            {"QueryParameters.after": "$.m.next"},
            "i?a=1",
            [{"m": {"next": "x y"}}, {"m": {"next": None}}],
            ["/v1/i?a=1", "/v1/i?a=1&after=x%20y"],
        ),
        (
            {"QueryParameters.{o}": "RANGE:0:20:10"},
            "i?o={o}",
            [{"n": 1}],
            ["/v1/i?o=0", "/v1/i?o=10", "/v1/i?o=20"],
        ),
        (
            {"AbsoluteUrl.{p}": "RANGE:1::1", "EndCondition:$.data": "Empty"},
            "{p}",
            [{"data": [1]}, {"data": []}],
            ["/v1/1", "/v1/2"],
        ),
        (
            {"QueryParameters.p": "RANGE:1::", "EndCondition:$.last": "Const:true"},
            "i",
            [{"last": False}, {"last": True}],
            ["/v1/i?p=1", "/v1/i?p=2"],
        ),
        (
            {"QueryParameters.p": "RANGE:1::", "MaxRequestNumber": "2"},
            "i",
            [{"n": 1}],
            ["/v1/i?p=1", "/v1/i?p=2"],
        ),
    ],
)
def test_pagination_rules(read, endpoint, rules, relative, pages, paths):
    for page in pages:
        endpoint.answer(page)
    assert len(read(rules, relative)) == len(paths)
    assert endpoint.paths == paths


def test_a_token_in_a_header_and_a_posted_body(read, endpoint):
    endpoint.answer({"n": 1}, Continuation="abc")
    endpoint.answer(status=204)
    assert read(
        {"Headers.From": "Headers['continuation']"}, requestMethod="POST", requestBody="{}"
    ) == [{"n": 1}]
    assert [(r.body, r.headers["From"]) for r in endpoint.received] == [
        (b"{}", None),
        (b"{}", "abc"),
    ]


def test_a_page_that_points_to_itself_is_read_once(read, endpoint):
    endpoint.answer({"next": "/v1/items"})
    assert len(read({"AbsoluteUrl": "$.next"})) == 1


def test_a_failed_page_leaves_no_file(read, endpoint, folder):
    endpoint.answer({"next": "/2"})
    endpoint.answer(b"Slow down", 429)
    assert "429 Too Many Requests: Slow down" in read({"AbsoluteUrl": "$.next"})
    assert not (folder / "rows.json").exists()


def test_what_cannot_be_understood_is_named(read, endpoint):
    endpoint.answer(b"<html>")
    assert "did not answer with JSON" in read()
    assert "'NextPage' is not valid" in read({"NextPage": "$.next"})


def test_oauth_client_credentials(read, endpoint):
    endpoint.answer({"access_token": "t0ken"})
    endpoint.answer({"n": 1})
    service = {
        "authenticationType": "OAuth2ClientCredential",
        "tokenEndpoint": f"{endpoint.url}/token",
        "clientId": "me",
        "clientSecret": {"type": "SecureString", "value": "s&t"},
    }
    assert read(service=service) == [{"n": 1}]
    asking, reading = endpoint.received
    assert asking.body == b"grant_type=client_credentials&client_id=me&client_secret=s%26t"
    assert reading.headers["Authorization"] == "Bearer t0ken"


def test_rows_are_sent_in_batches(attempt, factory, endpoint, folder):
    folder.mkdir(parents=True)
    (folder / "rows.json").write_text('[{"a": 1}, {"a": {"b": "é"}}, {"a": null}]')
    define(
        factory, "linkedService", "api", type="RestService", typeProperties={"url": endpoint.url}
    )
    dataset(factory, "api", "RestResource", "api")
    sink = {"type": "RestSink", "writeBatchSize": 2, "httpCompressionType": "gzip"}
    assert copy(attempt, "json", "api", sink=sink).output["rowsCopied"] == 3
    sent = [json.loads(gzip.decompress(request.body)) for request in endpoint.received]
    assert sent == [[{"a": 1}, {"a": {"b": "é"}}], [{"a": None}]]


@pytest.fixture
def download(attempt, factory, endpoint, folder):
    service = {
        "url": endpoint.url,
        "authenticationType": "Basic",
        "userName": "me",
        "password": "pw",
    }
    define(factory, "linkedService", "site", type="HttpServer", typeProperties=service)
    dataset(
        factory,
        "site",
        "Binary",
        "site",
        location={"type": "HttpServerLocation", "relativeUrl": "a/b.bin?v=1"},
    )
    dataset(factory, "file", "Binary", "lake", location={"container": "c", "fileName": "b.bin"})
    store = {
        "type": "HttpReadSettings",
        "additionalHeaders": "Cookie: a=b\nX: y",
        "requestTimeout": "",
    }
    return lambda: copy(attempt, "site", "file", {"storeSettings": store})


def test_a_file_is_downloaded(download, endpoint, folder):
    endpoint.answer(content := bytes(range(256)) * 20_000)
    assert download().error is None
    assert (folder / "b.bin").read_bytes() == content
    [request] = endpoint.received
    assert (request.path, request.headers["Cookie"]) == ("/a/b.bin?v=1", "a=b")
    assert request.headers["Authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize("answer", [{"status": 404}, {"Content_Length": 99, "Connection": "close"}])
def test_a_missing_or_cut_off_download_leaves_no_file(download, endpoint, folder, answer):
    endpoint.answer(b"part", **answer)
    assert download().error["failureType"] == "UserError"
    assert not (folder / "b.bin").exists()


@pytest.mark.parametrize(
    "path", ["$.links[?(@.rel=='next')].href", "$.links[-1:].href", "$..to", "$.More.*"]
)
def test_a_rule_is_any_jsonpath_that_gives_one_value(read, endpoint, path):
    links = [{"rel": "self", "href": "/v1/1"}, {"rel": "next", "href": "/v1/2"}]
    endpoint.answer({"links": links, "more": {"to": "/v1/2"}})
    endpoint.answer({"links": []})
    assert len(read({"AbsoluteUrl": path})) == 2
    assert endpoint.paths == ["/v1/items", "/v1/2"]


def test_a_path_that_gives_several_values_is_refused(read, endpoint):
    endpoint.answer({"links": ["/v1/2", "/v1/3"]})
    assert "gives several values" in read({"AbsoluteUrl": "$.links[*]"})
