"""What the wizard makes is run, and its rows are read."""

import gzip

import pytest

from runs import lifecycle
from runs.models import PipelineRun

ODD = [
    "o'brien",
    "a]b",
    "[boxed]",
    "@home",
    "x@{y}",
    "z@@{",
    "a.b",
    'say "hi"',
    "; DROP TABLE t --",
]


def bracketed(name):
    return f"[{name.replace(']', ']]')}]"


def run_again(wizard):
    lifecycle.create_run(wizard.factory.definitions.get(kind="pipeline"), {})
    wizard.settle()


def test_one_file_becomes_a_table_with_one_copy(wizard, lake):
    lake.write("in/orders.csv", 'id;note\n007;"a;""b"""\n2;C:\\temp\\\\\n')
    address = wizard.files("in/orders.csv").next(sink="warehouse").next().publish()
    assert address.endswith(f"/runs/{PipelineRun.objects.get().run_id}/")
    assert wizard.sql("warehouse", "SELECT * FROM orders") == [
        ("007", 'a;"b"'),
        ("2", "C:\\temp\\\\"),
    ]
    made = wizard.factory.definitions.exclude(kind="linkedService")
    assert sorted(each.name for each in made) == [
        "copy_orders",
        "copy_orders_sink",
        "copy_orders_source",
    ]
    [copy] = made.get(kind="pipeline").properties["activities"]
    source, sink = (copy["typeProperties"][side] for side in ("source", "sink"))
    assert (source["type"], source["storeSettings"]["type"], sink["type"]) == (
        "DelimitedTextSource",
        "AzureBlobFSReadSettings",
        "AzureSqlSink",
    )
    assert made.get(name="copy_orders_source").properties["typeProperties"]["location"] == {
        "type": "AzureBlobFSLocation",
        "fileSystem": "in",
        "fileName": "orders.csv",
    }


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        ("append", [("1", "a"), ("2", "b"), ("2", "c")]),
        ("replace", [("2", "c")]),
        ("upsert", [("1", "a"), ("2", "c")]),
    ],
)
def test_a_second_run_writes_as_was_chosen(wizard, lake, write, expected):
    lake.write("in/a.csv", "id,v\n1,a\n2,b\n")
    lake.write("in/sub/b.csv", "code,v\n9,z\n")
    wizard.files("in/a.csv", "in/sub/b.csv").send(sink="warehouse").send(to_write=write)
    wizard.next(**{"to_key": ["id", "code"]} if write == "upsert" else {}).next().publish()
    lake.write("in/a.csv", "id,v\n2,c\n")
    run_again(wizard)
    assert wizard.sql("warehouse", "SELECT * FROM a ORDER BY 1, 2") == expected
    assert wizard.sql("warehouse", "SELECT * FROM b") == [("9", "z")] * (
        2 if write == "append" else 1
    )


def test_a_wildcard_reads_only_its_own_folder(wizard, lake):
    lake.write("in/a*/1.csv.gz", gzip.compress("id\tname\n1\tZoë\n".encode("cp1252")))
    lake.write("in/a*/deep/2.csv.gz", gzip.compress(b"id\tname\n2\tBo\n"))
    lake.write("in/a*/notes.txt", "no")
    lake.write("in/ab/3.csv.gz", gzip.compress(b"id\tname\n3\tCy\n"))
    wizard.folder("in/a*", from_wildcard="*.csv.gz", from_deep="on").send(sink="warehouse")
    wizard.next(to_name=["people"]).next().publish()
    assert wizard.sql("warehouse", "SELECT * FROM people ORDER BY 1") == [("1", "Zoë"), ("2", "Bo")]


def test_a_folder_is_copied_as_it_is_or_in_another_format(wizard, lake):
    lake.write("in/a.csv", "id\n1\n")
    lake.write("in/deep/b.csv", "id\n2\n")
    wizard.folder("in", from_deep="on").send(sink="lake").next(to_folder="same/x").next().publish()
    assert lake.files("same") == ["x/a.csv", "x/deep/b.csv"]
    assert lake.read("same/x/a.csv") == "id\n1\n"
    wizard.folder("in", from_deep="on").send(sink="lake").send(to_format="Parquet")
    wizard.next(to_folder="other").next().publish()
    assert lake.files("other") == ["a.parquet", "deep/b.parquet"]
    assert lake.parquet("other/deep/b.parquet") == [("2",)]


