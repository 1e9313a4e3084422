"""Listing and previewing databases for an author."""

import pytest

from factory.connectors.databases.names import Name
from factory.connectors.errors import PathNotFound
from factory.connectors.exploring import Explorer
from factory.errors import Refused
from tests.support.build import reference

SALES = "CREATE TABLE dbo.sales (id INT, total DECIMAL(9,2)); INSERT INTO sales VALUES (1, 2.5)"


def explorer(database):
    return Explorer(database.factory, database.factory.siblings())


def table(name="sales"):
    properties = {
        "type": "AzureSqlTable",
        "linkedServiceName": reference("LinkedService", "db"),
        "typeProperties": {"table": name},
    }
    return {"name": "draft", "properties": properties}


def test_each_table_that_is_listed_can_be_read(database):
    database.run(SALES, "CREATE VIEW dbo.big AS SELECT id FROM sales")
    found = explorer(database).tables("db")
    assert [each.name for each in found] == ["big", "sales"]
    assert explorer(database).tables(table()) == found
    assert explorer(database).preview(table(found[1].bracketed)).rows == [[1, 2.5]]
    columns = explorer(database).columns(table(found[1].bracketed))
    assert [(c.name, c.type) for c in columns] == [("id", "INTEGER"), ("total", "DECIMAL(9,2)")]
    with pytest.raises(PathNotFound, match="no table absent"):
        explorer(database).columns(table("absent"))


def test_procedures_of_tsql_come_with_their_parameters(database):
    database.run("CREATE PROCEDURE dbo.Mark @Name NVARCHAR(9), @at DATETIME2 = NULL AS SELECT 1")
    [found] = explorer(database).procedures("db")
    assert found.name == Name("dbo", "Mark")
    assert [(each.name, each.type, each.has_default) for each in found.parameters] == [
        ("Name", "String", False),
        ("at", "DateTime", True),
    ]


@pytest.mark.parametrize(
    "source",
    [
        {"sqlReaderQuery": "DELETE FROM sales; SELECT 1 AS a"},
        {"sqlReaderQuery": "BEGIN TRAN; DELETE FROM sales; COMMIT; SELECT 1 AS a"},
        {"sqlReaderQuery": "BEGIN TRY DELETE FROM sales END TRY BEGIN CATCH END CATCH SELECT 1 a"},
        {"sqlReaderQuery": "DROP TABLE sales; SELECT 1 AS a"},
        {"sqlReaderQuery": "ALTER TABLE sales ADD more INT; SELECT 1 AS a"},
        {"sqlReaderStoredProcedureName": "wipe"},
    ],
)
def test_a_preview_changes_nothing(database, source):
    database.run(SALES, "CREATE PROCEDURE wipe AS BEGIN DELETE FROM sales; SELECT 1 AS a END")
    with pytest.raises(Refused, match="might change"):
        explorer(database).preview(table(), source=source)
    assert explorer(database).preview(table(), source={"query": "SELECT * FROM sales"}).rows == [
        [1, 2.5]
    ]


def test_a_sandbox_previews_a_procedure_that_only_reads(sandbox):
    body = "SELECT id + @n AS a INTO #t FROM sales; SELECT * FROM #t"
    sandbox.run(SALES, f"CREATE PROCEDURE plus @n INT AS BEGIN {body} END")
    source = {
        "sqlReaderStoredProcedureName": "plus",
        "storedProcedureParameters": {"n": {"type": "Int32", "value": "4"}},
    }
    assert explorer(sandbox).preview(table(), source=source).rows == [[5]]
    assert [each.name for each in explorer(sandbox).columns(table(), source=source)] == ["a"]


def test_postgres_lists_its_functions_and_lets_them_only_read(postgres):
    postgres.run(
        "CREATE TABLE sales (id INT); INSERT INTO sales VALUES (1)",
        "CREATE FUNCTION above(low INT, step INT = 1) RETURNS TABLE (n INT) LANGUAGE sql "
        "AS 'SELECT id FROM sales WHERE id > low'",
        "CREATE FUNCTION wipe() RETURNS INT LANGUAGE sql AS 'DELETE FROM sales RETURNING id'",
    )
    above, wipe = explorer(postgres).procedures("db")
    assert (above.name, wipe.parameters) == (Name("public", "above"), [])
    assert [(p.name, p.has_default) for p in above.parameters] == [("low", False), ("step", True)]
    for query in ("SELECT wipe()", "COMMIT; BEGIN READ WRITE; SELECT wipe(); COMMIT"):
        with pytest.raises(Refused, match="might change"):
            explorer(postgres).preview(table(), source={"query": query})
    assert explorer(postgres).preview(table(), source={"query": "SELECT above(0)"}).rows == [[1]]


def test_mysql_lists_its_procedures_and_does_not_call_them(mysql):
    mysql.server.execute(
        "CREATE PROCEDURE mark(IN day DATE, OUT n INT) SELECT 1", database=mysql.name
    )
    [found] = explorer(mysql).procedures("db")
    assert [(each.name, each.type) for each in found.parameters] == [("day", "Date")]
    with pytest.raises(Refused, match="its stored procedure might change"):
        explorer(mysql).preview(table(), source={"sqlReaderStoredProcedureName": "mark"})
