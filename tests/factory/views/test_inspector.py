import json

import pytest
from django.contrib.auth import get_user_model
from django.urls import reverse

from factory.authoring.drafts import Drafts
from factory.definitions.masks import MASK
from tests.support.build import activity, azure_sql, define, pipeline, reference, script, wait
from tests.support.pages import HTMX, text, texts, toast
from tests.support.sheets import OpenSheet, as_posted


def dynamic(text):
    return {"value": text, "type": "Expression"}


@pytest.fixture
def drafts(factory, editor):
    return Drafts(factory, get_user_model().objects.get(pk=editor.session["_auth_user_id"]))


@pytest.fixture
def properties(drafts):
    return lambda kind="pipeline", name="main": drafts.open(kind, name).document["properties"]


@pytest.fixture
def settings_of(properties):
    return lambda: properties()["activities"][0]["typeProperties"]


@pytest.fixture
def show(factory, editor):
    def show(one, *others, tab="Settings", **more):
        pipeline(factory, one, *others, **more)
        return OpenSheet.inspect(editor, "pipeline", "main", activity=one["name"], tab=tab)

    return show


@pytest.fixture
def orders(factory):
    define(factory, "linkedService", "db", **azure_sql())
    return define(
        *(factory, "dataset", "orders"),
        type="AzureSqlTable",
        linkedServiceName=reference("LinkedService", "db"),
        parameters={"table": {"type": "String"}, "top": {"type": "Int"}},
    )


@pytest.mark.parametrize(
    ("old", "typed", "new"),
    [
        (5, "7", 7),
        ("5", "7", "7"),
        (5, "1.5", 1.5),
        (5, "@add(1, 2)", dynamic("@add(1, 2)")),
        ("@add(1, 1)", "@add(1, 2)", "@add(1, 2)"),
        ({"Type": "expression", "Value": "@a"}, "@b", {"Type": "expression", "Value": "@b"}),
        (dynamic("@add(1, 1)"), "3", 3),
        ([1], "[2]", [2]),
    ],
)
def test_a_value_keeps_its_form(show, settings_of, old, typed, new):
    sheet = show(activity("Rest", "Wait", first=1, WaitTimeInSeconds=old, last=2))
    assert not sheet.type("Wait time in seconds", typed).refusals
    assert json.dumps(settings_of()) == json.dumps(
        {"first": 1, "WaitTimeInSeconds": new, "last": 2}
    )
    assert "drafted" in sheet.response["HX-Trigger"]


@pytest.mark.parametrize(("typed", "why"), [("soon", "must be a number"), ("1e999", "a number")])
def test_what_is_no_value_is_refused_at_its_field(show, drafts, typed, why):
    sheet = show(wait("Rest", 5)).type("Wait time in seconds", typed)
    assert why in sheet.refusals[0]
    assert sheet.box("Wait time in seconds").get("aria-invalid") == "true"
    assert not drafts.all()


def test_lines_keep_their_endings(show, settings_of):
    sheet = show(script("Run", "a\r\nb\nc\r\nd"))
    sheet.type("Scripts 1: Script", "a\nnew\nb\nc\nd")
    assert settings_of()["scripts"][0]["text"] == "a\r\nnew\r\nb\nc\r\nd"


def test_a_second_tab_never_overwrites_the_first(show, editor, settings_of):
    first = show(activity("Stop", "Fail", message="a", errorCode="1"))
    second = OpenSheet.inspect(editor, "pipeline", "main", activity="Stop", tab="Settings")
    third = OpenSheet.inspect(editor, "pipeline", "main", activity="Stop", tab="Settings")
    first.type("Fail message", "b")
    assert second.type("Error code", "2")["Fail message"] == "b"
    assert "changed elsewhere" in third.type("Fail message", "c").refusals[0]
    assert settings_of() == {"message": "b", "errorCode": "2"}


def test_a_row_that_moved_elsewhere_is_left_alone(show, editor, properties):
    rows = [{"name": name, "value": ""} for name in "abc"]
    first = show(wait("Rest") | {"userProperties": rows}, tab="User properties")
    query = {"activity": "Rest", "tab": "User properties"}
    second, third = (OpenSheet.inspect(editor, "pipeline", "main", **query) for _ in range(2))
    first.press("Remove row 1 of User properties")
    assert second.type("User properties 2: Value", "for b").refusals
    assert third.press("Remove row 1 of User properties").refusals
    assert properties()["activities"][0]["userProperties"] == rows[1:]


