"""Browsing, previewing, importing a schema and mapping columns, on drafts."""

import json
from urllib.parse import urlencode

import pytest
from django.urls import reverse

from factory.authoring.drafts import Drafts
from factory.connectors.exploring.pairing import suggest
from factory.models import Draft
from tests.support import lake as data
from tests.support.build import activity, define, pipeline, reference
from tests.support.engine import last, run_pipeline
from tests.support.pages import HTMX, text, texts, toast, tree

FIRST = "properties.activities[0]"


def expression(text):
    return {"value": text, "type": "Expression"}


class Pane:
    """Sends its form as a browser does."""

    def __init__(self, client, route, kind, name, **query):
        self.client = client
        self.url = f"{reverse(route, args=['shop', kind, name])}?{urlencode(query)}"
        self.answer = client.get(self.url, headers=HTMX)
        self.has_started = "load" in tree(self.answer).get("hx-trigger", "")
        if self.has_started:
            self.send()

    def send(self, **changes):
        form = dict(tree(self.answer).form_values()) | changes
        form = {name: value for name, value in form.items() if value is not None}
        self.answer = self.client.post(self.url, form, headers=HTMX)
        return self.answer

    def press(self, label, **changes):
        buttons = tree(self.answer).xpath("//button[@name]")
        button = next(b for b in buttons if b.text_content().strip().startswith(label))
        return self.send(**{button.get("name"): button.get("value")}, **changes)

    def give(self, values):
        page = tree(self.answer)
        ids = {each.text.rstrip(":"): each.get("for") for each in page.xpath("//label")}
        assert list(ids) == list(values)
        return self.send(**{page.get_element_by_id(ids[k]).name: v for k, v in values.items()})

    @property
    def names(self):
        return texts(self.answer, "//*[@data-name]")

    @property
    def rows(self):
        return [
            (use.checked, source.value, sink.value, "".join(row.xpath(".//span/text()")))
            for row in tree(self.answer).xpath("//tbody/tr")[:-1]
            for use, source, sink in [row.xpath(".//input")]
        ]


def browsing(editor, what, kind="dataset", name="it", **query):
    return Pane(editor, "browse", kind, name, what=what, **query)


def drafted(kind="dataset"):
    return Draft.objects.get(kind=kind).document["properties"]


def settings_of_first():
    return drafted("pipeline")["activities"][0]["typeProperties"]


def run_draft(factory):
    attempt = last(run_pipeline(define(factory, "pipeline", "main", **drafted("pipeline"))), "it")
    return data.succeeded(attempt)


def test_a_file_is_chosen_through_drafts_and_its_name_stays_text(lake, editor):
    lake.write("raw/a@{b}/@day.csv", "id\n7\n")
    properties = data.text("", service="new", unknown=1)
    properties["typeProperties"]["location"] = {"type": "AzureBlobFSLocation"}
    drafts = Drafts(lake.factory, editor.get("/").wsgi_request.user)
    drafts.create("linkedService", "new", {"name": "new", "properties": data.LAKE})
    drafts.create("dataset", "it", {"name": "it", "properties": properties})
    pane = browsing(editor, "location")
    assert "Open a container first" in text(pane.press("Choose this folder"))
    for name in ("raw", "a@{b}", "@day.csv"):
        assert pane.names == [name]
        pane.press(name)
    assert {"drafted", "inspect", "closePane"} <= json.loads(pane.answer["HX-Trigger"]).keys()
    properties["typeProperties"]["location"] |= {
        "fileSystem": "raw",
        "folderPath": "a@@{b}",
        "fileName": "@@day.csv",
    }
    assert json.dumps(drafted()) == json.dumps(properties)
    assert browsing(editor, "location").names == ["@day.csv"]
    assert texts(Pane(editor, "preview-draft", "dataset", "it").answer, "//th|//td") == ["id", "7"]
    assert "sandbox's substitute" in text(Pane(editor, "test-draft", "dataset", "it").answer)


@pytest.mark.parametrize(
    ("kind", "service", "written"),
    [
        ("AzureBlob", "AzureBlobStorage", {"folderPath": "raw/in", "fileName": "a"}),
        ("AmazonS3Object", "AmazonS3", {"bucketName": "raw", "key": "in/a"}),
        ("Binary", "Sftp", {"location": {"folderPath": "raw/in", "fileName": "a"}}),
        (
            "Binary",
            "AmazonS3",
            {"location": {"bucketName": "raw", "folderPath": "in", "fileName": "a"}},
        ),
    ],
)
def test_each_store_has_its_own_members(lake, editor, kind, service, written):
    lake.write("raw/in/a")
    lake.service("acme", service)
    lake.reference("it", {"type": kind, "linkedServiceName": reference("LinkedService", "acme")})
    pane = browsing(editor, "location")
    for name in ("raw", "in", "a"):
        pane.press(name)
    assert drafted()["typeProperties"] == written


