"""Readiness against what a run then does. No test here may look up a name or open a socket."""

import socket
import sys

import pytest

from factory.access import vault
from factory.catalog import bindings, mocks, readiness
from factory.catalog.problems import Invalid
from factory.catalog.validate import validate
from factory.definitions.masks import UNSET
from factory.definitions.sources import read_path
from factory.expressions.foreseeing import OF_PIPELINE
from factory.models import Binding
from runs.scopes import pipeline_values
from tests.factory.definitions import samples
from tests.support.build import activity, define, pipeline, reference, wait
from tests.support.engine import run_pipeline

POSTGRES = {"server": "127.0.0.1", "username": "etl", "database": "sales"}
SFTP = {"host": "127.0.0.1", "userName": "u", "password": "pass-word"}
MSI = {"type": "MSI", "resource": "https://vault.azure.net"}


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*arguments, **named):
        pytest.fail("The network was used.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture
def live(factory):
    factory.sandbox = False
    factory.save()
    return factory


def secret(name, store="kv"):
    store = reference("LinkedService", store)
    return {"type": "AzureKeyVaultSecret", "secretName": name, "store": store}


def service(factory, kind, name="it", **settings):
    define(factory, "linkedService", name, type=kind, typeProperties=settings)


def script(name="a", **arguments):
    used = reference("LinkedService", "it", **arguments)
    return activity(name, "Script", linkedServiceName=used, scripts=[{"text": "SELECT 1"}])


def lookup(factory, kind="DelimitedText", **settings):
    used = reference("LinkedService", "it")
    define(factory, "dataset", "d", type=kind, linkedServiceName=used, typeProperties=settings)
    return activity("a", "Lookup", dataset=reference("Dataset", "d"), source={})


def web(url, name="a", **settings):
    return activity(name, "WebActivity", method="GET", url=url, **settings)


def reasons(factory):
    return " ".join(gap.reason for gap in readiness.report(factory, "main").missing)


@pytest.mark.parametrize(
    ("kind", "written", "dataset", "expected"),
    [
        ("AzureBlobStorage", {"serviceEndpoint": "https://a.blob.invalid"}, "Json", "not allowed"),
        ("AmazonS3", {"accessKeyId": "id"}, "Json", "secretAccessKey"),
        ("FileServer", {"host": "\\\\nas\\share"}, "Json", "not a folder on this machine"),
        ("Hdfs", {}, "Json", "Bind it to a folder"),
        ("FtpServer", {"host": "127.0.0.1", "userName": "me"}, "Json", "userName and password"),
        ("Sftp", {"privateKeyPath": "/key"}, "Json", "names a key file"),
        ("Teradata", {}, "TeradataTable", "Bind it to a database"),
        ("SqlServer", {"connectionString": ""}, "SqlServerTable", "does not name a server"),
        ("SqlServer", {"connectionString": "Server=s;Integrated Security=True"}, "T", "Windows"),
        ("PostgreSqlV2", POSTGRES | {"password": secret("pw")}, "T", "'pw' is not set"),
        (
            "RestService",
            {"url": "http://127.0.0.1:9", "authenticationType": "ManagedServiceIdentity"},
            "RestResource",
            "needs an Azure identity",
        ),
    ],
)
def test_it_gives_the_reason_that_the_run_fails_with(live, kind, written, dataset, expected):
    service(live, kind, **written)
    definition = pipeline(live, lookup(live, dataset))
    assert expected in reasons(live)
    assert expected in run_pipeline(definition).message


@pytest.mark.parametrize(
    ("kind", "written", "dataset", "expected"),
    [
        ("PostgreSqlV2", POSTGRES, "T", ""),
        ("PostgreSqlV2", POSTGRES | {"password": ""}, "T", "has no password"),
        ("PostgreSqlV2", POSTGRES | {"encryptedCredential": "abc"}, "T", "has no password"),
        ("PostgreSqlV2", POSTGRES | {"password": UNSET}, "T", "not set"),
        ("SqlServer", {"connectionString": "Server=s;User ID=u"}, "T", "has no password"),
        ("Sftp", SFTP, "Json", "no host key"),
        ("Sftp", SFTP | {"hostKeyFingerprint": "aa"}, "Json", ""),
        ("AzureBlobStorage", {"connectionString": "AccountName=a;AccountKey=a2V5"}, "Json", ""),
        ("AmazonS3", {"accessKeyId": "id", "secretAccessKey": "key"}, "Json", ""),
        ("AmazonS3", {"accessKeyId": "id", "secretAccessKey": "key"}, "Iceberg", "Iceberg format"),
    ],
)
def test_credentials_are_judged_without_connecting(live, kind, written, dataset, expected):
    service(live, kind, **written)
    pipeline(live, lookup(live, dataset, table="t"))
    assert expected in reasons(live) if expected else reasons(live) == ""


def test_a_compression_that_headrace_lacks(factory):
    service(factory, "Sftp")
    pipeline(factory, lookup(factory, compressionCodec="snappy"))
    assert "snappy compression" in reasons(factory)


def test_a_missing_driver(live, monkeypatch):
    service(live, "PostgreSqlV2", **POSTGRES)
    pipeline(live, script())
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "'postgres' extra is not installed" in reasons(live)


def test_it_follows_secrets_and_a_sandbox_makes_them_up(live, monkeypatch):
    service(live, "PostgreSqlV2", **POSTGRES, password=secret("pw"))
    token = web("https://kv.vault.azure.net/secrets/token", "b", authentication=MSI)
    pipeline(live, script(), token)

    def to_set():
        return [each.reason.split("'")[1] for each in readiness.report(live, "main").to_set]

    assert to_set() == ["pw", "token"]
    live.sandbox = True
    assert readiness.report(live, "main").runnable
    live.sandbox = False
    vault.store(live, "pw", "pass-word")
    assert to_set() == ["token"]
    monkeypatch.setenv("HEADRACE_SECRET_TOKEN", "t")
    assert readiness.report(live, "main").runnable


def test_one_value_for_two_vaults_is_not_ready_and_looking_claims_nothing(live):
    url = "https://{}.vault.azure.net/secrets/pw"
    pipeline(live, *(web(url.format(each), each, authentication=MSI) for each in ("one", "two")))
    vault.store(live, "pw", "pass-word")
    assert "both asked for 'pw'" in reasons(live)
    chosen = web(url.format("@{pipeline().parameters.v}"), authentication=MSI)
    pipeline(live, chosen, parameters={"v": {"type": "String", "defaultValue": "one"}})
    assert reasons(live) == ""
    assert not live.secret_claims.exists()


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://login.example/@{pipeline().RunId}/token", "login.example"),
        ("@concat('https://login.example/', activity('x').output.id)", "login.example"),
        ("@pipeline().parameters.far", "far.example"),
        ("@concat(variables('base'), pipeline().parameters.open)", "far.example…"),
        ("https://@{pipeline().parameters.open}.blob.example/a", "….blob.example"),
        ("@pipeline().parameters.open", None),
        ("http://@{pipeline().parameters.open}/a", None),
        ("http://127.0.0.1:@{pipeline().parameters.open}/a", None),
        ("http://localhost@{pipeline().parameters.open}", None),
        ("@if(empty(pipeline().parameters.open), 'http://a.example', 'http://localhost')", None),
    ],
)
def test_hosts_that_a_sandbox_refuses(factory, settings, url, host):
    far = {"type": "String", "defaultValue": "https://far.example"}
    keep = activity("x", "SetVariable", variableName="base", value="@pipeline().parameters.far")
    declared = {"parameters": {"far": far, "open": {}}, "variables": {"base": {}}}
    pipeline(factory, keep, web(url, after=["x"]), **declared)
    assert f"does not call {host}," in reasons(factory) if host else reasons(factory) == ""
    settings.SANDBOX_HOSTS = ["login.example", "far.example:443", "a.blob.example"]
    assert reasons(factory) == ""


