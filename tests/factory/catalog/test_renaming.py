import pytest
from django.apps import apps
from django.db import models

from factory.access import vault
from factory.authoring import renames
from factory.authoring.drafts import Drafts
from factory.authoring.publishing import conflict_of, publish
from factory.catalog import bindings, contents, definitions, mocks
from factory.catalog.history import restore, revisions, undo
from factory.catalog.history.secrecy import Secrecy
from factory.catalog.plans import Outdated
from factory.catalog.renaming import rename
from factory.definitions.vaults import Ask
from factory.errors import Refused
from runs import lifecycle
from tests.support.access import client_for, user_for
from tests.support.build import activity, azure_sql, reference, script, wait
from tests.support.engine import finish, last, run_pipeline
from tests.support.pages import HTMX, text, tree
from tests.triggers.support import load


def save(factory, kind, name, /, **properties):
    return definitions.save(factory, kind, name, {"name": name, "properties": properties})


def call(name, **parameters):
    child = reference("Pipeline", name)
    return activity("Call", "ExecutePipeline", pipeline=child, parameters=parameters)


def stored(factory, name, kind="pipeline"):
    return factory.definitions.named(kind, name)


def secret_in(store):
    store = reference("LinkedService", store)
    return {"type": "AzureKeyVaultSecret", "store": store, "secretName": "text"}


@pytest.fixture
def family(factory):
    pin = {"pin": {"type": "SecureString", "defaultValue": "sesame12"}}
    save(factory, "pipeline", "child", activities=[wait("Pause")], parameters=pin)
    save(
        factory, "pipeline", "parent", activities=[wait("First", 5), call("CHILD", pin="open1234")]
    )


def test_a_pipeline_keeps_its_callers_secrets_mocks_and_history(factory, family, clock):
    mocks.save(factory, "child", "Pause", {"output": {}})
    earlier = run_pipeline(stored(factory, "parent"), clock)
    rename(factory, "pipeline", "child", "kid")
    rename(factory, "pipeline", "parent", "elder")
    assert stored(factory, "elder").properties["activities"][1] == call("kid", pin="open1234")
    assert stored(factory, "kid").properties["parameters"]["pin"]["defaultValue"] == "sesame12"
    assert list(contents.parts()["mock"].items(factory)) == ["kid/Pause"]
    assert [each.change for each in revisions.of(factory, "pipeline", "kid")] == [
        "renamed",
        "added",
    ]
    assert not revisions.of(factory, "pipeline", "child").exists()
    child = earlier.children.get()
    assert (child.pipeline_name, child.invoked_by_name) == ("kid", "elder")
    earlier.refresh_from_db()
    assert finish(lifecycle.rerun(earlier), clock).status == "Succeeded"


def test_what_was_passed_under_the_old_name_stays_hidden(factory, family):
    first = stored(factory, "parent").document
    save(factory, "pipeline", "parent", activities=[])
    save(factory, "pipeline", "child", activities=[])
    rename(factory, "pipeline", "child", "kid")
    assert "open1234" not in str(Secrecy(factory).mask("pipeline", "parent", first))


def test_a_parameter_that_is_made_secure_after_renames_hides_what_came_before(factory, clock):
    save(factory, "pipeline", "child", activities=[wait("Pause")], parameters={"pin": {}})
    save(factory, "pipeline", "parent", activities=[call("child", pin="open1234")])
    first = stored(factory, "parent").document
    run = run_pipeline(stored(factory, "parent"), clock)
    rename(factory, "pipeline", "child", "kid")
    drafts = Drafts(factory, user_for("editor"))
    renames.rename(drafts, "pipeline", "kid", "parameter", "pin", "code")
    publish(drafts, drafts.all())
    rename(factory, "pipeline", "kid", "cub")
    save(factory, "pipeline", "parent", activities=[])
    assert "open1234" in str(Secrecy(factory).mask("pipeline", "parent", first))
    save(factory, "pipeline", "cub", activities=[], parameters={"code": {"type": "SecureString"}})
    assert "open1234" not in str(Secrecy(factory).mask("pipeline", "parent", first))
    assert type(run).objects.get(pk=run.pk).siblings.is_secure("pipeline", "child", "pin")


def test_a_run_that_will_call_it_must_end_first(factory, family, clock):
    run = lifecycle.create_run(stored(factory, "parent"), {})
    with pytest.raises(Refused, match=f"under way: {run.run_id}"):
        rename(factory, "pipeline", "child", "kid")
    assert finish(run, clock).status == "Succeeded"
    rename(factory, "pipeline", "child", "kid")


def test_a_run_must_end_before_what_its_data_flow_uses_is_renamed(factory):
    save(factory, "dataflow", "inner", type="Flowlet")
    steps = [{"name": "c", "flowlet": reference("DataFlow", "inner")}]
    save(
        factory,
        "dataflow",
        "outer",
        type="MappingDataFlow",
        typeProperties={"transformations": steps},
    )
    run_it = activity("F", "ExecuteDataFlow", dataflow=reference("DataFlow", "outer"))
    save(factory, "pipeline", "main", activities=[run_it])
    lifecycle.create_run(stored(factory, "main"), {})
    with pytest.raises(Refused, match="under way"):
        rename(factory, "dataflow", "inner", "other")


