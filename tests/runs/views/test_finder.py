import pytest

from factory.authoring.drafts import Drafts
from tests.support.access import client_for, user_for
from tests.support.build import activity, azure_sql, define, pipeline, reference, script, wait
from tests.support.engine import run_pipeline
from tests.support.pages import HTMX, texts, tree

SHOP = "/factories/shop/"


def found(client, typed):
    """The address of each hit, without the last, which leads to the list of runs."""
    page = tree(client.get(f"{SHOP}search/", {"q": typed}, headers=HTMX))
    return [each.removeprefix(SHOP) for each in page.xpath("//a[@role='option']/@href")[:-1]]


@pytest.fixture
def shop(factory):
    define(factory, "linkedService", "db", **azure_sql("sales;Password=hunter22"))
    read = script("Read orders", {"value": "SELECT *\n  FROM Orders", "type": "Expression"})
    pipeline(factory, activity("Loop", "ForEach", items="@range(0, 1)", activities=[read]))
    return run_pipeline(pipeline(factory, wait("Pause"), name="orders"))


def test_names_come_first_and_an_editor_is_led_to_the_field(shop):
    inside = "pipelines/main/edit/?activity=Read+orders&field=properties.activities%5B0%5D"
    inside += ".typeProperties.activities%5B0%5D."
    sql = f"{inside}typeProperties.scripts%5B0%5D.text"
    editor, run = client_for("editor"), f"runs/{shop.run_id}/"
    assert found(editor, "ORDERS") == ["pipelines/orders/", f"{inside}name", sql, run]
    assert found(editor, "* from orders") == [sql]
    assert found(client_for("viewer"), "* from orders") == ["pipelines/main/"]
    assert found(editor, str(shop.run_id)[:8]) == [run]


def test_a_secret_is_not_found_even_if_it_has_just_become_one(factory, shop):
    viewer, child = client_for("viewer"), reference("Pipeline", "orders")
    call = activity("Call", "ExecutePipeline", pipeline=child, parameters={"pin": "open1234"})
    pipeline(factory, call, name="caller")
    assert (len(found(viewer, "Catalog=sales")), len(found(viewer, "open12"))) == (1, 1)
    pipeline(factory, name="orders", parameters={"pin": {"type": "SecureString"}})
    assert found(viewer, "hunter") == found(viewer, "Password=h") == found(viewer, "open12") == []


def test_a_draft_is_found_only_by_its_user(factory):
    editor = client_for("editor")
    Drafts(factory, user_for("editor")).create("pipeline", "mine", {"properties": {}})
    assert found(editor, "mine") == ["pipelines/mine/edit/"]
    assert found(client_for("admin"), "mine") == []


def test_used_by_names_the_activities(factory, shop):
    pipeline(factory, activity("Call", "ExecutePipeline", pipeline=reference("Pipeline", "ORDERS")))
    page = client_for("viewer").get(f"{SHOP}pipelines/orders/")
    assert texts(page, "//*[@id='used-by']//td") == ["main in Call", "Pipeline"]
