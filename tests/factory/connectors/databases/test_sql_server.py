"""The real driver, against a server that answers as scripted. No SQL Server takes part."""

import json
from decimal import Decimal

import pytest

from factory.catalog.bindings import bind
from tests.support import tds
from tests.support.build import reference
from tests.support.lake import dataset, failed, succeeded, table, text
from tests.support.stores import self_signed
from tests.support.tds import Count, Message, Rows, described, error

DESCRIBE = "sp_describe_first_result_set"
PASSWORD = "a;pass}word"


@pytest.fixture
def server(live, odbc):
    with tds.running() as server:
        point(live, server)
        yield server


def point(live, server, type="SqlServer", **changes):
    given = {"server": f"127.0.0.1,{server.port}", "database": "shop", "encrypt": "optional"}
    given |= {"userName": "loader", "password": {"type": "SecureString", "value": PASSWORD}}
    live.service("warehouse", type, **given | changes)


def script(live, sql, type="Query", **block):
    service = reference("LinkedService", "warehouse")
    return live.run(
        "Script", linkedServiceName=service, scripts=[{"type": type, "text": sql, **block}]
    )


def copy_out(live, sink, **source):
    return live.attempt_copy(table("orders"), sink, source=source)


def copy_in(live, csv, name="orders", **sink):
    live.write("in/a.csv", csv)
    return live.attempt_copy(text("in/a.csv"), table(name), sink=sink)


def words(server):
    return [
        " ".join(sql.split()[:2])
        for sql, _ in server.sent("^(?!SELECT (OBJ|SCH|c.name)|DECLARE @sql)")
    ]


class TestConnecting:
    def test_what_the_definition_says_reaches_the_server(self, live, server):
        point(
            live, server, applicationIntent="ReadOnly", multiSubnetFailover=True, connectTimeout=5
        )
        succeeded(script(live, "PRINT 1"))
        given = {"user": "loader", "password": PASSWORD, "database": "shop", "token": ""}
        assert server.logins == [given | {"read_only": True}]

    def test_without_a_database_the_logins_own_is_used(self, live, server):
        bind(live.factory, "warehouse", f"mssql://me:pw@127.0.0.1:{server.port}?Encrypt=no")
        succeeded(script(live, "PRINT 1"))
        assert server.logins[0]["database"] == ""

    def test_a_setting_that_the_driver_lacks_is_no_crash(self, live, server):
        bind(live.factory, "warehouse", f"mssql://me:pw@127.0.0.1:{server.port}?Colour=red")
        assert script(live, "PRINT 1").error["errorCode"] == "SqlFailedToConnect"

    def test_a_servers_own_certificate_needs_trust(self, live, server, tmp_path):
        with tds.running(self_signed(tmp_path / "server.pem")) as own:
            written = f"Data Source=127.0.0.1,{own.port};User ID=me;Password=a-password"
            live.service("warehouse", "SqlServer", connectionString=written)
            assert "set TrustServerCertificate=True" in failed(script(live, "PRINT 1"))
            assert own.logins == []
            written += ";TrustServerCertificate=True"
            live.service("warehouse", "SqlServer", connectionString=written)
            succeeded(script(live, "PRINT 1"))


