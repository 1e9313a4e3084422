"""Looking into stores through drafts, which borrow no stored secret."""

import base64

import pytest

from factory.access import vault
from factory.connectors.exploring import Explorer, explorer
from factory.errors import Refused
from tests.support.build import define, reference
from tests.support.lake import LAKE, dataset, text
from tests.support.web import serving

SECURE = {"type": "SecureString", "value": "hunter22"}
IN_VAULT = {
    "type": "AzureKeyVaultSecret",
    "secretName": "word",
    "store": reference("LinkedService", "kv"),
}


def exploring(factory, **services):
    siblings = factory.siblings()
    for name, properties in services.items():
        siblings.add("linkedService", name, named(properties, name))
    return Explorer(factory, siblings)


def named(properties, name="draft"):
    return {"name": name, "properties": properties}


def api(url, password=SECURE, user="ann"):
    settings = {"url": url, "authenticationType": "Basic", "userName": user, "password": password}
    return {"type": "RestService", "typeProperties": settings}


def resource(**arguments):
    service = reference("LinkedService", "api", **arguments)
    return {"type": "RestResource", "linkedServiceName": service, "typeProperties": {}}


def sign_ins(server):
    sent = [each.headers["Authorization"].split()[1] for each in server.received]
    return [base64.b64decode(each).decode() for each in sent]


def test_folders_come_first_and_a_listing_is_bounded(lake, monkeypatch):
    found = exploring(lake.factory, new=LAKE)
    assert list(found.entries("new", "")) == []
    for path in ("in/b.csv", "in/A.csv", "in/z/c.csv"):
        lake.write(path)
    assert [each.path for each in found.entries("new", "in")] == ["in/z", "in/A.csv", "in/b.csv"]
    monkeypatch.setattr(explorer, "ENTRIES_SHOWN", 1)
    assert found.entries("new", "in").more
    assert [each.name for each in found.entries("new", "in", containing="B.")] == ["b.csv"]
    with pytest.raises(Refused, match="stays inside its store"):
        found.entries("new", "../other")
    with pytest.raises(Refused, match="holds no files"):
        found.entries("warehouse", "")
    with pytest.raises(Refused, match="is not a database"):
        found.tables("new")


def test_a_draft_dataset_on_a_draft_service_is_read_with_a_sources_settings(lake):
    lake.write("in/a.csv", "id,name\n1,x\n")
    lake.write("in/b.txt", "other\n2\n")
    found, draft = exploring(lake.factory, new=LAKE), named(text("in/", service="new"))
    source = {"storeSettings": {"wildcardFileName": "*.txt"}}
    assert found.preview(draft, source=source).rows == [["2"]]
    assert [each.name for each in found.columns(draft)] == ["id", "name"]


def test_the_columns_of_documents_have_paths(lake):
    lake.write("in/a.json", '{"a.b": 1, "c": null}\n{"a.b": 1.5, "c": {"d": true}}')
    columns = exploring(lake.factory).columns(named(dataset("Json", "in/a.json")))
    assert [(c.path, c.type) for c in columns] == [(("a.b",), "DOUBLE"), (("c", "d"), "BOOLEAN")]


@pytest.mark.parametrize("password", [SECURE, IN_VAULT])
def test_a_stored_secret_goes_only_where_it_is_published_to_go(live, password):
    factory = live.factory
    vault.store(factory, "word", "hunter22")
    with serving() as server, serving() as other:
        define(factory, "linkedService", "api", **api(server.url, password))
        exploring(factory, api=api(server.url, password, "bob")).test("api")
        exploring(factory, clone=api(server.url, password)).test("clone")
        moved = exploring(factory, api=api(other.url, password), clone=api(other.url, password))
        for attempt in ("api", "clone", named(resource())):
            with pytest.raises(Refused, match="Nothing was tried"):
                moved.test(attempt)
        moved.test(named(api(other.url, {**SECURE, "value": "typed"}), "api"))
    assert (sign_ins(server), sign_ins(other)) == (["bob:hunter22", "ann:hunter22"], ["ann:typed"])


def test_a_datasets_secret_does_not_follow_its_service_elsewhere(live):
    def taking(url):
        return api(url, "@linkedService().word") | {
            "parameters": {"word": {"type": "SecureString"}}
        }

    with serving() as server, serving() as other:
        define(live.factory, "linkedService", "api", **taking(server.url))
        document = define(live.factory, "dataset", "it", **resource(word=SECURE)).document
        exploring(live.factory).preview(document)
        with pytest.raises(Refused, match="Nothing was tried"):
            exploring(live.factory, api=taking(other.url)).preview(document)
    assert (sign_ins(server), other.received) == (["ann:hunter22"], [])


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ({"requestMethod": "POST"}, "its POST request might change"),
        ({"additionalHeaders": {"X-Key": IN_VAULT}}, "only a run sends"),
    ],
)
def test_a_source_sends_no_post_and_no_stored_secret(live, source, reason):
    with serving() as server, pytest.raises(Refused, match=reason):
        exploring(live.factory, api=api(server.url)).preview(named(resource()), source=source)
    assert server.received == []
