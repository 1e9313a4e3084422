"""The editor in Chromium, on a pipeline of 100 activities."""

import statistics
import time

from playwright.sync_api import sync_playwright

from tests.benchmarks.harness import Figure
from tests.support import starters
from tests.support.browser import launch
from tests.support.build import activity, reference

ACTIVITIES, REPEATS = 100, 15
# From a gesture until the event has been handled and the browser has drawn.
TIMED = """([selector, event, value]) => new Promise((done) => {
  const began = performance.now();
  const end = () => done(performance.now() - began);
  const drawn = () => requestAnimationFrame(() => setTimeout(end));
  document.addEventListener(event, drawn, { once: true });
  const element = document.querySelector(selector);
  if (value === null) return element.click();
  element.value = value;
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
})"""


def _step(n):
    """Ten chains, of Copies and of calls that read their outputs."""
    if n // 10 % 2:
        url = f"@concat('https://example.com/', activity('a{n - 10}').output.rowsCopied)"
        step = activity(f"a{n}", "WebActivity", url=url, method="GET")
    else:
        sides = {"source": {"type": "DelimitedTextSource"}, "sink": {"type": "DelimitedTextSink"}}
        files = [reference("Dataset", "csv")]
        step = activity(f"a{n}", "Copy", **sides) | {"inputs": files, "outputs": files}
    before = [{"activity": f"a{n - 10}", "dependencyConditions": ["Succeeded"]}]
    return step | {"dependsOn": before if n >= 10 else []}


def hundred_activities(product):
    product.load(
        "shop",
        "--sandbox",
        linkedService={"storage": starters.of("linkedService")["Blob storage"]["properties"]},
        dataset={"csv": starters.of("dataset")["CSV file"]["properties"]},
        pipeline={"main": {"activities": [_step(n) for n in range(ACTIVITIES)]}},
    )
    product.serve()
    with sync_playwright() as playwright:
        page = launch(playwright).new_page(base_url=product.url)
        page.goto(product.sign_in_link)
        page.goto("/factories/shop/pipelines/main/edit/?activity=a0", wait_until="networkidle")
        gestures = {
            "Changing a field: the form": ("#sheet textarea", "drafted", True),
            "Changing a field: the canvas and problems too": ("#sheet textarea", "redrawn", True),
            "Adding an activity": ("[data-add=Wait]", "redrawn", False),
            "Undo": ("[data-gesture=undo]", "redrawn", False),
            "Selecting an activity": (".node:not([aria-current])", "htmx:afterSwap", False),
        }
        for name, (selector, event, is_typed) in gestures.items():
            times = []
            for n in range(REPEATS):
                times.append(page.evaluate(TIMED, [selector, event, f"{n}" if is_typed else None]))
                time.sleep(
                    0.4
                )  # as a person would, so that one edit's requests end before the next
            yield Figure(f"{name}, median", statistics.median(times), "ms", most=200)
            yield Figure("  the slowest", max(times), "ms")
