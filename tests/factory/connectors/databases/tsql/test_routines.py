"""Variables, procedures, functions, cursors, and what runs after an error."""

import pytest

T = "CREATE TABLE t (n int PRIMARY KEY) INSERT t VALUES (1), (2), (3)\nGO\n"
OWN = "CREATE SCHEMA s\nGO\nCREATE TABLE s.t (n int) INSERT s.t VALUES (7)\nGO\n"
SCRIPTS = {
    f"{OWN}CREATE VIEW v AS SELECT n FROM t\nGO\nCREATE PROC s.q AS DECLARE @n int "
    "UPDATE t SET n += (SELECT MAX(n) FROM v) FROM s.t\nGO\n"
    "CREATE FUNCTION s.f () RETURNS TABLE RETURN SELECT n FROM t\nGO\n"
    "CREATE PROC s.p AS EXEC q EXEC ('DELETE t') INSERT t SELECT n + 1 FROM f()\nGO\n"
    "EXEC s.p SELECT n FROM s.t UNION ALL SELECT n FROM t": [(10,), (11,)],
    f"{OWN}CREATE TRIGGER x ON s.t AFTER INSERT AS DELETE t WHERE n = 7\nGO\n"
    "INSERT s.t VALUES (8) SELECT n FROM s.t": [(8,)],
    "CREATE FUNCTION f () RETURNS TABLE RETURN SELECT * FROM t WHERE n = 1\nGO\n"
    "ALTER TABLE t ADD b int SELECT * FROM f()": [(1,)],
    "EXEC sp_rename 't', 'dbo.u' SELECT OBJECT_ID('dbo.u'), COUNT(*) FROM [dbo.u]": [(None, 3)],
    "DECLARE @s varchar(9) SELECT @s = COALESCE(@s + ',', '') + CAST(n AS char(1)) FROM t "
    "ORDER BY n DESC SELECT @s": [("3,2,1",)],
    "DECLARE @a int = 1, @b int SELECT @a *= 5, @b = @a + 1 SELECT @a = n FROM t WHERE n > 9 "
    "SELECT @a, @b": [(5, 6)],
    "DECLARE @s varchar = 'abc', @d decimal(3,1) = 1.26 SELECT @s, @d": [("a", "1.3")],
    "IF 1 = 0 DECLARE @x int = 1 SELECT @x": [(None,)],
    "DECLARE @i int = 0 WHILE @i < 3 "
    "BEGIN DECLARE @n int SET @n = ISNULL(@n, 0) + 1 SET @i += 1 END "
    "SELECT @n": [(3,)],
    "DECLARE @1st int = 0 again: SET @1st += 1 IF @1st < 3 GOTO again SELECT @1st": [(3,)],
    "UPDATE t SET n = n IF 1 = 1 SELECT @@ROWCOUNT": [(0,)],
    "/* a /* nested */ comment */ BEGIN ;WITH c AS (SELECT 1 AS a) SELECT a FROM c END": [(1,)],
    "INSERT t SELECT MAX(n) + 1 FROM t\nGO 2\nSELECT MAX(n) FROM t": [(5,)],
    "SET DATEFORMAT dmy SELECT CAST('02/01/2027' AS date), CAST('2027-02-01' AS datetime)": [
        ("2027-01-02", "2027-01-02 00:00:00")
    ],
    "CREATE PROC p @a int, @b varchar(2) = x, @c int = NULL OUTPUT AS SET @c = @a + LEN(@b) "
    "RETURN 7"
    "\nGO\nDECLARE @r int, @c int EXEC @r = p -5, @c = @c OUT SELECT @r, @c": [(7, -4)],
    "CREATE PROC p AS CREATE TABLE #w (a int) INSERT #w SELECT n FROM #mine SELECT * FROM #w\nGO\n"
    "SELECT 1 AS n INTO #mine INSERT #mine EXEC p INSERT #mine EXEC p SELECT COUNT(*) "
    "FROM #mine": [(4,)],
    "CREATE PROC p AS SELECT OBJECT_NAME(@@PROCID)\nGO\np": [("p",)],
    "DECLARE @n int EXEC sp_executesql N'SELECT @o = MAX(n) FROM t', N'@o int OUTPUT', @n OUTPUT "
    "SELECT @n": [(3,)],
    "CREATE TYPE ids AS TABLE (n int)\nGO\nCREATE PROC p @t ids READONLY AS SELECT SUM(n) "
    "FROM @t\nGO\n"
    "DECLARE @v ids INSERT @v SELECT n FROM t EXEC p @v": [(6,)],
    "CREATE FUNCTION dbo.f (@n int) RETURNS bigint AS BEGIN "
    "RETURN IIF(@n < 2, 1, @n * dbo.f(@n - 1)) END\nGO\nSELECT dbo.f(n + 2) "
    "FROM t": [(6,), (24,), (120,)],
    "CREATE FUNCTION dbo.upto (@n int) RETURNS @r TABLE (i int IDENTITY, m int) AS BEGIN "
    "INSERT @r SELECT n FROM t WHERE n <= @n RETURN END\nGO\n"
    "SELECT n, MAX(i) AS i INTO u FROM t CROSS APPLY dbo.upto(n) GROUP BY n SELECT * FROM u": [
        (1, 1), (2, 2), (3, 3)
    ],
    "CREATE SCHEMA s\nGO\n"
    "CREATE FUNCTION s.above (@n int = 2) RETURNS TABLE RETURN SELECT n FROM t WHERE n > @n;\nGO\n"
    "SELECT t.n, a.n FROM t OUTER APPLY s.above(t.n) a JOIN s.above(DEFAULT) b ON 1 = 1 "
    "WHERE t.n > 1": [(2, 3), (3, None)],
    "CREATE SYNONYM s FOR dbo.t DELETE s WHERE n > 1 SELECT * FROM s": [(1,)],
    "DECLARE @n int, @from int = 1 DECLARE c CURSOR FOR SELECT n FROM t "
    "WHERE n > @from SET @from = 9 "
    "OPEN c FETCH c INTO @n WHILE @@FETCH_STATUS = 0 BEGIN DELETE t WHERE n = @n "
    "FETCH NEXT FROM c INTO @n END CLOSE c DEALLOCATE c SELECT * FROM t": [(1,)],
    "DECLARE @v TABLE (n int UNIQUE) BEGIN TRAN INSERT @v VALUES (1) ROLLBACK "
    "BEGIN TRY INSERT @v VALUES (2), (1) END TRY BEGIN CATCH END CATCH SELECT * FROM @v": [(1,)],
    "CREATE PROC p AS\nPRINT 1\nINSERT t VALUES (1)\nGO\nBEGIN TRY EXEC p END TRY BEGIN CATCH "
    "SELECT ERROR_NUMBER(), ERROR_PROCEDURE(), ERROR_LINE() END CATCH": [(2627, "p", 3)],
    "BEGIN TRY EXEC('SELECT * FROM absent') END TRY BEGIN CATCH "
    "SELECT ERROR_NUMBER() END CATCH": [(208,)],
    "DECLARE @n int = 2 SET ROWCOUNT @n DELETE t SET ROWCOUNT 0 SELECT COUNT(*) FROM t": [(1,)],
    "SET ROWCOUNT 1 SELECT n FROM t ORDER BY n DESC": [(3,)],
    "SET LANGUAGE British SELECT CAST('02/01/2027' AS date), @@DATEFIRST, FORMAT(1, 'C0')": [
        ("2027-01-02", 1, "£1")
    ],
    "CREATE TABLE s (a char(2)) SET ANSI_WARNINGS OFF INSERT s VALUES ('abc') SELECT a FROM s": [
        ("ab",)
    ],
    "DECLARE @a int, @b int EXEC @a = sp_getapplock 'x', 'Exclusive' BEGIN TRAN "
    "EXEC @b = sp_getapplock @LockMode = 'Exclusive', @Resource = 'x' COMMIT SELECT @a, @b": [
        (-999, 0)
    ],
    "CREATE PROC p @n int AS CREATE TABLE #w (i int IDENTITY, a int) INSERT #w VALUES (@n) "
    "SET @n -= 1 IF @n > 0 EXEC p @n INSERT #w VALUES (0) INSERT t SELECT 10 * SUM(i + a) FROM #w "
    "IF @n = 1 DROP TABLE #w\nGO\n"
    "SELECT 7 AS n INTO #w EXEC p 3 SELECT n FROM t WHERE n > 9 UNION ALL SELECT n FROM #w": [
        (40,), (50,), (60,), (7,)
    ],
    "EXEC ('SELECT 1 AS a INTO ##all') SELECT a FROM ##all": [(1,)],
    "CREATE OR ALTER PROC p AS PRINT 1\nGO\nSELECT OBJECT_DEFINITION(object_id), definition "
    "FROM sys.sql_modules": [("CREATE PROC p AS PRINT 1",) * 2],
}  # fmt: skip


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda text: text[:60])
def test_scripts(tsql, script):
    assert tsql.rows(T + script) == SCRIPTS[script]


