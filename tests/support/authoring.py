"""Edits a draft through its pages, as a browser would."""

import json
import uuid

from tests.support.pages import HTMX, tree

PUBLISH = "/factories/shop/publish/"


class JsonView:
    """One browser tab. It remembers which state of the draft it has seen."""

    def __init__(self, client, url="/factories/shop/pipelines/main/json/"):
        self.client, self.url = client, url
        page = tree(client.get(url))
        self.text = page.get_element_by_id("editor").fields["text"].removeprefix("\n")
        self.stamp = page.get_element_by_id("draft-status").get("data-stamp")

    def type(self, text, request=None):
        self.text = text if isinstance(text, str) else json.dumps(text)
        sent = {"text": self.text, "stamp": self.stamp, "request": request or uuid.uuid4().hex}
        response = self.client.post(self.url, sent, headers=HTMX)
        status = tree(response).get_element_by_id("draft-status")
        if "data-stale" not in status.attrib:
            self.stamp = status.get("data-stamp")
        return response

    def replace(self, old, new):
        assert old in self.text
        return self.type(self.text.replace(old, new))


def form_in(response):
    [form] = tree(response).xpath("//form[@id='pane-form']")
    fields = {}
    for name, value in form.form_values():
        fields.setdefault(name, []).append(value)
    return fields


def publish(client, query=""):
    """Opens the pane, and says yes to what it shows."""
    return client.post(PUBLISH + query, form_in(client.get(PUBLISH + query)))
