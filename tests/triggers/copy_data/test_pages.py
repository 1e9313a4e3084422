from urllib.parse import parse_qs, urlsplit

import pytest

from factory.authoring.drafts import Drafts
from factory.errors import Refused
from factory.models import Draft
from runs.models import PipelineRun
from tests.support.access import client_for, user_for
from tests.support.build import define, wait
from tests.support.lake import WAREHOUSE
from tests.support.pages import HTMX, text
from triggers import lifecycle


@pytest.fixture
def review(wizard, lake):
    lake.write("in/a.csv", "id,v\n1,a\n")
    return wizard.files("in/a.csv").next(sink="warehouse").next()


@pytest.fixture
def drafts(factory):
    return Drafts(factory, user_for("editor"))


def test_only_an_editor_is_offered_it(wizard):
    assert "Copy data" in text(wizard.client.get("/factories/shop/pipelines/"))
    assert "Copy data" not in text(client_for("operator").get("/factories/shop/pipelines/"))


def test_answers_survive_back_and_a_reload(wizard, lake):
    lake.write("in/a.csv", "id,v\n1,a\n")
    lake.write("more/b.csv", "id,v\n2,b\n")
    wizard.send(source="lake").send(open="in").send(from_pick=["in/a.csv"]).send(open="more")
    wizard.next(from_pick=[*wizard.values["from-pick"], "more/b.csv"], from_header=[])
    wizard.send(sink="warehouse").send(to_name=["first", "second"]).send(go="source")
    assert sorted(wizard.values["from-pick"]) == ["in/a.csv", "more/b.csv"]
    assert "from-header" not in wizard.values
    wizard.next().open(wizard.address)
    assert wizard.page.xpath("//input[starts-with(@name, 'to-name')]/@value") == ["first", "second"]
    assert "from-pick" not in wizard.send(go="source").send(source="erp").values


def test_the_browser_s_back_keeps_later_answers_and_an_address_works_alone(review):
    earlier = review.send(go="destination").address
    latest = review.next(to_write="replace").next(mode="schedule").address
    assert review.open(earlier).values["to-write"] == ["replace"]
    assert review.next().values["mode"] == ["schedule"]
    review.client = client_for("editor")
    assert "Trigger copy_a_trigger" in review.open(latest).texts("//*[@id='made']//summary")


def test_the_preview_shows_the_file_as_it_will_be_read(wizard, lake):
    lake.write("in/a.csv", "id;price\n1;1,5\n")
    lake.write("in/b.csv", "id,price\n1,2\n")
    wizard.send(source="lake").send(from_pick=["in/a.csv"])
    assert wizard.texts("//*[@id='preview']//*[self::th or self::td]") == [
        "id",
        "price",
        "1",
        "1,5",
    ]
    assert wizard.send(from_delimiter=",").send(go="destination").step == "source"
    wizard.send(from_delimiter=";", from_pick=["in/a.csv", "in/b.csv"])
    assert "in/b.csv seems to differ from in/a.csv in its delimiter" in wizard.notices


def test_destinations_must_not_collide_or_be_read(wizard, lake):
    for path in ("in/a.csv", "in/sub/A.csv"):
        lake.write(path, "id\n1\n")
    wizard.files("in/a.csv", "in/sub/A.csv").send(sink="warehouse").send(go="when")
    assert wizard.notices == "in/a.csv and in/sub/A.csv would both go to dbo.A."
    assert "Choose the key columns" in wizard.send(to_name=["a", "b"], to_write="upsert").notices
    wizard.folder("in", from_deep="on").send(sink="lake")
    assert "change the source" in wizard.send(to_folder="in/copy").notices
    assert wizard.send(to_folder="out/../in").send(go="when").step == "destination"
    assert wizard.send(to_folder="input").notices == ""
    wizard.sql("erp", "CREATE TABLE t (id int)")
    assert "change the source dbo.t" in wizard.tables("dbo.t").send(sink="erp").notices


