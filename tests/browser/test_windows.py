from playwright.sync_api import expect

from tests.support.build import activity, fail, wait
from tests.triggers.support import link, schedule_document
from tests.triggers.tumbling.documents import on, tumbling

BOUNDS = {"from": {"type": "String"}, "to": {"type": "String"}}
THREE_HOURS = {"startTime": "2025-06-01T00:00:00Z", "endTime": "2025-06-01T03:00:00Z"}
SOUND = {"activities": [wait("Load")], "parameters": BOUNDS}
AT_ONE = {"type": "Expression", "value": "@contains(pipeline().parameters.from, 'T01')"}
CHECK = activity("Check", "IfCondition", expression=AT_ONE, ifTrueActivities=[fail("Bad", "abc")])


def test_a_bad_hour_is_found_and_rerun_from_the_grid(product, page):
    triggers = {
        "hourly": tumbling(**THREE_HOURS),
        "total": tumbling(**THREE_HOURS, interval=3, dependsOn=[on("hourly")]),
    }
    product.load("shop", pipeline={"main": SOUND | {"activities": [CHECK]}}, trigger=triggers)
    page.goto("/factories/shop/")
    for name in triggers:
        product.rest("POST", "shop", f"triggers/{name}/start")
    pane, squares = page.locator("#pane"), page.locator("[data-window]")
    expect(page.locator("#broken")).to_contain_text("hourly has 1 failed window")
    page.get_by_role("link", name="See what holds").click()
    expect(pane.locator("#need-1")).to_contain_text("1 to go")
    expect(pane.locator("#need-1")).to_contain_text("abc")
    pane.get_by_role("link", name="hourly", exact=True).click()

    product.rest("PUT", "shop", "pipelines/main", {"properties": SOUND})
    page.get_by_title("01:00 to 2025-06-01 02:00 UTC: Failed").click()
    pane.get_by_role("link", name="Rerun…").click()
    expect(pane).to_contain_text("1 window of hourly")
    pane.get_by_role("button", name="Rerun").click()
    expect(page.locator("#windows header")).to_contain_text("3 succeeded")

    squares.nth(0).drag_to(squares.nth(1))
    expect(page.locator("#range")).to_contain_text("2 windows selected")
    squares.nth(1).focus()
    page.keyboard.press("Shift+ArrowRight")
    page.evaluate("new Promise(done => document.addEventListener('refreshed', () => done()))")
    expect(page.locator("[data-chosen]")).to_have_count(3)
    expect(squares.nth(2)).to_be_focused()

    page.locator("#range").get_by_role("link", name="Rerun…").click()
    pane.get_by_label("From").fill("2025-06-01T01:00")
    expect(pane).to_contain_text("2 windows of hourly")
    expect(pane).to_contain_text("These feed 1 window of 'total'")
    pane.get_by_label("Also the windows that depend").check()
    expect(pane).to_contain_text("1 window of total")
    pane.get_by_role("button", name="Rerun").click()
    expect(page.locator("[data-chosen]")).to_have_count(0)
    page.locator("#rule").get_by_role("link", name="total", exact=True).click()
    expect(page.get_by_title("Succeeded, after a retry or a rerun")).to_be_visible()


def test_a_backfill_is_previewed_watched_and_cancelled(product, page):
    nightly = schedule_document(link(), frequency="Day", startTime="2025-06-01T06:00:00Z")
    product.load(
        "shop",
        pipeline={"main": {"activities": [wait("Rest", 600)]}},
        trigger={"nightly": nightly["properties"]},
    )
    page.goto("/factories/shop/triggers/nightly/")
    page.get_by_role("link", name="Backfill").click()
    page.get_by_label("From").fill("2025-06-01T00:00")
    page.get_by_label("To, inclusive").fill("2025-06-30T23:00")
    page.get_by_label("At a time").fill("2")
    expect(page.locator("#preview")).to_contain_text("30 occurrences")
    page.get_by_role("button", name="Start backfill").click()
    expect(page.locator("#trigger-runs").get_by_text("In progress")).to_have_count(2)

    page.locator("#backfills").get_by_role("button").click()
    page.locator("#confirm").get_by_role("button", name="Cancel backfill").click()
    expect(page.locator("#trigger-runs").get_by_text("Cancelled")).to_have_count(2)
