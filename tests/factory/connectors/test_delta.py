from uuid import uuid4

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from factory.catalog.bindings import bind
from factory.connectors.delta.mirror import Mirror
from tests.support.build import reference
from tests.support.lake import dataset, failed, succeeded, text, typed

SALES = dataset("Delta", "tables/sales/")
MERGE = {"writeBehavior": "upsert", "upsertSettings": {"keys": ["ID"]}}


def load(lake, rows, target=SALES, **sink):
    lake.write("in/a.csv", f"id,unit name\n{rows}")
    mapping = typed(**{"id": "Int32", "unit name": "String"})
    return lake.attempt_copy(text("in/a.csv"), target, sink=sink, translator=mapping)


def held(lake, target=SALES, **source):
    return sorted(tuple(row.values()) for row in lake.lookup(target, **source))


@pytest.mark.parametrize("server", ["azurite", "s3", None])
def test_append_merge_overwrite_and_older_versions(request, live, server):
    target = SALES
    if server:
        store = request.getfixturevalue(server)
        store.create(box := uuid4().hex)
        live.service("remote", **store.linked_service)
        target = dataset("Delta", f"{box}/sales/", service="remote")
    assert "no Delta table" in failed(live.run("Lookup", target))
    succeeded(load(live, "1,a\n", target))
    succeeded(load(live, "2,b\n", target))
    assert succeeded(load(live, "2,x\n3,c\n2,B\n", target, **MERGE))["rowsCopied"] == 3
    assert held(live, target) == [(1, "a"), (2, "B"), (3, "c")]
    succeeded(load(live, "9,z\n", target, tableActionOption="Overwrite"))
    assert held(live, target) == [(9, "z")]
    assert held(live, target, versionAsOf=1) == [(1, "a"), (2, "b")]
    assert held(live, target, timestampAsOf="2999-01-01T00:00:00Z") == [(9, "z")]
    early = {"timestampAsOf": "2001-01-01T00:00:00Z"}
    assert "no version as old" in failed(live.run("Lookup", target, source=early))
    succeeded(load(live, "", target, tableActionOption="Overwrite"))
    assert held(live, target) == []


def test_another_programs_table_with_partitions_and_a_checkpoint(lake):
    folder = lake.root / "tables/sales"
    rows = {"id": [1, 2], "unit name": ["a/b %20 é", None], "tags": [["x"], None]}
    write_deltalake(folder, pa.table(rows), partition_by=["unit name"])
    DeltaTable(folder).create_checkpoint()
    succeeded(load(lake, "3,a/b %20 é\n"))
    succeeded(load(lake, "1,new\n", **MERGE))
    expected = [(1, "new", ["x"]), (2, None, None), (3, "a/b %20 é", None)]
    assert held(lake) == expected
    theirs = pa.table(DeltaTable(folder).scan()).to_pylist()
    assert sorted(tuple(row.values()) for row in theirs) == expected
    facts = succeeded(lake.run("GetMetadata", SALES, fieldList=["exists", "columnCount"]))
    assert facts == {"exists": True, "columnCount": 3}


def test_a_bad_row_or_column_changes_nothing(lake):
    succeeded(load(lake, "1,a\n"))
    before = lake.files("tables")
    assert "line 2" in failed(load(lake, "x,a\n", tableActionOption="Overwrite"))
    lake.write("in/b.csv", "other\n1\n")
    assert "no column 'other'" in failed(lake.attempt_copy(text("in/b.csv"), SALES))
    assert lake.files("tables") == before
    lake.copy(text("in/b.csv"), SALES, sink={"tableActionOption": "OverwriteSchema"})
    assert lake.lookup(SALES) == [{"other": "1"}]


@pytest.mark.parametrize("exists", [True, False])
def test_of_two_writers_the_second_starts_again(lake, monkeypatch, exists):
    def other_writes(*rows):
        schema = pa.schema({"id": pa.int32(), "unit name": pa.string()})
        write_deltalake(
            lake.root / "tables/sales", pa.table([*zip(*rows, strict=True)], schema), mode="append"
        )

    def overtaken(mirror):
        monkeypatch.setattr(Mirror, "publish", publish)
        other_writes((1, "theirs"), (2, "theirs"))
        return publish(mirror)

    if exists:
        other_writes((0, "old"))
    publish = Mirror.publish
    monkeypatch.setattr(Mirror, "publish", overtaken)
    succeeded(load(lake, "1,ours\n", **MERGE))
    assert held(lake) == [(0, "old")] * exists + [(1, "ours"), (2, "theirs")]


@pytest.mark.parametrize("path", ["../secret.parquet", "%2E%2E/secret.parquet", "file://{}", "{}"])
def test_a_log_does_not_lead_out_of_the_table(lake, path):
    succeeded(load(lake, "1,a\n"))
    [data] = (lake.root / "tables/sales").glob("*.parquet")
    outside = data.rename(lake.root / "tables/secret.parquet")
    log = lake.root / f"tables/sales/_delta_log/{0:020}.json"
    log.write_text(log.read_text().replace(data.name, path.format(outside)))
    assert lake.run("Lookup", SALES).error["failureType"] == "UserError"


def test_fabrics_and_databricks_datasets(lake):
    def named(kind, service, **properties):
        used = reference("LinkedService", service)
        return {"type": kind, "linkedServiceName": used, "typeProperties": properties}

    lake.service("house", "Lakehouse")
    succeeded(load(lake, "1,a\n", named("LakeHouseTable", "house", table="sales")))
    assert DeltaTable(lake.root.parent / "house/Tables/sales").version() == 0

    lake.service("bricks", "AzureDatabricksDeltaLake")
    bind(lake.factory, "bricks", str(lake.root))
    sales = named("AzureDatabricksDeltaLakeDataset", "bricks", database="tables", table="sales")
    for _ in range(2):
        succeeded(load(lake, "1,a\n", sales, preCopyScript="TRUNCATE TABLE tables.sales;"))
    assert held(lake) == [(1, "a")]
    for script in ("DELETE FROM sales WHERE id = 1", "TRUNCATE TABLE others"):
        assert "can only TRUNCATE" in failed(load(lake, "", sales, preCopyScript=script))
    assert "runs no query" in failed(lake.run("Lookup", sales, source={"query": "SELECT 1"}))


@pytest.mark.parametrize(
    ("rows", "sink", "said"),
    [
        ("1,a", MERGE | {"tableActionOption": "Append"}, "disagree"),
        ("1,a", {"partitionOption": "PartitionByKey"}, "needs a partitionNameList"),
        (
            '1,""',
            {"partitionOption": "PartitionByKey", "partitionNameList": ["unit name"]},
            "cannot hold",
        ),
    ],
)
def test_what_would_come_out_otherwise_is_refused(lake, rows, sink, said):
    assert said in failed(load(lake, rows, **sink))