def test_a_reference_brings_its_types_and_parameters(show, orders, settings_of):
    sheet = show(activity("Read", "Lookup")).type("Source dataset", "orders")
    sheet.type("table", "@item()").type("top", "5").type("Query", "select 1")
    assert settings_of() == {
        "dataset": reference("Dataset", "orders", table=dynamic("@item()"), top=5),
        "source": {"type": "AzureSqlSource", "sqlReaderQuery": "select 1"},
    }
    sheet.type("table", "").type("top", "")
    assert settings_of()["dataset"] == reference("Dataset", "orders")


def test_a_pipelines_arguments_stand_beside_it(factory, show, settings_of):
    pipeline(factory, name="child", parameters={"days": {"type": "Array"}})
    sheet = show(activity("Call", "ExecutePipeline")).type("Invoked pipeline", "child")
    sheet.type("days", "[1, 2]")
    assert settings_of() == {
        "pipeline": reference("Pipeline", "child"),
        "parameters": {"days": [1, 2]},
    }


def test_cases_keep_their_activities(show, settings_of):
    cases = [{"value": name, "activities": [wait(name)]} for name in ("a", "b")]
    sheet = show(activity("Pick", "Switch", on="@'a'", cases=cases), tab="Activities")
    assert sheet.root.xpath("//@data-enter")[-1].endswith("[0].typeProperties.cases[1].activities")
    sheet.press("Add to Cases").type("Cases 2: Case", "z").press("Remove row 1 of Cases")
    assert settings_of()["cases"] == [
        {"value": "z", "activities": [wait("b")]},
        {"value": "Case1", "activities": []},
    ]


def test_a_variable_is_made_where_it_is_needed(show, properties, settings_of):
    sheet = show(activity("Set", "SetVariable"))
    sheet.press("Create", **{"variable": "done", "variable-type": "Boolean"}).type("Value", "true")
    assert properties()["variables"] == {"done": {"type": "Boolean"}}
    assert settings_of() == {"variableName": "done", "value": True}


def test_renaming_rewrites_what_refers_to_the_name(show, editor, properties):
    later = wait("Later", "@pipeline().parameters.n", after="Rest")
    sheet = show(wait("Rest"), later, tab="General", parameters={"n": {"type": "Int"}})
    assert sheet.type("Name", "Later").refusals
    sheet.type("Name", "Pause")
    assert json.loads(sheet.response["HX-Trigger"])["drafted"]["select"] == "Pause"
    assert sheet.root.get("data-activity") == "Pause"
    declared = OpenSheet.inspect(editor, "pipeline", "main").type("Parameters 1: Name", "seconds")
    declared.type("Parameters 1: Default value", "3").press("Add to Parameters")
    assert properties()["activities"][1] == wait(
        "Later", "@pipeline().parameters.seconds", after="Pause"
    )
    assert properties()["parameters"] == {
        "seconds": {"type": "Int", "defaultValue": 3},
        "parameter1": {"type": "String"},
    }


def test_another_type_has_general_and_its_json(show, properties):
    sheet = show(activity("Score", "HDInsightHive"), wait("Rest", after="Score"), tab="JSON")
    assert texts(sheet.response, "//nav/a")[0] == "General"
    assert "must be a JSON object" in sheet.type("JSON", "[]").refusals[0]
    assert "not valid JSON" in sheet.type("JSON", "{").refusals[0]
    sheet.type("JSON", json.dumps(activity("Rank", "HDInsightHive", queryTimeout=5)))
    assert properties()["activities"] == [
        activity("Rank", "HDInsightHive", queryTimeout=5),
        wait("Rest", after="Rank"),
    ]


def test_delimiters_can_be_seen_and_typed(factory, editor, properties):
    given = {"columnDelimiter": "\t", "escapeChar": "\\"}
    define(factory, "dataset", "csv", type="DelimitedText", typeProperties=given)
    sheet = OpenSheet.inspect(editor, "dataset", "csv")
    assert (sheet["Column delimiter"], sheet["Escape character"]) == (r"\t", "\\")
    sheet.type("Row delimiter", r"\r\n").type("Quote character", '""')
    added = {"rowDelimiter": "\r\n", "quoteChar": ""}
    assert properties("dataset", "csv")["typeProperties"] == given | added


