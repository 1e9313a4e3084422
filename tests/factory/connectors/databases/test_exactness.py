"""What a database or format would round, cut or guess arrives whole, or is refused."""

import re

import pytest

from factory.catalog.bindings import bind
from tests.support.ends import COARSE
from tests.support.lake import failed, table, text


@pytest.mark.parametrize(
    ("origin", "declared", "value", "target"),
    [
        *(("sandbox", "datetime2", "2027-01-01 00:00:00.1234567", each) for each in COARSE),
        *(
            ("postgres", "numeric", f"0.{'3' * 20}", each)
            for each in ("parquet", "avro", "orc", "delta")
        ),
        ("postgres", "numeric", "1e40", "mysql"),
        ("postgres", "numeric", "NaN", "sandbox"),
        ("postgres", "numeric(9,2)", "NaN", "parquet"),
        ("postgres", "float8", "NaN", "sandbox"),
        ("postgres", "float8", "Infinity", "mysql"),
        ("mysql", "time", "-838:59:59", "postgres"),
        ("mysql", "boolean", 5, "parquet"),
        ("sandbox", "int", 1.5, "parquet"),
        ("sandbox", "datetime2", "1969-12-31 23:59:59.5", "orc"),
    ],
)
def test_what_the_sink_cannot_hold_is_refused_in_every_run(
    lake, end, origin, declared, value, target
):
    source, sink = end(origin, "a"), end(target, "b")
    source.create("t", {"v": declared}, [])
    lake.copy(source.dataset("t"), sink.dataset("t"), sink=sink.sink)
    source.execute("INSERT INTO t VALUES (?)", [value])
    for name in ("t", "new"):
        attempt = lake.attempt_copy(source.dataset("t"), sink.dataset(name), sink=sink.sink)
        assert re.search("[Cc]olumn .*v", failed(attempt))
        assert attempt.error["failureType"] == "UserError"
    assert sink.read("t")[1] == []


@pytest.mark.parametrize(
    ("origin", "declared", "value"),
    [
        ("postgres", "numeric", f"{'1' * 60}.{'2' * 60}"),
        ("postgres", "numeric", "NaN"),
        ("postgres", "numeric(50,20)", f"{'1' * 30}.{'2' * 20}"),
        ("postgres", "numeric(2,-3)", "12000"),
        ("postgres", "float8", "-Infinity"),
        ("postgres", "money", "-92233720368547758.08"),
        ("postgres", "interval", "1 year 2 mons 00:00:00.000001"),
        ("postgres", "timetz", "10:00:00+05:30"),
        ("postgres", "jsonb", '{"a": 1.12345678901234567890}'),
        ("postgres", "int4range", "[1,5)"),
        ("postgres", "numeric[]", "{1.50,NULL}"),
        ("mysql", "time(6)", "-838:59:58.000001"),
        ("mysql", "decimal(65,30)", f"{'1' * 35}.{'2' * 30}"),
        ("mysql", "bit(64)", 2**64 - 1),
        ("mysql", "year", 2027),
    ],
)
def test_a_databases_own_types_copy_into_the_same(lake, end, origin, declared, value):
    both = end(origin, "a")
    both.create("one", {"v": declared}, [[value]])
    both.create("two", {"v": declared}, [])
    lake.copy(both.dataset("one"), both.dataset("two"))
    assert repr(both.execute("SELECT v FROM two")) == repr(both.execute("SELECT v FROM one"))


@pytest.mark.servers
def test_mysqls_floats_keep_their_digits_and_a_query_its_order(lake, end):
    source = end("mysql", "a")
    source.create("t", {"id": "int", "v": "float"}, [[1, 1.2345678], [2, 16777215]])
    rows = lake.lookup(source.dataset("t"), query="SELECT v FROM t ORDER BY id DESC; ")
    assert rows == [{"v": 16777215}, {"v": 1.2345678}]
    attempt = lake.run("Lookup", source.dataset("t"), source={"query": "DO 1; SELECT v FROM t"})
    assert "select the column as v + 0e0" in failed(attempt)


