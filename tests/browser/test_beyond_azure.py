"""A calendar, a set, a chain and local days are made in the pane, and seen to fire."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser.new_trigger import choose_expression, create, notes, open_pane
from tests.support.product import wait_for


@pytest.fixture
def pane(product, page):
    return open_pane(product, page)


def test_a_schedule_keeps_to_a_calendar(product, page, pane):
    today = datetime.now(UTC).date()
    closed = "\n".join(f"{today - timedelta(n)} Stocktaking" for n in (1, 2))
    other = page.context.new_page()
    other.goto("/factories/shop/calendars/")
    other.get_by_role("link", name="New calendar").click()
    other.get_by_label("Name").fill("office")
    other.get_by_label("Choose the weekend myself").check()
    for day in ("Sat", "Sun"):
        other.get_by_label(day, exact=True).uncheck()
    other.get_by_label("Closed days").fill(closed)
    other.get_by_role("button", name="Save").click()
    other.get_by_role("link", name="Import days").click()
    listed = {"name": "days.csv", "mimeType": "text/csv", "buffer": b"2099-01-05,Moving"}
    other.get_by_label("File").set_input_files(listed)
    other.get_by_role("button", name="Import", exact=True).click()
    expect(other.locator("#about")).to_contain_text("Closed on 3 other days")
    other.close()

    pane.get_by_label("Unit").select_option("Day")
    pane.get_by_label("Calendar").select_option("office")
    pane.get_by_label("On a closed day").select_option("next")
    choose_expression(pane, "The planned day")
    pane.get_by_role("button", name="Back").click()
    soon = datetime.now(UTC).replace(microsecond=0, tzinfo=None) + timedelta(seconds=20)
    pane.get_by_label("Start date").evaluate(
        "(box, value) => { box.value = value; "
        "box.dispatchEvent(new Event('input', {bubbles: true})) }",
        (soon - timedelta(2)).isoformat(),
    )
    expect(pane.locator("#firings")).to_contain_text(re.compile("Moved from .*: Stocktaking."))
    pane.get_by_role("button", name="Continue").click()
    create(pane)
    wait_for(lambda: product.query("shop"))
    assert notes(product, page, 3) == [str(soon.date() - timedelta(n)) for n in (2, 1, 0)]

    page.get_by_role("link", name="The week ahead").click()
    expect(page.locator("#ahead")).to_contain_text("trigger1")
    page.get_by_role("link", name="Month", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The month ahead")


def test_a_set_of_files(product, page, pane):
    pane.get_by_role("radio", name="Storage events").check()
    pane.get_by_label("Storage account").fill("acme")
    pane.get_by_label("Container name").fill("landing")
    pane.get_by_label("Wait for a set").check()
    pane.get_by_label("Member 1").fill("orders.csv")
    pane.get_by_label("Member 2").fill("lines.csv")
    expect(pane.locator("#sentence")).to_contain_text("when it has orders.csv and lines.csv")
    choose_expression(pane, "The file's folder")
    create(pane)
    wait_for(lambda: product.count("events_watchedfolder WHERE listed IS NOT NULL"))
    for path in ("x/orders.csv", "y/orders.csv", "x/lines.csv"):
        (file := product.storage / "shop/acme/landing" / path).parent.mkdir(
            parents=True, exist_ok=True
        )
        file.write_text("id\n1\n")

    page.goto("/factories/shop/triggers/trigger1/")
    expect(page.locator("#trigger-runs tr", has_text="landing/x")).to_contain_text("Succeeded")
    page.locator("#sets").get_by_role("link", name="landing/y").click()
    expect(pane.locator("#members tr").first).to_contain_text(re.compile("lines.csv.*Missing"))
    pane.get_by_role("button", name="Fire now").click()
    page.locator("#confirm").get_by_role("button", name="Fire now").click()
    expect(page.locator("#trigger-runs tr", has_text="landing/y")).to_contain_text(
        "without lines.csv"
    )
    assert sorted(run["parameters"]["note"] for run in product.query("shop")) == [
        "landing/x",
        "landing/y",
    ]


def test_after_a_pipeline(product, page, pane):
    product.rest("PUT", "shop", "pipelines/first", {"properties": {"activities": []}})
    pane.get_by_role("radio", name="After pipelines").check()
    pane.get_by_label("Run after").select_option("first")
    expect(pane.locator("#sentence")).to_have_text("Each time first succeeds")
    choose_expression(pane, "Its pipeline")
    create(pane)
    product.create_run("shop", "first")
    expect(page.locator("#pipeline-triggers tr", has_text="trigger1")).to_contain_text("Succeeded")
    assert [run["parameters"] for run in product.query("shop", PipelineName="main")] == [
        {"note": "first"}
    ]

    page.get_by_role("link", name="What starts what").click()
    expect(page.locator("a.node")).to_have_count(4)
    page.locator("a.node", has_text="first").click()
    expect(page.locator("a.node.good")).to_have_count(3)
    expect(page.locator("a.node")).to_have_count(3)
    page.get_by_label("Which side").select_option("up")
    expect(page.locator("a.node")).to_have_count(1)


def test_local_days(product, page, pane):
    pane.get_by_role("radio", name="Tumbling window").check()
    pane.get_by_label("Max concurrency").fill("1")
    pane.get_by_label("Recurrence: every").fill("24")
    pane.get_by_label("Time zone").fill("Amsterdam")
    pane.get_by_label("Start date", exact=True).fill("2025-03-30T00:00")
    pane.get_by_label("End date, optional").fill("2025-04-01T00:00")
    expect(pane.locator("#due")).to_contain_text("2 windows are due now")
    choose_expression(pane, "The start of the window")
    create(pane)
    assert notes(product, page, 2) == ["2025-03-29T23:00:00Z", "2025-03-30T22:00:00Z"]
