"""What is typed in the editor stays until it is stored."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_authoring import type_json
from tests.browser.test_canvas import publish
from tests.support.build import wait

MAIN = "/factories/shop/pipelines/main/json/"


def named(activity, **more):
    return {"name": "main", "properties": {"activities": [wait(activity)], **more}}


def stored(product):
    return product.rest("GET", "shop", "pipelines/main")["properties"]["activities"][0]["name"]


@pytest.fixture
def opened(product, page):
    product.load("shop", pipeline={"main": named("first")["properties"]})
    page.goto(MAIN)
    return page


def test_the_text_outlasts_the_session(product, opened):
    cookies = opened.context.cookies()
    opened.context.clear_cookies()
    type_json(opened, named("mine"))
    expect(opened.get_by_text("You are signed out")).to_be_visible()
    expect(opened.locator("#unsaved")).to_contain_text("Not saved yet")

    opened.context.add_cookies(cookies)
    expect(opened.locator("#draft-status")).to_have_text("Draft")
    assert stored(product) == "first"
    publish(opened)
    assert stored(product) == "mine"


def test_the_text_outlasts_a_lost_connection(opened, console_errors):
    opened.route(f"**{MAIN}", lambda route: route.abort())
    type_json(opened, named("mine"))
    expect(opened.locator("#unsaved")).to_contain_text("Not saved yet")
    type_json(opened, named("later"))
    opened.unroute(f"**{MAIN}")
    opened.get_by_role("link", name="Canvas").click()
    expect(opened.locator(".node .name")).to_have_text("later")
    console_errors.clear()


def test_errors_are_marked_as_they_are_typed(opened):
    type_json(opened, {"name": "main", "properties": {"concurrency": 0}})
    expect(opened.locator("#problems")).to_contain_text("Error on line 4")
    expect(opened.locator(".ace_gutter .ace_error")).to_have_text("4")


def test_a_conflict_is_shown_until_their_version_is_replaced(product, opened):
    type_json(opened, named("mine"))
    expect(opened.locator("#draft-status")).to_have_text("Draft")
    product.rest("PUT", "shop", "pipelines/main", named("theirs"))
    opened.locator("#publish").click()
    expect(opened.locator(".diff")).to_contain_text("theirs")
    expect(opened.locator("#pane .primary")).to_have_count(0)
    opened.get_by_label("Replace their version").check()
    opened.get_by_role("button", name="Publish 1 draft").dblclick()
    expect(opened.locator(".toast")).to_have_text(["Published main."])
    assert stored(product) == "mine"


def test_the_connection_of_unsaved_text_is_tested(product, page):
    def service(folder):
        return {
            "type": "FileServer",
            "parameters": {"year": {"type": "String"}},
            "typeProperties": {
                "host": f"{product.storage}/shop/{folder}/@{{linkedService().year}}"
            },
        }

    product.load("shop", linkedService={"share": service("saved")})
    page.goto("/factories/shop/linked-services/share/json/")
    type_json(page, {"name": "share", "properties": service("typed")})
    page.get_by_role("link", name="Test connection").click()
    page.get_by_label("year").fill("2027")
    page.locator("#pane").get_by_role("button", name="Test connection").click()
    expect(page.locator("#pane .notice.good")).to_contain_text("typed/2027")
    expect(page.locator("#draft-status")).to_have_text("Draft")
