"""What holds for every type: faithful saving, parameters, secrets, clones and conflicts."""

import json
from copy import deepcopy

import pytest

from factory.catalog import definitions
from tests.support.access import client_for
from tests.support.triggers_json import backfill, custom_events, link
from tests.triggers.views.pane import Pane, edit, new
from triggers import lifecycle


def scheduled(*links, **recurrence):
    recurrence = {"frequency": "Day", "startTime": "2027-01-01T06:00:00Z", **recurrence}
    links = list(links) or [link("main")]
    return {
        "type": "ScheduleTrigger",
        "typeProperties": {"recurrence": recurrence},
        "pipelines": links,
    }


ODD_ARGUMENTS = {
    "DAY": {"type": "Expression", "value": "@trigger().startTime"},
    "rows": "not a number",
    "pin": "",
    "gone <b>": {"a": [1, None]},
    "lines": "\n one\r\ntwo ",
    "nothing": None,
}
UNUSUAL = {
    "spellings": {
        "Type": "scheduletrigger",
        "description": " two\nlines ",
        "annotations": [1, {"a": "b"}, " x\ny ", ""],
        "mine": {"kept": True},
        "TypeProperties": {
            "Recurrence": {
                "frequency": "monthly",
                "Interval": "2",
                "timeZone": "europe/amsterdam",
                "count": 40,
                "schedule": {
                    "hour": 5,
                    "monthDays": [-3, 13, 1],
                    "monthlyOccurrences": {"day": "friday"},
                },
            }
        },
        "pipeline": link("MAIN", **ODD_ARGUMENTS),
    },
    "zoned_z": scheduled(timeZone="Tokyo Standard Time", endTime="2030-01-01T00:00:00.5+02:00"),
    "yearly": scheduled(link("main"), link("main", rows=2), link("absent"), frequency="Year"),
    "listed": backfill(3) | {"pipeline": {}, "pipelines": [link("main")]},
    "files": {
        "type": "BlobEventsTrigger",
        "typeProperties": {
            "scope": " lake/",
            "blobPathBeginsWith": "land",
            "events": ["microsoft.storage.blobdeleted", "Microsoft.Storage.BlobCreated"],
        },
    },
    "filtered": {
        "type": "CustomEventsTrigger",
        "typeProperties": {
            "scope": "erp",
            "events": ["a, b"],
            "advancedFilters": [
                {"key": "data.n", "operatorType": "numberin", "value": "5", "note": "kept"},
                {"key": "data.r", "operatorType": "NumberInRange", "values": [[1, 5]]},
                {"key": "data.x", "operatorType": "IsNotNull"},
                {"key": "data.s", "operatorType": "StringNotIn", "values": [""]},
            ],
        },
    },
    "unplaced": custom_events("", link("main"))
    | {"typeProperties": {"scope": "", "events": ["a"]}},
    "older": {"type": "BlobTrigger", "typeProperties": {"a": 1}, "pipeline": link("main")},
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_saving_without_a_change_changes_nothing(editor, define, factory, name):
    version = define(name, UNUSUAL[name]).version_id
    pane = edit(editor, name).fill()
    assert pane.save() == f"Saved {name}.", pane.errors
    assert factory.definitions.named("trigger", name).version_id == version


def test_a_change_leaves_all_else_as_it_was_written(editor, define, stored):
    expected = deepcopy(define("odd", UNUSUAL["spellings"]).properties)
    assert edit(editor, "odd").fill("schedule", interval=3).save()
    expected["TypeProperties"]["Recurrence"]["Interval"] = 3
    assert json.dumps(stored("odd")) == json.dumps(expected)

    assert edit(editor, "odd").fill("link-0", {"is-rows": "7", "is-lines": ""}).save()
    arguments = {name: value for name, value in ODD_ARGUMENTS.items() if name != "lines"}
    assert stored("odd")["pipelines"] == [link("MAIN", **arguments | {"rows": 7})]
    assert "pipeline" not in stored("odd")


def test_rows_that_were_not_touched_keep_their_spelling(editor, define, stored):
    filters = define("t", UNUSUAL["filtered"]).properties["typeProperties"]["advancedFilters"]
    assert edit(editor, "t").press(drop="custom-1").save()
    assert stored("t")["typeProperties"]["advancedFilters"] == [filters[0], *filters[2:]]


def test_choosing_a_zone_takes_the_z_that_overrode_it(editor, define, stored):
    define("t", UNUSUAL["zoned_z"])
    pane = edit(editor, "t")
    assert pane.data["schedule-time_zone"] == ["UTC"]
    assert pane.fill("schedule", time_zone="Tokyo Standard Time").save()
    recurrence = stored("t")["typeProperties"]["recurrence"]
    assert recurrence["startTime"] == "2027-01-01T06:00:00"
    assert recurrence["endTime"] == "2029-12-31T22:00:00"


def test_a_type_without_a_form_is_edited_as_json(editor, define, stored):
    define("t", UNUSUAL["older"])
    pane = edit(editor, "t")
    assert pane.fill("other", type_properties="{").save() is None
    assert pane.fill("other", type_properties='{"a": 2}').save()
    assert stored("t") == UNUSUAL["older"] | {"typeProperties": {"a": 2}}


def test_a_started_trigger_is_edited_in_place(editor, define, factory):
    define("t", scheduled())
    lifecycle.start(lifecycle.find(factory, "t"))
    assert edit(editor, "t").fill("schedule", hours="9").save()
    assert lifecycle.find(factory, "t").next_at.hour == 9


@pytest.mark.parametrize(
    ("name", "message"),
    [("TAKEN", "Another trigger has"), ("a/b", "Must not hold /"), (" ", "is required")],
)
def test_a_bad_name_is_refused_on_the_first_step(editor, define, name, message):
    define("taken", scheduled())
    pane = new(editor).press(action="parameters").fill(name=name)
    assert pane.save() is None
    assert message in pane.text("id_name_field")
    assert pane.data["step"] == ["rule"]


def test_starting_needs_a_pipeline(editor, factory):
    pane = new(editor, pipeline="")
    assert pane.save() is None
    assert "Choose a pipeline" in pane.text("notices")
    assert not factory.triggers.exists()


def test_a_constant_must_fit_its_parameter(editor):
    pane = new(editor).fill("link-0", {"is-rows": "many"})
    assert pane.save() is None
    assert "must be a whole number" in pane.text("link-0")
    assert pane.data["step"] == ["parameters"]


def test_an_expression_that_would_fail_is_shown_failing(editor):
    pane = new(editor).fill("link-0", {"is-day": "@trigger().outputs.windowStartTime"})
    assert "windowStartTime" in pane.texts("//*[@id='values']//*[contains(@class, 'bad')]")[0]


def test_an_expression_in_a_default_is_pointed_out(editor, factory):
    parameters = {"day": {"type": "String", "defaultValue": "@trigger().startTime"}}
    definitions.save(factory, "pipeline", "main", {"properties": {"parameters": parameters}})
    assert "never evaluated" in new(editor).text("values")


def test_a_pipeline_is_added_to_an_existing_trigger(editor, define, stored):
    define("t", custom_events("erp", link("main", rows=1)))
    pane = edit(editor, "t", "?pipeline=other")
    assert pane.data["step"] == ["parameters"]
    assert pane.fill("link-1", {"is-rows": "2"}).save()
    assert stored("t")["pipelines"] == [link("main", rows=1), link("other", rows=2)]
    assert edit(editor, "t", "?pipeline=OTHER").data["link-rows"] == ["0", "1"]


def test_secrets_are_never_shown_and_never_lost(editor, define, stored):
    address = "http://localhost/{}?sig=hunter2"
    define("t", scheduled(link("main", pin="hunter2", day=address.format("a"))))
    pane = edit(editor, "t")
    assert "hunter2" not in pane.html
    pane.fill("link-0", {"is-day": pane.data["link-0-is-day"][0].replace("/a", "/b")})
    assert "hunter2" not in pane.html
    assert pane.save()
    assert stored("t")["pipelines"] == [link("main", pin="hunter2", day=address.format("b"))]

    pane = Pane(editor, "/factories/shop/triggers/t/clone/")
    assert "hunter2" not in pane.html
    assert pane.save()
    assert stored("t_copy1") == stored("t")


def test_a_new_secret_is_marked_as_one(editor, stored):
    pane = new(editor).fill("link-0", {"is-pin": "hunter2"})
    assert "hunter2" not in pane.text("preview")
    assert pane.save()
    arguments = stored("trigger1")["pipelines"][0]["parameters"]
    assert arguments == {"pin": {"type": "SecureString", "value": "hunter2"}}


def test_a_clone_is_stopped_and_free_to_move_its_windows(editor, define, factory, stored):
    define("t", backfill(3) | {"runtimeState": "Started"})
    lifecycle.start(lifecycle.find(factory, "t"))
    pane = Pane(editor, "/factories/shop/triggers/t/clone/").fill("tumbling", interval=3)
    assert pane.fill(name="wide").save() == "Created wide. It is stopped until you start it."
    assert stored("wide")["typeProperties"] == stored("t")["typeProperties"] | {"interval": 3}
    assert "runtimeState" not in stored("wide")


@pytest.mark.parametrize(
    ("change", "line"),
    [({"description": "theirs"}, '"description": "theirs"'), ({"overlap": "skip"}, '"skip"')],
)
def test_a_second_editor_is_shown_what_they_would_overwrite(editor, define, stored, change, line):
    define("t", scheduled())
    mine = edit(editor, "t").fill("schedule", interval=2)
    assert edit(editor, "t").fill(**change).save()
    theirs = stored("t")
    assert mine.save() is None
    assert mine.save() is None
    assert stored("t") == theirs
    assert line in mine.text("notices")
    assert mine.data["step"] == ["rule"]
    assert mine.fill(replace=mine.form.xpath("//*[@name='replace']/@value")).save()
    assert stored("t") == scheduled(interval=2)


def test_agreeing_to_replace_one_version_does_not_replace_the_next(editor, define):
    define("t", scheduled())
    mine = edit(editor, "t")
    define("t", scheduled(interval=2))
    mine.fill().fill(replace=mine.form.xpath("//*[@name='replace']/@value"))
    define("t", custom_events("erp", link("main")))
    assert mine.save() is None


def test_starting_and_stopping_is_no_conflict(editor, define, factory):
    define("t", scheduled())
    pane = edit(editor, "t")
    lifecycle.start(lifecycle.find(factory, "t"))
    assert pane.fill(description="mine").save()


def test_an_edit_outlives_the_triggers_deletion(editor, define, stored):
    definition = define("t", backfill(3))
    pane = edit(editor, "t").fill(description="mine")
    definitions.delete(definition)
    assert pane.save() is None
    assert "has deleted" in pane.text("notices")
    assert pane.fill(replace="none").save()
    assert stored("t")["description"] == "mine"


def test_users_text_stays_text(editor, define):
    markup = '"><img src=x>'
    properties = custom_events(markup, link(markup, **{markup: markup}))
    define(markup, properties | {"description": markup, "annotations": [markup]})
    assert "<img src=x" not in edit(editor, markup).fill("custom", trial=markup).html
    assert "<img src=x" not in editor.get("/factories/shop/triggers/").text


def test_a_viewer_sees_it_but_cannot_change_it(define):
    define("t", scheduled())
    pane = edit(client_for("viewer"), "t")
    assert pane.text("sentence") == "Every day at 06:00, UTC"
    assert len(pane.form.xpath("//fieldset[@disabled][not(@hidden)]")) == 2
    assert pane.client.post(pane.address, pane.data | {"action": "save"}).status_code == 403


def test_opened_by_its_address_it_leads_on_to_the_trigger(editor, define):
    define("t", scheduled())
    assert 'name="alone" value="on"' in editor.get("/factories/shop/triggers/t/edit/").text
    saved = edit(editor, "t").post(action="save", alone="on")
    assert saved["HX-Redirect"] == "/factories/shop/triggers/t/"


@pytest.mark.parametrize("data", [{}, {"type": "ScheduleTrigger"}, {"type": "x", "name": "\0"}])
def test_a_mangled_form_saves_nothing(editor, factory, data):
    response = editor.post("/factories/shop/new/trigger/", data | {"action": "save"})
    assert response.status_code == 200
    assert not factory.triggers.exists()
