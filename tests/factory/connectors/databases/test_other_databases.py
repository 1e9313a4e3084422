"""The shared SQLAlchemy path. No Oracle or Snowflake takes part."""

from decimal import Decimal

import pytest
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from factory.catalog import readiness
from factory.catalog.bindings import bind
from factory.connectors.databases.addresses import url_of
from factory.connectors.databases.backends import oracle, snowflake
from factory.connectors.resolve import LinkedService, Resolver
from tests.support.build import reference
from tests.support.lake import dataset, failed, succeeded, table, text, typed

# A dialect that Headrace has no backend for, in front of a real server.
Foreign = PGDialect_psycopg
registry.register("foreign", __name__, "Foreign")


@pytest.fixture
def other(live, postgres_server):
    name = postgres_server.new_database()
    live.service("warehouse", "Oracle")
    bind(live.factory, "warehouse", postgres_server.url(name).replace("postgresql", "foreign"))
    return lambda sql: postgres_server.execute(sql, database=name)


def test_a_table_is_made_filled_and_read(live, other):
    live.write("in/a.csv", "id,Net: 5%,at,data\n1,19.99,2027-01-01 10:00:00.123456,AP8=\n2,,,\n")
    cents = {"type": "Decimal", "precision": 9, "scale": 2}
    mapping = typed(**{"id": "Int32", "Net: 5%": cents, "at": "DateTime", "data": "Byte[]"})
    sink = {"tableOption": "autoCreate"}
    live.copy(text("in/a.csv"), table("Sales"), sink=sink, translator=mapping)
    assert other('SELECT "Net: 5%" FROM "Sales"') == [(Decimal("19.99"),), (None,)]
    first = {"id": 1, "Net: 5%": 19.99, "at": "2027-01-01T10:00:00.123456Z", "data": "AP8="}
    assert succeeded(live.run("Lookup", table("sales")))["firstRow"] == first
    assert live.lookup(table("sales"), oracleReaderQuery='SELECT * FROM "Sales" WHERE id = 1;') == [
        first
    ]
    other('DELETE FROM "Sales"')
    live.copy(table("Sales"), dataset("Parquet", "out/a.parquet"))
    assert live.parquet("out/a.parquet", "typeof(first(COLUMNS(*)))") == [
        ("INTEGER", "DECIMAL(9,2)", "TIMESTAMP", "BLOB")
    ]


@pytest.mark.parametrize("value", ["interval '1 month'", "'[1.5]'::jsonb"])
def test_what_a_driver_has_parsed_in_its_own_way_is_refused(live, other, value):
    attempt = live.run("Lookup", table("t"), source={"query": f"SELECT {value} AS v"})
    assert attempt.error["errorCode"] == "SqlValueWouldBeCut"


def test_a_refused_row_undoes_the_script_and_the_load(live, other):
    blocks = [{"text": "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (7);"}]
    succeeded(
        live.run(
            "Script", linkedServiceName=reference("LinkedService", "warehouse"), scripts=blocks
        )
    )
    live.write("in/a.csv", "id\n1\n1\n")
    ends = text("in/a.csv"), table("t")
    assert "refused a row" in failed(
        live.attempt_copy(*ends, sink={"preCopyScript": "DELETE FROM t"})
    )
    assert "cannot upsert" in failed(live.attempt_copy(*ends, sink={"writeBehavior": "upsert"}))
    assert "cannot upsert" in readiness.report(live.factory, "main").missing[0].reason
    assert other("SELECT * FROM t") == [(7,)]
    live.write("in/a.csv", "id\n1\n")
    live.copy(*ends, sink={"preCopyScript": "DELETE FROM t"})
    assert other("SELECT * FROM t") == [(1,)]


def test_a_driver_that_describes_no_types(live, tmp_path):
    registry.register("untyped", "sqlalchemy.dialects.sqlite.pysqlite", "SQLiteDialect_pysqlite")
    bind(live.factory, "warehouse", f"untyped:///{tmp_path}/a.db")
    live.write("in/a.csv", "id,v,day\n1,19.99,2027-01-02\n")
    mapping = typed(id="Int32", v={"type": "Decimal", "precision": 9, "scale": 2}, day="Date")
    live.copy(text("in/a.csv"), table("t"), sink={"tableOption": "autoCreate"}, translator=mapping)
    assert live.lookup(table("t")) == [{"id": 1, "v": 19.99, "day": "2027-01-02T00:00:00Z"}]
    assert live.lookup(table("t"), query="SELECT id + 1 AS n FROM t") == [{"n": 2}]


def test_a_dialect_that_is_not_installed_is_named(live):
    bind(live.factory, "warehouse", "nosuch://me@127.0.0.1/db")
    assert "For nosuch://, this is lacking" in failed(live.run("Lookup", table("t")))


@pytest.mark.parametrize(
    ("dialect", "properties", "expected"),
    [
        (
            "oracle",
            {"connectionString": "host=h;port=1522;serviceName=s;user id=me"},
            "me:***@h:1522?service_name=s",
        ),
        ("oracle", {"connectionString": "Host=h;Sid=xe;User Id=me"}, "me:***@h/xe"),
        ("oracle", {"server": "h:1521/s", "username": "me"}, "me:***@h:1521?service_name=s"),
        (
            "snowflake",
            {"accountIdentifier": "org-a", "user": "me", "database": "d", "warehouse": "w"},
            "me:***@org-a/d?warehouse=w",
        ),
        (
            "snowflake",
            {
                "connectionString": "jdbc:snowflake://a.eu.snowflakecomputing.com/?user=me&db=d&role=r"
            },
            "me:***@a.eu/d?role=r",
        ),
    ],
)
def test_addresses(dialect, properties, expected):
    service = LinkedService("db", dialect, properties | {"password": "p"}, Resolver(None))
    assert str(url_of(service, dialect)) == f"{dialect}://{expected}"


def test_oracles_real_driver_is_given_the_address(live, closed_port):
    live.service(
        "warehouse",
        "Oracle",
        server=f"127.0.0.1:{closed_port}/s",
        username="me",
        password="pass-word",
    )
    assert "DPY-6005" in failed(live.run("Lookup", table("t")))


def test_types_come_from_a_results_description():
    import oracledb

    assert oracle.described_type(oracledb.DB_TYPE_NUMBER.name, 9, 2) == "DECIMAL(9,2)"
    assert oracle.described_type(oracledb.DB_TYPE_NUMBER.name, 0, -127) == "DECIMAL"
    assert oracle.described_type(oracledb.DB_TYPE_DATE.name, None, None) == "TIMESTAMP"
    assert oracle.described_type(oracledb.DB_TYPE_TIMESTAMP.name, 0, 9) in oracle.Oracle.cut_types
    assert (
        oracle.described_type(oracledb.DB_TYPE_TIMESTAMP_TZ.name, 0, 6) in oracle.Oracle.cut_types
    )
    assert snowflake.described_type(0, 38, 2) == "DECIMAL(38,2)"
    assert [snowflake.described_type(8, 0, scale) for scale in (3, 9)] == ["TIMESTAMP", "DATETIME2"]