def test_a_secret_is_masked_kept_and_replaced(factory, editor, properties):
    def password():
        return properties("linkedService", "files")["typeProperties"].get("password")

    secret = {"type": "SecureString", "value": "hunter22"}
    given = {"host": "a", "authenticationType": "Basic", "password": secret}
    define(factory, "linkedService", "files", type="Sftp", typeProperties=given)
    define(factory, "linkedService", "vault", type="AzureKeyVault")
    sheet = OpenSheet.inspect(editor, "linkedService", "files").type("User name", "me")
    assert (sheet["Password"], password()) == (MASK, secret)
    assert "mask" in sheet.type("Password", f"{MASK}x").refusals[0]
    assert "another1" not in sheet.type("Password", "another1").response.text
    assert password() == secret | {"value": "another1"}
    sheet.press("Use Key Vault").type("Key Vault", "vault").type("Secret name", "sftp")
    store = reference("LinkedService", "vault")
    assert password() == {"type": "AzureKeyVaultSecret", "store": store, "secretName": "sftp"}
    sheet.press("Type it instead")
    assert password() is None


def test_a_problem_leads_to_its_field(factory, editor):
    call = activity("Call", "WebActivity", url="@nope()", method="GET", odd=1)
    pipeline(factory, activity("Each", "ForEach", items="@range(0, 2)", activities=[call]))
    start = "properties.activities[0].typeProperties.activities[0].typeProperties"

    def lead_to(key):
        sheet = OpenSheet.inspect(editor, "pipeline", "main", field=f"{start}.{key}")
        assert sheet.root.get("data-activity") == "Call"
        return sheet, sheet.root.get("data-tab"), sheet.root.xpath("//*[@data-sought]/@data-path")

    sheet, tab, sought = lead_to("url.value")
    assert (tab, sought) == ("Settings", [f"{start}.url"])
    assert "nope" in " ".join(texts(sheet.response, "//*[@class='notes']"))
    assert "Settings 1 problem" in texts(sheet.response, "//nav/a")
    assert lead_to("httpRequestTimeout")[0].root.xpath("//details[@open]")
    assert lead_to("odd")[1] == "JSON"


def new(client, kind, query=""):
    url = f"{reverse('new-connection', args=['shop', kind])}?{query}"
    return OpenSheet(client, client.get(url, headers=HTMX))


def test_each_new_thing_returns_to_the_step_before(show, editor, properties, settings_of):
    [link] = show(activity("Read", "Lookup")).root.xpath("//a[normalize-space() = 'New']/@href")
    pane = OpenSheet(editor, editor.get(link, headers=HTMX))
    assert "Choose a linked service" in text(pane.submit(create=""))
    pane.submit(new=pane.box("Linked service").name)
    pane.submit(type="AzureBlobStorage")
    pane.type("Name", "lake").type("Connection string", "AccountName=a;AccountKey=c2VjcmV0MTIz")
    assert "c2VjcmV0MTIz" not in pane.response.text
    assert "Connected to" in text(pane.submit(test=""))
    pane.submit(create="")
    assert pane["Linked service"] == "lake"
    pane.type("Container", "raw").type("Format", "Parquet")
    assert toast(pane.submit(create="")) == "Created Parquet1 as a draft."

    assert "AccountKey=c2VjcmV0MTIz" in str(properties("linkedService", "lake"))
    location = {"type": "AzureBlobStorageLocation", "container": "raw"}
    assert properties("dataset", "Parquet1")["typeProperties"]["location"] == location
    assert settings_of()["dataset"] == reference("Dataset", "Parquet1")
    assert settings_of()["source"]["type"] == "ParquetSource"


@pytest.mark.parametrize(
    ("query", "ending"),
    [
        ("next=/x/%3Fa=1", "/x/?a=1&made=Sftp1"),
        ("next=https://example.org/", "/Sftp1/"),
        ("", "/Sftp1/"),
    ],
)
def test_with_no_origin_it_leads_onward(factory, editor, query, ending):
    pane = new(editor, "linkedService", query)
    pane.submit(type="Sftp")
    assert ending in pane.submit(create="")["HX-Redirect"]


def test_a_taken_name_keeps_the_pane_open(orders, editor, drafts):
    pane = new(editor, "linkedService")
    pane.submit(type="Sftp")
    assert "already" in text(pane.type("Host", "h").type("Name", "DB").submit(create=""))
    assert (pane["Host"], drafts.all()) == ("h", [])


