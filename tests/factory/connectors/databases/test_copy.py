"""Tables as the sources and sinks of Copy, Lookup and GetMetadata."""

import pytest
from django.conf import settings

from tests.support.build import define, reference


class Files:
    """CSV files in a folder, and copies between them and a database's tables."""

    def __init__(self, database):
        self.database, factory = database, database.factory
        self.folder = settings.STORAGE_ROOT / factory.name / "files"
        self.folder.mkdir(parents=True)
        define(
            factory,
            "linkedService",
            "files",
            type="FileServer",
            typeProperties={"host": str(self.folder)},
        )
        define(
            factory,
            "dataset",
            "csv",
            type="DelimitedText",
            linkedServiceName=reference("LinkedService", "files"),
            typeProperties={
                "location": {"type": "FileServerLocation", "fileName": "rows.csv"},
                "firstRowAsHeader": True,
                "escapeChar": '"',
            },
        )

    def load(self, text, copy=None, **sink):
        (self.folder / "rows.csv").write_text(text)
        return self.database.attempt(
            "Copy",
            inputs=[reference("Dataset", "csv")],
            outputs=[self.database.table()],
            source={"type": "DelimitedTextSource"},
            sink={"type": "AzureSqlSink", **sink},
            **(copy or {}),
        )

    def loaded(self, text, copy=None, **sink):
        attempt = self.load(text, copy, **sink)
        assert attempt.status == "Succeeded", attempt.error
        return attempt.output


@pytest.fixture
def files(database):
    return Files(database)


def lookup(database, table="sales", **source):
    attempt = database.attempt(
        "Lookup", dataset=database.table(table), source=source, firstRowOnly=False
    )
    assert attempt.status == "Succeeded", attempt.error
    return attempt.output["value"]


def test_text_stays_exactly_what_it_was(database, files):
    output = files.loaded(
        'Zip Code,100%,note\n007,12345678901234567890123,"é ""q"" \\N\n\\.\n😀"\n,"",\\\n',
        tableOption="autoCreate",
    )
    assert output["rowsCopied"] == 2
    assert lookup(database) == [
        {"Zip Code": "007", "100%": "12345678901234567890123", "note": 'é "q" \\N\n\\.\n😀'},
        {"Zip Code": None, "100%": "", "note": "\\"},
    ]


def test_a_value_cannot_end_the_data(database, files):
    files.loaded('only\n\\.\n""\nlast\n', tableOption="autoCreate")
    assert lookup(database) == [{"only": "\\."}, {"only": ""}, {"only": "last"}]


def test_every_type_survives_a_copy_between_tables(database):
    database.run(
        "CREATE TABLE source (a bigint, b decimal(38,10), c float, d bit, e date, f datetime2, "
        "g time, h varbinary(max), i nvarchar(9), j money, k datetimeoffset)",
        "INSERT source VALUES (9007199254740993, 1234567890123456789012345678.0123456789, 0.1, 1, "
        "'2027-06-01', '2027-06-01 13:14:15.123456', '13:14:15', 0x00FF, '007', 0.0001, "
        "'2027-06-01T12:00:00+02:00') INSERT source (a) VALUES (NULL)",
    )
    attempt = database.attempt(
        "Copy",
        inputs=[database.table("source")],
        outputs=[database.table("copied", schema="stage")],
        source={"type": "AzureSqlSource"},
        sink={"type": "AzureSqlSink", "tableOption": "autoCreate"},
    )
    assert attempt.status == "Succeeded", attempt.error
    is_translated = database.kind in ("postgres", "mysql")  # whose types have no offset
    assert database.rows("SELECT * FROM stage.copied ORDER BY a DESC") == [
        (
            *(9007199254740993, "1234567890123456789012345678.0123456789", 0.1, True),
            *("2027-06-01T00:00:00Z", "2027-06-01T13:14:15.123456Z", "13:14:15", "AP8=", "007"),
            *(0.0001, "2027-06-01T10:00:00Z" if is_translated else "2027-06-01T12:00:00+02:00"),
        ),
        (None,) * 11,
    ]


