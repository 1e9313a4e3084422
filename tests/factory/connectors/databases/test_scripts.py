"""The Script and stored procedure activities."""

import threading

import pytest
from django.db import connections

from factory.catalog import definitions
from factory.connectors.databases import scripts
from factory.connectors.databases.opening import connect
from factory.connectors.databases.session import ScriptOutput
from factory.connectors.resolve import Resolver
from tests.support.build import activity, define, pipeline, reference
from tests.support.engine import own, run_pipeline

NASTY = "x'); DROP TABLE t; -- \\' %s @a ?"


def call(database, name, **parameters):
    return database.attempt(
        "SqlServerStoredProcedure",
        linkedServiceName=reference("LinkedService", "db"),
        storedProcedureName=name,
        storedProcedureParameters=parameters,
    )


def test_the_output_has_data_factorys_shape(sandbox):
    output = sandbox.run("CREATE TABLE t (a int) INSERT t VALUES (1), (2)", "SELECT a, a, 3 FROM t")
    assert output == {
        "resultSetCount": 1,
        "recordsAffected": 2,
        "resultSets": [
            {"rowCount": 2, "rows": [{"a": n, "a1": n, "Column3": 3} for n in (1, 2)]},
        ],
        "outputParameters": {},
        "outputLogs": "",
        "outputLogsLocation": "",
        "outputTruncated": False,
    }


def test_blocks_before_an_error_stay_and_later_ones_do_not_run(database):
    attempt = database.script(
        "CREATE TABLE t (a int) INSERT t VALUES (1)", "SELECT * FROM absent", "DELETE t"
    )
    assert attempt.status == "Failed"
    assert database.rows("SELECT a FROM t") == [(1,)]


def test_parameters_stay_values_and_can_come_back(database):
    parameters = [
        {"name": "Text", "type": "String", "value": NASTY, "direction": "Input"},
        {"name": "n", "type": "Int32", "value": "4", "direction": "InputOutput"},
    ]
    output = database.run("SELECT @text AS said SET @n = @n * 2", parameters=parameters)
    assert output["resultSets"][0]["rows"] == [{"said": NASTY}]
    assert output["outputParameters"] == {"n": 8}


def test_rows_past_5000_are_given_with_a_warning(sandbox):
    counting = "SELECT value AS i FROM GENERATE_SERIES(1, 6000)"
    attempt = sandbox.script(counting)
    assert attempt.output["resultSets"][0]["rows"] == [{"i": n + 1} for n in range(6000)]
    assert not attempt.output["outputTruncated"]
    assert "Azure would stop at 5,000" in attempt.warnings[0]


def test_rows_that_do_not_fit_fail_without_being_read_to_their_end(sandbox):
    endless = (
        "WITH n AS (SELECT 1 i UNION ALL SELECT i + 1 FROM n) SELECT REPLICATE('x', 999) FROM n "
        "OPTION (MAXRECURSION 0)"
    )
    source = {"sqlReaderQuery": endless}
    lookup = sandbox.attempt("Lookup", dataset=sandbox.table(), source=source, firstRowOnly=False)
    for attempt in (sandbox.script(endless), lookup):
        assert (attempt.status, attempt.error["errorCode"]) == ("Failed", "OutputTooLarge")


def test_a_log_is_whole_or_says_that_it_is_not(sandbox):
    printing = "DECLARE @n int = 0 WHILE @n < {} BEGIN PRINT REPLICATE('x', 2999) SET @n += 1 END"
    whole, cut = sandbox.script(printing.format(2)), sandbox.script(printing.format(40))
    assert (len(whole.output["outputLogs"]), whole.output["outputTruncated"]) == (5999, False)
    assert (len(cut.output["outputLogs"]), cut.output["outputTruncated"]) == (100_000, True)
    assert "100,000" in cut.warnings[0]


@pytest.mark.parametrize(
    "endless",
    [
        "WITH n AS (SELECT 1 i UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n "
        "OPTION (MAXRECURSION 0)",
        "WHILE 1 = 1 PRINT 1",
    ],
)
def test_a_script_is_stopped_at_its_timeout(sandbox, endless):
    assert "timeout" in sandbox.failure(endless, scriptBlockExecutionTimeout="00:00:00.2")


