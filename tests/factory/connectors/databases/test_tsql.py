"""T-SQL gives SQL Server's documented answers in a sandbox, on PostgreSQL and on MySQL."""

import pytest

from tests.support.build import define

SALES = """
CREATE TABLE [dbo].[Sales] (
    [OrderId] INT IDENTITY(1,1) NOT NULL,
    Store NVARCHAR(20) NOT NULL,
    Amount DECIMAL(18,2) NULL,
    SoldAt DATETIME2(7) NULL,
    Paid BIT NOT NULL CONSTRAINT df_paid DEFAULT ((0)),
    CONSTRAINT pk_sales PRIMARY KEY CLUSTERED (orderid ASC) WITH (PAD_INDEX = OFF) ON [PRIMARY]
) ON [PRIMARY]
GO
INSERT INTO sales VALUES (N'Zürich', 10, '2027-06-01T13:00:00Z', 1),
    ('Bern', 0.1, '2027-06-01 14:30', 0), ('Bern', 0.2, '20270602', 1)
"""

EXPRESSIONS = {
    "'a' + 'b' + CAST(1 AS varchar(5))": "ab1",
    "'1' + '2'": "12",
    "7 / 2": 3,
    "-7 / 2": -3,
    "7.0 / 2": 3.5,
    "7 % 4": 3,
    "0.1 + 0.2": 0.3,
    "ISNULL(NULL, 'x')": "x",
    "IIF(1 > 2, 'a', 'b')": "b",
    "LEN('abc  ')": 3,
    "LEFT('abc', 2) + RIGHT('abc', 1)": "abc",
    "CHARINDEX('c', 'abc')": 3,
    "SUBSTRING('abcdef', 2, 3)": "bcd",
    "CONCAT('a', NULL, 1)": "a1",
    "REPLICATE('0', 3)": "000",
    "REPLACE('a-b', '-', '\\')": "a\\b",
    "CAST(2.7 AS int)": 2,
    "CAST('2027-06-01 13:14:15.6' AS datetime2(0))": "2027-06-01T13:14:16Z",
    "CAST('abcdef' AS varchar(3))": "abc",
    "CAST(2.675 AS decimal(10,2))": 2.68,
    "ROUND(2.675, 2)": 2.68,
    "CAST('2027-06-01T13:14:15Z' AS date)": "2027-06-01T00:00:00Z",
    "CAST('2027-06-01 13:14:15' AS datetime)": "2027-06-01T13:14:15Z",
    "CONVERT(varchar(10), CAST('2027-06-01 13:14' AS datetime), 120)": "2027-06-01",
    "CONVERT(varchar(8), CAST('2027-06-01' AS date), 112)": "20270601",
    "CONVERT(varchar(30), CAST('2027-06-01 13:14' AS datetime), 126)": "2027-06-01T13:14:00",
    "CONVERT(varchar(30), CAST('2027-06-01 13:14' AS datetime), 121)": "2027-06-01 13:14:00.000",
    "CONVERT(date, '02/06/2027', 103)": "2027-06-02T00:00:00Z",
    "FORMAT(CAST('2027-06-01 13:14' AS datetime), 'yyyy/MM/dd')": "2027/06/01",
    "DATEADD(hh, -2, '2027-06-01T01:30:00')": "2027-05-31T23:30:00Z",
    "DATEADD(month, 1, '2027-01-31')": "2027-02-28T00:00:00Z",
    "CAST('2027-06-01 12:00' AS datetime) - 1": "2027-05-31T12:00:00Z",
    "DATEDIFF(day, '2027-06-01 23:59', '2027-06-02 00:01')": 1,
    "DATEDIFF(hour, '2027-06-01 10:59', '2027-06-01 12:00')": 2,
    "DATEDIFF(month, '2026-12-31', '2027-01-01')": 1,
    "DATEDIFF(week, '2027-06-05', '2027-06-06')": 1,
    "DATEDIFF(week, '2027-06-06', '2027-06-12')": 0,
    "DATEPART(weekday, '2027-06-06')": 1,
    "DATEPART(week, '2027-01-02') * 10 + DATEPART(week, '2027-01-03')": 12,
    "YEAR('2027-06-01') * 100 + MONTH('2027-06-01')": 202706,
    "EOMONTH('2028-02-10')": "2028-02-29T00:00:00Z",
    "CASE WHEN GETDATE() > '2020-01-01' AND SYSUTCDATETIME() > GETDATE() - 1 THEN 1 END": 1,
    "LEN(CAST(NEWID() AS varchar(50)))": 36,
}


def test_expressions(database):
    answers = {}
    for expression in EXPRESSIONS:
        attempt = database.script(f"SELECT {expression} AS x")
        answers[expression] = attempt.error or attempt.output["resultSets"][0]["rows"][0]["x"]
    assert answers == EXPRESSIONS


