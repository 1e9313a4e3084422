"""Steps in the pane of a new trigger."""

from playwright.sync_api import expect

from tests.support.product import wait_for
from tests.support.triggers_json import backfill


def open_pane(product, page):
    """Open on a new trigger for the pipeline `main`."""
    main = {"activities": [], "parameters": {"note": {"type": "String"}}}
    product.load("shop", "--sandbox", pipeline={"main": main}, trigger={"old": backfill(2)})
    page.goto("/factories/shop/pipelines/main/")
    page.get_by_text("Add trigger", exact=True).first.click()
    page.get_by_role("link", name="New/Edit").click()
    page.get_by_role("link", name="New On a schedule").click()
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    return page.locator("#pane")


def choose_expression(pane, expression):
    pane.get_by_role("button", name="Continue").click()
    pane.get_by_role("button", name=expression).click()


def create(pane):
    pane.get_by_role("button", name="Create and start").click()
    expect(pane).to_be_hidden()


def notes(product, page, runs=1):
    """What the runs were given, once the pipeline's page shows that the trigger has fired."""
    expect(page.locator("#pipeline-triggers tr", has_text="trigger1")).to_contain_text("Succeeded")
    wait_for(lambda: len(product.query("shop", Status="Succeeded")) >= runs)
    return sorted(run["parameters"]["note"] for run in product.query("shop"))