def test_a_table_can_replace_itself(database):
    database.run("CREATE TABLE sales (a int) INSERT sales VALUES (1), (2)")
    attempt = database.attempt(
        "Copy",
        inputs=[database.table()],
        outputs=[database.table()],
        source={"sqlReaderQuery": "SELECT a * 10 AS a FROM sales"},
        sink={"preCopyScript": "TRUNCATE TABLE sales"},
    )
    assert attempt.status == "Succeeded", attempt.error
    assert database.rows("SELECT a FROM sales ORDER BY a") == [(10,), (20,)]


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ("abc,1", ["line 3002", "id", "abc"]),
        ("5,1", ["line 3002", "refused"]),
        ("0,x", ["line 3002", "units"]),
    ],
)
def test_a_bad_row_is_named_and_the_table_stays_as_it_was(database, files, bad, said):
    database.run(
        "CREATE TABLE sales (id int PRIMARY KEY, units decimal(5,1)) INSERT sales VALUES (-1, 0)"
    )
    good = "".join(f"{n},1\n" for n in range(1, 3001))
    attempt = files.load(f"id,units\n{good}{bad}\n", preCopyScript="TRUNCATE TABLE dbo.sales")
    assert attempt.status == "Failed"
    for part in ["rows.csv", *said]:
        assert part in attempt.error["message"]
    assert database.rows("SELECT id FROM sales") == [(-1,)]


def test_rows_that_the_database_refuses_can_be_skipped(database, files):
    database.run("CREATE TABLE sales (id int PRIMARY KEY, units int CHECK (units > 0))")
    output = files.loaded(
        "id,units\n1,1\n1,2\nabc,1\n2,0\n3,3\n", {"enableSkipIncompatibleRow": True}
    )
    assert (output["rowsRead"], output["rowsCopied"], output["rowsSkipped"]) == (5, 2, 3)
    assert database.rows("SELECT * FROM sales ORDER BY id") == [(1, 1), (3, 3)]


@pytest.mark.parametrize(
    ("key", "upsert"), [("varchar(9) PRIMARY KEY", {}), ("nvarchar(max)", {"keys": ["ID"]})]
)
def test_upsert_changes_only_the_copied_columns_and_the_last_row_wins(database, files, key, upsert):
    database.run(
        f"CREATE TABLE sales (id {key}, units int, note varchar(9)) "
        "INSERT sales VALUES ('a', 1, 'kept'), ('b', 2, 'kept')"
    )
    output = files.loaded(
        "id,units\na,5\nc,6\na,7\nc,8\n", writeBehavior="upsert", upsertSettings=upsert
    )
    assert output["rowsCopied"] == 4
    assert database.rows("SELECT * FROM sales ORDER BY id") == [
        ("a", 7, "kept"),
        ("b", 2, "kept"),
        ("c", 8, None),
    ]


def test_upsert_can_skip_rows(database, files):
    database.run(
        "CREATE TABLE sales (id int PRIMARY KEY, units int CHECK (units > 0)) "
        "INSERT sales VALUES (1, 1)"
    )
    files.loaded(
        "id,units\n1,2\n2,0\n3,1\n3,4\n",
        {"enableSkipIncompatibleRow": True},
        writeBehavior="upsert",
    )
    assert database.rows("SELECT * FROM sales ORDER BY id") == [(1, 2), (3, 4)]


def test_upsert_needs_a_key(database, files):
    database.run("CREATE TABLE sales (id int)")
    assert "needs keys" in files.load("id\n1\n", writeBehavior="upsert").error["message"]


def test_a_missing_table_suggests_auto_create(files):
    assert "autoCreate" in files.load("id\n1\n").error["message"]


def test_the_pre_copy_script_runs_before_auto_create(database, files):
    for text in ("old\n1\n", "new\n2\n"):
        files.loaded(text, preCopyScript="drop table if exists dbo.sales", tableOption="autoCreate")
    assert lookup(database) == [{"new": "2"}]


def test_a_procedure_can_take_the_rows(database, files):
    database.run(
        "CREATE TABLE totals (label varchar(9), units int) CREATE TYPE Lines AS TABLE (units int)",
        "CREATE PROC dbo.add_up @lines Lines READONLY, @label varchar(9) AS "
        "INSERT totals SELECT @label, SUM(CAST(units AS int)) FROM @lines",
    )
    files.loaded(
        "units\n1\n2\n",
        sqlWriterStoredProcedureName="[dbo].[add_up]",
        storedProcedureTableTypeParameterName="lines",
        storedProcedureParameters={"label": {"value": "june"}},
    )
    assert database.rows("SELECT * FROM totals") == [("june", 3)]


