"""Times, offsets and table types in translated T-SQL."""

from decimal import Decimal

from tests.support.lake import dataset, failed, table, text


def test_a_table_types_columns_convert_as_a_tables_do(lake):
    lake.script(
        "CREATE TABLE t (d date) CREATE TYPE Days AS TABLE (d date)\nGO\n"
        "CREATE PROC keep @t Days READONLY AS INSERT t SELECT d FROM @t"
    )
    ends, sink = (text("in/a.csv"), table("t")), {"sqlWriterStoredProcedureName": "keep"}
    lake.write("in/a.csv", "day\n01/02/2027\n")
    assert "may start with the day" in failed(lake.attempt_copy(*ends, sink=sink))
    lake.write("in/a.csv", "day\n01/02/2027\n13/02/2027\n")
    lake.copy(*ends, sink=sink)
    assert lake.lookup(table("t"))[0] == {"d": "2027-02-01T00:00:00Z"}


def test_an_offset_in_casts_and_comparisons(lake):
    lake.script(
        "CREATE TABLE t (a datetimeoffset, b datetimeoffset, c time) "
        "INSERT t VALUES ('2027-03-01 00:30 +02:00', '2027-02-28 23:00 +00:00', '10:00')"
    )
    query = (
        "SELECT CAST(a AS datetime2) AS clock, CONVERT(datetime2, a, 1) AS utc, "
        "CAST(GREATEST(a, b) AS datetimeoffset) AS later FROM t WHERE c = '10:00'"
    )
    assert [*lake.lookup(table("t"), query=query)[0].values()] == [
        "2027-03-01T00:30:00Z",
        "2027-02-28T22:30:00Z",
        "2027-02-28T23:00:00Z",
    ]


def test_a_watermark_with_seven_digits_reads_each_row_once(lake):
    lake.script(
        "CREATE TABLE t (id int, at datetime2); "
        "INSERT t VALUES (1, '2027-01-01 10:00:00.1234567'), (2, '2027-01-01 10:00:00.1234568')"
    )
    [mark] = lake.lookup(table("t"), query="SELECT MIN(at) AS at FROM t")
    assert mark == {"at": "2027-01-01T10:00:00.1234567Z"}
    assert lake.lookup(table("t"), query=f"SELECT id FROM t WHERE at > '{mark['at']}'") == [
        {"id": 2}
    ]


def test_offsets_are_kept_and_compared_as_instants(lake):
    lake.script(
        "CREATE TABLE t (id int, at datetimeoffset); "
        "INSERT t VALUES (1, '2027-01-01 00:30 +02:00'), (2, '2026-12-31 23:00 +00:00')"
    )
    query = (
        "SELECT id, at, CAST(at AS date) AS day FROM t "
        "WHERE at < '2027-01-01T00:00:00Z' ORDER BY at"
    )
    assert lake.lookup(table("t"), query=query) == [
        {"id": 1, "at": "2027-01-01T00:30:00+02:00", "day": "2027-01-01T00:00:00Z"},
        {"id": 2, "at": "2026-12-31T23:00:00Z", "day": "2026-12-31T00:00:00Z"},
    ]
    assert lake.lookup(table("t"), query="SELECT MAX(at) AS m FROM t") == [
        {"m": "2026-12-31T23:00:00Z"}
    ]
    lake.write("in/a.csv", "id,at\n3,2026-12-31 22:30:00Z\n")
    upsert = {"writeBehavior": "upsert", "upsertSettings": {"keys": ["at"]}}
    lake.copy(text("in/a.csv"), table("t"), sink=upsert)
    assert lake.lookup(table("t"), query="SELECT id FROM t") == [{"id": 3}, {"id": 2}]


def test_an_upsert_compares_keys_by_their_columns_collation(lake):
    lake.script("CREATE TABLE t (k varchar(9) COLLATE Latin1_General_CS_AS, v int)")
    upsert = {"writeBehavior": "upsert", "upsertSettings": {"keys": ["k"]}}
    for rows in ("a,1\nA,2\n", "A,3\n"):
        lake.write("in/a.csv", f"k,v\n{rows}")
        lake.copy(text("in/a.csv"), table("t"), sink=upsert)
    assert lake.lookup(table("t")) == [{"k": "a", "v": 1}, {"k": "A", "v": 3}]


def test_a_copy_does_not_lose_characters_in_a_varchar(lake):
    lake.script("CREATE TABLE t (town varchar(9))")
    lake.write("in/a.csv", "town\nZürich\nŁódź\n")
    assert "varchar column 'town'" in failed(lake.attempt_copy(text("in/a.csv"), table("t")))
    assert lake.lookup(table("t")) == []


def test_a_schema_that_a_copy_made_outlives_its_table(lake):
    lake.script("CREATE SCHEMA other")
    lake.write("in/a.csv", "a\n1\n")
    lake.copy(text("in/a.csv"), table("stage.t"), sink={"tableOption": "autoCreate"})
    lake.script("DROP TABLE stage.t CREATE TABLE stage.t (b int) INSERT stage.t VALUES (2)")
    assert lake.lookup(table("stage.t")) == [{"b": 2}]


def test_a_union_has_its_widest_type(lake):
    query = "SELECT NULL AS v UNION ALL SELECT 1 UNION ALL SELECT 2.5"
    lake.copy(table("t"), dataset("Parquet", "out/a.parquet"), source={"query": query})
    assert lake.parquet("out/a.parquet") == [(None,), (1,), (Decimal("2.5"),)]


def test_a_procedure_sink_fills_its_table_type_by_position(lake):
    lake.script(
        "CREATE TABLE fruit (code varchar(9), label varchar(9))\n"
        "CREATE TYPE dbo.Fruits AS TABLE (code varchar(9), label varchar(9))\nGO\n"
        "CREATE PROC keep @rows Fruits READONLY AS INSERT fruit SELECT code, label FROM @rows"
    )
    sink = {
        "sqlWriterStoredProcedureName": "keep",
        "storedProcedureTableTypeParameterName": "rows",
    }
    lake.write("in/a.csv", "label,other\nA1,Apples\n")
    lake.copy(text("in/a.csv"), table("fruit"), sink=sink)
    assert lake.lookup(table("fruit")) == [{"code": "A1", "label": "Apples"}]
    lake.write("in/a.csv", "code\nA1\n")
    assert "has 2 columns, but 1 came" in failed(
        lake.attempt_copy(text("in/a.csv"), table("fruit"), sink=sink)
    )
