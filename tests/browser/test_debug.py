import re

from playwright.sync_api import expect

from tests.support.build import azure_sql, fail, script
from tests.support.receiver import receiving


def node(page, name):
    return page.locator(f'#canvas .node[data-name="{name}"]')


def start(page, button):
    page.locator("#pane").get_by_role("button", name=button, exact=True).click()
    expect(page.locator("#pane")).to_be_hidden()


def test_a_draft_is_debugged_stopped_and_run_again_in_part(product, page):
    with receiving() as receiver:
        activities = [
            script("Read", "SELECT 7 AS n"),
            receiver.call("Hold", "/hold/@{pipeline().parameters.day}", after="Read"),
            receiver.call("Post", "/post", "POST", after="Hold"),
            fail("Stop", after="Post"),
        ]
        main = {"activities": activities, "parameters": {"day": {"type": "String"}}}
        product.load(
            "shop", "--sandbox", pipeline={"main": main}, linkedService={"db": azure_sql()}
        )
        page.goto("/factories/shop/pipelines/main/edit/?activity=Post")
        output = page.locator("#output")

        page.get_by_role("button", name="Breakpoint").click()
        page.locator("#debug").click()
        expect(page.locator("#pane")).to_contain_text("This run has real effects")
        page.get_by_label("day", exact=True).fill("monday")
        start(page, "Debug")
        expect(node(page, "Read")).to_have_class(re.compile("marked good"))
        expect(node(page, "Hold").locator(".mark")).to_contain_text("In progress")
        receiver.release()
        expect(output).to_contain_text("stopped at the breakpoint 'Post'")
        expect(node(page, "Stop").locator(".mark")).to_be_empty()

        output.get_by_role("link", name="Post", exact=True).click()
        page.locator("#pane").get_by_role("link", name="Run again").click()
        start(page, "Run again")
        expect(output).to_contain_text("Only 'Post' ran again")
        expect(node(page, "Hold").locator(".mark")).to_contain_text("Reused")
        assert receiver.hits == {"/hold/monday": 1, "/post": 2}

        node(page, "Hold").click()
        page.get_by_role("button", name="Deactivate").click()
        expect(node(page, "Post").locator(".mark")).to_contain_text("Out of date")
        expect(node(page, "Read").locator(".mark")).to_contain_text("Reused")

        page.get_by_role("button", name="Output").click()
        output.get_by_text("Debug runs").click()
        output.get_by_role("button", name="to Post").click()
        expect(output).to_contain_text("Not the latest")
        output.get_by_role("link", name="Details").click()
        page.get_by_role("link", name="Open in the editor").click()
        page.get_by_role("button", name="Output").click()
        output.locator("summary", has_text="Run again").click()
        page.locator("#debug-again").get_by_role("link", name="Read").click()
        start(page, "Run again")
        expect(output).to_contain_text("Only 'Read' ran again")