def test_lookup_reads_queries_and_procedures(database):
    database.run(
        "CREATE TABLE sales (id int, amount decimal(9,2), at datetime) "
        "INSERT sales VALUES (1, 1.5, '2027-06-01 13:00'), (2, 2.25, NULL)",
        "CREATE PROCEDURE above (@least int) AS BEGIN SELECT id FROM sales WHERE id > @least END",
    )
    assert lookup(
        database,
        sqlReaderQuery="SELECT SUM(amount) AS Total, MAX(at) Latest, COUNT(*) n FROM sales",
    ) == [{"Total": 3.75, "Latest": "2027-06-01T13:00:00Z", "n": 2}]
    assert lookup(database, sqlReaderQuery="SELECT * FROM sales WHERE id = 9") == []
    assert lookup(
        database,
        sqlReaderStoredProcedureName="[dbo].[above]",
        storedProcedureParameters={"least": {"type": "Int32", "value": "1"}},
    ) == [{"id": 2}]


def test_lookup_gives_a_table_of_over_5000_rows_whole(sandbox):
    counting = "WITH n AS (SELECT value AS i FROM GENERATE_SERIES(1, 6000))"
    sandbox.run("CREATE TABLE sales (i int)", f"{counting} INSERT sales SELECT i FROM n")
    assert lookup(sandbox) == [{"i": n + 1} for n in range(6000)]


def test_get_metadata(database):
    database.run("CREATE TABLE sales (id int, store nvarchar(9), amount decimal(9,2))")
    fields = ["exists", "columnCount", "structure"]
    output = database.attempt("GetMetadata", dataset=database.table(), fieldList=fields).output
    assert (output["exists"], output["columnCount"]) == (True, 3)
    assert [column["type"] for column in output["structure"]] == ["Int32", "String", "Decimal"]
    absent = database.attempt("GetMetadata", dataset=database.table("absent"), fieldList=fields)
    assert absent.output["exists"] is False


def test_postgres_own_types_go_in_and_come_out(postgres):
    postgres.run(
        "CREATE TYPE mood AS ENUM ('good'); CREATE TABLE sales "
        "(n numeric, doc jsonb, tags int[], m mood, span interval, id uuid, f float8)"
    )
    digits, guid = "1" * 45 + ".5", "0e984725-c51c-4bf4-9960-e1c80e27aba0"
    files = Files(postgres)
    files.loaded(
        f'n,doc,tags,m,span,id,f\n{digits},"{{""a"": 1}}","{{1,2}}",good,2 days,{guid},1e-7\n'
    )
    assert lookup(postgres) == [
        {
            "n": digits,
            "doc": '{"a": 1}',
            "tags": "{1,2}",
            "m": "good",
            "span": "2 days",
            "id": guid,
            "f": 1e-7,
        }
    ]
    message = files.load("n,m\n1,good\n2,bad\n").error["message"]
    assert "line 3" in message
    assert "Column 'm'" in message


def test_mysql_truncate_is_undone_with_the_copy(mysql):
    mysql.run("CREATE TABLE sales (id int PRIMARY KEY, flag bit); INSERT INTO sales VALUES (9, 1)")
    assert Files(mysql).load("id\n1\n1\n", preCopyScript="TRUNCATE TABLE sales").status == "Failed"
    assert lookup(mysql) == [{"id": 9, "flag": True}]


def test_a_sandbox_makes_a_missing_table_from_its_datasets_schema(sandbox):
    files = Files(sandbox)
    price = {"name": "price", "type": "decimal", "precision": 9, "scale": 2}
    define(
        sandbox.factory,
        "dataset",
        "declared",
        type="AzureSqlTable",
        linkedServiceName=reference("LinkedService", "db"),
        typeProperties={"schema": "dbo", "table": "sales"},
        schema=[{"name": "id", "type": "int"}, {"name": "code", "type": "varchar"}, price],
    )
    (files.folder / "rows.csv").write_text("id,code,price\n007,007,1.256\n")

    def copy():
        attempt = sandbox.attempt(
            "Copy",
            inputs=[reference("Dataset", "csv")],
            outputs=[reference("Dataset", "declared")],
            source={"type": "DelimitedTextSource"},
            sink={"type": "AzureSqlSink"},
        )
        assert attempt.status == "Succeeded", attempt.error
        return " ".join(attempt.warnings or [])

    assert "created from the schema in the dataset 'declared'" in copy()
    assert "created" not in copy()
    assert lookup(sandbox) == [{"id": 7, "code": "007", "price": 1.26}] * 2
