"""A run does not go on without a setting that was meant, and what forms write does run."""

import pytest

from factory.catalog import definitions, readiness
from factory.catalog.bindings import bind
from factory.definitions import shapes
from factory.errors import Refused
from tests.support.build import activity, define, pipeline, reference, wait
from tests.support.engine import last, run_pipeline
from tests.support.lake import failed, succeeded, table, text
from tests.support.triggers_json import link
from triggers import lifecycle

UPSERT = {"upsertSettings": {"keys": ["id"]}}


def test_two_words_for_how_to_write_must_agree(lake):
    lake.write("in/a.csv", "id\n1\n")
    lake.script("CREATE TABLE t (id int); INSERT t VALUES (1)")
    sink = {"writeBehavior": "insert", "writeMethod": "Upsert", **UPSERT}
    assert "disagree" in failed(lake.attempt_copy(text("in/a.csv"), table("t"), sink=sink))


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"sink": {"writeBehaviour": "upsert", **UPSERT}}, "Did you mean 'writeBehavior'?"),
        ({"sink": {"writeBehavior": "upsrt", **UPSERT}}, "must be one of insert, upsert"),
        ({"preCopyScript": "DELETE FROM t"}, "It belongs in 'typeProperties.sink'."),
        ({"translator": "@json('{\"mapings\": [1]}')"}, "Did you mean 'mappings'?"),
        ({"origin": text("in/a.csv", nulValue="1")}, "dataset 'in', typeProperties.nulValue"),
    ],
)
def test_no_row_is_written_and_it_is_foreseen(lake, given, said):
    lake.write("in/a.csv", "id\n1\n")
    lake.script("CREATE TABLE t (id int); INSERT t VALUES (1)")
    assert said in failed(
        lake.attempt_copy(**{"origin": text("in/a.csv"), "target": table("t"), **given})
    )
    assert said in readiness.report(lake.factory, "main").missing[0].reason
    assert lake.lookup(table("t")) == [{"id": 1}]


def test_a_delete_with_a_misspelt_wildcard_deletes_nothing(lake):
    lake.write("in/keep.csv", "a")
    attempt = lake.run("Delete", text("in/"), storeSettings={"wildcardFilname": "*.tmp"})
    assert "Did you mean 'wildcardFileName'?" in failed(attempt)
    assert lake.files("in") == ["keep.csv"]


def test_an_activity_does_not_start_before_what_it_was_meant_to_wait_for(factory):
    early = activity("b", "Wait", waitTimeInSeconds=0) | {"dependOn": [{"activity": "a"}]}
    del early["dependsOn"]
    run = run_pipeline(pipeline(factory, wait("a"), early))
    assert failed(last(run, "b")) == "dependOn is not known. Did you mean 'dependsOn'?"


def test_what_changes_no_result_does_not_stop_a_run(lake):
    lake.write("in/a.csv", "id\n1\n")
    lake.write("in/b.txt", "id\n2\n")
    source = {"wildcardFileName": "*.csv"}
    assert (
        lake.copy(text("in/"), text("out/a.csv"), source=source, paralelCopies=2)["rowsCopied"] == 1
    )


def test_a_binding_takes_the_place_of_a_misspelt_linked_service(lake):
    lake.write("in/a.csv", "id\n1\n")
    lake.service("lake", "AzureBlobFS", url="https://acme.dfs.core.windows.net", acountKey="k")
    assert "Did you mean 'accountKey'?" in failed(lake.run("Lookup", text("in/a.csv")))
    bind(lake.factory, "lake", str(lake.root))
    assert lake.lookup(text("in/a.csv")) == [{"id": "1"}]


@pytest.mark.parametrize("format", ["DelimitedText", "Json", "Parquet", "Avro", "Orc"])
def test_new_definitions_copy_a_table_to_a_file_and_back(lake, format):
    def new(name, type, service, service_type):
        return shapes.new_dataset(type, name, service, service_type)["properties"]

    def copy(name, source, sink):
        made = shapes.new_activity("Copy", name)
        made |= {"inputs": [reference("Dataset", source)], "outputs": [reference("Dataset", sink)]}
        shapes.settle_activity(made, lake.factory.siblings())
        succeeded(last(run_pipeline(pipeline(lake.factory, made)), name))

    lake.script("CREATE TABLE t (a nvarchar(9)); INSERT t VALUES ('x\"\\,y')")
    file = new("file", format, "lake", "AzureBlobFS")
    file["typeProperties"]["location"] |= {"fileSystem": "out"}
    rows = new("rows", "AzureSqlTable", "warehouse", "AzureSqlDatabase")
    rows["typeProperties"]["table"] = "t"
    define(lake.factory, "dataset", "file", **file)
    define(lake.factory, "dataset", "rows", **rows)
    copy("out", "rows", "file")
    copy("back", "file", "rows")
    assert lake.lookup(table("t")) == [{"a": 'x"\\,y'}] * 2


def test_a_pipeline_with_a_misspelt_default_does_not_start(factory):
    main = pipeline(factory, wait("a"), parameters={"day": {"type": "String", "defaultValu": "1"}})
    assert "Did you mean 'defaultValue'?" in readiness.report(factory, "main").missing[0].reason
    with pytest.raises(Refused, match="Did you mean 'defaultValue'"):
        run_pipeline(main)


def test_a_trigger_with_a_misspelt_zone_does_not_start(factory):
    pipeline(factory, wait("a"))
    rule = {
        "frequency": "Day",
        "startTime": "2020-01-01T06:00:00",
        "timeZon": "Tokyo Standard Time",
    }
    settings = {"typeProperties": {"recurrence": rule}, "pipelines": [link("main")]}
    definitions.save(
        factory, "trigger", "daily", {"properties": dict(type="ScheduleTrigger", **settings)}
    )
    with pytest.raises(Refused, match="Did you mean 'timeZone'"):
        lifecycle.start(lifecycle.find(factory, "daily"))
