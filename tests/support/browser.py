"""The system's Chromium, pointed at the real product."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.needs import missing

# Chromium would otherwise call its maker's servers.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PATIENCE_MS = 30_000


def launch(playwright):
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    program = os.environ.get("CHROMIUM") or next(filter(None, found), None)
    if not program:
        missing("Chromium is not installed. Put it on PATH, or name it in CHROMIUM.")
    return playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="package")
def browser():
    """Shared by a folder of tests and no longer: while Playwright runs, Django refuses queries."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def console_errors():
    """A test that provokes an error on purpose clears this list."""
    errors = []
    yield errors
    assert not errors, errors


def _is_error(line):
    """htmx logs a request that a later one replaces. One that fails has other lines too."""
    return line.type == "error" and not line.text.startswith(("htmx:afterReq", "htmx:sendAbort"))


@pytest.fixture
def page(product, browser, console_errors):
    """Signed in as the administrator of a product that is being served."""
    if not product.processes:
        product.serve("--workers", 2)
    context = browser.new_context(
        base_url=product.url, viewport={"width": 1440, "height": 900}, timezone_id="UTC"
    )
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: console_errors.append(str(error.error)))
    context.on("console", lambda line: _is_error(line) and console_errors.append(line.text))
    page = context.new_page()
    page.goto(product.sign_in_link)
    yield page
    context.close()
