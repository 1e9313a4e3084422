import json

from factory.catalog import definitions
from tests.support.pages import text, texts
from tests.triggers.views.pane import edit, new


def storage(editor, **values):
    values = {"scope": "lake", "container": "landing"} | values
    return new(editor, "BlobEventsTrigger").fill("storage", values)


def custom(editor):
    values = {"scope": "erp", "events": ["", "PeriodClosed"], "subject_begins_with": "books/"}
    pane = new(editor, "CustomEventsTrigger").fill("custom", values)
    pane.add("custom", key="data.final", operator_type="BoolEquals", values=["true"])
    return pane.fill("link-0", {"is-day": "@triggerBody().event.data.period"})


def event(**data):
    envelope = {"id": "1", "eventType": "periodclosed", "eventTime": "2027-06-01T00:00:00Z"}
    return envelope | {"subject": "books/de", "data": data}


def test_the_container_and_path_are_joined_as_studio_does(editor, stored):
    assert storage(editor, blob_path_begins_with="acme/stock_", blob_path_ends_with=".csv").save()
    assert stored("trigger1")["typeProperties"] == {
        "blobPathBeginsWith": "/landing/blobs/acme/stock_",
        "blobPathEndsWith": ".csv",
        "ignoreEmptyBlobs": True,
        "scope": "lake",
        "events": ["Microsoft.Storage.BlobCreated"],
    }
    data = edit(editor, "trigger1").data
    assert data["storage-container"] + data["storage-blob_path_begins_with"] == [
        "landing",
        "acme/stock_",
    ]


def test_a_path_needs_its_container(editor):
    pane = storage(editor, container="", blob_path_begins_with="acme/")
    assert pane.save() is None
    assert pane.errors == ["Name the container in which the path begins."]


def test_blank_fields_are_mistakes_only_once_the_user_goes_on(editor):
    pane = new(editor, "BlobEventsTrigger")
    assert (pane.errors, pane.text("sentence")) == ([], "The preview needs: Storage account")
    assert pane.press(action="parameters").errors == ["This field is required."]
    assert pane.data["step"] == ["rule"]


def test_the_files_that_match_are_listed(editor, settings):
    folder = settings.STORAGE_ROOT / "shop/lake/landing/acme"
    folder.mkdir(parents=True)
    for name, content in {"<b>.csv": "1", "empty.csv": "", "half.csv.tmp": "1"}.items():
        (folder / name).write_text(content)
    pane = storage(editor, blob_path_ends_with="*.csv")
    assert "Did you mean '.csv'?" in pane.text("warnings")
    assert "No file matches" in text(pane.post(action="files"))
    found = pane.fill("storage", blob_path_ends_with=".csv").post(action="files")
    assert texts(found, "//td[1]") == ["landing/acme/<b>.csv"]
    assert "1 of 3" in text(found)


def test_a_tested_path_gives_the_parameters(editor):
    pane = storage(editor, blob_path_ends_with=".csv", trial="landing/acme/a.tmp")
    assert "does not end with '.csv'" in pane.text("trials")
    pane.fill("storage", trial="landing/acme/a.csv")
    pane.fill("link-0", {"is-day": "@triggerBody().folderPath"})
    assert pane.table("values")[0] == ["day", "landing/acme"]


def test_the_factorys_accounts_are_suggested(editor, factory):
    url = "https://Pond.dfs.core.windows.net"
    properties = {"type": "AzureBlobFS", "typeProperties": {"url": url}}
    definitions.save(factory, "linkedService", "files", {"properties": properties})
    others = {
        "hidden": {"type": "AzureBlobStorage", "typeProperties": {"connectionString": "Port=1"}},
        "sales": {"type": "AzureSqlDatabase", "typeProperties": {}},
    }
    for name, properties in others.items():
        definitions.save(factory, "linkedService", name, {"properties": properties})
    assert storage(editor).save()
    assert custom(editor).save()
    found = new(editor, "BlobEventsTrigger").form.xpath("//datalist/option/@value")
    assert sorted(map(str.lower, found)) == ["hidden", "lake", "pond"]


def test_filters_are_written_with_the_types_of_their_operators(editor, stored):
    pane = custom(editor)
    pane.add("custom", key="data.n", operator_type="NumberIn", values=["1", "2.5"])
    pane.add("custom", key="data.code", values=["007", "a, b"])
    assert pane.save()
    written = stored("trigger1")["typeProperties"]
    assert written["events"] == ["PeriodClosed"]
    assert json.dumps([each["values"] for each in written["advancedFilters"]]) == (
        '[[true], [1, 2.5], ["007", "a, b"]]'
    )


def test_a_value_of_the_wrong_type_is_named_in_its_row(editor):
    pane = custom(editor)
    row = pane.add("custom", key="data.n", operator_type="NumberLessThan", values=["few"])
    assert 'must be a number, not "few"' in pane.text(row)
    assert pane.save() is None


def test_behind_https_the_address_to_post_to_is_the_public_one(editor, settings):
    settings.SECURE_SSL_REDIRECT, settings.PUBLIC_URL = True, "https://headrace.example.com"
    settings.SECURE_REDIRECT_EXEMPT = [""]
    address, _ = custom(editor).texts("//*[@id='endpoint']/code")
    assert address == "https://headrace.example.com/factories/shop/topics/erp/api/events"


def test_pasted_events_are_tested(editor):
    pane = custom(editor)
    events = [event(final=False), event(final=True, period="2027-05")]
    trials = pane.fill("custom", trial=json.dumps(events)).texts("//*[@id='trials']/div")
    assert "data.final is false" in trials[0]
    assert trials[1] == "Matches: books/de"
    assert pane.table("values")[0] == ["day", "2027-05"]
    assert "period" in pane.fill("custom", trial=json.dumps(event(final=True))).text("values")
    assert "JSON" in pane.fill("custom", trial="{").text("trials")
    assert pane.save()


def test_the_example_event_matches(editor):
    pane = custom(editor)
    pane.fill("custom", trial=pane.form.xpath("//*[@id='use-example']/@value"))
    assert pane.text("trials").startswith("Matches")


def test_what_was_typed_for_one_type_survives_a_look_at_another(editor):
    pane = custom(editor)
    before = pane.properties
    assert "recurrence" in pane.fill(type="ScheduleTrigger").properties["typeProperties"]
    assert pane.fill(type="CustomEventsTrigger").properties == before