def test_a_plan_holds_only_while_nothing_changes(factory, family):
    plan = rename(factory, "pipeline", "child", "kid", dry=True)
    assert "sesame12" not in str(plan)
    assert "open1234" not in str(plan)
    save(factory, "pipeline", "other", activities=[call("child")])
    with pytest.raises(Outdated):
        rename(factory, "pipeline", "child", "kid", agreed=plan.token)
    assert stored(factory, "child").name == "child"


@pytest.mark.parametrize(
    ("new", "reason"),
    [("PARENT", "already"), ("a/b", "must not hold"), ("@x", "expression"), ("gone", "mock")],
)
def test_a_name_that_will_not_do_is_refused(factory, family, new, reason):
    mocks.save(factory, "gone", "Pause", {"output": {}})
    with pytest.raises(Refused, match=reason):
        rename(factory, "pipeline", "child", new)


def test_only_its_letter_case_can_change(factory, family):
    mocks.save(factory, "child", "Pause", {"output": {}})
    rename(factory, "pipeline", "child", "Child")
    assert (stored(factory, "child").name, factory.mocks.get().pipeline) == ("Child", "Child")


def test_an_old_version_is_restored_with_the_names_of_today(factory, family):
    first = stored(factory, "parent").version_id
    save(factory, "pipeline", "parent", activities=[])
    for old, new in (("child", "kid"), ("parent", "child")):
        rename(factory, "pipeline", old, new)
    restore.restore(factory, revisions.that_saved(factory, first))
    document = stored(factory, "child").document
    assert document["name"] == "child"
    assert document["properties"]["activities"][1] == call("kid", pin="open1234")
    assert factory.definitions.count() == 2


def test_a_load_is_undone_only_if_no_old_name_comes_back(factory):
    load(factory, pipeline={"a": {"activities": []}, "b": {"activities": [call("a")]}})
    load(factory, pipeline={"b": {"activities": []}})
    load(factory, pipeline={"c": {"activities": []}})
    rename(factory, "pipeline", "a", "z")
    for number in (1, 2):
        with pytest.raises(Refused, match="'a' was renamed to 'z'"):
            undo.undo(factory, number, force=True)
    undo.undo(factory, 3)
    assert sorted(each.name for each in factory.definitions.all()) == ["b", "z"]


def test_drafts_follow_with_their_undo_and_only_true_conflicts(factory, family):
    mine, theirs = (Drafts(factory, user_for(role)) for role in ("editor", "admin"))
    for drafts, name in ((theirs, "parent"), (mine, "child")):
        with drafts.editing("pipeline", name) as edit:
            edit.document["properties"]["description"] = "Drafted"
    save(factory, "pipeline", "parent", activities=[call("child")])
    with mine.editing("pipeline", "parent") as edit:
        edit.document["properties"]["description"] = "Drafted"
    rename(factory, "pipeline", "child", "kid")
    assert [(each.name, conflict_of(each)) for each in mine.all()] == [
        ("kid", None),
        ("parent", None),
    ]
    assert conflict_of(theirs.open("pipeline", "parent"))
    mine.step("pipeline", "parent", -1)
    publish(mine, mine.all())
    assert stored(factory, "kid").properties["description"] == "Drafted"
    assert mine.open("pipeline", "parent").document["properties"] == {"activities": [call("kid")]}


@pytest.mark.parametrize(
    ("old", "connection"),
    [
        ("db", "Data Source=s;Initial Catalog=d"),
        ("db", "Data Source=s"),
        ("keys", secret_in("keys")),
    ],
)
def test_a_sandbox_keeps_its_database(factory, old, connection):
    save(factory, "linkedService", "keys", type="AzureKeyVault", typeProperties={})
    settings = {"connectionString": connection}
    save(factory, "linkedService", "db", type="AzureSqlDatabase", typeProperties=settings)
    fill = script("Fill", "CREATE TABLE t (a int); INSERT t VALUES (7)")
    assert run_pipeline(save(factory, "pipeline", "fill", activities=[fill])).status == "Succeeded"
    save(factory, "pipeline", "read", activities=[script("Read", "SELECT a FROM t")])
    rename(factory, "linkedService", old, "new", dry=True)
    rename(factory, "linkedService", old, "new")
    output = last(run_pipeline(stored(factory, "read")), "Read").output
    assert output["resultSets"][0]["rows"] == [{"a": 7}]


def test_a_sandbox_keeps_its_files_and_overwrites_none(factory, home):
    save(factory, "linkedService", "disk", type="FileServer", typeProperties={"host": "C:"})
    for name in ("disk", "taken"):
        (folder := home / "storage" / "shop" / name).mkdir(parents=True)
        (folder / "a.txt").write_text(name)
    with pytest.raises(Refused, match="another store"):
        rename(factory, "linkedService", "disk", "taken")
    plan = rename(factory, "linkedService", "disk", "share", dry=True)
    assert plan.carried == ["folder storage/shop/disk"]
    rename(factory, "linkedService", "disk", "share", agreed=plan.token)
    assert (home / "storage/shop/share/a.txt").read_text() == "disk"