def test_arguments_reach_children_and_linked_services(factory):
    settings = {"functionAppUrl": "@linkedService().url"}
    declared = {"url": {"type": "String"}, "n": {"type": "Int"}}
    define(
        factory,
        "linkedService",
        "it",
        type="AzureFunction",
        typeProperties=settings,
        parameters=declared,
    )
    used = reference("LinkedService", "it", url="@pipeline().parameters.url", n="@rand(1, 9)")
    step = activity(
        "a", "AzureFunctionActivity", linkedServiceName=used, functionName="f", method="GET"
    )
    far = {"url": {"type": "String", "defaultValue": "https://far.example"}}
    pipeline(factory, step, name="child", parameters=far)
    child = reference("Pipeline", "child")
    pipeline(factory, activity("c", "ExecutePipeline", pipeline=child))
    assert [each.linked_service for each in readiness.report(factory, "main").to_bind] == ["it"]
    near = {"url": "http://localhost:9"}
    pipeline(factory, activity("c", "ExecutePipeline", pipeline=child, parameters=near))
    assert readiness.report(factory, "main").runnable


def test_what_a_mock_stands_in_for_needs_nothing_and_is_not_runnable(factory):
    loop = activity("loop", "ForEach", items=[], activities=[web("https://far.example")])
    pipeline(factory, loop)
    mocks.save(factory, "main", "loop", {})
    report = readiness.report(factory, "main")
    assert (report.runnable, report.missing, report.mocked) == (False, [], [("main", "loop")])


