"""Fills in the inspector's forms as its script does."""

import json
from urllib.parse import urlencode

from django.urls import reverse
from lxml import html

from tests.support.pages import HTMX, tree


def text_in(box):
    if box.tag == "textarea":
        return (box.text or "").removeprefix("\n")
    if box.tag == "select":
        return box.value or ""
    return str("checked" in box.attrib).lower() if box.type == "checkbox" else box.get("value")


def as_posted(root):
    """Every input as a browser would send it, untouched."""
    data = {}
    for box in root.xpath("//*[@data-drawn]"):
        data[box.name] = text_in(box).replace("\n", "\r\n")
        data[f"drawn:{box.name}"] = box.get("data-drawn")
    return data


class OpenSheet:
    """One browser tab's view of a form."""

    def __init__(self, client, response):
        self.client = client
        self._take(response)

    @classmethod
    def inspect(cls, client, kind, name, **query):
        url = f"{reverse('inspector', args=['shop', kind, name])}?{urlencode(query)}"
        return cls(client, client.get(url, headers=HTMX))

    def _take(self, response):
        self.response, self.page = response, tree(response)
        self.root = next(iter(self.page.xpath("//*[@data-sheet]")), html.Element("div"))
        told = json.loads(self.root.get("data-refusals", "{}"))
        self.refusals = [each["text"] for each in told.values()]

    def box(self, label):
        ids = self.root.xpath(".//label[. = $label]/@for", label=label) or [""]
        [box] = self.root.xpath(".//*[@id = $id or @aria-label = $label]", id=ids[0], label=label)
        return box

    def __getitem__(self, label):
        return text_in(self.box(label))

    def type(self, label, text):
        box = self.box(label)
        return self._save({box.name: text, f"drawn:{box.name}": box.get("data-drawn")})

    def press(self, label, **more):
        query = ".//button[@data-press][@aria-label = $label or normalize-space() = $label]"
        button = self.root.xpath(query, label=label)[0].attrib
        asked = {"button": button["data-press"], "at": button["data-at"]}
        return self._save(asked | {"row": button.get("data-drawn-row", "")} | more)

    def submit(self, **button):
        """Press one of the pane's own buttons."""
        [url] = self.page.xpath("//form/@action")
        response = self.client.post(url, self._state() | button, headers=HTMX)
        if response.status_code == 200 and response.content:
            self._take(response)
        return response

    def _save(self, data):
        data |= self._state() | {"saving": ""}
        self._take(self.client.post(self.root.get("data-url"), data, headers=HTMX))
        return self

    def _state(self):
        found = self.page.xpath("//*[@name='state']/@value")
        return {"state": found[0]} if found else {}