class TestReading:
    TYPES = {
        "tiny": ("tinyint", 255, "UTINYINT"),
        "small": ("smallint", -32768, "SMALLINT"),
        "whole": ("int", -(2**31), "INTEGER"),
        "big": ("bigint", 2**63 - 1, "BIGINT"),
        "amount": ("decimal(18,2)", "12.50", "DECIMAL(18,2)"),
        "huge": ("decimal(38,10)", f"-{'9' * 28}.{'9' * 10}", "DECIMAL(38,10)"),
        "single": ("real", 0.5, "FLOAT"),
        "double": ("float", 0.1 + 0.2, "DOUBLE"),
        "flag": ("bit", True, "BOOLEAN"),
        "day": ("date", "0001-01-01", "DATE"),
        "clock": ("time(3)", "23:59:59.999", "TIME"),
        "moment": ("datetime2(6)", "9999-12-31 23:59:59.999999", "TIMESTAMP"),
        "id": ("uniqueidentifier", "0f8fad5b-d9cb-469f-a165-70867728950e", "UUID"),
        "name": ("nvarchar(20)", "Łódź 東京", "VARCHAR"),
    }

    @pytest.mark.parametrize("batch", ["values", "nulls", "none"])
    def test_a_querys_types_are_the_declared_ones(self, live, server, batch):
        declared, values, expected = zip(*self.TYPES.values(), strict=True)
        rows = {"values": [values], "nulls": [[None] * len(values)], "none": []}[batch]
        server.on("^SELECT 1", Rows(dict(zip(self.TYPES, declared, strict=True)), rows))
        succeeded(copy_out(live, dataset("Parquet", "out/a.parquet"), sqlReaderQuery="SELECT 1"))
        assert live.parquet("out/a.parquet", "typeof(first(COLUMNS(*)))") == [expected]
        spelled = [
            tuple(x if x is None else str(x).replace("True", "true") for x in r) for r in rows
        ]
        assert live.parquet("out/a.parquet", "COLUMNS(*)::VARCHAR") == spelled

    def test_an_offset_survives(self, live, server):
        server.on("^SELECT 1", Rows({"at": "datetimeoffset(3)"}, [["2027-01-01 00:30:00.5+02:00"]]))
        at = [{"at": "2027-01-01T00:30:00.5+02:00"}]
        assert live.lookup(table("orders"), sqlReaderQuery="SELECT 1") == at
        assert succeeded(script(live, "SELECT 1"))["resultSets"][0]["rows"] == at

    @pytest.mark.parametrize("way", ["table", "query", "procedure"])
    def test_all_seven_digits_are_asked_for_as_text(self, live, server, way):
        columns = {"id": "int", "at": "datetime2(7)", "zoned": "datetimeoffset(7)", "t": "time(7)"}
        row = [
            1,
            "2027-01-01 00:30:00.1234567",
            "2027-01-01 00:30:00.0000001 -05:30",
            "06:00:00.7654321",
        ]
        server.on(DESCRIBE, described(columns))
        server.table("[orders]", columns)
        spelled = Rows(dict.fromkeys(columns, "nvarchar(40)") | {"id": "int"}, [row])
        server.on(r"^SELECT \[id\], CONVERT\(NVARCHAR\(40\), \[at\], 121\)", spelled)
        server.on(r"EXEC sp_executesql .* SETS \(\(\[id\] int, \[at\] NVARCHAR\(40\), ", spelled)
        source = {
            "table": {},
            "query": {"sqlReaderQuery": "SELECT * FROM orders"},
            "procedure": {
                "sqlReaderStoredProcedureName": "dbo.since",
                "storedProcedureParameters": {"at": {"type": "DateTime", "value": f"{row[1]}Z"}},
            },
        }[way]
        succeeded(copy_out(live, dataset("Json", "out/a.json"), **source))
        assert list(json.loads(live.read("out/a.json")).values()) == [
            1,
            "2027-01-01T00:30:00.1234567",
            "2027-01-01T00:30:00.0000001-05:30",
            "06:00:00.7654321",
        ]
        if way == "procedure":
            [(_, given)] = server.sent("sp_executesql")
            assert given == ["EXEC [dbo].[since] @at = @at", "@at DATETIME2", row[1]]

    @pytest.mark.parametrize("declared", ["datetime2(7)", "datetimeoffset(7)", "time(7)"])
    def test_a_seventh_digit_that_cannot_be_asked_for_is_not_cut(self, live, server, declared):
        server.on("^EXEC p", Rows({"at": declared}))
        server.on(DESCRIBE, error("It uses a temp table.", 11526))
        message = failed(copy_out(live, text("out/a.csv"), sqlReaderQuery="EXEC p"))
        assert "select the column as CONVERT(NVARCHAR(40), at, 121)" in message
        succeeded(script(live, "EXEC p", "NonQuery"))

    def test_the_isolation_level_is_set_first(self, live, server):
        server.on("^SELECT 1", Rows({"a": "int"}))
        live.lookup(table("orders"), sqlReaderQuery="SELECT 1", isolationLevel="ReadUncommitted")
        assert server.sent()[0][0] == "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"

    def test_an_error_after_the_first_rows_fails_the_copy(self, live, server):
        server.on("^SELECT 1", Rows({"a": "int"}, [[1]]), error("Divide by zero.", 8134))
        assert "Divide by zero" in failed(
            copy_out(live, text("out/a.csv"), sqlReaderQuery="SELECT 1")
        )
        assert live.files("out") == []

    def test_a_table_in_another_database_or_behind_a_synonym(self, live, server):
        server.table("[Staging].[dbo].[orders]", {"a": "int"})
        server.on(
            r"^SELECT .*\[a\] FROM \[Staging\]\.\[dbo\]\.\[orders\]", Rows({"a": "int"}, [[7]])
        )
        assert live.lookup(table("Staging.dbo.orders")) == [{"a": 7}]
        assert "There is no table" in failed(live.run("Lookup", table("dbo.orders")))


