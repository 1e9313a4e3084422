"""Each type of trigger is made in the pane, and seen to fire."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
import requests
from playwright.sync_api import expect

from tests.browser.new_trigger import choose_expression, create, notes, open_pane
from tests.support.product import wait_for
from tests.support.triggers_json import backfill


@pytest.fixture
def pane(product, page):
    return open_pane(product, page)


def test_a_schedule(product, page, pane):
    pane.get_by_label("Time zone").fill("W. Europe Standard Time")
    pane.get_by_label("Unit").select_option("Month")
    pane.get_by_role("radio", name="Week days").check()
    pane.get_by_label("Occurrence", exact=True).select_option("Last")
    pane.get_by_label("Day", exact=True).select_option("Friday")
    pane.get_by_label("Hours").fill("5")
    minutes = pane.get_by_label("Minutes")
    minutes.press_sequentially("1")
    expect(pane.locator("#sentence")).to_contain_text("05:01")
    page.keyboard.type("5")  # The answer has left the focus and the caret where they were.
    expect(pane.locator("#sentence")).to_have_text(
        "Last Friday of every month at 05:15, Amsterdam time"
    )
    expect(pane.locator("#firings")).to_contain_text("Clocks go")

    pane.get_by_label("Time zone").fill("UTC")
    pane.get_by_label("Unit").select_option("Minute")
    expect(minutes).to_be_hidden()
    choose_expression(pane, "@trigger().scheduledTime When")
    pane.get_by_role("button", name="Back").click()
    # On a slow machine the first occurrence may pass before it starts, and then the next serves.
    start = datetime.now(UTC).replace(microsecond=0, tzinfo=None) + timedelta(seconds=6)
    pane.get_by_label("Start date").fill(start.isoformat().removesuffix(":00"))
    pane.get_by_role("button", name="Continue").click()
    create(pane)
    wait_for(lambda: product.query("shop"), seconds=120)
    assert notes(product, page)[0].endswith(f":{start.second:02}Z")


def test_a_tumbling_window(product, page, pane):
    pane.get_by_label("Tumbling window").check()
    pane.get_by_label("Start date (UTC)").fill("2020-01-01T00:00")
    pane.get_by_label("End date (UTC)").press_sequentially("01")
    expect(pane).to_contain_text("Enter both a date and a time.")
    pane.get_by_label("End date (UTC)").fill("2020-01-01T02:00")
    expect(pane.locator("#due")).to_contain_text("2 windows are due")

    for number, name in enumerate(["old", "Itself"], 1):
        pane.get_by_role("button", name="Add dependency").click()
        upstream = pane.get_by_role("group", name=f"Dependency {number}").get_by_label("Trigger")
        expect(upstream).to_be_focused()
        upstream.select_option(label=name)
    pane.get_by_label("Offset").last.fill("-01:00:00")
    expect(pane.locator("#needs tr")).to_have_count(2)
    pane.get_by_role("button", name="Remove dependency 1").click()
    expect(pane.locator("#needs tr")).to_have_text(
        ["itself 1 window: Wed 1 Jan 2020 00:00 to 01:00"]
    )

    choose_expression(pane, "windowStartTime")
    expect(pane.locator("#values")).to_contain_text("2020-01-01T00:00:00Z")
    create(pane)
    assert notes(product, page, runs=2) == ["2020-01-01T00:00:00Z", "2020-01-01T01:00:00Z"]


def test_storage_events(product, page, pane):
    folder = product.storage / "shop/lake/landing"
    folder.mkdir(parents=True)
    (folder / "old.csv").write_text("1")
    pane.get_by_label("Storage events").check()
    pane.get_by_label("Storage account").fill("lake")
    pane.get_by_label("Container name").fill("landing")
    pane.get_by_label("Blob path ends with").fill("*.csv")
    expect(pane.locator("#warnings")).to_contain_text("literal")
    expect(pane.locator(".files")).to_contain_text("No file matches")
    pane.get_by_label("Blob path ends with").fill(".csv")
    expect(pane.locator(".files")).to_contain_text("landing/old.csv")
    choose_expression(pane, "fileName")
    create(pane)
    (folder / "new.csv").write_text("1")
    assert notes(product, page) == ["new.csv"]


def test_custom_events(product, page, pane):
    pane.get_by_label("Custom events").check()
    pane.get_by_label("Event Grid topic").fill("erp")
    pane.get_by_label("Event type 1").fill("Opened")
    expect(pane.get_by_label("Event type 2")).to_be_visible()
    page.keyboard.press("Enter")
    page.keyboard.type("Closed")
    pane.get_by_role("button", name="Add filter").click()
    pane.get_by_label("Key").fill("data.final")
    pane.get_by_label("Operator").select_option("BoolEquals")
    pane.get_by_label("Value 1").fill("true")
    expect(pane.locator("#sentence")).to_contain_text("data.final is true")
    pane.get_by_role("button", name="Use an example").click()
    expect(pane.locator("#trials")).to_contain_text("Matches")
    event = json.loads(pane.get_by_label("Test an event").input_value()) | {"eventType": "Closed"}
    endpoint = pane.locator("#endpoint code").first.inner_text()

    pane.get_by_label("Key").press("Enter")
    pane.get_by_label("note").fill("@concat('is ', ")
    pane.get_by_role("button", name="event.eventType").click()
    page.keyboard.type(")")
    create(pane)  # without waiting for the preview
    requests.post(endpoint, json=[event], headers={"aeg-sas-key": product.token}, timeout=60)
    assert notes(product, page) == ["is Closed"]


def test_two_editors_and_the_lists_actions(product, page, pane):
    page.goto("/factories/shop/triggers/")
    page.get_by_role("link", name="Edit old").click()
    pane.get_by_label("Max concurrency").fill("3")
    page.once("dialog", lambda question: question.dismiss())
    page.keyboard.press("Escape")
    product.rest("PUT", "shop", "triggers/old", {"properties": backfill(2, concurrency=7)})
    pane.get_by_role("button", name="Save").click()
    expect(pane.locator("#notices")).to_contain_text('"maxConcurrency": 7')
    pane.get_by_label("Replace their version with mine").check()
    pane.get_by_role("button", name="Save").click()
    expect(page.locator("#triggers")).to_contain_text("up to 3 at a time")

    page.get_by_label("More about old").click()
    page.get_by_role("link", name="Clone").click()
    pane.get_by_role("button", name="Continue").click()
    pane.get_by_role("button", name="Create", exact=True).click()
    page.get_by_role("link", name="Start old_copy1").click()
    expect(pane).to_contain_text("2 windows are due")
    pane.get_by_role("button", name="Start").click()
    expect(page.locator("#triggers")).to_contain_text("Succeeded")

    page.get_by_label("More about old", exact=True).click()
    page.get_by_role("link", name="Delete").click()
    pane.get_by_role("button", name="Delete").click()
    expect(page.locator("#triggers a.strong")).to_have_text(["old_copy1"])


def test_a_late_preview_does_not_undo_a_later_choice(page, pane):
    held = []
    page.route(re.compile("/new/trigger/"), lambda route: held.append(route), times=1)
    with page.expect_request(re.compile("/new/trigger/")):
        pane.get_by_label("Time zone").fill("W. Europe Standard Time")
    pane.get_by_label("Unit").select_option("Month")
    wait_for(lambda: page.evaluate("true") and held)[0].continue_()

    expect(pane.locator("#sentence")).to_contain_text("month")
    expect(pane.get_by_label("Unit")).to_have_value("Month")
