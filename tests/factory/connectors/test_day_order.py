"""Dates such as 02/03/2027, without a format."""

import json

import pytest

from factory.catalog import contents, settings_file
from factory.catalog.load import LoadRefused, load
from factory.definitions.sources import read_path
from factory.models import Factory
from tests.factory.definitions.samples import pipeline, write
from tests.support.lake import dataset, failed, table, text, typed


def copy(lake, *files, **more):
    for n, values in enumerate(files):
        lake.write(f"in/{n}.csv", "\n".join(["v", *values]))
    return lake.attempt_copy(
        text("in/"), dataset("Json", "out/a.json"), translator=typed(v="DateTime"), **more
    )


def days(lake):
    return [json.loads(line)["v"] for line in lake.read("out/a.json").splitlines()]


@pytest.mark.parametrize(
    ("values", "expected", "warns"),
    [
        (
            ["3/4/2027", "3/25/2027 1:05:00 PM"],
            ["2027-03-04T00:00:00", "2027-03-25T13:05:00"],
            False,
        ),
        (["03.04.2027", "25.03.2027 13:05"], ["2027-04-03T00:00:00", "2027-03-25T13:05:00"], True),
        (["2027-01-02", "05-05-2027"], ["2027-01-02T00:00:00", "2027-05-05T00:00:00"], False),
    ],
)
def test_the_values_show_the_order(lake, values, expected, warns):
    attempt = copy(lake, values)
    assert days(lake) == expected
    assert ("Azure's en-US" in str(attempt.warnings)) == warns


def test_a_value_far_down_or_in_another_file_shows_it_too(lake):
    copy(lake, ["01/02/2027"], ["01/02/2027"] * 30_000 + ["13/02/2027"])
    assert set(days(lake)) == {"2027-02-01T00:00:00", "2027-02-13T00:00:00"}


def test_each_column_has_its_own_order(lake):
    lake.script("CREATE TABLE t (a date, b date)")
    lake.write("in/a.csv", "a,b\n13/02/2027,02/13/2027\n01/02/2027,01/02/2027\n")
    lake.copy(text("in/a.csv"), table("t"))
    assert lake.lookup(table("t"))[1] == {"a": "2027-02-01T00:00:00Z", "b": "2027-01-02T00:00:00Z"}


@pytest.mark.parametrize("skipping", [False, True])
@pytest.mark.parametrize(
    ("files", "said"),
    [
        ([["01/02/2027"]], 'add "culture": "en-US" to headrace.json'),
        ([["13/02/2027", "02/13/2027"]], "starts with the day, but"),
        ([["13/02/2027"], ["01/02/2027"], ["02/13/2027"]], "no other value shows which"),
    ],
)
def test_no_evidence_or_both_kinds_fail_the_copy(lake, files, said, skipping):
    assert said in failed(copy(lake, *files, enableSkipIncompatibleRow=skipping))


@pytest.mark.parametrize(("culture", "day"), [("en-US", "2027-01-02"), ("en-GB", "2027-02-01")])
def test_the_factorys_culture_settles_it(lake, culture, day):
    Factory.objects.update(culture=culture)
    assert copy(lake, ["01/02/2027"]).warnings is None
    assert days(lake) == [f"{day}T00:00:00"]


@pytest.mark.django_db
def test_the_culture_is_loaded_exported_and_taken_back(tmp_path):
    def loaded(settings, **options):
        folder = write(tmp_path, {"pipeline/p.json": pipeline("p"), "headrace.json": settings})
        load(read_path(folder), "shop", **options)
        return Factory.objects.get()

    both = {"culture": "en-US", "environments": {"eu": {"culture": "de-DE"}, "us": {}}}
    factory = loaded(both)
    assert settings_file.of(factory) == {"culture": "en-US"}
    assert contents.of(factory)["setting", "culture"].value == "en-US"
    assert loaded({}).culture == "en-US"
    assert loaded({}, prune=True).culture == ""
    factory = loaded(both, environment="eu")
    assert (factory.culture, settings_file.of(factory, both)) == ("de-DE", both)
    assert loaded(both, environment="us").culture == "en-US"
    with pytest.raises(LoadRefused):
        loaded(both | {"culture": "Klingon"})
