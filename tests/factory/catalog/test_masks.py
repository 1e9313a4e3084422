"""No way of saving stores a mask, and no run uses one."""

import json

import pytest

from factory.access import vault
from factory.catalog import bindings, definitions, export, factories, mocks
from factory.catalog.load import load
from factory.connectors.resolve import Resolver
from factory.definitions.masks import MASK, UNSET
from factory.definitions.sources import read_path
from factory.errors import Refused
from factory.models import Factory, Version
from runs import lifecycle
from tests.factory.definitions.samples import linked_service, secure, write
from tests.support.access import client_for
from tests.support.authoring import publish
from tests.support.build import activity, define, pipeline, reference
from tests.support.engine import finish, last, run_pipeline
from tests.support.pages import text
from tests.support.planted import basic, call
from tests.support.rest import Api, hourly
from tests.support.web import serving
from tests.triggers.views.pane import edit

SECURE = {"type": "SecureString"}
TEXT = {"v": {"type": "String"}}


def save_service(factory, **settings):
    document = linked_service("db", "PostgreSqlV2", **settings)
    return definitions.save(factory, "linkedService", "db", document)


def settings_of(factory, name="db"):
    return factory.definitions.named("linkedService", name).properties["typeProperties"]


def keep(value, name="Keep", **more):
    return activity(name, "SetVariable", variableName="v", value=value, **more)


@pytest.mark.parametrize(
    ("attempt", "field"),
    [
        (lambda factory: save_service(factory, password=MASK), "typeProperties.password"),
        (
            lambda factory: factories.set_globals(
                factory, {"apiKey": {"type": "string", "value": MASK}}
            ),
            "apiKey.value",
        ),
        (lambda factory: mocks.save(factory, "p", "a", {"output": {"password": MASK}}), "output"),
        (lambda factory: bindings.bind(factory, "db", f"postgresql://a:{MASK}@localhost/c"), "db"),
        (lambda factory: vault.store(factory, "key", MASK), "mask"),
    ],
)
def test_a_mask_with_nothing_behind_it_is_refused(factory, attempt, field):
    with pytest.raises(Refused, match="mask") as refusal:
        attempt(factory)
    assert field in refusal.value.message
    assert not any(rows.exists() for rows in (factory.versions, factory.mocks, factory.bindings))


def test_a_clone_has_the_secret_of_its_original_and_never_shows_it(factory):
    save_service(factory, password=secure("hush"))
    editor, address = client_for("editor"), "/factories/shop/new/linked-services/?copy=db"
    assert "hush" not in editor.post(address, {"name": "db_copy"}, follow=True).text
    publish(editor)
    assert settings_of(factory, "db_copy") == {"password": secure("hush")}


def test_a_clone_says_that_it_is_not_bound(factory):
    save_service(factory)
    editor, address = client_for("editor"), "/factories/shop/new/linked-services/?copy=db"
    assert "is not cloned" not in text(editor.get(address))
    bindings.bind(factory, "db", "sqlite:///db")
    assert "is not cloned" in text(editor.get(address))


@pytest.mark.parametrize(("host", "is_kept"), [("a", True), ("b", False)])
def test_azures_files_keep_the_credentials_that_they_leave_out(factory, tmp_path, host, is_kept):
    save_service(factory, connectionString="Host=a;UID=me;Password=hush")
    settings = {"connectionString": f"Host={host};UID=me", "encryptedCredential": "abc"}
    files = {"linkedService/db.json": linked_service("db", "PostgreSqlV2", **settings)}
    load(read_path(write(tmp_path, files)), "shop")
    assert ("hush" in settings_of(factory)["connectionString"]) == is_kept


def test_an_arm_export_keeps_the_secrets_that_it_leaves_empty(factory, tmp_path):
    stored = {"connectionString": "Host=a;Password=hush", "password": secure("hush2")}
    save_service(factory, **stored)
    exported = {"connectionString": "[parameters('a')]", "password": secure("[parameters('b')]")}
    resource = linked_service("shop/db", "PostgreSqlV2", **exported)
    template = {
        "parameters": {"a": {"type": "secureString"}, "b": {"type": "secureString"}},
        "resources": [resource | {"type": "Microsoft.DataFactory/factories/linkedServices"}],
    }
    source = write(tmp_path, {"template.json": template}) / "template.json"
    load(read_path(source), "shop")
    assert settings_of(factory) == stored

    assert "typeProperties.password.value" in str(load(read_path(source), "new").as_json())
    service = Resolver(Factory.objects.named("new")).linked_service("db")
    with pytest.raises(Refused, match="'db' has a secret that is not set: password"):
        service.get("password")