def test_a_table_keeps_its_types_and_its_names(database):
    assert database.run(SALES)["recordsAffected"] == 3
    assert database.records(
        "SELECT TOP 1 * FROM shop.dbo.SALES WITH (NOLOCK) ORDER BY orderid"
    ) == [
        {
            "OrderId": 1,
            "Store": "Zürich",
            "Amount": 10,
            "SoldAt": "2027-06-01T13:00:00Z",
            "Paid": True,
        }
    ]


def test_queries(database):
    database.run(SALES)
    expected = {
        "SELECT SUM(amount), COUNT(*) FROM Sales WHERE Store = 'Bern'": [(0.3, 2)],
        "SELECT amount / 4 FROM Sales WHERE OrderId = 1": [(2.5,)],
        "SELECT AVG(OrderId) FROM Sales WHERE OrderId < 3": [(1,)],
        "SELECT COUNT(*) FROM Sales WHERE Paid = 1": [(2,)],
        "SELECT Store + '!' FROM Sales WHERE Amount > 5": [("Zürich!",)],
        "SELECT CAST(Amount AS varchar(20)) FROM Sales WHERE OrderId = 2": [("0.10",)],
        "SELECT MAX(SoldAt) FROM dbo.Sales": [("2027-06-02T00:00:00Z",)],
        "SELECT dbo.Sales.OrderId FROM dbo.Sales WHERE SoldAt >= '2027-06-01T13:00:00.0000000Z' "
        "AND Sales.SoldAt < '2027-06-01T14:00:00Z'": [(1,)],
        "SELECT OrderId FROM Sales WHERE CAST(SoldAt AS date) = '2027-06-02'": [(3,)],
        "SELECT STRING_AGG(Store, ',') WITHIN GROUP (ORDER BY OrderId DESC) FROM Sales": [
            ("Bern,Bern,Zürich",)
        ],
        "SELECT Total = SUM(S.Amount) FROM Sales s GROUP BY STORE ORDER BY total DESC": [
            (10,),
            (0.3,),
        ],
        "WITH Ranked AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY Store ORDER BY Amount DESC) RN "
        "FROM Sales) SELECT orderid FROM RANKED WHERE rn = 1 ORDER BY 1": [(1,), (3,)],
        "SELECT OrderId FROM Sales ORDER BY OrderId OFFSET 1 ROWS FETCH NEXT 1 ROWS ONLY": [(2,)],
        "WITH n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 3) "
        "SELECT SUM(i) FROM n OPTION (MAXRECURSION 0)": [(6,)],
        "SELECT b FROM (VALUES (1, 'x'), (2, 'y')) v (a, b) WHERE A = 2": [("y",)],
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM INFORMATION_SCHEMA.TABLES": [("dbo", "Sales")],
        "SELECT COUNT(*) FROM sys.columns WHERE object_id = OBJECT_ID('dbo.Sales')": [(5,)],
    }
    answers = {}
    for query in expected:
        attempt = database.script(query)
        rows = attempt.output and attempt.output["resultSets"][0]["rows"]
        answers[query] = attempt.error or [tuple(row.values()) for row in rows]
    assert answers == expected


def test_a_schema_is_part_of_a_tables_name(database):
    database.run(
        "IF NOT EXISTS (SELECT * FROM sys.schemas WHERE name = 'stage') "
        "EXEC('CREATE SCHEMA stage')",
        "CREATE TABLE stage.t (a int) CREATE TABLE t (a int) INSERT stage.t VALUES (1)",
    )
    assert database.rows("SELECT (SELECT COUNT(*) FROM [stage].[t]), COUNT(*) FROM dbo.t") == [
        (1, 0)
    ]


@pytest.mark.parametrize(
    "guard",
    [
        "IF OBJECT_ID(N'[dbo].[t]', N'U') IS NOT NULL DROP TABLE dbo.t",
        "DROP TABLE IF EXISTS dbo.t",
        "IF EXISTS (SELECT * FROM sys.objects WHERE object_id = OBJECT_ID('t') AND type IN (N'U'))"
        " BEGIN DROP TABLE t; END;",
    ],
)
def test_a_script_can_be_run_again(database, guard):
    script = f"{guard}\nCREATE TABLE dbo.t (a int)\nINSERT INTO t (a) SELECT 1 UNION ALL SELECT 2"
    database.run(script, script)
    assert database.rows("SELECT COUNT(*) FROM t") == [(2,)]


def test_a_procedure_or_a_view_looks_in_its_own_schema_first(database):
    database.run(
        "CREATE SCHEMA own",
        "CREATE TABLE own.t (a int) CREATE TABLE t (a int) INSERT t VALUES (1), (2)",
        "CREATE VIEW own.v AS SELECT a FROM t",
        "CREATE PROC own.p AS DELETE FROM t INSERT t VALUES (3)",
        "EXEC own.p",
    )
    assert database.rows("SELECT (SELECT COUNT(*) FROM t), a FROM own.v") == [(2, 3)]


