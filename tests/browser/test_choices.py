from playwright.sync_api import expect

from tests.support import lake
from tests.support.build import activity, reference


def test_a_file_is_chosen_by_keyboard_and_its_columns_are_mapped(product, page):
    ends = {"inputs": [reference("Dataset", "orders")], "outputs": [reference("Dataset", "out")]}
    copy = activity(
        "Load",
        "Copy",
        source={"type": "DelimitedTextSource"},
        sink={"type": "AzureSqlSink"},
        **ends,
    )
    orders = lake.text("")
    orders["typeProperties"]["location"] = {"type": "AzureBlobFSLocation", "fileSystem": "gone"}
    schema = [{"name": name} for name in ("order_id", "customer", "total")]
    product.load(
        "shop",
        "--sandbox",
        linkedService={"lake": lake.LAKE, "warehouse": lake.WAREHOUSE},
        dataset={"orders": orders, "out": lake.table("orders") | {"schema": schema}},
        pipeline={"main": {"activities": [copy]}},
    )
    (folder := product.storage / "shop/acme/raw").mkdir(parents=True)
    (folder / "archive").mkdir()
    (folder / "orders.csv").write_text("Order ID,custmer,amount\n1,Ann,2.50\n")
    pane = page.locator("#pane")

    page.goto("/factories/shop/datasets/orders/edit/")
    page.get_by_role("link", name="Browse").first.click()
    pane.get_by_role("button", name="raw").click()
    expect(pane.get_by_role("button", name="archive")).to_be_visible()
    page.keyboard.type("ord")
    expect(pane.get_by_role("button", name="archive")).to_be_hidden()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("input[data-path$='fileName']")).to_have_value("orders.csv")

    page.goto("/factories/shop/pipelines/main/edit/?activity=Load")
    page.locator("#inspector").get_by_text("Mapping", exact=True).first.click()
    page.get_by_role("link", name="Import schemas").press("Enter")
    expect(pane.get_by_text("similar name")).to_be_visible()
    pane.get_by_label("Destination 3").fill("total")
    expect(pane.get_by_label("Copy amount")).to_be_checked()
    pane.get_by_role("button", name="Save mapping").click()
    expect(page.get_by_text("Mapped 3 columns.")).to_be_visible()
    expect(page.locator("input[data-path$='mappings[2].sink.name']")).to_have_value("total")
    page.locator("#inspector").get_by_text("Source", exact=True).first.click()
    page.get_by_role("link", name="Preview data").first.press("Enter")
    expect(pane.get_by_role("cell", name="Ann")).to_be_visible()
