import re

import pytest

from tests.support.build import reference
from tests.support.lake import binary, dataset, failed, succeeded, table, text, typed


def behaviour(name):
    return {"storeSettings": {"copyBehavior": name}}


def legacy(path, **properties):
    service = reference("LinkedService", "lake")
    settings = {"folderPath": path, **properties}
    return {"type": "AzureBlob", "linkedServiceName": service, "typeProperties": settings}


class TestFiles:
    def test_legacy_datasets_without_a_format_copy_bytes(self, lake):
        lake.write("in/sub/a.csv", b'\xff"\r\n\n')
        output = lake.copy(legacy("in"), legacy("out/day"))
        assert (lake.root / "out/day/sub/a.csv").read_bytes() == b'\xff"\r\n\n'
        counts = {"filesRead": 1, "filesWritten": 1, "dataRead": 5, "dataWritten": 5, "errors": []}
        assert counts.items() <= output.items()
        assert "rowsCopied" not in output

    def test_legacy_text_takes_its_names_from_the_structure(self, lake):
        lake.write("in/a.txt", '1|5" pipe\n2|\\N\n')
        source = legacy(
            "in", fileName="a.txt", format={"type": "TextFormat", "columnDelimiter": "|"}
        )
        source["structure"] = [{"name": "id"}, {"name": "item"}]
        assert lake.lookup(source) == [{"id": "1", "item": '5" pipe'}, {"id": "2", "item": None}]

    @pytest.mark.parametrize(("sink", "left"), [("out/", []), ("in/", ["a"])])
    def test_a_move_deletes_only_what_is_safe_elsewhere(self, lake, sink, left):
        lake.write("in/a", "1")
        source = {"storeSettings": {"deleteFilesAfterCompletion": True}}
        lake.copy(binary("in/"), binary(sink), source=source)
        assert (lake.files("in"), lake.read(f"{sink}a")) == (left, "1")

    def test_several_files_do_not_overwrite_each_other(self, lake):
        lake.write("in/a")
        lake.write("in/b")
        assert "MergeFiles" in failed(lake.attempt_copy(binary("in/"), binary("out/one")))
        assert lake.files("out") == []

    def test_binary_goes_only_to_binary(self, lake):
        assert "only to or from another" in failed(lake.attempt_copy(binary("in/"), text("out/")))


class TestRows:
    @pytest.fixture(autouse=True)
    def _files(self, lake):
        lake.write("in/a.csv", "id,v\n1,x\n2,y\n")
        lake.write("in/sub/b.csv", "v,id\nz,3\n")

    def test_the_hierarchy_is_kept(self, lake):
        output = lake.copy(text("in/"), dataset("Parquet", "out/"))
        assert lake.files("out") == ["a.parquet", "sub/b.parquet"]
        assert (output["rowsRead"], output["rowsCopied"], output["filesWritten"]) == (3, 3, 2)

    def test_flattening_generates_names(self, lake):
        sink = behaviour("FlattenHierarchy") | {"formatSettings": {"fileExtension": ".txt"}}
        lake.copy(text("in/"), text("out/"), sink=sink)
        assert [bool(re.fullmatch(r"Data_[\w-]+\.txt", n)) for n in lake.files("out")] == [True] * 2

    def test_merging_matches_columns_by_name_and_adds_more(self, lake):
        values = {"file": "$$FILEPATH", "again": "$$COLUMN:id", "by": "@pipeline().Pipeline"}
        source = {"additionalColumns": [{"name": n, "value": v} for n, v in values.items()]}
        lake.copy(
            text("in/"),
            text("out/all.csv", quoteChar=""),
            source=source,
            sink=behaviour("MergeFiles"),
        )
        assert lake.read("out/all.csv").split() == [
            *("id,v,file,again,by", "1,x,a.csv,1,main", "2,y,a.csv,2,main", "3,z,sub/b.csv,3,main")
        ]

    def test_max_rows_per_file(self, lake):
        lake.copy(text("in/"), text("out/all.csv"), sink={"formatSettings": {"maxRowsPerFile": 2}})
        assert lake.files("out") == ["all_00000.csv", "all_00001.csv"]
        assert lake.read("out/all_00001.csv") == 'id,v\r\n"3","z"\r\n'

    @pytest.mark.parametrize(
        "translator",
        [
            {"mappings": [{"source": {"ordinal": 2}, "sink": {"name": "w"}}]},
            {"columnMappings": "v: w"},
            {"columnMappings": {"v": "w"}},
            '@json(\'{"mappings": [{"source": {"name": "v"}, "sink": {"name": "w"}}]}\')',
        ],
    )
    def test_forms_of_mapping(self, lake, translator):
        lake.copy(text("in/a.csv"), text("out/a.csv"), translator=translator)
        assert lake.read("out/a.csv") == 'w\r\n"x"\r\n"y"\r\n'

    def test_a_missing_column_is_named_beside_those_that_exist(self, lake):
        attempt = lake.attempt_copy(text("in/a.csv"), text("out/"), translator=typed(w="String"))
        assert re.search(r"no column 'w' in .*a.csv, which has: 'id', 'v'", failed(attempt))

    def test_a_failure_in_the_last_file_publishes_nothing(self, lake, home):
        lake.write("in/z.csv", "id,v\nabc,1\n")
        lake.write("out/a.csv", "yesterday")
        failed(lake.attempt_copy(text("in/"), text("out/"), translator=typed(id="Int32")))
        assert (lake.files("out"), lake.read("out/a.csv")) == (["a.csv"], "yesterday")
        assert list((home / "scratch").iterdir()) == []

    def test_files_without_rows(self, lake):
        lake.write("none/empty.csv")
        lake.write("none/header.csv", "a,b\n")
        assert lake.copy(text("none/"), text("out/"))["rowsCopied"] == 0
        assert (lake.read("out/empty.csv"), lake.read("out/header.csv")) == ("", "a,b\r\n")

    def test_bad_rows_are_skipped_once_each_and_logged(self, lake):
        lake.write("bad/a.csv", "id,v\nabc,x\n" + "1,y\n" * 5000 + "2,too,wide\n3,z\n")
        log = {"linkedServiceName": reference("LinkedService", "lake"), "path": "logs"}
        output = lake.copy(
            text("bad/"),
            dataset("Parquet", "out/"),
            translator=typed(id="Int32"),
            enableSkipIncompatibleRow=True,
            redirectIncompatibleRowSettings=log,
        )
        assert (output["rowsRead"], output["rowsCopied"], output["rowsSkipped"]) == (5003, 5001, 2)
        logged = lake.read(output["redirectRowPath"] + "skipped.csv")
        assert re.findall(r"line (\d+)", logged) == ["5003", "2"]