def test_a_request_that_is_sent_again_is_done_once(show, editor, properties):
    sheet = show(wait("Rest"), tab="General")
    box = sheet.box("Name")
    rename = {box.name: "Pause", f"drawn:{box.name}": box.get("data-drawn"), "request": "1"}
    add = {"button": "add", "at": "/parameters", "request": "2"}
    url = sheet.root.get("data-url")
    for _ in range(2):
        again = OpenSheet(editor, editor.post(url, rename, headers=HTMX))
        assert (again["Name"], again.refusals) == ("Pause", [])
    for _ in range(2):
        editor.post(url.partition("?")[0] + "?tab=Parameters", add, headers=HTMX)
    assert list(properties()["parameters"]) == ["parameter1"]


def test_an_edit_keeps_the_secrets_around_it(factory, editor, properties):
    def call(name, url="https://shop.example"):
        headers = {"Authorization": f"secret-of-{name}"}
        return activity(name, "WebActivity", url=url, method="GET", headers=headers)

    def around(inner):
        return [
            call("a"),
            activity("Each", "ForEach", items="@range(0, 2)", activities=[call("b"), inner]),
        ]

    pipeline(factory, *around(call("c")))
    sheet = OpenSheet.inspect(editor, "pipeline", "main", activity="c", tab="Settings")
    assert "secret-of" not in sheet.type("URL", "https://shop.example/x").response.text
    assert sheet.type("Headers 1: Name", "Plain").refusals
    for tab in ("Parameters", "JSON"):
        assert (
            "secret-of" not in OpenSheet.inspect(editor, "pipeline", "main", tab=tab).response.text
        )
    OpenSheet.inspect(editor, "pipeline", "main", tab="Settings").type("Concurrency", "2")
    assert properties() == {
        "activities": around(call("c", "https://shop.example/x")),
        "concurrency": 2,
    }


def test_rare_columns_show_when_used_or_asked_for(show, editor, orders):
    ends = {key: [reference("Dataset", "orders")] for key in ("inputs", "outputs")}
    rows = [{"source": {"name": "a", "format": "N"}, "sink": {"name": "a"}}]
    sheet = show(activity("Move", "Copy", translator={"mappings": rows}, **ends), tab="Mapping")
    assert {"Format", "Culture"} & set(texts(sheet.response, "//th")) == {"Format"}
    query = {"activity": "Move", "tab": "Mapping", "columns": "all"}
    wide = OpenSheet.inspect(editor, "pipeline", "main", **query).type("Columns 1: Source", "b")
    assert "Culture" in texts(wide.response, "//th")


def test_a_default_gets_the_type_that_came_with_it(factory, editor, properties):
    pipeline(factory, wait("Rest"), parameters={"n": {"type": "String"}})
    sheet = OpenSheet.inspect(editor, "pipeline", "main")
    typed = {"/parameters/0/type": "Int", "/parameters/0/defaultValue": "5"}
    editor.post(sheet.root.get("data-url"), as_posted(sheet.root) | typed, headers=HTMX)
    assert properties()["parameters"] == {"n": {"type": "Int", "defaultValue": 5}}


def test_another_connector_says_what_it_drops_or_is_refused(factory, orders, show, settings_of):
    define(factory, "dataset", "file", type="Parquet")
    source = {"type": "AzureSqlSource", "sqlReaderQuery": "SELECT 1"}
    sink = {"type": "AzureSqlSink", "writeBehavior": "upsert"}
    copy = activity("Load", "Copy", source=source, sink=sink)
    copy |= {key: [reference("Dataset", "orders")] for key in ("inputs", "outputs")}
    sheet = show(copy, tab="Sink")
    assert "would only add rows" in sheet.type("Sink dataset", "file").refusals[0]
    assert settings_of()["sink"] == sink
    sheet = OpenSheet.inspect(sheet.client, "pipeline", "main", activity="Load", tab="Source")
    assert "lacks: sqlReaderQuery." in sheet.type("Source dataset", "file").response["HX-Trigger"]


def test_a_new_sink_that_cannot_upsert_is_created_but_not_chosen(factory, orders, show, editor):
    define(factory, "linkedService", "lake", type="AzureBlobStorage")
    copy = activity("Load", "Copy", sink={"type": "AzureSqlSink", "writeBehavior": "upsert"})
    sheet = show(copy | {"outputs": [reference("Dataset", "orders")]}, tab="Sink")
    [link] = sheet.root.xpath("//a[normalize-space() = 'New']/@href")
    pane = OpenSheet(editor, editor.get(link, headers=HTMX)).type("Linked service", "lake")
    assert "as a draft. It was not chosen. The new sink cannot" in toast(pane.submit(create=""))
