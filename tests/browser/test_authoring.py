import json

from playwright.sync_api import expect

from tests.support import starters
from tests.support.build import activity


def type_json(page, document):
    page.locator(".ace_content").click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text(json.dumps(document, indent=2))


def test_an_upload_is_mocked_and_run(page):
    document = {"name": "main", "properties": {"activities": [activity("Score", "HDInsightHive")]}}
    file = {"name": "main.json", "mimeType": "text/plain", "buffer": json.dumps(document).encode()}
    page.get_by_role("link", name="Upload a factory").click()
    page.get_by_label("Factory name").fill("shop")
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#pane")).to_contain_text("HDInsightHive")
    page.get_by_role("button", name="Create shop").dblclick()
    page.get_by_role("link", name="Open its pipelines").click()
    expect(page.locator(".switcher")).to_contain_text("Sandbox")

    page.get_by_role("link", name="main", exact=True).click()
    page.get_by_role("link", name="Mock it").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Runs with substitutes")).to_be_visible()
    page.get_by_text("Add trigger", exact=True).first.click()
    page.get_by_role("link", name="Trigger now").click()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#verdict")).to_contain_text("A mock stood in for 'Score'")


def test_a_linked_service_is_bound_and_tested_and_its_data_previewed(product, page):
    service = starters.of("linkedService")["Blob storage"]["properties"]
    dataset = starters.of("dataset")["CSV file"]["properties"]
    product.load("shop", "--sandbox", linkedService={"storage": service}, dataset={"csv": dataset})
    (product.storage / "mine/landing").mkdir(parents=True)
    (product.storage / "mine/landing/data.csv").write_text("id,town\n007,Zürich\n")

    page.goto("/factories/shop/linked-services/")
    page.get_by_role("link", name="Bind").click()
    page.get_by_label("Connect to").fill(str(product.storage / "mine"))
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("storage is bound.")).to_be_visible()
    page.get_by_role("link", name="Test connection").click()
    expect(page.locator("#pane .notice.good")).to_contain_text("storage/mine")

    page.goto("/factories/shop/datasets/")
    page.get_by_role("link", name="Preview data").click()
    expect(page.locator("#pane td")).to_have_text(["007", "Zürich"])