@pytest.mark.parametrize("origin", ["postgres", "mysql"])
def test_the_isolation_level_is_applied(lake, end, origin):
    query = {
        "postgres": "SELECT upper(current_setting('transaction_isolation')) AS v",
        "mysql": "SELECT @@tx_isolation AS v",
    }[origin]
    subject = end(origin, "a").dataset("t")
    assert lake.lookup(subject, query=query, isolationLevel="Serializable") == [
        {"v": "SERIALIZABLE"}
    ]


@pytest.mark.servers
def test_a_name_in_another_database_is_not_taken_for_this_ones(lake, end):
    source = end("postgres", "a")
    source.create("t", {"v": "int"}, [[1]])
    assert lake.lookup(source.dataset(f"{source.database}.public.t")) == [{"v": 1}]
    assert "in the database 'other'" in failed(lake.run("Lookup", source.dataset("other.public.t")))


@pytest.mark.parametrize(
    ("target", "declared", "value"),
    [
        ("mysql", "float(5,1)", "1.25"),
        ("mysql", "datetime", "2027-01-01 10:00:00.5"),
        ("postgres", "numeric(5,-2)", "12345"),
        ("postgres", "timestamp(3)", "2027-01-01 10:00:00.1234"),
        ("postgres", "float8", "12345678901234567890.12"),
    ],
)
def test_without_truncation_a_column_rounds_nothing(lake, end, target, declared, value):
    (sink := end(target, "b")).create("t", {"v": declared}, [])
    lake.write("in/a.csv", f"v\n{value}\n")
    strict = {"typeConversionSettings": {"allowDataTruncation": False}}
    attempt = lake.attempt_copy(text("in/a.csv"), sink.dataset("t"), translator=strict)
    assert "allowDataTruncation is false" in failed(attempt)
    lake.copy(text("in/a.csv"), sink.dataset("t"))


@pytest.mark.parametrize(
    ("target", "declared", "value"),
    [
        ("postgres", "birthday", "01/02/2027"),
        ("postgres", "date[]", "{01/02/2027}"),
        ("mysql", "enum('a','b')", "2"),
    ],
)
def test_the_database_is_not_left_to_guess(lake, end, target, declared, value):
    sink = end(target, "b")
    if target == "postgres":
        sink.execute("CREATE DOMAIN birthday AS date")
    sink.create("t", {"v": declared}, [])
    lake.write("in/a.csv", f"v\n{value}\n")
    assert "line 2" in failed(lake.attempt_copy(text("in/a.csv"), sink.dataset("t")))


@pytest.mark.parametrize(
    ("target", "declared", "keys"),
    [
        ("mysql", "varchar(9)", ("ann", "Ann")),
        ("sandbox", "text COLLATE NOCASE", ("ann", "Ann")),
        ("postgres", "timestamp(0)", ("2027-01-01 10:00:00.1", "2027-01-01 10:00:00.2")),
    ],
)
def test_of_keys_that_the_database_takes_for_one_the_last_wins(lake, end, target, declared, keys):
    (sink := end(target, "b")).create("t", {"k": declared, "v": "int"}, [])
    lake.write("in/a.csv", "k,v\n{},1\n{},2\n".format(*keys))
    for _ in range(2):
        upsert = {"writeBehavior": "upsert", "upsertSettings": {"keys": ["k"]}}
        lake.copy(text("in/a.csv"), sink.dataset("t"), sink=upsert)
        assert sink.execute("SELECT v FROM t") == [(2,)]


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_live_binding_stands_in_for_one_database_only(request, live, target):
    url = "sqlite:///shop.db"
    if target == "postgres":
        server = request.getfixturevalue("postgres_server")
        url = server.url(server.new_database())
    live.service("warehouse", "SqlServer", connectionString="Server=s;Initial Catalog=Shop")
    bind(live.factory, "warehouse", url)
    live.script(
        "CREATE TABLE t (v int) INSERT shop.dbo.t VALUES (1)\nGO\nCREATE PROC p AS SELECT 1"
    )
    assert live.lookup(table("[Shop].[dbo].[t]")) == [{"v": 1}]
    for source in (
        {},
        {"query": "SELECT * FROM Staging.dbo.t"},
        {"sqlReaderStoredProcedureName": "Staging.dbo.p"},
    ):
        attempt = live.run("Lookup", table("Staging.dbo.t"), source=source)
        assert "in the database 'Staging'" in failed(attempt)
