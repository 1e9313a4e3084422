from playwright.sync_api import expect

from tests.support.browser import PATIENCE_MS
from tests.support.oidc import CLIENT_SECRET, Provider
from tests.support.product import wait_for


def sign_in_as(page, subject):
    page.get_by_label("Subject").fill(subject)
    page.keyboard.press("Enter")


def open_menu(page, name):
    page.locator("summary", has_text=name).last.click()


def test_a_team_signs_in_with_passwords_off(product, browser):
    with Provider() as provider, browser.new_context(base_url=product.url) as context:
        provider.people = {"b2": {"preferred_username": "bo", "groups": ["data-admins"]}}
        provider.people["c3"] = {"groups": ["data-admins"]}
        product.env |= provider.variables
        product.env |= {"HEADRACE_PASSWORDS": "off", "HEADRACE_OIDC_RECHECK_SECONDS": "2"}
        product.env["HEADRACE_PUBLIC_URL"] = product.url
        product.serve("--workers", 1)
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()

        page.goto("/users/")
        expect(page.get_by_label("Password")).to_have_count(0)
        page.get_by_role("link", name="Use single sign-on").click()
        sign_in_as(page, "b2")
        expect(page.locator("#users")).to_contain_text("Single sign-on")

        # What is being typed outlasts renewals.
        page.goto("/tokens/")
        page.get_by_role("link", name="New token").first.click()
        page.get_by_label("Name").fill("deploy")
        wait_for(lambda: page.request.get("/users/").ok and provider.calls.count("token") >= 3)
        page.keyboard.press("Enter")
        expect(page.locator("#pane")).to_contain_text("deploy")

        # Signing out does not sign straight back in.
        page.goto("/users/")
        open_menu(page, "bo")
        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("link", name="Use single sign-on").click()
        sign_in_as(page, "b2")
        page.wait_for_url(f"{product.url}/**")

        provider.people["b2"]["groups"] = []
        wait_for(lambda: page.request.get("/users/", max_redirects=0).status == 302)
        page.goto("/users/")
        expect(page.locator("#error-message")).to_contain_text("bo, who has no role here")

        # The way back in, and from a form to the provider despite the policy's form-action.
        page.goto(product.command("signin").stdout.strip())
        open_menu(page, "admin")
        page.get_by_role("link", name="Move to single sign-on").click()
        page.get_by_role("button", name="Continue to the provider").click()
        sign_in_as(page, "c3")
        expect(page.get_by_text("admin now uses single sign-on")).to_be_visible()
    assert "one-time link" not in product.log
    assert CLIENT_SECRET not in product.log
