import pytest

from factory.access.models import AuditEntry
from factory.api.base import pagination
from tests.support.rest import Api, wait

PIPELINE = {"properties": {"activities": [wait()], "ourOwnKey": {"kept": [1.0, None]}}}


@pytest.fixture
def api(factory):
    return Api("editor")


def test_a_pipeline_comes_back_as_it_was_sent(api):
    saved = api.ok("PUT", "pipelines/my%20p?api-version=2017-03-01-preview", PIPELINE)
    assert saved == api.ok("GET", "pipelines/MY%20P")
    assert saved["properties"] == PIPELINE["properties"]
    assert (saved["name"], saved["id"]) == ("my p", f"{api.root}/pipelines/my p")
    assert saved["type"] == "Microsoft.DataFactory/factories/pipelines"
    assert api.ok("GET", "pipelines") == {"value": [saved]}
    assert AuditEntry.objects.filter(actor="token editor", target="pipeline my p").exists()


def test_fixed_segments_match_in_any_case(api):
    api.ok("PUT", "pipelines/p", PIPELINE)
    assert api.ok("GET", f"{api.root}/pipelines/p/".upper())["name"] == "p"


def test_what_was_read_can_be_saved_under_another_name(api):
    assert api.ok("PUT", "pipelines/q", api.ok("PUT", "pipelines/p", PIPELINE))["name"] == "q"


def test_deleting_twice_is_no_error(api):
    api.ok("PUT", "pipelines/p", PIPELINE)
    assert [api.send("DELETE", "pipelines/p").status_code for _ in range(2)] == [200, 204]
    assert api.refused(404, "GET", "pipelines/p")["code"] == "NotFound"


def test_what_is_referred_to_cannot_be_deleted(api):
    api.define("linkedservices/lake", type="AzureBlobStorage", typeProperties={})
    store = {"referenceName": "lake", "type": "LinkedServiceReference"}
    api.define("datasets/orders", type="Binary", linkedServiceName=store, typeProperties={})
    message = api.refused(400, "DELETE", "linkedservices/lake")["message"]
    assert message == "The document cannot be deleted since it is referenced by orders."


@pytest.mark.parametrize("spelling", ["{}", '"{}"', 'W/"{}"'])
def test_etags_match_however_they_are_quoted(api, spelling):
    etag = spelling.format(api.ok("PUT", "pipelines/p", PIPELINE)["etag"])
    assert api.send("GET", "pipelines/p", headers={"If-None-Match": etag}).status_code == 304
    changed = {"properties": {"activities": []}}
    api.ok("PUT", "pipelines/p", changed, {"If-Match": etag})
    api.refused(412, "PUT", "pipelines/p", PIPELINE, {"If-Match": etag})
    api.refused(412, "DELETE", "pipelines/p", headers={"If-Match": etag})
    fresh = api.ok("GET", "pipelines/p", headers={"If-None-Match": etag})
    assert fresh["properties"] == changed["properties"]


def test_a_star_asks_whether_it_exists(api):
    api.refused(412, "PUT", "pipelines/p", PIPELINE, {"If-Match": "*"})
    api.ok("PUT", "pipelines/p", PIPELINE, {"If-None-Match": "*"})
    api.refused(412, "PUT", "pipelines/p", PIPELINE, {"If-None-Match": "*"})
    api.ok("PUT", "pipelines/p", PIPELINE, {"If-Match": "*"})


@pytest.mark.parametrize("name", ["a.b", "-a", "a%3Fb", "a%25b", "a" * 261])
def test_names_that_azure_refuses_are_refused(api, name):
    api.refused(400, "PUT", f"pipelines/{name}", PIPELINE)
    assert api.ok("GET", "pipelines") == {"value": []}


def test_every_error_of_a_definition_is_named(api):
    body = {"properties": {"activities": [{"name": "a"}, {"type": "Wait"}]}}
    message = api.refused(400, "PUT", "pipelines/p", body)["message"]
    assert "activities[0].type" in message
    assert "activities[1].name" in message


def test_a_list_pages_without_repeats_while_it_changes(api, monkeypatch):
    monkeypatch.setattr(pagination, "PAGE_SIZE", 2)
    for name in "bcdef":
        api.ok("PUT", f"pipelines/{name}", PIPELINE)
    page, names = {"nextLink": "pipelines"}, []
    while "nextLink" in page:
        page = api.ok("GET", page["nextLink"])
        names += [each["name"] for each in page["value"]]
        api.ok("PUT", f"pipelines/a{len(names)}", PIPELINE)
    assert names == list("bcdef")