def test_truncate_restarts_the_identity(database):
    database.run(SALES, "TRUNCATE TABLE \nSales; INSERT INTO Sales (Store) VALUES ('a')")
    assert database.rows("SELECT OrderId, Paid FROM Sales") == [(1, False)]


def test_changes_through_joins(database):
    output = database.run(
        SALES,
        """
        SELECT Store, MAX(Amount) AS Best INTO #best FROM Sales GROUP BY Store
        UPDATE s SET s.Amount = b.Best * 2, SoldAt = '2030-01-01'
        FROM Sales s JOIN #best b ON b.Store = s.Store
        WHERE s.Paid = 0
        DELETE s FROM Sales s LEFT JOIN #best b ON b.Best = s.Amount WHERE b.Best > 5
        DELETE Sales WHERE Sales.OrderId = 3
        SELECT @@ROWCOUNT AS n
        """,
    )
    assert output["resultSets"] == [{"rowCount": 1, "rows": [{"n": 1}]}]
    assert database.rows("SELECT OrderId, Amount, SoldAt FROM Sales") == [
        (2, 0.4, "2030-01-01T00:00:00Z")
    ]


def test_merge(database):
    database.run(
        """
        CREATE TABLE stock (id int PRIMARY KEY, units int); CREATE TABLE news (id int, units int);
        INSERT stock VALUES (1, 1), (2, 2), (3, 3), (5, 5);
        INSERT news VALUES (1, 10), (2, 0), (4, 4);
        MERGE INTO stock AS t USING (SELECT * FROM news) AS s ON t.id = s.id
        WHEN MATCHED AND s.units = 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET t.units = t.units + s.units
        WHEN NOT MATCHED BY TARGET THEN INSERT (id, units) VALUES (s.id, s.units)
        WHEN NOT MATCHED BY SOURCE AND t.id < 5 THEN DELETE;
        """
    )
    assert database.rows("SELECT * FROM stock ORDER BY id") == [(1, 11), (4, 4), (5, 5)]


def test_variables_loops_and_branches(database):
    output = database.run(
        """
        SET NOCOUNT ON
        DECLARE @i int = 0, @text nvarchar(max) = '', @since datetime = '2027-06-01T00:00:00Z'
        DECLARE @seen TABLE (n int)
        WHILE 1 = 1 BEGIN
            SET @i += 1
            IF @i = 2 CONTINUE ELSE IF @i > 3 BREAK
            INSERT INTO @seen VALUES (@i)  -- it's a comment; with END in it
            SET @text = @text + CASE WHEN @i = 1 THEN 'it''s' ELSE ';' END
        END
        SELECT @i = SUM(n) FROM @seen
        PRINT 'sum ' + CAST(@i AS varchar(9))
        EXEC sp_executesql N'SELECT @a + 1 AS next', N'@a int', @a = @i
        SELECT @text AS text, DATEADD(day, @i, @since) AS until
        """
    )
    assert [each["rows"] for each in output["resultSets"]] == [
        [{"next": 5}],
        [{"text": "it's;", "until": "2027-06-05T00:00:00Z"}],
    ]
    assert output["outputLogs"] == "sum 4"


def test_a_catch_block_can_undo_log_and_throw(database):
    database.run("CREATE TABLE t (id int PRIMARY KEY) CREATE TABLE log (said nvarchar(max))")
    message = database.failure(
        """
        BEGIN TRY
            BEGIN TRAN
            INSERT t VALUES (1)
            INSERT t VALUES (1)
            COMMIT
        END TRY
        BEGIN CATCH
            IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION
            INSERT log VALUES (ERROR_MESSAGE());
            THROW
        END CATCH
        """
    )
    assert database.rows("SELECT (SELECT COUNT(*) FROM t), said FROM log") == [(0, message)]


def test_a_transaction_left_open_is_undone(database):
    assert "did not commit" in database.failure(
        "CREATE TABLE t (a int) BEGIN TRANSACTION INSERT t VALUES (1)"
    )
    assert database.rows("SELECT * FROM t") == []


def test_views_indexes_and_new_columns(database):
    view = "CREATE OR ALTER VIEW dbo.Recent AS SELECT OrderId, SoldAt FROM Sales WHERE OrderId > {}"
    database.run(
        SALES,
        view.format(1),
        view.format(2),
        "CREATE NONCLUSTERED INDEX ix ON dbo.Sales (store DESC) INCLUDE (Amount)",
        "ALTER TABLE Sales ADD Gone int NULL; ALTER TABLE Sales ADD Note varchar(10) NULL",
        "ALTER TABLE Sales DROP COLUMN gone",
    )
    assert database.rows("SELECT * FROM recent") == [(3, "2027-06-02T00:00:00Z")]
    assert list(database.records("SELECT * FROM Sales")[0])[-2:] == ["Paid", "Note"]