class TestTables:
    @pytest.fixture(autouse=True)
    def _table(self, lake):
        lake.script("CREATE TABLE sales (id int PRIMARY KEY, store varchar(5) NOT NULL)")
        lake.script("INSERT INTO sales VALUES (1, 'old')")

    def test_files_replace_a_tables_rows(self, lake):
        lake.write("in/a.csv", "id,store\n2,007\n")
        lake.write("in/b.csv", "Store,ID\n008,3\n")
        output = lake.copy(text("in/"), table("sales"), sink={"preCopyScript": "DELETE FROM sales"})
        assert (output["filesRead"], output["rowsCopied"]) == (2, 2)
        assert lake.lookup(table("sales")) == [{"id": 2, "store": "007"}, {"id": 3, "store": "008"}]

    @pytest.mark.parametrize(
        ("row", "expected"),
        [
            ("abc,x", "b.csv, line 3, column 'id': \"abc\" cannot be converted to Int"),
            ("4,", "b.csv, line 3, column 'store': the value is empty"),
            ("2,x", "b.csv, line 3"),
        ],
    )
    def test_a_bad_row_leaves_the_table_as_it_was(self, lake, row, expected):
        lake.write("in/a.csv", "id,store\n2,a\n")
        lake.write("in/b.csv", f"id,store\n3,b\n{row}\n")
        sink = {"preCopyScript": "DELETE FROM sales"}
        assert expected in failed(lake.attempt_copy(text("in/"), table("sales"), sink=sink))
        assert lake.lookup(table("sales")) == [{"id": 1, "store": "old"}]

    def test_rows_that_the_database_refuses_are_skipped_too(self, lake):
        lake.write("in/a.csv", "id,store\nabc,a\n2,b\n1,again\n")
        log = {"linkedServiceName": reference("LinkedService", "lake"), "path": "logs"}
        skipping = {"enableSkipIncompatibleRow": True, "logSettings": {"logLocationSettings": log}}
        output = lake.copy(text("in/a.csv"), table("sales"), **skipping)
        assert (output["rowsCopied"], output["rowsSkipped"]) == (1, 2)
        logged = lake.read(output["logFilePath"] + "skipped.csv")
        assert re.findall(r"line (\d+)", logged) == ["2", "4"]

    def test_a_table_becomes_a_file_of_its_name(self, lake):
        lake.copy(table("sales"), dataset("Parquet", "out/"))
        assert lake.parquet("out/sales.parquet") == [(1, "old")]

    def test_a_created_table_takes_the_mappings_types(self, lake):
        lake.write("in/a.csv", "n,code\n01,01\n")
        sink, translator = {"tableOption": "autoCreate"}, typed(n="Int32", code="String")
        succeeded(
            lake.attempt_copy(text("in/a.csv"), table("new"), sink=sink, translator=translator)
        )
        assert lake.lookup(table("new")) == [{"n": 1, "code": "01"}]

    def test_a_failure_has_the_output_that_pipelines_log(self, lake):
        attempt = lake.attempt_copy(text("in/absent.csv"), table("sales"))
        error = {"Code": "UserErrorFileNotFound", "Message": failed(attempt)}
        assert (attempt.output["errors"], attempt.output["rowsCopied"]) == ([error], 0)
        assert attempt.output["executionDetails"][0]["status"] == "Failed"

    @pytest.mark.parametrize(
        "source",
        [
            {"oracleReaderQuery": "SELECT id FROM sales"},
            {"sqlReaderQuery": "SELECT id FROM sales WHERE ?AdfDynamicRangePartitionCondition"},
        ],
    )
    def test_other_ways_to_give_a_query(self, lake, source):
        assert lake.lookup(table("sales"), **source) == [{"id": 1}]

    def test_a_filter_that_is_not_sql_is_not_ignored(self, lake):
        source = {"azureTableSourceQuery": "id eq 2"}
        assert "cannot apply" in failed(lake.run("Lookup", table("sales"), source=source))
