from playwright.sync_api import expect

from tests.support.lake import LAKE


def test_two_files_are_upserted_into_a_new_linked_service(product, page):
    product.load("shop", "--sandbox", linkedService={"lake": LAKE, "pond": LAKE})
    folder = product.home / "storage/shop/acme/landing"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "orders.csv").write_text("id;amount\n1;9,50\n1;9,75\n")
    (folder / "returns.csv").write_text("code;reason\nA;Torn\n")

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    page.goto("/factories/shop/pipelines/")
    page.get_by_role("link", name="Copy data").click()
    page.get_by_label("Linked service", exact=True).select_option("lake")
    expect(page.get_by_role("button", name="landing")).to_be_visible()
    expect(page.get_by_label("Linked service", exact=True)).to_have_value("lake")
    press("landing")
    page.get_by_label("orders.csv", exact=True).wait_for()
    page.get_by_label("Tick all").check()
    expect(page.locator("#preview")).to_contain_text("9,50")
    expect(page.get_by_label("Delimiter")).to_have_value(";")
    page.reload()
    expect(page.get_by_label("returns.csv", exact=True)).to_be_checked()
    press("Next")

    page.wait_for_url("**step=destination**")
    page.get_by_role("link", name="New linked service").click()
    pane = page.locator("#pane")
    pane.get_by_role("button", name="Azure SQL Database").click()
    pane.get_by_label("Name", exact=True).fill("warehouse")
    pane.get_by_label("Server name").fill("127.0.0.1")
    pane.get_by_label("Database name").fill("sales")
    pane.get_by_role("button", name="Create").click()
    expect(page.locator("#id_sink")).to_have_value("warehouse")
    page.get_by_role("radio", name="Upsert").check()
    page.get_by_label("id", exact=True).check()
    page.get_by_label("code", exact=True).check()
    page.get_by_label("Table for landing/orders.csv").fill("sales")
    press("Next")

    page.get_by_role("radio", name="Only what is new").check()
    expect(page.locator("#sentence")).to_contain_text("1 window")
    page.go_back()
    expect(page.get_by_label("Table for landing/orders.csv")).to_have_value("sales")
    press("Next")
    expect(page.get_by_role("radio", name="Only what is new")).to_be_checked()
    page.get_by_role("radio", name="Once").check()
    press("Next")
    page.get_by_label("Name of the pipeline").fill("load_sales")
    page.get_by_role("button", name="Publish and run").dblclick()
    page.wait_for_url("**/runs/*/")
    expect(page.locator(".page-head .status")).to_have_text("Succeeded")
    query = ["sql", "warehouse", "--factory", "shop", "-c", "SELECT * FROM sales"]
    assert product.json(*query)["rows"] == [{"id": "1", "amount": "9,75"}]
    page.goto("/factories/shop/pipelines/")
    expect(page.locator("#pipelines tbody tr")).to_have_count(1)
