from playwright.sync_api import expect

from tests.support.build import activity, fail, reference

ROWS = [{"table": "orders", "last seen": 3}, {"table": "lines", "last seen": 4}]
EDIT = "/factories/shop/pipelines/main/edit/?activity=Stop"
MESSAGE = "properties.activities[1].typeProperties.activities[0].typeProperties.message"


def load_and_run(product):
    tables = activity("Tables", "Lookup", dataset=reference("Dataset", "x"), firstRowOnly=False)
    items = "@activity('Tables').output.value"
    loop = activity("Each", "ForEach", "Tables", items=items, activities=[fail("Stop", "No ")])
    main = {
        "activities": [tables, loop],
        "parameters": {"day": {"type": "String", "defaultValue": "mon"}},
    }
    mocks = {"main/Tables": {"output": {"value": ROWS, "count": 2}}}
    product.load("shop", "--sandbox", settings={"mocks": mocks}, pipeline={"main": main})
    product.finished("shop", product.create_run("shop", "main"))


def test_an_expression_is_built_by_keyboard_and_by_clicks(product, page):
    load_and_run(product)
    page.goto(f"{EDIT}&field={MESSAGE}")
    field = page.locator(f"#inspector [data-path='{MESSAGE}']")
    field.press("Alt+Shift+D")
    box, value = page.locator("#expression"), page.locator("#expression-result")
    choices, keys = page.get_by_role("listbox", name="Completions"), page.keyboard
    expect(box).to_have_value("No ")

    keys.type("😀 @{toU")
    expect(choices.get_by_role("option").first).to_have_text("toUpper(text) Strings")
    keys.press("Enter")
    keys.type("item().")
    expect(choices.get_by_role("option")).to_have_text(['table "orders"', "last seen 3"])
    keys.press("Escape")
    expect(choices).to_be_hidden()
    keys.press("Control+Space")
    expect(choices).to_be_visible()
    keys.press("ArrowDown")
    keys.press("Tab")
    expect(box).to_have_value("No 😀 @{toUpper(item()['last seen'])")
    keys.press("Control+z")
    keys.type(".t")  # over the dot, which undoing has selected
    expect(choices.get_by_role("option")).to_have_text(['table "orders"'])
    keys.press("Enter")
    keys.press("End")
    expect(value).to_contain_text("is never closed")
    keys.type("} on ")
    expect(value).to_contain_text("No 😀 ORDERS on")

    page.get_by_label("Item").select_option(label="2 of 2: lines")
    page.get_by_role("tab", name="Parameters").last.click()
    page.get_by_role("button", name='day "mon"').click()
    expect(value).to_contain_text("No 😀 LINES on mon")
    keys.press("Control+Enter")
    written = "No 😀 @{toUpper(item().table)} on @{pipeline().parameters.day}"
    expect(field).to_have_value(written)
    expect(field).to_be_focused()
