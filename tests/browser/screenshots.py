"""Remakes docs/images from the demo: `python -m tests.browser.screenshots`."""

import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.browser import PATIENCE_MS, launch
from tests.support.needs import ROOT
from tests.support.product import running_product, wait_for

IMAGES = ROOT / "docs" / "images"
SIZE = {"width": 1440, "height": 860}

# Stops the page from refreshing, and shows the temporary home under its usual name.
STILL = """home => {
  document.querySelectorAll("[data-live]").forEach((region) => (region.dataset.live = ""));
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) text.data = text.data.replaceAll(home, ".headrace");
  document.activeElement.blur();
}"""


def play_the_demo(product):
    product.serve("--demo", "--workers", 2)
    lake = product.storage / "demo" / "lake"
    shutil.copy(lake / "samples" / "dairy-0001.csv", lake / "landing" / "deliveries")
    wait_for(lambda: product.count("runs_pipelinerun") > 48, 300)
    wait_for(lambda: not product.count("runs_pipelinerun WHERE ended_at IS NULL"), 300)


def overview(page):
    page.goto("/factories/demo/")


def run(page):
    page.goto("/factories/demo/runs/?status=Failed")
    page.get_by_role("link", name="load_hour").click()
    expect(page.locator(".node.bad")).to_be_visible()


def window_grid(page):
    page.goto("/factories/demo/triggers/hourly_sales/")
    windows = page.locator("[data-window]")
    windows.nth(34).drag_to(windows.nth(40))
    expect(page.locator("#range")).to_contain_text("7 windows selected")


def trigger_pane(page):
    page.goto("/factories/demo/pipelines/plan_orders/")
    page.get_by_role("link", name="New trigger").click()
    pane = page.locator("#pane")
    pane.get_by_label("Name", exact=True).fill("month_end")
    pane.get_by_label("Time zone").fill("W. Europe Standard Time")
    pane.get_by_label("Recurrence: every").fill("1")
    pane.get_by_label("Unit").select_option("Month")
    pane.get_by_role("radio", name="Week days").check()
    pane.get_by_label("Occurrence", exact=True).select_option("Last")
    pane.get_by_label("Day", exact=True).select_option("Friday")
    pane.get_by_label("Hours").fill("5")
    pane.get_by_label("Minutes").fill("15")
    expect(pane.locator("#sentence")).to_contain_text("Last Friday of every month at 05:15")


def canvas(page):
    page.goto("/factories/demo/pipelines/load_hour/edit/?activity=Load+the+sales")
    page.locator("#sheet").get_by_label("Description").fill("Into the warehouse")
    page.locator("#debug").click()
    yesterday = datetime.now(UTC) - timedelta(days=1)
    for name, hour in (("from", "09"), ("to", "10")):
        page.locator("#pane").get_by_label(name).fill(f"{yesterday:%F}T{hour}:00:00Z")
    page.locator("#pane footer .primary").click()
    expect(page.locator("#debug-status")).to_have_text("Succeeded")
    page.get_by_role("button", name="Properties").click()
    page.locator("[data-open-tab=Source]").click()
    expect(page.locator("#sheet")).to_have_attribute("data-tab", "Source")
    expect(page.locator(".toast")).to_have_count(0)


PICTURES = {
    overview: "light",
    run: "dark",
    window_grid: "dark",
    trigger_pane: "light",
    canvas: "light",
}


def main():
    expect.set_options(timeout=PATIENCE_MS)
    with (
        tempfile.TemporaryDirectory() as folder,
        running_product(Path(folder)) as product,
        sync_playwright() as playwright,
    ):
        play_the_demo(product)
        page = launch(playwright).new_page(base_url=product.url, viewport=SIZE, timezone_id="UTC")
        page.goto(product.sign_in_link)
        for show, theme in PICTURES.items():
            page.emulate_media(color_scheme=theme, reduced_motion="reduce")
            show(page)
            page.mouse.move(0, 0)
            page.evaluate(STILL, str(product.home))
            page.screenshot(path=IMAGES / f"{show.__name__.replace('_', '-')}.png")


if __name__ == "__main__":
    main()
