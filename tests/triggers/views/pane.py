"""Fills in the trigger pane as a browser would: it posts whatever the last answer's form holds."""

import json
import re

from lxml import html

from tests.support.pages import HTMX, toast


class Pane:
    def __init__(self, client, address):
        self.client, self.address = client, address
        self._show(client.get(address, headers=HTMX))

    def _show(self, response):
        assert response.status_code == 200, response.status_code
        self.html = response.text
        self.form = html.fromstring(response.text)
        self.data = {}
        for name, value in self.form.form_values():
            self.data.setdefault(name, []).append(value)
        for box in self.form.xpath("//textarea"):
            self.data[box.name] = [re.sub("\r?\n", "\r\n", box.text.removeprefix("\n"))]

    def post(self, **more):
        return self.client.post(self.address, self.data | more, headers=HTMX)

    def fill(self, prefix="", values=(), /, **named):
        """None unticks a box."""
        for name, value in dict(values, **named).items():
            self.data[f"{prefix}-{name}" if prefix else name] = [] if value is None else value
        self._show(self.post())
        return self

    def add(self, section, values=(), /, **named):
        """Add a row and fill it in. Returns its prefix."""
        self._show(self.post(add=section))
        prefix = f"{section}-{self.data[f'{section}-rows'][-1]}"
        self.fill(prefix, values, **named)
        return prefix

    def press(self, **button):
        self._show(self.post(**button))
        return self

    def save(self):
        """What the toast says, or None if the pane stays open."""
        response = self.post(action="save")
        if response.status_code == 204:
            return toast(response)
        self._show(response)
        return None

    def texts(self, xpath):
        return [" ".join(found.text_content().split()) for found in self.form.xpath(xpath)]

    def text(self, id_):
        return " ".join(self.texts(f"//*[@id='{id_}']"))

    def table(self, id_):
        rows = self.form.xpath(f"//*[@id='{id_}']//tr")
        return [[" ".join(cell.text_content().split()) for cell in row] for row in rows]

    @property
    def errors(self):
        return self.texts("//ul[contains(@class, 'errorlist')]/li | //*[@id='notices']/div")

    @property
    def properties(self):
        return json.loads(self.form.xpath("//*[@id='json']/pre")[0].text_content())["properties"]


def new(client, type_name="ScheduleTrigger", pipeline="main"):
    return Pane(client, f"/factories/shop/new/trigger/?pipeline={pipeline}").fill(type=type_name)


def edit(client, name, query=""):
    return Pane(client, f"/factories/shop/triggers/{name}/edit/{query}")
