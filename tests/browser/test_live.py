"""Pages keep up with the server, and say truly why when they cannot."""

import re

from playwright.sync_api import expect

from tests.support.build import activity, reference, wait
from tests.support.needs import ROOT

# Morphs a form in which each member of a form is hidden by a field, and then removes such forms.
MORPH_HOSTILE_FORMS = """async () => {
  const { morph } = await import(document.querySelector("[src*='/headrace.'][type=module]").src
    .replace(/headrace[^/]*$/, "morph.js"));
  let fields = "";
  for (const name in HTMLFormElement.prototype) fields += `<input name="${name}">`;
  const form = (id, word) => `<form ${id} class="${word}">${fields}<p>${word}</p></form>`;
  const parse = (html) => Object.assign(document.createElement("div"), { innerHTML: html });
  const old = parse(form("id=a", "old") + form("", "old") + form("id=b", "old") + form("", "old"));
  const [field, wanted] = [old.querySelector("input"), form('id="a"', "new") + form("", "new")];
  morph(old, parse(wanted));
  return [old.innerHTML === parse(wanted).innerHTML, old.contains(field)];
}"""
# What a select shows when its first option goes, after the user has picked each of the three.
MORPH_CHOICES = """async () => {
  const { morph } = await import(document.querySelector("[src*='/headrace.'][type=module]").src
    .replace(/headrace[^/]*$/, "morph.js"));
  const select = (...texts) => Object.assign(document.createElement("select"), {
    innerHTML: texts.map((text) => `<option ${text === "d" ? "selected" : ""}>${text}`).join("") });
  return ["a", "b", "c"].map((value) => {
    const old = Object.assign(select("a", "b", "c", "d"), { value });
    morph(old, select("b", "c", "d"));
    return old.value;
  });
}"""
# The names that a form would lose to these fields, among those that all elements have.
HIDDEN_MEMBERS = "(names) => names.filter((name) => name in Element.prototype)"


def names_of_fields():
    tags = r"<(?:button|fieldset|img|input|select|textarea)\b[^>]*"
    for template in (ROOT / "templates").rglob("*.html"):
        for tag in re.findall(tags, template.read_text()):
            yield from re.findall(r' (?:name|id)="(\w+)"', tag)


def test_a_running_parent_is_live_and_trouble_is_laid_to_its_cause(product, page, console_errors):
    call = activity("Call", "ExecutePipeline", pipeline=reference("Pipeline", "child"))
    product.load(
        "shop",
        pipeline={
            "main": {"activities": [call, wait("Rest", 600, after="Call")]},
            "child": {"activities": [wait("Rest", 600)]},
        },
    )
    address = f"/factories/shop/runs/{product.create_run('shop', 'main')}/"
    page.goto(address)
    keep_children = page.get_by_role("button", name="Cancel, keep children")
    expect(keep_children).to_be_visible()
    rows, banner = page.locator("#activities tr[id^=row-]"), page.locator("[data-trouble]:visible")
    page.get_by_label("Activity", exact=True).select_option("Rest")
    expect(rows).to_have_count(1)
    expect(banner).to_have_count(0)
    assert page.evaluate(MORPH_HOSTILE_FORMS) == [True, True]
    assert page.evaluate(MORPH_CHOICES) == ["d", "b", "c"]
    assert page.evaluate(HIDDEN_MEMBERS, list(names_of_fields())) == []
    assert not console_errors

    page.evaluate("() => { window.kept = htmx.process; htmx.process = () => null.broken; }")
    expect(banner).to_contain_text("an error in its own script")
    assert "broken" in console_errors[0]
    page.evaluate("() => { htmx.process = kept; }")
    expect(banner).to_have_count(0)
    for status, reason in [(500, "answered with an error"), (502, "not answering")]:
        page.route(f"**{address}*", lambda route, _, status=status: route.fulfill(status=status))
        expect(banner).to_contain_text(reason)
    page.unroute_all()
    expect(banner).to_have_count(0)
    console_errors.clear()

    keep_children.click()
    page.locator("#confirm [value=yes]").click()
    expect(page.locator("#verdict")).to_contain_text("Cancelled by")
    expect(page.locator("#verdict")).to_contain_text("1 child run has not ended")
