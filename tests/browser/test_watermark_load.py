"""From an empty server to a watermark load under a tumbling trigger, with no JSON typed."""

from playwright.sync_api import expect

from tests.browser.test_canvas import node, publish
from tests.browser.test_forms import box, open_tab, select
from tests.support.product import wait_for

TABLES = """
CREATE TABLE control (name varchar(50), watermark datetime2);
CREATE TABLE orders (id int, changed datetime2);
CREATE TABLE customers (id int, changed datetime2);
INSERT control VALUES ('orders', '2000-01-01'), ('customers', '2000-01-01');
INSERT orders VALUES (1, '2019-12-31'), (2, '2020-01-01 00:30'), (3, '2020-01-01 01:00'),
    (4, '2020-01-01 02:00');
INSERT customers VALUES (7, '2019-06-01'), (8, '2020-01-01 01:59');
"""
END = "'@{pipeline().parameters.end}'"
NEW_ROWS = (
    f"SELECT * FROM @{{item().name}} WHERE changed >= '@{{item().watermark}}' AND changed < {END}"
)
MOVE_ON = f"UPDATE control SET watermark = {END} WHERE name = '@{{item().name}}'"


def press(page, name, within="#pane"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def follow(page, name, within="body"):
    page.locator(within).get_by_role("link", name=name, exact=True).first.click()


def add(page, activity_type, name, tab):
    page.locator(f"[data-add={activity_type}]").click()
    expect(page.locator("#sheet")).to_have_attribute("data-activity", name)
    open_tab(page, tab)


def sql(page, text):
    follow(page, "Databases")
    page.locator("#query textarea").fill(text)
    press(page, "Run", "#query")


def make_the_database(page):
    follow(page, "New factory")
    page.get_by_label("Factory name").fill("shop")
    press(page, "Create")
    follow(page, "Linked services")
    follow(page, "New linked service")
    press(page, "Azure SQL Database")
    given = {"Name": "db", "Server name": "db.example", "Database name": "shop"}
    for label, value in given.items():
        box(page, label, "#pane").fill(value)
    box(page, "Authentication type", "#pane").select_option("SystemAssignedManagedIdentity")
    press(page, "Create")
    publish(page)
    sql(page, TABLES)


def new_dataset(page, name):
    follow(page, "New", "#sheet")
    box(page, "Linked service", "#pane").select_option("db")
    box(page, "Name", "#pane").fill(name)


def add_parameter(page, name):
    press(page, "Add to Parameters", "#sheet")
    expect(box(page, "Parameters 1: Name")).to_be_focused()
    page.keyboard.type(name)
    page.keyboard.press("Tab")
    expect(page.locator("#unsaved")).to_be_hidden()


def read_the_control_table(page):
    follow(page, "Pipelines")
    follow(page, "New pipeline")
    page.get_by_label("Name", exact=True).fill("load")
    press(page, "Create", "#pane-form")
    add_parameter(page, "end")
    add(page, "Lookup", "Lookup1", "Settings")
    new_dataset(page, "control")
    page.locator("#pane").get_by_role("button", name="Create and browse").last.click()
    page.locator("#pane").get_by_role("button", name="control").click()
    expect(page.locator("#pane")).to_be_hidden()
    box(page, "First row only").uncheck()


def loop_over_it(page):
    add(page, "ForEach", "ForEach1", "Settings")
    box(page, "Items").press("Alt+Shift+D")
    page.locator("#expression-groups").get_by_role("button", name="value").first.click()
    press(page, "OK")
    expect(box(page, "Items")).to_have_value("@activity('Lookup1').output.value")
    node(page, "ForEach1").get_by_role("button", name="No activities").click()
    expect(page.locator("#trail")).to_contain_text("ForEach1")


def copy_new_rows(page):
    add(page, "Copy", "Copy data1", "Sink")
    new_dataset(page, "table")
    press(page, "Create")
    follow(page, "Open", "#sheet")
    open_tab(page, "Parameters")
    add_parameter(page, "name")
    open_tab(page, "Connection")
    box(page, "Table").fill("@dataset().name")
    follow(page, "Pipelines")
    follow(page, "load")
    node(page, "ForEach1").dblclick(position={"x": 60, "y": 20})
    select(page, "Copy data1", "Sink")
    box(page, "name").fill("copy_@{item().name}")
    box(page, "Table option").select_option("autoCreate")
    open_tab(page, "Source")
    box(page, "Source dataset").select_option("control")
    box(page, "Query").fill(NEW_ROWS)

    add(page, "Script", "Script1", "Settings")
    box(page, "Linked service").select_option("db")
    page.locator("#sheet textarea").first.fill(MOVE_ON)
    expect(page.locator("#problem-count")).to_be_hidden()


def debug(page):
    page.locator("#debug").click()
    expect(page.locator("#pane")).to_contain_text("This run reaches nothing real")
    page.locator("#pane").get_by_label("end").fill("2020-01-01T00:00:00Z")
    press(page, "Debug")
    expect(page.locator("#debug-status")).to_have_text("Succeeded")
    expect(page.locator("#canvas .node.good")).to_have_count(2)
    expect(page.locator("#debug-attempts")).to_contain_text("customers")


def add_the_trigger(page):
    page.locator("#toolbar").get_by_text("Add trigger").click()
    follow(page, "New/Edit")
    pane = page.locator("#pane")
    pane.get_by_role("link", name="New On a schedule").click()
    pane.get_by_label("Tumbling window").check()
    pane.get_by_label("Start date (UTC)").fill("2020-01-01T00:00")
    pane.get_by_label("End date (UTC)").fill("2020-01-01T02:00")
    pane.get_by_label("Max concurrency").fill("1")
    expect(pane.locator("#due")).to_contain_text("2 windows are due")
    press(page, "Continue")
    pane.get_by_role("button", name="windowEndTime").click()
    press(page, "Create and start")
    expect(pane).to_be_hidden()


def test_two_tables_are_loaded_up_to_each_windows_end(product, page):
    make_the_database(page)
    read_the_control_table(page)
    loop_over_it(page)
    copy_new_rows(page)
    debug(page)
    publish(page)
    add_the_trigger(page)

    wait_for(lambda: len(product.query("shop", Status="Succeeded")) == 2)
    assert len(product.query("shop")) == 2
    sql(page, "SELECT id FROM copy_orders UNION ALL SELECT id FROM copy_customers ORDER BY id")
    expect(page.locator("section:has(h2:text('rows')) td")).to_have_text(list("12378"))
    product.command("export", "exported", "--factory", "shop")
    report = product.json("validate", "exported", "--sandbox")
    assert [each["errors"] + each["warnings"] for each in report["definitions"]] == [[]] * 5