class TestScripts:
    def test_prints_and_counts(self, live, server):
        server.on(
            "^UPDATE",
            Message("first"),
            Count(1),
            Message("[second]"),
            Count(5),
            Count(7),
            Message("last"),
        )
        output = succeeded(script(live, "UPDATE t SET a = 1", "NonQuery"))
        assert (output["outputLogs"], output["recordsAffected"]) == ("first\n[second]\nlast", 13)

    def test_parameters_go_in_and_come_out(self, live, server):
        server.on(
            "^DECLARE @price", Rows({"@at": "nvarchar(40)"}, [["2027-01-01 00:30:00.1234567"]])
        )
        parameters = [
            {"name": "price", "type": "Decimal", "value": "0.1234567890123456789012"},
            {"name": "at", "type": "Datetime", "direction": "Output"},
        ]
        output = succeeded(script(live, "SET @at = SYSDATETIME()", parameters=parameters))
        assert output["outputParameters"] == {"at": "2027-01-01T00:30:00.1234567Z"}
        [(sql, given)] = server.sent("^DECLARE @price")
        assert sql.startswith("DECLARE @price DECIMAL(38,22) = ?")
        assert given == [Decimal("0.1234567890123456789012"), None]

    def test_a_procedure_keeps_its_database(self, live, server):
        succeeded(
            live.run(
                "SqlServerStoredProcedure",
                linkedServiceName=reference("LinkedService", "warehouse"),
                storedProcedureName="[msdb].[dbo].[sp_start_job]",
                storedProcedureParameters={"job_name": {"value": "load"}, "step": {"value": None}},
            )
        )
        [(sql, given)] = server.sent()
        assert sql.endswith("EXEC [msdb].[dbo].[sp_start_job] @job_name = @job_name, @step = NULL")
        assert given == ["load"]