def test_a_sandbox_runs_no_commands(factory, settings):
    settings.CUSTOM_COMMANDS = True
    pipeline(factory, activity("a", "Custom", command="true"))
    assert "A sandbox runs no commands" in reasons(factory)


def test_a_global_parameter_that_is_not_declared(factory):
    pipeline(factory, activity("a", "Wait", waitTimeInSeconds="@pipeline().globalParameters.n"))
    assert "'n'" in reasons(factory)


def test_a_reason_quotes_no_secret(live):
    service(live, "RestService", url=secret("address"))
    vault.store(live, "address", "Heron-77?x")
    pipeline(live, lookup(live, "RestResource"))
    assert "does not start with http" in reasons(live)
    assert "Heron" not in reasons(live)


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("PostgreSqlV2", "hello world"),
        ("AzureBlobStorage", "postgresql://db/sales"),
        ("AmazonS3", "s3://bucket?colour=red"),
        ("RestService", "a folder"),
        ("AzureFunction", "http://"),
    ],
)
def test_a_binding_of_the_wrong_kind_is_refused(live, tmp_path, kind, target):
    service(live, kind)
    with pytest.raises(Invalid, match=r"bound|binding of|its binding"):
        bindings.bind(live, "it", target)
    files = {
        "linkedService/it.json": samples.linked_service("it", kind),
        "headrace.json": {"bindings": {"it": target}},
    }
    (error,) = validate(read_path(samples.write(tmp_path / "repo", files))).errors
    assert "bindings.it" in error


def test_stored_bindings_that_cannot_work(live, monkeypatch):
    service(live, "PostgreSqlV2")
    pipeline(live, script())
    binding = bindings.bind(live, "it", "postgresql://etl@127.0.0.1:${HEADRACE_SECRET_PORT}/db")
    assert "HEADRACE_SECRET_PORT is not set" in reasons(live)
    monkeypatch.setenv("HEADRACE_SECRET_PORT", "5432")
    assert reasons(live) == ""
    bindings.hold(binding, Binding.Hold.UNCONFIRMED)
    assert "on hold" in reasons(live)
    live.bindings.update(target="hello world", hold="")
    assert "must be a URL" in reasons(live)


def test_queries_do_not_grow_with_the_activities(live, django_assert_max_num_queries):
    service(live, "PostgreSqlV2", **POSTGRES, password=secret("pw"))
    pipeline(live, *(script(f"a{number}") for number in range(30)))
    reasons(live)
    with django_assert_max_num_queries(10):
        reasons(live)


VARIABLES = {"text": {"type": "String"}}


def assign(value, name="text", **more):
    return activity("a", "SetVariable", variableName=name, value=value, **more)