@pytest.mark.parametrize(
    "change", ["(Store, Amount) VALUES ('a', 'abc')", "(Store) SELECT REPLICATE('x', 21)"]
)
def test_a_value_that_does_not_fit_is_refused(database, change):
    database.run(SALES)
    database.failure(f"INSERT INTO Sales {change}")
    assert database.rows("SELECT COUNT(*) FROM Sales") == [(3,)]


FAMILY = """
CREATE TABLE p (Id int PRIMARY KEY, up int REFERENCES p);
CREATE TABLE c (a int REFERENCES p, b int, FOREIGN KEY (b) REFERENCES p (id) ON DELETE CASCADE);
INSERT INTO p VALUES (1, NULL), (2, NULL);
INSERT INTO c VALUES (1, NULL), (NULL, 2);
ALTER TABLE c ADD d int REFERENCES p;
"""


def keeps_foreign_keys(database):
    database.run(FAMILY)
    for change in (
        "INSERT INTO p VALUES (3, 9)",
        "INSERT INTO c (a) VALUES (9)",
        "INSERT INTO c (d) VALUES (9)",
        "DELETE FROM p WHERE id = 1",
    ):
        assert "foreign key" in database.failure(change).lower()
    database.run("DELETE FROM c WHERE a = 1")
    for change in ("BEGIN TRANSACTION; TRUNCATE TABLE p; COMMIT", "DROP TABLE p"):
        database.failure(change)
    assert database.rows("SELECT COUNT(*) FROM c") == [(1,)]
    assert database.rows("DELETE FROM p WHERE id = 2; SELECT COUNT(*) FROM c") == [(0,)]


def test_foreign_keys_hold(database):
    keeps_foreign_keys(database)


def test_foreign_keys_hold_for_another_dialect_unless_it_only_notes_them(sandbox):
    define(sandbox.factory, "linkedService", "db", type="PostgreSql")
    keeps_foreign_keys(sandbox)
    define(sandbox.factory, "linkedService", "db", type="Snowflake")
    sandbox.run("CREATE TABLE loose (a int REFERENCES p (id)); INSERT INTO loose VALUES (9)")


def test_a_collation_that_the_server_would_not_follow_is_refused(postgres):
    postgres.bind(postgres.server.url(postgres.name))
    define(postgres.factory, "linkedService", "db", type="AzureSqlDatabase")
    said = postgres.failure("CREATE TABLE t (a varchar(9) COLLATE Latin1_General_CI_AS)")
    assert "the collation Latin1_General_CI_AS" in said
    postgres.run("CREATE TABLE t (a varchar(9) COLLATE DATABASE_DEFAULT)")


def test_long_decimals_keep_their_digits(database):
    database.run(
        "CREATE TABLE t (a decimal(38,10)) "
        "INSERT t VALUES (1234567890123456789012345678.0123456789),"
        " (1234567890123456789012345678.0123456788), (-12345678901234567890.5), (1)"
    )
    assert database.rows("SELECT a FROM t WHERE a = 1234567890123456789012345678.0123456789") == [
        ("1234567890123456789012345678.0123456789",)
    ]
    assert database.rows("SELECT a FROM t WHERE a < 0") == [("-12345678901234567890.5000000000",)]


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("RAISERROR('No %s in %d files', 16, 1, 'rows', 3);", "No rows in 3 files"),
        ("THROW 51000, 'Stop here', 1", "Stop here"),
        ("SELECT 1 / 0", "Divide by zero"),
        ("SELECT CAST('abc' AS int)", "varchar value 'abc' to data type int"),
        ("SELECT [nothing]", "Invalid column name"),
        ("SELECT * FROM dbo.absent", "dbo.absent"),
        ("SELECT @nobody", "@nobody has not been declared"),
        ("SELECT 'open", "never closed"),
        ("BEGIN SELECT 1", "without its END"),
        ("EXEC dbo.absent", "no procedure dbo.absent"),
    ],
)
def test_errors_say_what_is_wrong(sandbox, sql, said):
    assert said in sandbox.failure(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SOUNDEX_OF_MINE(1)",
        "CREATE EXTERNAL TABLE t (a int) WITH (LOCATION = N'x')",
        "BULK INSERT t FROM 'file.csv'",
        "SELECT FROM WHERE",
        "SELECT " + "(" * 2000 + "1" + ")" * 2000,
    ],
    ids=lambda sql: sql[:30],
)
def test_what_cannot_be_translated_suggests_a_way_out(sandbox, sql):
    assert "Mock the activity, or bind" in sandbox.failure(sql)