@pytest.mark.parametrize(
    ("start", "left"),
    [
        ("INSERT t VALUES (1)", 0),
        ("RAISERROR('stop', 16, 1)", 0),
        ("BEGIN TRAN INSERT t VALUES (1) IF @@ERROR <> 0 BEGIN ROLLBACK RETURN END", 3),
        ("SET XACT_ABORT ON INSERT t VALUES (1)", 3),
        ("THROW 50001, 'stop', 1;", 3),
        ("SELECT CAST('x' AS int)", 3),
        ("BEGIN TRY SELECT * FROM absent END TRY BEGIN CATCH END CATCH", 3),
        ("BEGIN TRY SELECT CHECKSUM('a') END TRY BEGIN CATCH END CATCH", 3),
    ],
)
def test_a_script_fails_and_goes_on_where_sql_server_would(tsql, start, left):
    tsql.rows(T)
    tsql.error(f"{start} DELETE t")
    assert tsql.rows("SELECT COUNT(*) FROM t") == [(left,)]


@pytest.mark.parametrize(
    ("script", "what"),
    [
        ("SET ANSI_NULLS OFF", "ANSI_NULLS"),
        ("SET LANGUAGE German", "LANGUAGE GERMAN"),
        ("SET ANSI_WARNINGS OFF BEGIN TRY SELECT 1 / 0 END TRY BEGIN CATCH END CATCH", "OFF"),
        (f"{OWN}CREATE PROC s.p AS TRUNCATE TABLE t\nGO\nEXEC s.p", "t without its schema"),
        ("DELETE t WHERE CURRENT OF c", "WHERE CURRENT OF"),
        ("EXEC sp_getapplock 'a', 'Shared', 'Session'", "owner is the session"),
        (
            "CREATE TABLE s (a varchar(9)) INSERT s VALUES (N'Łódź')",
            "U+0141 for the varchar column",
        ),
        (
            "CREATE VIEW v AS SELECT * FROM t\nGO\nEXEC sp_rename 't.n', 'm' SELECT * FROM v",
            "whose * has changed",
        ),
        ("CREATE TABLE s (n int NOT NULL CHECK (n > 1)) ALTER TABLE t SWITCH TO s", "more rules"),
        ("SELECT COUNT(*) FROM sys.all_columns", "GENERATE_SERIES"),
        ("SELECT TOP 9 name FROM sys.objects", "GENERATE_SERIES"),
        ("SELECT TOP 5000 1 FROM sys.all_objects", "more than 1,700"),
        ("DECLARE @n int = 0 SELECT @n = (SELECT @n + 1) FROM t", "as it is assigned"),
        (
            "DECLARE @n int DECLARE c CURSOR FOR SELECT n FROM t OPEN c FETCH c INTO @n "
            "DELETE t WHERE n = 2 FETCH c INTO @n",
            "not STATIC",
        ),
        ("CREATE TRIGGER x ON t INSTEAD OF INSERT AS PRINT 1", "not AFTER"),
        ("SELECT * FROM t FOR SYSTEM_TIME ALL", "SYSTEM_TIME"),
        ("SELECT * FROM t TABLESAMPLE (1 ROWS)", ""),
        ("SELECT * FROM sys.stats", "sys.stats"),
    ],
)
def test_what_would_differ_is_refused(tsql, script, what):
    assert what in tsql.error(T + script).message


def test_a_refusal_names_its_procedure(tsql):
    tsql.rows("CREATE SCHEMA s\nGO\nCREATE PROC s.p AS\n-- a remark\nSELECT CHECKSUM('a')")
    assert "works, at line 3 of s.p" in tsql.error("EXEC s.p").message


def test_endless_recursion_is_stopped(tsql):
    tsql.rows("CREATE FUNCTION dbo.f () RETURNS int AS BEGIN RETURN (SELECT dbo.f()) END")
    assert tsql.error("SELECT dbo.f()").number == 217