class TestWriting:
    def test_values_arrive_as_they_left(self, live, server):
        columns = {"id": "bigint", "name": "nvarchar(max)", "amount": "decimal(38,10)"}
        columns |= {"at": "datetime2(7)", "zoned": "datetimeoffset(7)", "data": "varbinary(max)"}
        server.table("[orders]", columns, identity="id")
        rows = [
            [
                2**63 - 1,
                "Łódź 東京",
                f"{'9' * 28}.0000000001",
                "0001-01-01 00:00:00.1234567",
                "2027-01-01 00:30:00 +02:00",
            ],
            [1, "a longer value, all in ASCII", "0.5000000000", None, None],
        ]
        lines = [
            ",".join(str(cell or "").join('""' if "," in str(cell) else ["", ""]) for cell in row)
            for row in rows
        ]
        succeeded(copy_in(live, f"{','.join(columns)}\n{lines[0]},AP8=\n{lines[1]},\n"))
        inserts = server.sent("^INSERT")
        assert [given for _, given in inserts] == [[*rows[0], b"\0\xff"], [*rows[1], None]]
        assert inserts[0][0].endswith(
            "SELECT ?, ?, ?, CONVERT(DATETIME2, ?), CONVERT(DATETIMEOFFSET, ?), "
            "CONVERT(VARBINARY(MAX), ?)"
        )
        assert words(server)[:3] == ["BEGIN TRANSACTION", "SET IDENTITY_INSERT", "SAVE TRANSACTION"]
        assert words(server)[-1] == "COMMIT"

    @pytest.mark.parametrize(
        ("declared", "kept", "rounded"),
        [("datetime", "23:59:59.997", "23:59:59.999"), ("smalldatetime", "10:01:00", "10:00:31")],
    )
    def test_without_truncation_the_older_times_round_nothing(
        self, live, server, declared, kept, rounded
    ):
        server.table("[orders]", {"at": declared})
        live.write("in/a.csv", f"at\n2027-01-01 {kept}\n2027-01-01 {rounded}\n")
        strict = {"typeConversionSettings": {"allowDataTruncation": False}}
        attempt = live.attempt_copy(text("in/a.csv"), table("orders"), translator=strict)
        assert "line 3, column 'at'" in failed(attempt)

    def test_no_rows_make_the_declared_table(self, live, server):
        server.on("^SELECT 1", Rows({"amount": "decimal(18,2)", "at": "datetimeoffset(3)"}))
        source, sink = {"sqlReaderQuery": "SELECT 1"}, {"tableOption": "autoCreate"}
        live.copy(table("orders"), table("stage.orders"), source=source, sink=sink)
        assert [sql for sql, _ in server.sent("^CREATE")] == [
            "CREATE SCHEMA [stage]",
            "CREATE TABLE [stage].[orders] ([amount] DECIMAL(18,2), [at] DATETIMEOFFSET)",
        ]

    @pytest.mark.parametrize(
        "statement", ["UPDATE t", r"INSERT INTO \[orders\]", r"INSERT INTO \[#"]
    )
    def test_an_error_that_follows_a_count_ends_an_upsert(self, live, server, statement):
        server.table("[orders]", {"id": "int", "data": "varbinary(9)"}, keys=["id"])
        server.on(f"^{statement}", Count(1), error("The trigger says no."))
        assert "trigger says no" in failed(copy_in(live, "id,data\n1,\n", writeBehavior="upsert"))
        assert words(server)[-1] == "ROLLBACK"
        assert "COMMIT" not in words(server)
        assert server.batches[0] == "BEGIN TRANSACTION"
        assert "INTO [#headrace_upsert]" in server.batches[1]
        assert server.sent(r"^INSERT INTO \[#")[0][0].endswith("CONVERT(VARBINARY(MAX), ?)")

    def test_a_row_that_is_refused_is_named(self, live, server):
        server.table("[orders]", {"id": "int"})
        server.on("^INSERT.* 2$", error("Violation of PRIMARY KEY constraint.", 2627))
        assert "line 3: the table [orders] refused" in failed(copy_in(live, "id\n1\n2\n3\n"))

    def test_a_procedure_gets_a_table_of_its_type(self, live, server):
        server.on(rf"{DESCRIBE}.* DECLARE @t \[dbo\]\.\[Orders\]", described({"number": "int"}))
        sink = {"sqlWriterStoredProcedureName": "keep", "sqlWriterTableType": "dbo.Orders"}
        succeeded(copy_in(live, "id\n1\n", storedProcedureTableTypeParameterName="rows", **sink))
        assert server.sent("^CREATE")[0][0] == "CREATE TABLE [#headrace_stage] ([number] INT)"
        assert server.sent("EXEC .keep")[0][0] == (
            "DECLARE @rows [dbo].[Orders]; INSERT INTO @rows SELECT * FROM [#headrace_stage]; "
            "EXEC [keep] @rows = @rows"
        )

    @pytest.mark.parametrize(
        ("sink", "expected"),
        [
            ({"preCopyScript": "DELETE orders"}, "BEGIN DELETE INSERT COMMIT"),
            ({"preCopyScript": "TRUNCATE TABLE orders"}, "TRUNCATE BEGIN INSERT COMMIT"),
            ({"writeBehavior": "upsert"}, "SELECT BEGIN INSERT SELECT UPDATE INSERT DELETE COMMIT"),
            ({"name": "new", "tableOption": "autoCreate"}, "CREATE BEGIN INSERT COMMIT"),
        ],
    )
    def test_synapse_gets_no_savepoint_and_no_definition_in_a_transaction(
        self, live, server, sink, expected
    ):
        point(live, server, "AzureSqlDW")
        server.table("[orders]", {"id": "int", "v": "int"}, keys=["id"])
        succeeded(copy_in(live, "id,v\n1,2\n", **sink))
        assert " ".join(each.split()[0] for each in words(server)) == expected