@pytest.mark.parametrize(
    ("format", "name", "content"),
    [
        ("DelimitedText", "dbo.t.csv", 'id,v\r\n1,"a""b"\r\n'),
        ("Json", "dbo.t.json", '{"id":1,"v":"a\\"b"}'),
    ],
)
def test_tables_become_files(wizard, lake, format, name, content):
    wizard.sql("erp", "CREATE TABLE t (id int, v varchar(9)); CREATE TABLE u (n int)")
    wizard.sql("erp", "INSERT t VALUES (1, 'a\"b')")
    wizard.tables("dbo.t", "dbo.u").send(sink="lake").send(to_format=format)
    wizard.next(to_folder="out").next().publish()
    assert len(lake.files("out")) == 2
    assert lake.read(f"out/{name}").strip() == content.strip()


@pytest.mark.parametrize("format", ["Json", "Parquet", "Avro", "Orc"])
def test_a_format_is_written_and_recognised_again(wizard, lake, format):
    lake.write("in/a.json.gz", gzip.compress(b'{"id": 1, "v": "a"}'))
    wizard.files("in/a.json.gz").send(sink="lake").send(to_format=format)
    wizard.next(to_folder="out").next().publish()
    wizard.files(f"out/a.{format.lower()}").next(sink="warehouse").next().publish()
    assert wizard.sql("warehouse", "SELECT id, v FROM a") == [(1, "a")]


def test_a_schedule_replaces_a_table_with_a_view_s_rows(wizard, clock):
    wizard.sql(
        "erp", "CREATE TABLE t (id int); INSERT t VALUES (1)\nGO\nCREATE VIEW v AS SELECT * FROM t"
    )
    wizard.tables("dbo.v").send(sink="warehouse").next(to_write="replace")
    assert wizard.next(mode="schedule").publish().endswith("/triggers/copy_v_trigger/")
    for hours in (1, 24):
        clock.shift(hours * 3600)
        wizard.settle()
    assert PipelineRun.objects.count() == 2
    assert wizard.sql("warehouse", "SELECT * FROM v") == [(1,)]


@pytest.mark.parametrize("names", [ODD, ["[o'x]@{1}"], ["@{1}']"]])
@pytest.mark.parametrize("write", ["replace", "upsert"])
def test_odd_names_of_tables_and_columns_stay_text(wizard, names, write):
    for number, name in enumerate(names):
        table, key, date = f"dbo.{bracketed(name)}", bracketed(name), bracketed(f"{name}!")
        wizard.sql("erp", f"CREATE TABLE {table} ({key} int PRIMARY KEY, {date} datetime2)")
        wizard.sql("erp", f"INSERT {table} VALUES ({number}, '2027-01-01')")
    wizard.tables(*(f"dbo.{name}" for name in names)).send(sink="warehouse").next(to_write=write)
    wizard.next(mode="new" if write == "upsert" else "once").publish()
    if write == "replace":
        run_again(wizard)
    for number, name in enumerate(names):
        found = wizard.sql("warehouse", f"SELECT {bracketed(name)} FROM dbo.{bracketed(name)}")
        assert found == [(number,)]


@pytest.mark.parametrize("names", [ODD, ["@{x}"]])
def test_odd_names_of_files_stay_text(wizard, lake, names):
    for name in names:
        lake.write(f"in/@f/{name}", name)
    wizard.files(*(f"in/@f/{name}" for name in names)).send(sink="lake")
    wizard.next(to_folder="out/@{1}").next().publish()
    assert {name: lake.read(f"out/@{{1}}/{name}") for name in lake.files("out/@{1}")} == dict(
        zip(names, names, strict=True)
    )


@pytest.mark.parametrize("store", ["AzureBlobStorage", "AmazonS3", "FileServer", "Sftp"])
def test_other_stores_are_written_and_read(wizard, lake, store):
    lake.service("other", store)
    lake.write("in/a.csv", "id\n1\n")
    wizard.files("in/a.csv").send(sink="other").next(to_folder="top/sub").next().publish()
    wizard.open(wizard.path).send(source="other").next(from_pick=["top/sub/a.csv"])
    wizard.next(sink="warehouse").next().publish()
    assert wizard.sql("warehouse", "SELECT * FROM a") == [("1",)]