def test_a_copy_of_a_factory_names_each_secret_that_it_lacks_and_uses_none(factory, tmp_path):
    factories.set_globals(factory, {"weatherApiKey": {"type": "string", "value": "abc123"}})
    length = keep("@string(length(pipeline().globalParameters.weatherApiKey))")
    pipeline(factory, length, keep("fine", "Other"), keep("", "Mocked"), variables=TEXT)
    mocks.save(factory, "main", "Mocked", {"output": {"access_token": "fake"}})
    export.to_folder(factory, tmp_path)
    report = load(read_path(tmp_path), "copy", sandbox=True)
    assert "weatherApiKey.value: holds no secret" in str(report.as_json())
    assert "mocks.main/Mocked: holds a mask" in str(report.as_json())

    copy = Factory.objects.named("copy")
    assert MASK not in json.dumps([each.document for each in Version.objects.all()])
    assert copy.mocks.get().output == {"access_token": UNSET}
    run = run_pipeline(copy.definitions.named("pipeline", "main"))
    assert "'weatherApiKey' is not set" in last(run, "Keep").error["message"]
    assert "not set: output.access_token" in last(run, "Mocked").error["message"]
    assert last(run, "Other").status == "Succeeded"
    report = load(read_path(tmp_path), "shop")
    assert set(report.counts) == {"unchanged"}
    assert "holds no secret" not in str(report.as_json())


@pytest.mark.parametrize("stored", [UNSET, MASK])
def test_nothing_is_sent_for_a_secret_that_is_not_set(factory, stored):
    factory.global_values = Version.objects.create(factory=factory, document={"apiKey": stored})
    factory.save()
    with serving() as server:
        posts = {
            "Parameter": "@base64(pipeline().parameters.key)",
            "Global": "@base64(pipeline().globalParameters.apiKey)",
            "Whole": "@pipeline().globalParameters",
        }
        main = pipeline(
            factory,
            call("Own", server.url, authentication=basic(secure(stored))),
            *(call(name, server.url, method="POST", body=body) for name, body in posts.items()),
            parameters={"key": SECURE | {"defaultValue": stored}},
        )
        run = run_pipeline(main)
    assert server.received == []
    assert all("not set" in last(run, name).error["message"] for name in ("Own", *posts))


def test_a_rerun_takes_the_secret_that_has_since_been_entered(factory):
    def main(default):
        parameters = {"key": SECURE | {"defaultValue": default}}
        return pipeline(
            factory, keep("@pipeline().parameters.key"), parameters=parameters, variables=TEXT
        )

    failed = run_pipeline(main(UNSET))
    main("hush")
    assert finish(lifecycle.rerun(failed)).arguments == {"key": "hush"}


def test_a_runs_parameters_can_be_sent_back_to_rerun_it_but_not_to_start_another(factory):
    parameters = {"key": SECURE, "plain": {"type": "String"}}
    main = pipeline(factory, keep(""), parameters=parameters, variables=TEXT)
    run = run_pipeline(main, key="hushhush", plain="is hushhush")
    assert finish(lifecycle.rerun(run, arguments=run.parameters)).arguments == run.arguments
    with pytest.raises(Refused, match="'plain' is a mask"):
        lifecycle.rerun(run, arguments={"plain": f"was {MASK}"})
    refusal = Api().refused(400, "POST", "pipelines/main/createRun", run.parameters)
    assert "'key' was given a mask" in refusal["message"]


@pytest.mark.parametrize("kind", ["SecureString", "String"])
@pytest.mark.parametrize("argument", ["hush", secure("hush")])
def test_a_trigger_that_changes_pipeline_asks_for_the_secret(factory, kind, argument):
    define(factory, "pipeline", "a", activities=[], parameters={"pw": SECURE})
    define(factory, "pipeline", "b", activities=[], parameters={"pw": {"type": kind}})
    link = {"pipelineReference": reference("Pipeline", "a"), "parameters": {"pw": argument}}
    definitions.save(factory, "trigger", "t", {"properties": hourly() | {"pipelines": [link]}})
    pane = edit(client_for("editor"), "t")
    row = f"link-{pane.data['link-rows'][0]}"
    assert pane.fill(row, pipeline="b").save() is None
    assert "Type the secret" in str(pane.errors)
    assert "hush" not in pane.html
    assert pane.fill(row, pipeline="a").fill(description="back").save()
    assert factory.definitions.named("trigger", "t").properties["pipelines"] == [link]
