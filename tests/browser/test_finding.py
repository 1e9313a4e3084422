from playwright.sync_api import expect

from tests.support.build import activity, azure_sql, reference, script
from tests.support.folders import repository


def test_from_a_search_by_keyboard_to_a_rename(product, page, tmp_path):
    call = activity("Call", "ExecutePipeline", pipeline=reference("Pipeline", "orders"))
    pipelines = {
        "orders": {"activities": [script("Read orders", "SELECT * FROM Orders")]},
        "nightly": {"activities": [call]},
    }
    source = repository(tmp_path / "shop", pipeline=pipelines, linkedService={"db": azure_sql()})
    product.command("load", source, "--factory", "shop", "--sandbox")
    page.goto("/factories/shop/pipelines/")
    page.keyboard.press("/")
    page.keyboard.type("orders")
    chosen = page.locator("#found [aria-selected=true]")
    expect(chosen).to_have_attribute("href", "/factories/shop/pipelines/orders/")
    page.keyboard.press("ArrowDown")
    expect(chosen).to_contain_text("Read orders")
    page.keyboard.press("Escape")
    expect(page.locator("#found")).to_have_count(0)

    page.keyboard.press("Control+k")
    page.keyboard.type("orders\n")
    page.get_by_label("More about orders").click()
    page.get_by_role("link", name="Rename").click()
    page.get_by_label("New name").fill("sales")
    page.keyboard.press("Enter")
    expect(page.locator(".diff").last).to_contain_text('"referenceName": "sales"')
    page.get_by_role("button", name="Rename").click()
    expect(page.get_by_text("Renamed orders to sales.")).to_be_visible()
    expect(page.locator("#used-by")).to_contain_text("nightly in Call")

    page.keyboard.press("Control+k")
    page.keyboard.type("from orders\n")
    expect(page.locator("#inspector textarea:focus")).to_have_value("SELECT * FROM Orders")