def test_a_procedure_written_in_tsql(database):
    database.run(
        "CREATE TABLE marks (name varchar(99), mark datetime) INSERT marks VALUES ('a', NULL)",
        """
        CREATE PROCEDURE [dbo].[write_mark]
            @Mark datetime, @Name AS varchar(99) = 'a', @n int = 0 OUTPUT
        AS BEGIN
            UPDATE marks SET mark = @Mark WHERE name = @Name
            SET @n = @@ROWCOUNT
            IF @n = 0 RETURN 7
        END
        """,
    )
    attempt = call(
        database, "write_mark", mark={"type": "DateTime", "value": "2027-06-01T13:00:00Z"}
    )
    assert (attempt.status, own(attempt.output)) == ("Succeeded", {})
    assert database.rows("SELECT mark FROM marks") == [("2027-06-01T13:00:00Z",)]
    assert database.rows(
        "DECLARE @status int, @n int = 9 "
        "EXEC @status = write_mark NULL, 'b', @n OUTPUT SELECT @status, @n"
    ) == [(7, 0)]
    assert "expects the parameter @Mark" in call(database, "write_mark").error["message"]
    assert "no parameter @other" in call(database, "write_mark", other=1).error["message"]
    database.run("DROP PROCEDURE dbo.write_mark")
    assert call(database, "write_mark").status == "Failed"


def test_a_synapse_pool_is_a_database_in_a_sandbox(sandbox):
    sandbox.run("CREATE TABLE t (a int)", "CREATE PROC fill AS INSERT t VALUES (1)")
    step = activity("step", "SqlPoolStoredProcedure", storedProcedureName="fill")
    run = run_pipeline(pipeline(sandbox.factory, step | {"sqlPool": reference("SqlPool", "db")}))
    assert run.status == "Succeeded", run.message
    table = {"typeProperties": {"table": "t"}, "sqlPool": reference("SqlPool", "db")}
    definitions.save(
        sandbox.factory, "dataset", "t", {"properties": {"type": "SqlPoolTable", **table}}
    )
    found = sandbox.attempt("Lookup", dataset=reference("Dataset", "t"), source={})
    assert own(found.output) == {"firstRow": {"a": 1}}


def test_postgres_runs_its_own_sql(postgres):
    output = postgres.run(
        """
        CREATE TABLE t (said text, at timestamptz);
        CREATE PROCEDURE note(words text, at timestamptz) LANGUAGE plpgsql AS $$
        BEGIN INSERT INTO t VALUES (words, at); RAISE NOTICE 'noted; 100%%'; END $$;
        CALL note('a', '2027-06-01 12:00+02');
        SELECT at FROM t;
        """,
        "VACUUM t",
    )
    assert output["resultSets"] == [{"rowCount": 1, "rows": [{"at": "2027-06-01T10:00:00Z"}]}]
    assert output["outputLogs"] == "noted; 100%"
    assert call(postgres, "Note", Words={"value": NASTY}, at={"value": None}).status == "Succeeded"
    parameters = [{"name": "a", "value": NASTY}]
    query = "SELECT count(*)::int, '@a $1' AS b FROM t WHERE said = @a AND said = $1"
    assert postgres.rows(query, parameters=parameters) == [(1, "@a $1")]


def test_mysql_runs_its_own_sql(mysql):
    mysql.run(
        "CREATE TABLE t (said text, n int); "
        "CREATE PROCEDURE note(words text, n int) "
        "BEGIN INSERT INTO t VALUES (words, n); SELECT 1; END"
    )
    assert call(mysql, "note", n={"value": 2}, words={"value": NASTY}).status == "Succeeded"
    assert "words, n" in call(mysql, "note", n=1).error["message"]
    parameters = [{"name": "a", "value": NASTY}]
    assert mysql.rows(
        "SELECT n, '?' FROM t WHERE said = @a AND said = ?", parameters=parameters
    ) == [(2, "?")]


@pytest.mark.parametrize("service_type", ["PostgreSql", "MySql", "Snowflake"])
def test_other_dialects_run_in_a_sandbox(sandbox, service_type):
    define(sandbox.factory, "linkedService", "db", type=service_type)
    assert sandbox.rows(
        "CREATE TABLE IF NOT EXISTS raw.t (a integer, b varchar(9)); "
        "INSERT INTO raw.t VALUES (1, 'x'); "
        "SELECT a + 1, CONCAT(b, 'y') FROM raw.t LIMIT 1"
    ) == [(2, "xy")]


@pytest.mark.django_db(transaction=True)
def test_writers_to_a_sandbox_take_turns(sandbox):
    service = Resolver(sandbox.factory).linked_service("db")
    together, failures = threading.Barrier(6), []

    def write():
        together.wait()
        try:
            with connect(service) as session:
                script = (
                    "BEGIN TRAN IF OBJECT_ID('t') IS NULL CREATE TABLE t (a int, id int IDENTITY) "
                    "COMMIT INSERT t SELECT COUNT(*) FROM t"
                )
                for _ in range(10):
                    scripts.run(session, script, [], ScriptOutput())
        except Exception as error:
            failures.append(error)
        finally:
            connections.close_all()

    threads = [threading.Thread(target=write) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert failures == []
    assert sandbox.rows("SELECT COUNT(DISTINCT a), COUNT(DISTINCT id) FROM t") == [(60, 60)]
