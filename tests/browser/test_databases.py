from playwright.sync_api import expect

from tests.support.build import azure_sql, script


def test_a_missing_table_is_made_previewed_and_reset(product, page):
    main = {"activities": [script("Ask", "SELECT * FROM orders")]}
    product.load("shop", "--sandbox", pipeline={"main": main}, linkedService={"db": azure_sql()})
    page.goto("/factories/shop/pipelines/main/")
    page.get_by_role("listitem").filter(has_text="orders").get_by_role("link").click()
    page.get_by_label("SQL").fill("SELECT 'rye' AS bread\nINTO orders")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("button", name="Preview orders").click()
    expect(page.get_by_role("cell", name="rye")).to_be_visible()

    page.get_by_role("button", name="Reset sandbox").click()
    page.locator("#confirm").get_by_role("button", name="Reset").click()
    expect(page.get_by_text("No tables yet")).to_be_visible()