def test_a_binding_a_project_and_a_vaults_secrets_follow(factory, monkeypatch, settings):
    factory.sandbox, factory.projects = False, {"DB": "sql"}
    factory.save()
    address = {"baseUrl": "https://acme.vault.azure.net"}
    save(factory, "linkedService", "keys", type="AzureKeyVault", typeProperties=address)
    save(factory, "linkedService", "db", **azure_sql())
    bindings.bind(factory, "db", "sqlite:///elsewhere.db")
    vault.store(factory, "text", "value", vault="keys")
    rename(factory, "linkedService", "db", "sales")
    assert (factory.bindings.get().key, factory.projects) == ("sales", {"sales": "sql"})
    monkeypatch.setenv("HEADRACE_SECRET_KEYS__OTHER", "1")
    with pytest.raises(Refused, match=r"Set HEADRACE_SECRET_SAFE__\*"):
        rename(factory, "linkedService", "keys", "safe")
    monkeypatch.setenv("HEADRACE_SECRET_SAFE__OTHER", "1")
    settings.SECRET_LIMITS = {"HEADRACE_SECRET_SAFE__*": {"another"}}
    with pytest.raises(Refused, match=r"Set HEADRACE_SECRET_SAFE__\*"):
        rename(factory, "linkedService", "keys", "safe")
    settings.SECRET_LIMITS = {}
    rename(factory, "linkedService", "keys", "safe")
    assert vault.Vaults(factory).value(Ask("text", "safe", "acme")) == "value"


def send(client, address, previous=None, **fields):
    form = dict(tree(previous).xpath("//form")[0].form_values()) if previous else {}
    return client.post(address, form | fields, headers=HTMX)


def test_the_pane_shows_the_changes_and_asks_about_what_it_cannot_follow(factory, family):
    save(factory, "pipeline", "any", activities=[call("@pipeline().parameters.which")])
    client, address = client_for("editor"), "/factories/shop/rename/pipeline/child/"
    shown = send(client, address, name="kit")
    shown = send(client, address, shown, name="kid", anyway="on")
    assert '+ "referenceName": "kid"' in text(shown)
    assert "Pipeline any: properties.activities[0]" in text(shown)
    assert "tick the box" in text(send(client, address, shown))
    done = send(client, address, shown, anyway="on")
    assert done["HX-Redirect"] == "/factories/shop/pipelines/kid/"


def test_a_definition_that_is_only_a_draft_is_renamed_in_its_users_drafts(factory):
    client = client_for("editor")
    drafts = Drafts(factory, user_for("editor"))
    for name, activities in (("a", []), ("b", [call("a")])):
        drafts.create("pipeline", name, {"name": name, "properties": {"activities": activities}})
    address = "/factories/shop/rename/pipeline/a/"
    assert "already" in text(send(client, address, name="B"))
    done = send(client, address, send(client, address, name="c"))
    assert done["HX-Redirect"] == "/factories/shop/pipelines/c/edit/"
    publish(drafts, drafts.all())
    assert stored(factory, "b").properties["activities"] == [call("c")]
    assert stored(factory, "c").document["name"] == "c"


# A new column that may hold a definition's name needs a `registry.Follower`, or a reason here.
FOLLOWED = """
    Alert.subject Arrival.pipeline_name Binding.key Binding.linked_service Definition.key
    Definition.name Dependant.upstream_key Draft.key Draft.name Failure.subject Link.pipeline_key
    Link.pipeline_name Member.name Mock.pipeline Mock.pipeline_key PipelineRun.invoked_by_name
    PipelineRun.origin_name PipelineRun.pipeline_key PipelineRun.pipeline_name Revision.key
    Revision.name Rule.pipeline Rule.trigger Secret.vault Trigger.key Trigger.name
    TriggerRun.trigger_key TriggerRun.trigger_name Upstream.pipeline_key
    WorkspaceItem.name WorkspaceItem.key
"""
A_RECORD_OR_LAPSING = "ActivityRun.linked_service_name SecretClaim.service"
OF_SOMETHING_ELSE = """
    ActivityRun.name Calendar.key Calendar.name Delivery.destination_name Delivery.rule_name
    Destination.key Destination.name Destination.service Event.subject Factory.name Leftover.key
    Mock.activity_key Repeatable.activity_key Rule.key Rule.name Secret.name Set.key Token.name
    Identity.subject Upload.name User.username
"""


def test_every_column_of_names_is_accounted_for():
    endings = ("name", "key", "pipeline", "trigger", "dataset", "service", "subject", "vault")
    found = {
        f"{model.__name__}.{field.name}"
        for model in apps.get_models()
        if model.__module__.startswith(("factory", "runs", "triggers"))
        for field in model._meta.fields
        if isinstance(field, models.CharField | models.TextField) and field.name.endswith(endings)
    }
    assert found == set(f"{FOLLOWED} {A_RECORD_OR_LAPSING} {OF_SOMETHING_ELSE}".split())