@pytest.mark.parametrize(
    ("activities", "expected"),
    [
        ([assign("x", "absent")], "no variable named 'absent'"),
        ([assign("@add(1, 2)")], "is of type String"),
        ([activity("a", "AppendVariable", variableName="text", value="x")], "not Array"),
        ([assign("@item()")], "item()"),
        ([assign("@pipeline().RunIdd")], "'RunIdd'"),
        ([web("http://127.0.0.1:9", policy={"retry": "@pipeline().parameters.no"})], "'no'"),
        ([web("http://127.0.0.1:9", datasets=[reference("Dataset", "d")])], "no dataset named 'd'"),
        ([wait("w"), assign("@activity('w').status")], "'w'"),
        ([assign("x", after=["absent"])], "depends on 'absent'"),
        ([activity("a", "IfCondition", expression="@string(1)")], "expression"),
        ([activity("a", "ForEach", items="@string(1)", activities=[wait("w")])], "items"),
    ],
)
def test_an_activity_that_is_sure_to_fail(factory, activities, expected):
    definition = pipeline(factory, *activities, variables=VARIABLES)
    assert expected in reasons(factory)
    assert expected in run_pipeline(definition).message


def test_what_only_a_run_knows_is_not_held_against_a_control_activity(factory):
    inner = [assign("@concat(item(), activity('w').status)")]
    loop = activity("each", "ForEach", ["w"], items="@pipeline().parameters.all", activities=inner)
    parameters = {"all": {"type": "Array"}}
    definition = pipeline(factory, wait("w"), loop, variables=VARIABLES, parameters=parameters)
    assert reasons(factory) == ""
    assert run_pipeline(definition, all=["x"]).status == "Succeeded"


@pytest.mark.parametrize(
    ("kind", "written", "expected"),
    [
        ("Lookup", {"source": {}}, "Binary"),
        ("GetMetadata", {"fieldList": ["structure"]}, "Binary"),
        ("GetMetadata", {"fieldList": ["colour"]}, "fieldList must be"),
    ],
)
def test_an_activity_that_does_not_fit_its_dataset(factory, home, kind, written, expected):
    samples.write(home / "storage/shop/it", {"a": {}})
    service(factory, "Sftp")
    lookup(factory, "Binary", location={"fileName": "a"})
    used = reference("Dataset", "d")
    definition = pipeline(factory, activity("a", kind, dataset=used, **written))
    assert expected in reasons(factory)
    assert expected in run_pipeline(definition).message


def test_a_variable_has_its_value_only_after_it_is_set(factory):
    items = "@if(empty(variables('text')), createArray(1), variables('text'))"
    loop = activity("each", "ForEach", items=items, activities=[wait("w")])
    definition = pipeline(factory, loop, assign("done", after=["each"]), variables=VARIABLES)
    assert reasons(factory) == ""
    assert run_pipeline(definition).status == "Succeeded"


def test_a_table_has_no_child_items(factory):
    service(factory, "SqlServer")
    lookup(factory, "SqlServerTable", table="t")
    asking = activity(
        "a", "GetMetadata", dataset=reference("Dataset", "d"), fieldList=["childItems"]
    )
    pipeline(factory, asking)
    assert "is a table, so it has no childItems" in reasons(factory)


@pytest.mark.parametrize(
    ("store", "kind", "written", "expected"),
    [
        ("SqlServer", "SqlServerTable", {}, "names no table"),
        ("Sftp", "Excel", {"location": {"fileName": "b"}, "sheetName": "s"}, "not written"),
        ("Sftp", "Json", {"location": {"folderPath": "../..", "fileName": "b"}}, "cannot hold"),
    ],
)
def test_a_dataset_that_cannot_take_rows(factory, store, kind, written, expected):
    service(factory, store)
    lookup(factory, kind, **written)
    service(factory, "SqlServer", "db")
    used = reference("LinkedService", "db")
    define(factory, "dataset", "any", type="SqlServerTable", linkedServiceName=used)
    ends = {"inputs": [reference("Dataset", "any")], "outputs": [reference("Dataset", "d")]}
    copy = activity("a", "Copy", source={"sqlReaderQuery": "SELECT 1 AS a"}, sink={}) | ends
    definition = pipeline(factory, copy)
    assert expected in reasons(factory)
    assert "'any'" not in reasons(factory)
    assert expected in run_pipeline(definition).message


def test_it_knows_each_system_variable(factory):
    run = run_pipeline(pipeline(factory, wait("w")))
    assert {name.lower() for name in pipeline_values(run)} == OF_PIPELINE
