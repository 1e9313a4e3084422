"""The canvas, by pointer and by keyboard."""

import pytest
from playwright.sync_api import expect

from tests.support.build import wait

EDIT = "/factories/shop/pipelines/main/edit/"


def node(page, name):
    return page.locator(f'#canvas .node[data-name="{name}"]')


def expect_links(page, *links):
    expect(page.locator(".link title")).to_have_text(list(links))


def publish(page):
    page.locator("#publish").click()
    page.locator("#pane").get_by_role("button", name="Publish").click()
    expect(page.locator(".toast")).to_contain_text("Published")


@pytest.fixture
def canvas(product, page):
    product.load("shop", pipeline={"main": {"activities": [wait("first")]}})
    page.goto(EDIT)
    return page


def test_a_pipeline_is_built_by_pointer(product, canvas):
    page = canvas
    page.locator("[data-add=Wait]").drag_to(
        page.locator("#canvas"), target_position={"x": 9, "y": 9}
    )
    expect(node(page, "Wait1")).to_have_attribute("aria-current", "true")
    node(page, "first").hover()
    node(page, "first").get_by_label("Link on Failed").drag_to(node(page, "Wait1"))
    expect_links(page, "Wait1 waits for first: Failed")
    page.locator("[data-add=Wait]").click()
    expect_links(page, "Wait1 waits for first: Failed", "Wait2 waits for Wait1: Succeeded")

    box = page.locator(".link[data-target=Wait2] .edge").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.locator("#link-menu").get_by_role("button", name="Completed").click()
    expect_links(page, "Wait1 waits for first: Failed", "Wait2 waits for Wait1: Completed")
    node(page, "Wait1").click()
    page.get_by_role("toolbar").get_by_role("button", name="Delete").click()
    expect_links(page)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".link")).to_have_count(2)

    assert len(product.rest("GET", "shop", "pipelines/main")["properties"]["activities"]) == 1
    publish(page)
    published = product.rest("GET", "shop", "pipelines/main")["properties"]["activities"]
    assert published[2]["dependsOn"] == [
        {"activity": "Wait1", "dependencyConditions": ["Completed"]}
    ]


def test_a_pipeline_is_built_by_keyboard(canvas):
    page, press = canvas, canvas.keyboard.press

    def add(label, name):
        press("a")
        page.keyboard.type(label)
        press("Enter")
        expect(node(page, name)).to_be_focused()

    page.locator("#canvas").focus()
    add("foreach", "ForEach1")
    expect(node(page, "ForEach1").locator(".count")).to_have_text("1")
    expect(page.locator("#problems")).to_contain_text("items: is required")
    press("n")
    expect(page.locator("#trail button")).to_have_text(["main", "ForEach1"])
    add("wait", "Wait1")
    press("Backspace")
    expect(node(page, "ForEach1")).to_contain_text("Wait1")
    for key in ("ArrowUp", "l", "ArrowDown", "Enter"):
        press(key)
    expect_links(page, "ForEach1 waits for first: Succeeded")
    for key in ("k", "Enter", "Tab", "Enter"):
        press(key)
    expect_links(page, "ForEach1 waits for first: Failed")

    for key in ("ControlOrMeta+a", "ControlOrMeta+c", "ControlOrMeta+v"):
        press(key)
    expect(node(page, "ForEach1_copy1")).to_contain_text("Wait1_copy1")
    press("d")
    expect(page.locator(".node.faint")).to_have_count(2)
    press("Delete")
    expect(page.locator(".node")).to_have_count(2)
    press("ControlOrMeta+z")
    expect(page.locator(".node")).to_have_count(4)
    press("ControlOrMeta+y")
    expect(page.locator(".node")).to_have_count(2)
    width = node(page, "first").bounding_box()["width"]
    press("o")
    assert node(page, "first").bounding_box()["width"] < width


def test_an_edit_whose_answer_is_lost_is_made_once(canvas, console_errors):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    canvas.route("**/gesture/*", lose_the_answer, times=1)
    canvas.locator("[data-add=Wait]").click()
    expect(canvas.locator("#unsaved")).to_contain_text("Not saved yet")
    expect(canvas.locator("#unsaved")).to_be_hidden()
    expect(canvas.locator(".node .name")).to_have_text(["first", "Wait1"])
    console_errors.clear()


def test_a_breakpoint_follows_a_rename_and_its_undo(canvas):
    node(canvas, "first").click()
    canvas.get_by_role("button", name="Breakpoint").click()
    expect(canvas.locator("#sheet")).to_have_attribute("data-activity", "first")
    canvas.locator("#sheet").get_by_label("Name", exact=True).fill("second")
    canvas.keyboard.press("Tab")
    expect(canvas.locator(".node.breakpoint")).to_have_attribute("data-name", "second")
    canvas.get_by_role("button", name="Undo").click()
    expect(canvas.locator(".node.breakpoint")).to_have_attribute("data-name", "first")


def test_the_form_catches_up_with_the_selection_after_a_lost_connection(canvas, console_errors):
    sheet = canvas.locator("#sheet")
    expect(sheet).to_be_visible()
    canvas.route("**/inspector/*", lambda route: route.abort(), times=1)
    node(canvas, "first").click()
    expect(sheet).to_have_attribute("data-activity", "first")

    canvas.context.set_offline(True)
    sheet.get_by_label("Description").fill("typed offline")
    canvas.locator("[data-add=Wait]").click()
    canvas.locator("#canvas").press("Escape")
    canvas.context.set_offline(False)
    expect(node(canvas, "Wait1")).to_have_attribute("aria-current", "true")
    expect(canvas.locator("#unsaved")).to_be_hidden()
    expect(sheet).to_have_attribute("data-activity", "Wait1")
    console_errors.clear()


def test_a_refused_gesture_does_not_keep_a_rename_off_the_canvas(canvas, console_errors):
    node(canvas, "first").click()
    expect(canvas.locator("#sheet")).to_have_attribute("data-activity", "first")
    held = []
    canvas.route("**/edit/?*", lambda route: held.append(route), times=1)
    canvas.locator("#sheet").get_by_label("Name", exact=True).fill("second")
    with canvas.expect_request("**/edit/?*"):
        canvas.keyboard.press("Tab")
    canvas.get_by_role("toolbar").get_by_role("button", name="Delete").click()
    expect(canvas.locator(".toast")).to_contain_text("no activity named 'first'")
    held[0].continue_()
    expect(node(canvas, "second")).to_be_visible()
    console_errors.clear()
