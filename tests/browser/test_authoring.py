import json

from playwright.sync_api import expect

from tests.support.build import activity


def type_json(page, document):
    page.locator(".ace_content").click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text(json.dumps(document, indent=2))


def test_from_an_empty_server_to_a_saved_pipeline(product, page):
    page.get_by_role("link", name="New factory").click()
    page.get_by_label("Factory name").fill("shop")
    page.get_by_role("button", name="Create").click()
    page.get_by_role("link", name="Start from a template").click()
    expect(page.locator(".ace_content")).to_contain_text("pipeline1")

    type_json(page, {"name": "mine", "properties": {"concurrency": 0}})
    expect(page.locator("#problems")).to_contain_text("Error on line 4")
    expect(page.locator(".ace_gutter .ace_error")).to_have_text("4")
    type_json(page, {"name": "mine", "properties": {"concurrency": 3}})
    expect(page.locator("#problems")).to_contain_text("No problems found")
    page.keyboard.press("ControlOrMeta+S")
    expect(page.get_by_text("Saved mine.")).to_be_visible()
    assert product.rest("GET", "shop", "pipelines/mine")["properties"] == {"concurrency": 3}


def test_an_upload_is_mocked_and_run(page):
    document = {"name": "main", "properties": {"activities": [activity("Score", "HDInsightHive")]}}
    file = {"name": "main.json", "mimeType": "text/plain", "buffer": json.dumps(document).encode()}
    page.get_by_role("link", name="Upload a factory").click()
    page.get_by_label("Factory name").fill("shop")
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#pane")).to_contain_text("HDInsightHive")
    page.get_by_role("link", name="Open its pipelines").click()
    expect(page.locator(".switcher")).to_contain_text("Sandbox")

    page.get_by_role("link", name="main", exact=True).click()
    page.get_by_role("link", name="Mock it").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Runs with stand-ins")).to_be_visible()
    page.get_by_text("Add trigger", exact=True).first.click()
    page.get_by_role("link", name="Trigger now").click()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#verdict")).to_contain_text("a mock stood in for 'Score'")
