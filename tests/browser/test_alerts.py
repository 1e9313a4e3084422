import re

from playwright.sync_api import expect

from tests.support.build import fail
from tests.support.mail import receiving_mail


def test_from_an_empty_page_to_an_e_mail_whose_link_opens_the_run(product, page):
    product.load("shop", pipeline={"main": {"activities": [fail("Break", "on purpose")]}})
    page.goto("/factories/shop/alerts/")
    with receiving_mail() as mailbox:
        page.get_by_role("link", name="New destination").click()
        page.get_by_label("Name", exact=True).fill("ops")
        page.get_by_label("Address", exact=True).fill(mailbox.address)
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.locator("#log tbody tr")).to_contain_text("Sent")

        page.get_by_role("link", name="New rule").click()
        page.get_by_label("Name", exact=True).fill("Failures")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#rules")).to_contain_text("ops")
        product.create_run("shop", "main")
        expect(page.locator("#open")).to_contain_text("on purpose")
        expect(page.locator("#log tr", has_text="main failed")).to_contain_text("Sent")

    page.goto(re.search(r"http\S+", mailbox.messages[1].get_content())[0])
    expect(page.locator("#verdict")).to_contain_text("on purpose")