@pytest.mark.parametrize(
    ("button", "kept"), [("Keep", expression("@dataset().f")), ("Replace", "a")]
)
def test_an_expression_is_replaced_only_when_that_is_asked_for(lake, editor, button, kept):
    lake.write("raw/a")
    properties = data.binary("gone/") | {"parameters": {"f": {"type": "String"}}}
    properties["typeProperties"]["location"]["fileName"] = expression("@dataset().f")
    lake.reference("it", properties)
    pane = browsing(editor, "location")
    pane.press("raw")
    assert texts(pane.press("a"), "//dt|//dd") == ["fileName", "@dataset().f"]
    assert not Draft.objects.exists()
    pane.press(button)
    location = drafted()["typeProperties"]["location"]
    assert location == {"container": "raw", "folderPath": "", "fileName": kept}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"schema": "sales", "table": "@@x.y"}),
        ({"tableName": "old"}, {"tableName": "[sales].[@x.y]"}),
    ],
)
def test_a_table_is_found_and_chosen(lake, editor, before, after):
    lake.script("CREATE TABLE other (a INT); CREATE TABLE sales.[@x.y] (b INT)")
    lake.reference("it", data.table("") | {"typeProperties": before})
    pane = browsing(editor, "table")
    assert pane.names == ["dbo.other", "sales.@x.y"]
    pane.send(filter="SALES")
    assert pane.names == ["sales.@x.y"]
    pane.press("sales")
    assert drafted()["typeProperties"] == after
    assert texts(Pane(editor, "preview-draft", "dataset", "it").answer, "//th") == ["b"]


def test_a_procedure_brings_its_parameters_and_keeps_their_values(lake, editor):
    lake.script("CREATE PROCEDURE mark @name NVARCHAR(9), @at DATETIME2, @n INT = 1 AS SELECT 1")
    given = {"Name": {"value": expression("@item()"), "type": "String"}, "old": {"value": 1}}
    service = reference("LinkedService", "warehouse")
    step = activity(
        "it", "SqlServerStoredProcedure", linkedServiceName=service, storedProcedureParameters=given
    )
    pipeline(lake.factory, step)
    field = f"{FIRST}.typeProperties.storedProcedureName"
    pane = browsing(editor, "procedure", "pipeline", "main", activity="it", field=field)
    assert toast(pane.press("dbo.mark")).endswith("unless you add them: n.")
    assert settings_of_first() == {
        "storedProcedureParameters": {
            "Name": given["Name"],
            "at": {"type": "DateTime", "value": None},
        },
        "storedProcedureName": "[dbo].[mark]",
    }


@pytest.mark.parametrize(
    ("properties", "schema"),
    [
        (data.text("in/a.csv"), [{"name": "id", "type": "String"}]),
        (data.text("in/a.csv", firstRowAsHeader=False), [{"type": "String"}]),
        (
            data.dataset("Json", "in/a.json"),
            {
                "type": "object",
                "properties": {"a": {"type": "object", "properties": {"b": {"type": "integer"}}}},
            },
        ),
        (
            data.table("t"),
            [
                {"name": "a", "type": "int", "precision": 10},
                {"name": "b", "type": "decimal", "precision": 9, "scale": 2},
                {"name": "c", "type": "datetime2", "scale": 3},
                {"name": "d", "type": "datetime", "precision": 23, "scale": 3},
                {"name": "e", "type": "nvarchar"},
            ],
        ),
    ],
)
def test_a_schema_is_imported_and_cleared(lake, editor, properties, schema):
    lake.write("in/a.csv", "id\n1\n")
    lake.write("in/a.json", '{"a": {"b": 1}}')
    lake.script("CREATE TABLE t (a INT, b DECIMAL(9,2), c DATETIME2(3), d DATETIME, e NVARCHAR(9))")
    lake.reference("it", properties)
    browsing(editor, "schema").press("Import")
    assert drafted() == properties | {"schema": schema}
    browsing(editor, "schema").press("Clear")
    assert drafted()["schema"] == type(schema)()


def test_a_preview_asks_for_what_the_activitys_expressions_read(lake, editor):
    lake.script("CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (5), (9)")
    declared = {"parameters": {"table": {"type": "String"}}}
    lake.reference("it", data.table(expression("@dataset().table")) | declared)
    query = "SELECT n FROM @{item().t} WHERE n > @{add(pipeline().parameters.low, 1)}"
    lookup = activity(
        "it",
        "Lookup",
        dataset=reference("Dataset", "it", table=expression("@item().t")),
        source={"sqlReaderQuery": expression(query)},
    )
    loop = activity("Each", "ForEach", items="@createArray(1)", activities=[lookup])
    pipeline(lake.factory, loop, parameters={"low": {"type": "Int", "defaultValue": 2}})
    field = f"{FIRST}.typeProperties.activities[0].typeProperties.dataset"
    pane = Pane(editor, "preview-draft", "pipeline", "main", activity="it", field=field)
    assert not pane.has_started
    assert tree(pane.answer).xpath("//input[@type='text']/@value") == ["2"]
    answer = pane.give({"item().t": "t", "pipeline().parameters.low": "4"})
    assert texts(answer, "//td") == ["9"]
    pane = Pane(editor, "preview-draft", "dataset", "it")
    assert texts(pane.give({"table": "t"}), "//td") == ["1", "5", "9"]
    assert not Draft.objects.exists()


