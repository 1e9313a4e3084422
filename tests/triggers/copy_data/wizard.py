"""Goes through Copy data as a browser would, and reads what its runs wrote."""

import os
from urllib.parse import unquote

from django.urls import reverse

from factory.catalog import definitions
from factory.connectors.databases.browsing import ask
from factory.connectors.databases.opening import connect
from factory.connectors.resolve import Resolver
from factory.definitions.times import parse_time
from runs.models import PipelineRun
from tests.support.engine import settle
from tests.support.pages import HTMX, tree


class Wizard:
    def __init__(self, client, lake):
        self.client, self.lake, self.factory = client, lake, lake.factory
        self.path = reverse("copy-data", args=["shop"])
        self.open(self.path)

    def open(self, address):
        self.address = address
        if address.startswith(self.path):
            self.page = tree(self.client.get(address, follow=True))
        return self

    @property
    def form(self):
        return self.page.xpath("//form[@id='wizard']")[0]

    @property
    def values(self):
        found = {}
        for name, value in self.form.form_values():
            found.setdefault(name, []).append(value)
        return found

    @property
    def step(self):
        return self.values["step"][0]

    def texts(self, xpath):
        return [" ".join(each.text_content().split()) for each in self.page.xpath(xpath)]

    @property
    def notices(self):
        return " ".join(self.texts("//*[@id='notices']"))

    def send(self, **changes):
        """`from_pick` is the field from-pick. A list has a value for each field of a column."""
        values = self.values
        for key, value in changes.items():
            name = key.replace("_", "-")
            column = dict.fromkeys(self.page.xpath("//*/@name[starts-with(., $n)]", n=f"{name}-"))
            is_column = name in ("to-name", "to-schema", "to-key", "from-date")
            values |= dict(zip(column, value, strict=True)) if is_column else {name: value}
        response = self.client.post(self.path, values, headers=HTMX)
        if address := response.get("HX-Redirect"):
            return self.open(address)
        self.page, self.address = tree(response), response["HX-Replace-Url"]
        return self

    def next(self, **changes):
        before = self.step
        self.send(**changes).send(go=self.page.xpath("//*[@id='next']/@value")[0])
        assert self.step != before, self.notices
        return self

    def tables(self, *names, source="erp"):
        self.open(self.path).send(source=source)
        rows = {row.text: row.get("for") for row in self.page.xpath("//*[@id='listing']//label")}
        return self.next(
            from_pick=[self.page.get_element_by_id(rows[it]).get("value") for it in names]
        )

    def files(self, *paths, **more):
        return self.open(self.path).send(source="lake").send(from_pick=list(paths)).next(**more)

    def folder(self, folder, **more):
        self.open(self.path).send(source="lake").send(open=folder).send(from_way="folder")
        return self.next(**more)

    def publish(self):
        """And do all that is due. What it leaves has no problem, not even a warning."""
        self.send(make="publish")
        assert not self.address.startswith(self.path), self.notices
        for each in self.factory.definitions.exclude(kind="linkedService"):
            assert definitions.check(self.factory, each.kind, each.name, each.document) == []
        self.settle()
        return unquote(self.address)

    def settle(self):
        settle()
        for run in PipelineRun.objects.all():
            assert run.status == "Succeeded", run.message

    def sql(self, service, text):
        with connect(Resolver(self.factory).linked_service(service)) as session:
            results = ask(session, text).results
        return [tuple(row) for row in results[-1].rows] if results else None

    def write(self, path, content, modified):
        seconds = parse_time(modified).timestamp()
        os.utime(self.lake.write(path, content), (seconds, seconds))
