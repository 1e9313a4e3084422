import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from factory.catalog import bindings, definitions, factories, uploads
from factory.models import Factory, Upload
from tests.factory.definitions import samples
from tests.support.build import define, pipeline, wait
from tests.support.pages import HTMX, text, texts, tree

MAIN = samples.pipeline("main", samples.activity("uploaded"))


def upload(client, name, data=MAIN, filename="a.json", **options):
    file = SimpleUploadedFile(
        filename, data if isinstance(data, bytes) else json.dumps(data).encode()
    )
    return client.post("/upload/", {"name": name, "file": file, **options}, headers=HTMX)


def fields(response):
    return dict(tree(response).get_element_by_id("pane-form").form_values())


def agree(client, plan):
    [token] = tree(plan).xpath("//button[@name='agreed']/@value")
    return client.post("/upload/", fields(plan) | {"agreed": token}, headers=HTMX)


def test_a_download_uploads_as_a_sandbox_after_a_yes(factory, editor):
    main = pipeline(factory, wait("a"))
    archive = b"".join(editor.get("/factories/shop/download/").streaming_content)
    plan = upload(editor, "copy", archive, "shop.zip")
    assert "Added pipeline main" in text(plan)
    assert not factories.find("copy")
    assert "1 added" in text(agree(editor, plan))
    copy = Factory.objects.named("copy")
    assert copy.sandbox
    assert copy.definitions.get().document == main.document
    assert not Upload.objects.exists()


def test_a_taken_name_is_plain_to_see_and_a_live_factory_stays_live(editor):
    live = factories.create("live")
    pipeline(live, name="old")
    plan = upload(editor, "LIVE", sandbox="on", prune="on")
    assert "The live factory live exists already" in text(plan)
    assert "Deleted pipeline old" in text(plan)
    assert live.definitions.get().name == "old"
    agree(editor, plan)
    live.refresh_from_db()
    assert (live.sandbox, live.definitions.get().name) == (False, "main")


def test_a_plan_that_has_gone_stale_is_shown_again(factory, editor):
    plan = upload(editor, "shop")
    theirs = definitions.save(factory, "pipeline", "main", samples.pipeline("main"))
    again = agree(editor, plan)
    assert "no longer the one that you saw" in text(again)
    assert "These edits will be replaced: Pipeline main" in text(again)
    assert factory.definitions.get().document == theirs.document
    agree(editor, again)
    assert factory.definitions.get().document == MAIN


def test_a_name_that_was_taken_meanwhile_is_not_written_to(editor):
    plan = upload(editor, "new")
    other = factories.create("new", sandbox=True)
    assert "exists already" in text(agree(editor, plan))
    assert not other.definitions.exists()


def test_a_second_yes_loads_nothing(factory, editor):
    plan = upload(editor, "shop")
    agree(editor, plan)
    assert "loaded already" in text(agree(editor, plan))
    assert factory.loads.count() == 1


def test_the_file_is_remembered_after_an_error_but_only_for_its_owner(editor, admin):
    refused = upload(editor, "no good")
    assert "a.json is used" in text(refused)
    mended = fields(refused) | {"name": "good"}
    assert "Choose it again" in text(admin.post("/upload/", mended))
    assert "Added pipeline main" in text(editor.post("/upload/", mended))
    uploads.expire(timezone.now())
    assert Upload.objects.exists()
    uploads.expire(timezone.now() + uploads.KEPT_FOR)
    assert "Choose it again" in text(editor.post("/upload/", mended))


@pytest.mark.parametrize("kept", ["", "nonsense"])
def test_it_needs_a_file(editor, kept):
    refused = editor.post("/upload/", {"name": "new", "kept": kept, "agreed": "x"})
    assert texts(refused, "//*[@class='errorlist']")


@pytest.mark.parametrize(
    ("filename", "data"), [("a.json", b"{"), ("a.zip", b"PK\x03\x04 cut short")]
)
def test_a_broken_upload_names_the_file_and_stores_nothing(editor, filename, data):
    assert filename in texts(upload(editor, "new", data, filename), "//*[@class='notice bad']")[0]
    assert not Factory.objects.exists()


def test_an_admin_chooses_an_environment(admin, editor):
    settings = {"environments": {"prod": {"triggers": {"t": {"started": True}}}}}
    files = {"pipeline/main.json": MAIN, "trigger/t.json": samples.trigger("t", "main")}
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in (files | {"headrace.json": settings}).items():
            archive.writestr(name, json.dumps(content))
    assert "Started" not in text(upload(editor, "live", data.getvalue(), environment="prod"))
    plan = upload(admin, "live", data.getvalue())
    assert texts(plan, "//option") == ["None", "prod"]
    assert "valid choice" in text(admin.post("/upload/", fields(plan) | {"environment": "x"}))
    plan = admin.post("/upload/", fields(plan) | {"environment": "prod"}, headers=HTMX)
    assert "Started trigger t" in text(plan)
    agree(admin, plan)
    live = Factory.objects.get()
    assert (live.environment, live.triggers.get().started) == ("prod", True)


def test_only_admins_see_a_binding_in_a_plan(editor, admin):
    live = factories.create("live")
    define(live, "linkedService", "db", type="PostgreSql")
    bindings.bind(live, "db", "postgresql://me:Heron-77@inner-host/sales")
    as_editor, as_admin = (text(upload(each, "live", prune="on")) for each in (editor, admin))
    assert "inner-host" in as_admin
    assert "inner-host" not in as_editor
    assert "Heron" not in as_admin


def test_a_refused_delete_and_a_page_list_all_that_use_a_definition(factory, editor):
    child = pipeline(factory, name="child")
    for name in ("a", "b"):
        definitions.save(
            factory, "pipeline", name, samples.pipeline(name, samples.call("go", "child"))
        )
    definitions.save(factory, "trigger", "t", samples.trigger("t", "child"))
    address = "/factories/shop/pipelines/child/"
    for answer in (editor.post(f"{address}delete/", headers=HTMX), editor.get(address)):
        assert texts(answer, "//*[@id='used-by']//td") == [
            "a in go",
            "Pipeline",
            "b in go",
            "Pipeline",
            "t",
            "Trigger",
        ]
        links = tree(answer).xpath("//*[@id='used-by']//a/@href")
        assert [editor.get(each).status_code for each in links] == [200] * 3
    with pytest.raises(definitions.InUse, match=r"by a\. All that use it: .*, trigger 't'\.$"):
        definitions.delete(child)
