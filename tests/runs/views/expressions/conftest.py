from urllib.parse import urlencode

import pytest
from django.urls import reverse

from tests.support.access import client_for
from tests.support.pages import HTMX, texts, tree


class Builder:
    """The pane, as its script uses it. A | in a text is the cursor."""

    def __init__(self, client, activity="", field="x", kind="pipeline", name="main"):
        query = urlencode({"activity": activity, "field": field})
        self.client, self.url = (
            client,
            f"{reverse('expression', args=['shop', kind, name])}?{query}",
        )

    def open(self):
        return self.client.get(self.url, headers=HTMX)

    def type(self, text, **more):
        before, _, after = text.partition("|")
        return self.client.post(self.url, {"before": before, "after": after, **more}, headers=HTMX)

    def says(self, text, **more):
        return texts(self.type(text, **more), "//*[@id='expression-result']")[0]

    def value(self, text, **more):
        """None unless it shows a whole value."""
        answer = self.type(text, **more)
        shown = texts(answer, "//pre")
        return shown[0] if shown and "In part" not in answer.text else None

    def choices(self, text, **more):
        return texts(self.type(text, **more), "//li/span[1]")

    def completed(self, text):
        """The text after taking the first choice."""
        before, _, after = text.partition("|")
        (edit,) = tree(self.type(text)).xpath("//*[@id='expression-completion']")
        choice = edit.xpath(".//li")[0]
        kept = before.encode("utf-16-le")
        before = kept[: len(kept) - 2 * int(edit.get("data-back"))].decode("utf-16-le")
        after = choice.get("data-closing") + after[int(edit.get("data-ahead")) :]
        return f"{before}{choice.get('data-text')}|{after}"


@pytest.fixture
def builder(factory):
    client = client_for("editor")
    return lambda *args, **options: Builder(client, *args, **options)
