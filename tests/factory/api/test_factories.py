import pytest

from factory.models import Factory
from tests.support.access import token_for
from tests.support.rest import FACTORIES, Api

pytestmark = pytest.mark.django_db
GLOBALS = {"region": {"type": "String", "value": "north"}}


def test_a_factory_is_created_changed_and_deleted():
    api = Api()
    created = api.ok("PUT", "", {"location": "westeurope", "tags": {"a": "1"}})
    assert (created["name"], created["id"], created["tags"]) == ("shop", api.root, {"a": "1"})
    assert created["properties"]["provisioningState"] == "Succeeded"
    assert api.send("GET", headers={"If-None-Match": created["eTag"]}).status_code == 304

    patched = api.ok("PATCH", "", {"tags": {"b": "2"}})
    assert (patched["location"], patched["tags"]) == ("westeurope", {"b": "2"})
    api.refused(412, "PUT", "", created, {"If-Match": created["eTag"]})
    assert api.ok("PUT", "", patched, {"If-Match": patched["eTag"]}) == patched
    assert api.ok("GET", FACTORIES) == {"value": [patched]}

    assert [api.send("DELETE").status_code for _ in range(2)] == [200, 204]
    error = api.refused(404, "GET", "pipelines")
    assert error["code"] == "ResourceNotFound"
    assert "factories/shop' under resource group 'g'" in error["message"]


def test_a_refused_factory_is_not_half_made():
    Api().refused(400, "PUT", "", {"properties": {"globalParameters": 3}})
    Api(factory="a_b").refused(400, "PUT", "", {})
    assert not Factory.objects.exists()


def test_only_an_admin_makes_a_factory_that_is_no_sandbox():
    Api("editor", "theirs").ok("PUT", "", {"sandbox": False, "properties": {"sandbox": False}})
    Api("admin", "theirs").ok("PUT", "", {})
    Api("admin", "live").ok("PUT", "", {})
    assert dict(Factory.objects.values_list("name", "sandbox")) == {"theirs": True, "live": False}
    Api("editor", "live").refused(403, "DELETE")
    Api("editor", "theirs").ok("DELETE")


def test_a_limited_token_sees_only_its_factory(factory):
    Api(factory="other").ok("PUT", "", {})
    token = token_for("admin", factory="SHOP")
    listed = Api(token=token).ok(
        "GET", "/subscriptions/s/providers/Microsoft.DataFactory/factories"
    )
    assert [each["name"] for each in listed["value"]] == ["shop"]
    Api(factory="other", token=token).refused(403, "GET", "pipelines")
    Api(factory="third", token=token).refused(403, "PUT", "", {})


def test_global_parameters_are_one_resource_that_outlives_a_put_of_the_factory(factory):
    api = Api("editor")
    api.refused(404, "GET", "globalParameters/default")
    assert api.define("globalParameters/default", **GLOBALS)["properties"] == GLOBALS
    assert api.ok("PUT", "", {"location": "x"})["properties"]["globalParameters"] == GLOBALS
    assert [each["name"] for each in api.ok("GET", "globalParameters")["value"]] == ["default"]
    error = api.refused(400, "PUT", "globalParameters/more", {"properties": {}})
    assert "'default'" in error["message"]
    api.ok("DELETE", "globalParameters/default")
    assert api.ok("GET", "globalParameters") == {"value": []}
