import json

import pytest
from playwright.sync_api import expect

from tests.support.build import activity, wait

READ = activity("Read", "Lookup", state="Inactive")


@pytest.fixture
def edit(product, page):
    def edit(*activities, **properties):
        product.load(
            "shop", "--sandbox", pipeline={"main": {"activities": activities, **properties}}
        )
        page.goto("/factories/shop/pipelines/main/edit/")
        expect(page.locator("#sheet")).to_be_visible()

    return edit


def select(page, name, tab=None):
    page.locator(f"#canvas .node[data-name='{name}'] .node-label").click()
    expect(page.locator("#sheet")).to_have_attribute("data-activity", name)
    if tab:
        open_tab(page, tab)


def open_tab(page, tab):
    page.locator(f"[data-open-tab='{tab}']").click()
    expect(page.locator("#sheet")).to_have_attribute("data-tab", tab)


def box(page, label, within="#sheet"):
    return page.locator(within).get_by_label(label, exact=True)


def json_of(page, name):
    select(page, name, "JSON")
    return json.loads(box(page, "JSON").input_value())


def test_typing_survives_answers_and_selections(page, edit, console_errors):
    edit(activity("Stop", "Fail", message="ac", errorCode="1"), wait("Rest", 1, after="Stop"))
    select(page, "Stop", "Settings")
    box(page, "Fail message").press("Home")
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.keyboard.press("ArrowRight")
        page.keyboard.type("b")
    expect(page.locator("#draft-status")).to_have_text("Draft")
    page.keyboard.type("B")
    select(page, "Rest")

    box(page, "Wait time in seconds").fill("soon")
    select(page, "Stop")
    expect(box(page, "Fail message")).to_have_value("abBc")
    select(page, "Rest")
    expect(box(page, "Wait time in seconds")).to_have_value("soon")
    expect(page.locator("#sheet")).to_contain_text("must be a number")
    page.locator("#debug").click()
    expect(page.locator("#pane .toast").last).to_contain_text("is not saved")
    page.keyboard.press("Escape")
    box(page, "Wait time in seconds").press("Escape")
    expect(page.locator("#sheet")).not_to_contain_text("must be a number")
    expect(box(page, "Wait time in seconds")).to_have_value("1")

    page.context.set_offline(True)
    box(page, "Wait time in seconds").fill("7")
    expect(page.locator("#unsaved")).to_contain_text("Trying again")
    page.context.set_offline(False)
    expect(page.locator("#unsaved")).to_be_hidden()
    console_errors.clear()

    select(page, "Stop", "General")
    box(page, "Name").fill("Halt")
    assert json_of(page, "Rest") == wait("Rest", 7, after="Halt")
    expect(page.locator("#canvas .node[aria-current]")).to_have_attribute("data-name", "Rest")
    page.get_by_role("button", name="Undo").click()
    expect(box(page, "JSON")).to_have_value(json.dumps(wait("Rest", 7, after="Stop"), indent=2))


def test_rows_and_dynamic_content_by_keyboard(page, edit):
    edit(READ)
    page.get_by_role("button", name="Add to Parameters").press("Enter")
    expect(box(page, "Parameters 1: Name")).to_be_focused()
    for text in ("first", "B", "true"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.get_by_role("button", name="Add to Parameters").click()
    expect(box(page, "Parameters 2: Name")).to_be_focused()
    page.get_by_role("button", name="Remove row 2 of Parameters").press("Enter")
    expect(page.get_by_role("button", name="Add to Parameters")).to_be_focused()
    open_tab(page, "JSON")
    declared = json.loads(box(page, "JSON").input_value())["parameters"]
    assert declared == {"first": {"type": "Bool", "defaultValue": True}}

    select(page, "Read", "Settings")
    box(page, "First row only").press("Alt+Shift+D")
    page.locator("#pane textarea").fill("@pipeline().parameters.first")
    page.locator("#pane footer .primary").click()
    expect(box(page, "First row only")).to_have_value("@pipeline().parameters.first")
    expression = {"value": "@pipeline().parameters.first", "type": "Expression"}
    assert json_of(page, "Read")["typeProperties"] == {"firstRowOnly": expression}


def test_a_dataset_and_its_linked_service_are_made_from_an_activity(page, edit):
    edit(READ)
    pane = page.locator("#pane")
    select(page, "Read", "Settings")
    page.locator("#sheet").get_by_role("link", name="New").click()
    pane.get_by_role("button", name="New").click()
    pane.get_by_label("Search the types").fill("blob")
    page.keyboard.press("Enter")
    box(page, "Connection string", "#pane").fill("AccountName=lake;AccountKey=c2VjcmV0")
    pane.get_by_role("button", name="Test connection").click()
    expect(pane).to_contain_text("Connected to")
    box(page, "Name", "#pane").fill("lake")
    page.keyboard.press("Enter")
    expect(box(page, "Linked service", "#pane")).to_have_value("lake")
    box(page, "Name", "#pane").fill("orders")
    pane.get_by_role("button", name="Create and browse").first.click()
    expect(pane.locator("h2")).to_have_text("Choose a file or folder")
    expect(box(page, "Source dataset")).to_have_value("orders")


def test_the_pane_works_on_a_page_that_is_no_editor(page, edit):
    edit()
    page.get_by_role("link", name="Linked services").click()
    page.get_by_role("link", name="New linked service").first.click()
    page.get_by_role("button", name="SFTP").click()
    box(page, "Host", "#pane").fill("files.example")
    page.locator("#pane").get_by_role("button", name="Create").click()
    expect(box(page, "Host")).to_have_value("files.example")