def mapping(editor, lake, origin, target, **settings):
    ends = {"inputs": [lake.reference("in", origin)], "outputs": [lake.reference("out", target)]}
    pipeline(lake.factory, activity("it", "Copy", **ends, **{"source": {}, "sink": {}, **settings}))
    return browsing(editor, "mapping", "pipeline", "main", activity="it")


def test_suggestions_are_marked_changed_and_run(lake, editor, home):
    lake.write("in/a.csv", "Order ID,custmer,@x,junk\n1,ann,2.5,z\n")
    lake.script("CREATE TABLE t (order_id INT, customer NVARCHAR(9), total DECIMAL(9,2))")
    pane = mapping(editor, lake, data.text("in/a.csv"), data.table("t"))
    assert pane.rows == [
        (True, "Order ID", "order_id", "Suggested"),
        (True, "custmer", "customer", "Suggested: similar name"),
        (False, "@x", "", ""),
        (False, "junk", "", ""),
    ]
    assert "no column 'nope'" in text(pane.press("Save", **{"use-2": "on", "sink-2": "nope"}))
    assert "both be written" in text(pane.press("Save", **{"sink-2": "customer"}))
    pane.press("Save", **{"sink-2": "total"})
    assert settings_of_first()["translator"]["mappings"][2] == {
        "source": {"name": "@@x", "type": "String"},
        "sink": {"name": "total", "type": "Decimal"},
    }
    run_draft(lake.factory)
    assert data.rows_in(home, "SELECT * FROM t") == [(1, "ann", 2.5)]


def test_mappings_and_unknown_keys_stay(lake, editor):
    lake.write("in/a.csv", "a,b,c\n")
    kept = {"sink": {"name": "x", "format": "d"}, "source": {"ordinal": 1}, "note": 1}
    dropped = {"source": {"name": expression("@item()")}, "sink": {"name": "y"}}
    translator = {"odd": True, "mappings": [kept, dropped]}
    pane = mapping(editor, lake, data.text("in/a.csv"), data.text("out/"), translator=translator)
    assert [row[:3] for row in pane.rows] == [
        (True, "a", "x"),
        (True, "@item()", "y"),
        (False, "b", "b"),
        (False, "c", "c"),
    ]
    pane.press("Save")
    assert not Draft.objects.exists()
    pane = browsing(editor, "mapping", "pipeline", "main", activity="it")
    pane.press("Save", **{"use-1": None, "use-3": "on"})
    added = {"source": {"name": "c", "type": "String"}, "sink": {"name": "c", "type": "String"}}
    expected = {"odd": True, "mappings": [kept, added]}
    assert json.dumps(settings_of_first()["translator"]) == json.dumps(expected)
    browsing(editor, "mapping", "pipeline", "main", activity="it").press("Clear")
    assert settings_of_first()["translator"] == {"odd": True}


def test_documents_are_mapped_to_a_table_that_is_not_there_yet(lake, editor, home):
    lake.write("in/a.json", """{"it's": {"b": 1}}""")
    settings = {"sink": {"tableOption": "autoCreate"}, "translator": expression("@json('{}')")}
    pane = mapping(editor, lake, data.dataset("Json", "in/a.json"), data.table("new"), **settings)
    assert "There is no table new yet" in text(pane.answer)
    assert "Replace an expression?" in text(pane.press("Save", **{"sink-0": "n"}))
    pane.press("Replace")
    assert settings_of_first()["translator"] == {
        "type": "TabularTranslator",
        "mappings": [{"source": {"path": r"$['it\'s']['b']"}, "sink": {"name": "n"}}],
    }
    run_draft(lake.factory)
    assert data.rows_in(home, "SELECT n FROM new") == [(1,)]


def test_files_without_headers_are_mapped_by_ordinals(lake, editor):
    lake.write("in/a.csv", "1,2\n")
    ends = (data.text(path, firstRowAsHeader=False) for path in ("in/a.csv", "out/b.csv"))
    mapping(editor, lake, *ends).press("Save", **{"sink-0": "Prop_1", "sink-1": "Prop_0"})
    run_draft(lake.factory)
    assert lake.read("out/b.csv").replace('"', "").split() == ["2,1"]


def test_an_exact_name_goes_first_and_numbers_must_agree():
    found = suggest(["a_b", "ab", "address1", "adress"], ["ab", "A B", "address2", "address"])
    assert found == {"ab": ("ab", False), "a_b": ("A B", False), "adress": ("address", True)}


@pytest.mark.parametrize("what", ["location", "table", "procedure", "schema", "mapping", "odd"])
@pytest.mark.parametrize("kind", ["pipeline", "dataset", "linkedService"])
def test_an_unfinished_draft_gets_a_reason(lake, editor, kind, what):
    define(lake.factory, kind, "it", type="Odd", activities=[activity("a", "Copy")])
    pane = browsing(editor, what, kind, field=f"{FIRST}.typeProperties.storedProcedureName")
    assert texts(pane.answer, "//*[@role='alert']")