def test_only_an_existing_table_is_replaced_outside_sql_server(wizard, lake):
    lake.service("warehouse", "AzurePostgreSql")
    lake.write("in/a.csv", "id\n1\n")
    wizard.files("in/a.csv").send(sink="warehouse")
    assert "does not exist" in wizard.send(to_write="replace").notices
    wizard.sql("warehouse", "CREATE TABLE a (id int); INSERT INTO a VALUES (5)")
    wizard.next().next().publish()
    assert wizard.sql("warehouse", "SELECT * FROM a") == [(1,)]


def test_a_new_linked_service_comes_back_chosen_and_is_published_too(wizard, lake, drafts):
    lake.write("in/a.csv", "id\n1\n")
    [link] = wizard.files("in/a.csv").page.xpath("//*[@id='service']/a/@href")
    for name in ("fresh", "unrelated"):
        drafts.create("linkedService", name, {"name": name, "properties": WAREHOUSE})
    wizard.open(parse_qs(urlsplit(link).query)["next"][0] + "&made=fresh").next().next().publish()
    assert wizard.sql("fresh", "SELECT * FROM a") == [("1",)]
    assert [each.name for each in drafts.all()] == ["unrelated"]


def test_a_change_to_a_published_linked_service_is_not_published_unseen(review, drafts):
    with drafts.editing("linkedService", "warehouse") as edit:
        edit.document["properties"]["description"] = "changed"
    assert "must be published from the editor" in review.send(make="publish").notices
    assert not review.page.xpath("//*[@id='publish']")
    assert len(drafts.all()) == 1


def test_opening_in_the_editor_leaves_only_drafts(review, drafts):
    review.send(make="draft")
    assert "copy_a" in review.address
    assert [each.name for each in drafts.all()] == ["copy_a_sink", "copy_a_source", "copy_a"]
    assert not review.factory.definitions.exclude(kind="linkedService")


@pytest.mark.parametrize("first", ["publish", "draft"])
def test_a_second_click_makes_nothing_twice(review, first):
    values = review.values
    answers = [
        review.client.post(review.path, values | {"make": each}, headers=HTMX)["HX-Redirect"]
        for each in (first, "publish", "publish")
    ]
    assert answers[1] == answers[2]
    assert (PipelineRun.objects.count(), Draft.objects.count()) == (1, 0)
    assert review.factory.definitions.filter(kind="pipeline").count() == 1


def test_names_are_free_and_a_taken_one_is_refused(review, factory):
    define(factory, "dataset", "COPY_A_sink", type="Binary")
    define(factory, "pipeline", "mine", activities=[wait("Rest")])
    assert review.open(review.address).values["name"] == ["copy_a_2"]
    for name in ("Mine", "copy_a", "a/b", "a+b"):
        assert "another name" in review.send(name=name, make="publish").notices
    assert not Draft.objects.exists()


def test_a_trigger_that_cannot_start_leaves_nothing(review, monkeypatch):
    def refuse(trigger):
        raise Refused("It cannot start.")

    monkeypatch.setattr(lifecycle, "start", refuse)
    review.send(go="destination").next(to_write="replace").next(mode="schedule")
    assert review.send(make="publish").notices == "It cannot start."
    assert not Draft.objects.exists()
    assert not review.factory.definitions.exclude(kind="linkedService")


def test_nothing_is_made_that_was_not_reviewed(review, lake):
    lake.write("in/a.csv", "id;v\n1;a\n")
    assert "Nothing was made" in review.send(make="publish").notices
    assert not PipelineRun.objects.exists()


@pytest.mark.parametrize("answers", ["x", "eJw", "é", "eJyLjgUAARUAuQ"])
def test_a_damaged_address_is_refused(wizard, answers):
    assert wizard.client.get(wizard.path, {"answers": answers}).status_code == 400


@pytest.mark.parametrize(
    "changes",
    [
        {"every": "0"},
        {"every": "2", "unit": "Minute"},
        {"first_window": "0001-01-01T00:00"},
        {"wait": "x"},
        {"unit": "Eon"},
    ],
)
def test_a_bad_timing_goes_no_further(review, changes):
    review.send(go="destination").send(sink="lake").next(to_folder="out").send(mode="new")
    assert review.send(**changes).send(go="review").step == "when"
    assert review.notices
