from playwright.sync_api import expect

from tests.support.build import fail, wait

SECONDS = {"seconds": {"type": "int", "defaultValue": 600}}
SLOW = {"activities": [wait("Rest", "@pipeline().parameters.seconds")], "parameters": SECONDS}


def test_trigger_now_then_rerun_from_the_failure_with_another_value(product, page):
    activities = [*SLOW["activities"], fail("Break", "@pipeline().parameters.why", after="Rest")]
    parameters = {**SECONDS, "why": {"type": "string", "defaultValue": "on purpose"}}
    product.load("shop", pipeline={"main": {"activities": activities, "parameters": parameters}})
    page.goto("/factories/shop/pipelines/main/")
    page.get_by_text("Add trigger", exact=True).first.click()
    page.get_by_role("link", name="Trigger now").click()
    expect(page.get_by_label("seconds")).to_have_value("600")
    page.get_by_label("seconds").fill("soon")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#pane")).to_contain_text("whole number")
    page.get_by_label("seconds").fill("2")
    page.keyboard.press("Enter")

    expect(page.locator("#verdict")).to_contain_text("Failed because 'Break' failed")
    page.locator(".node", has_text="Break").click()
    expect(page.locator("#pane .notice")).to_contain_text("on purpose")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Rerun from failure").click()
    expect(page.get_by_label("seconds")).to_have_value("2")
    page.get_by_label("why").fill("once more")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#activities")).to_contain_text("Reused")
    expect(page.locator("#verdict")).to_contain_text("once more")


def test_a_wide_graph_opens_at_its_failure(product, page):
    chain = [wait(f"Step {n}", after=[f"Step {n - 1}"] * (n > 0)) for n in range(12)]
    product.load("shop", pipeline={"main": {"activities": [*chain, fail("End", after="Step 11")]}})
    run = product.finished("shop", product.create_run("shop", "main"))
    page.goto(f"/factories/shop/runs/{run['runId']}/")
    expect(page.locator(".node.bad")).to_be_in_viewport()
    expect(page.locator(".node", has_text="Step 0")).not_to_be_in_viewport()


def test_the_list_refreshes_without_disturbing_the_user(product, page):
    product.load("shop", pipeline={"main": SLOW})
    runs = [product.create_run("shop", "main") for _ in range(30)]
    page.goto("/factories/shop/runs/")
    box = page.get_by_label(f"Select run {runs[3]}")
    box.check()
    page.get_by_title(runs[3]).select_text()
    box.focus()
    top = box.bounding_box()["y"]

    newer = product.create_run("shop", "main")
    expect(page.get_by_title(newer)).to_be_attached()
    expect(box).to_be_checked()
    expect(box).to_be_focused()
    assert page.evaluate("getSelection().toString()") == runs[3][:8]
    assert abs(box.bounding_box()["y"] - top) < 2

    page.get_by_role("button", name="Cancel", exact=True).click()
    page.get_by_role("button", name="Cancel runs").click()
    expect(page.get_by_role("row").filter(has=box)).to_contain_text("Cancelled")

    page.get_by_label("Status").select_option("Cancelled")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert page.url.endswith("?status=Cancelled")
    page.get_by_role("link", name="Gantt").click()
    expect(page.locator(".bar")).to_have_count(1)
    expect(page.get_by_label("Status")).to_have_value("Cancelled")
