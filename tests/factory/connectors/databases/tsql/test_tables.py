"""Constraints, generated columns, triggers, and the statements that change tables."""

import sqlite3
from contextlib import closing

import pytest
from django.conf import settings as site

FAMILY = """
CREATE TABLE p (k nvarchar(5) PRIMARY KEY, n int CHECK (n > 0), u int UNIQUE)
CREATE TABLE c (id int IDENTITY(10, 5), k nvarchar(5) REFERENCES p ON UPDATE CASCADE)
INSERT p VALUES (N'é', 1, NULL), ('b', 2, 1) INSERT c VALUES (N'É ');
"""


@pytest.mark.parametrize(
    ("change", "number"),
    [
        ("INSERT p VALUES ('x', 1, 7), (N'É ', 1, 8)", 2627),
        ("INSERT p VALUES ('x', 1, NULL)", 2627),
        ("INSERT p VALUES ('x', 0, 7)", 547),
        ("INSERT p VALUES (NULL, 1, 7)", 515),
        ("INSERT p VALUES ('too long', 1, 7)", 2628),
        ("UPDATE p SET u = 1", 2627),
        ("INSERT c VALUES ('x')", 547),
        ("INSERT c (id, k) VALUES (1, 'b')", 544),
        ("UPDATE c SET id = 1", 8102),
        ("DELETE p", 547),
        ("TRUNCATE TABLE p", 4712),
        ("DROP TABLE p", 3726),
        ("ALTER TABLE p ADD CHECK (n > 1)", 547),
        ("ALTER TABLE p ADD m int NOT NULL", 515),
        ("ALTER TABLE p ALTER COLUMN u int NOT NULL", 515),
        ("ALTER TABLE p DROP COLUMN u", 5074),
        ("ALTER TABLE c ADD n int REFERENCES p (n)", 1776),
        ("CREATE TYPE x FROM int NOT NULL CREATE TABLE t (a x) INSERT t VALUES (NULL)", 515),
        ("CREATE TABLE t (a sysname) INSERT t VALUES (NULL)", 515),
        ("CREATE VIEW v WITH SCHEMABINDING AS SELECT id FROM dbo.[c]\nGO\nDROP TABLE c", 3729),
        ("CREATE SCHEMA s\nGO\nCREATE TABLE absent.t (a int)", 2760),
        ("CREATE SCHEMA s\nGO\nSELECT * INTO absent.t FROM p", 2760),
        ("CREATE SCHEMA s\nGO\nCREATE VIEW absent.v AS SELECT 1 AS a", 2760),
        ("CREATE SCHEMA s\nGO\nALTER SCHEMA absent TRANSFER p", 2760),
        ("CREATE SCHEMA s\nGO\nCREATE SCHEMA s", 2714),
        ("CREATE SCHEMA s\nGO\nCREATE TABLE s.t (a int) DROP SCHEMA s", 3729),
        ("EXEC sp_rename 'p.n', 'm', 'COLUMN'", 15336),
        ("EXEC sp_rename 'p.k', 'U', 'COLUMN'", 15335),
        ("EXEC sp_rename 'absent', 'x'", 15248),
        ("ALTER TABLE c SWITCH TO p", 4944),
    ],
)
def test_a_change_against_a_rule_changes_nothing(tsql, change, number):
    before = tsql.results(f"{FAMILY} SELECT * FROM p SELECT * FROM c")
    assert tsql.error(change).number == number
    assert tsql.results("SELECT * FROM p SELECT * FROM c") == before


CHANGES = {
    "CREATE TABLE t (a int) INSERT t VALUES (1), (2), (NULL) CREATE INDEX i ON t (a) WHERE a > 1 "
    "SELECT index_id, rows FROM sys.partitions": [(0, 3), (2, 1)],
    f"{FAMILY} EXEC sp_rename @newname = 'code', @objname = 'dbo.p.k' "
    "UPDATE p SET code = 'z' WHERE n = 1 SELECT k FROM c": [("z",)],
    "CREATE TABLE t (a int CONSTRAINT old PRIMARY KEY) EXEC sp_rename 'old', 'new' "
    "ALTER TABLE t DROP CONSTRAINT new INSERT t VALUES (1), (1) SELECT @@ROWCOUNT": [(2,)],
    "CREATE TABLE a (i int IDENTITY PRIMARY KEY) CREATE TABLE b (i int NOT NULL PRIMARY KEY) "
    "INSERT a DEFAULT VALUES ALTER TABLE a SWITCH TO b SELECT i, (SELECT COUNT(*) FROM a) FROM b": [
        (1, 0)
    ],
    f"{FAMILY} SELECT IDENTITY(int, 5, -2) AS i, n INTO #t FROM p ORDER BY n DESC "
    "INSERT #t VALUES (0) SELECT * FROM #t": [(5, 2), (3, 1), (1, 0)],
    "CREATE TABLE t (a int)\nGO\nCREATE VIEW v AS SELECT * FROM t\nGO\nALTER TABLE t ADD b int "
    "INSERT v VALUES (1) SELECT * INTO #before FROM v EXEC sp_refreshview 'v' "
    "SELECT * FROM #before, v": [(1, 1, None)],
    f"{FAMILY} CREATE INDEX x ON p (n) INCLUDE (u) SELECT i.index_id, column_id, key_ordinal, rows "
    "FROM sys.indexes i JOIN sys.partitions r ON r.object_id = i.object_id AND r.index_id = "
    "i.index_id LEFT JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = "
    "i.index_id ORDER BY 1, 2": [
        (0, None, None, 1), (1, 1, 1, 2), (2, 3, 1, 2), (3, 2, 1, 2), (3, 3, 0, 2)
    ],
    f"{FAMILY} SELECT OBJECT_NAME(k.referenced_object_id), parent_column_id, COLUMNPROPERTY("
    "k.parent_object_id, 'id', 'IsIdentity') FROM sys.foreign_keys k "
    "JOIN sys.foreign_key_columns ON constraint_object_id = k.object_id": [("p", 2, 1)],
    "CREATE TABLE d (i int IDENTITY, a int) SET IDENTITY_INSERT d ON INSERT d (i) VALUES (-1) "
    "SET IDENTITY_INSERT d OFF INSERT d VALUES (0) SELECT i FROM d": [(-1,), (1,)],
    "CREATE TABLE t (i int UNIQUE) BEGIN TRY INSERT t VALUES (1), (1) END TRY "
    "BEGIN CATCH SELECT ERROR_SEVERITY() END CATCH": [(14,)],
    f"{FAMILY} UPDATE p SET k = 'z' WHERE n = 1 SELECT * FROM c": [(10, "z")],
    f"{FAMILY} ALTER TABLE c NOCHECK CONSTRAINT ALL DELETE p SELECT COUNT(*) FROM c": [(1,)],
    f"{FAMILY} ALTER TABLE p WITH NOCHECK ADD CHECK (n > 1) UPDATE p SET u = n "
    "SELECT @@ROWCOUNT": [(2,)],
    "CREATE TABLE t (id int PRIMARY KEY) INSERT t VALUES (1), (2) UPDATE t SET id += 1 "
    "SELECT * FROM t": [(2,), (3,)],
    "CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t (id)) INSERT t VALUES (2, 1), (1, 1) "
    "DELETE t SELECT @@ROWCOUNT": [(2,)],
    "CREATE TABLE t (a int) CREATE UNIQUE INDEX i ON t (a) WHERE a IS NOT NULL "
    "INSERT t VALUES (NULL), (NULL), (1) SELECT COUNT(*) FROM t": [(3,)],
    "CREATE TABLE t (a int PRIMARY KEY WITH (IGNORE_DUP_KEY = ON)) INSERT t VALUES (1), (1) "
    "SELECT @@ROWCOUNT": [(1,)],
    "CREATE TABLE t (a int, b int) INSERT t VALUES (1, 2) UPDATE t SET a = b, b = a "
    "SELECT * FROM t": [(2, 1)],
    "CREATE TABLE t (a varchar(3), d int DEFAULT 7) INSERT t VALUES ('1', DEFAULT) "
    "ALTER TABLE t ADD b int DEFAULT 1, c int NOT NULL DEFAULT 2, e AS a + 'x' "
    "ALTER TABLE t ALTER COLUMN a char(2) SELECT * FROM t": [("1 ", 7, None, 2, "1 x")],
    "CREATE TABLE t (a varchar(9)) INSERT t VALUES ('1.5') ALTER TABLE t ALTER COLUMN a money "
    "SELECT a + 1 FROM t": [("2.5000",)],
    "CREATE TABLE t (a int, v rowversion) INSERT t (a) VALUES (1), (2) UPDATE t SET a = 3 "
    "WHERE a = 1 "
    "SELECT a, CAST(@@DBTS AS bigint) - CAST(v AS bigint) FROM t WHERE v > 2001 ORDER BY v": [
        (2, 1), (3, 0)
    ],
    "CREATE SEQUENCE s AS tinyint START WITH 2 MINVALUE 1 MAXVALUE 3 CYCLE "
    "SELECT NEXT VALUE FOR s FROM GENERATE_SERIES(1, 3)": [(2,), (3,), (1,)],
    "CREATE TABLE t (id int IDENTITY, a int) INSERT t VALUES (1) DELETE t "
    "DBCC CHECKIDENT ('t', RESEED, 50) WITH NO_INFOMSGS INSERT t VALUES (1) "
    "SELECT id, SCOPE_IDENTITY() FROM t": [(51, "51")],
    "CREATE TABLE t (id int IDENTITY, a int) INSERT t VALUES (1) SELECT * INTO u FROM t "
    "INSERT u VALUES (2) SELECT * FROM u": [(1, 1), (2, 2)],
    "CREATE TABLE t (a int) INSERT t VALUES (1) DECLARE @log TABLE (old int, new int) "
    "UPDATE t SET a = 2 OUTPUT deleted.a, inserted.a INTO @log SELECT * FROM @log": [(1, 2)],
    "CREATE TABLE t (k int, v int, is_now bit) INSERT t VALUES (1, 1, 1) "
    "INSERT t SELECT k, v, 1 FROM (MERGE t USING (VALUES (1, 2), (2, 2)) s (k, v) ON t.k = s.k "
    "WHEN MATCHED THEN UPDATE SET is_now = 0 WHEN NOT MATCHED THEN INSERT VALUES (k, v, 1) "
    "OUTPUT $action, s.*) m (act, k, v) WHERE act = 'UPDATE' SELECT * FROM t ORDER BY 1, 2": [
        (1, 1, False), (1, 2, True), (2, 2, True)
    ],
    "CREATE TABLE t (a int, b int DEFAULT 5)\nGO\nCREATE VIEW v (x) AS SELECT a FROM t "
    "WHERE b = 5\n"
    "GO\nINSERT v VALUES (1), (2) UPDATE v SET x = x * 10 DELETE v WHERE x = 10 SELECT * "
    "FROM t": [(20, 5)],
    "CREATE TABLE t (a int) INSERT t VALUES (5), (6) DECLARE @sum int = 0 "
    "UPDATE t SET @sum = a = @sum + a SELECT a, @sum FROM t": [(5, 11), (11, 11)],
    "CREATE TABLE s.t (a int) INSERT s.t VALUES (1) EXEC sp_rename 's.t', 'u' "
    "ALTER SCHEMA dbo TRANSFER s.u SELECT a, OBJECT_ID('s.t') FROM u": [(1, None)],
    "CREATE TABLE t WITH (DISTRIBUTION = ROUND_ROBIN) AS SELECT 1 AS a; SELECT * FROM t": [(1,)],
    "CREATE TYPE dbo.Code FROM char(3) NOT NULL CREATE TABLE t (a Code) INSERT t VALUES ('a') "
    "SELECT a, COL_LENGTH('t', 'a') FROM t": [("a  ", 3)],
    "CREATE TABLE t (id int IDENTITY, a int) CREATE TABLE log (id int "
    "IDENTITY(100, 1), was int, now int)"
    "\nGO\nCREATE TRIGGER w ON t AFTER INSERT, UPDATE AS IF UPDATE(a) INSERT log "
    "SELECT d.a, i.a FROM inserted i LEFT JOIN deleted d ON d.id = i.id\nGO\n"
    "INSERT t VALUES (1) UPDATE t SET a = 2 SELECT was, now, SCOPE_IDENTITY(), @@IDENTITY "
    "FROM log": [
        (None, 1, "1", "101"), (1, 2, "1", "101")
    ],
    "CREATE SCHEMA s\nGO\n"
    "CREATE TABLE s.t (a decimal(9,2) NOT NULL CONSTRAINT pk PRIMARY KEY, b nvarchar(5)) "
    "SELECT c.name, TYPE_NAME(user_type_id), max_length, is_nullable FROM sys.columns c "
    "JOIN sys.tables t ON t.object_id = c.object_id WHERE schema_id = SCHEMA_ID('S') "
    "AND OBJECT_ID('s.pk', 'PK') IS NOT "
    "NULL": [("a", "decimal", 5, False), ("b", "nvarchar", 10, True)],
}  # fmt: skip


@pytest.mark.parametrize("script", CHANGES, ids=lambda text: text[-60:])
def test_changes(tsql, script):
    assert tsql.rows(script) == CHANGES[script]


def test_a_trigger_that_rolls_back_undoes_its_statement(tsql):
    tsql.rows(
        "CREATE TABLE t (a int)\nGO\nCREATE TRIGGER no ON t FOR INSERT AS "
        "BEGIN RAISERROR('Not %d', 16, 1, @@ROWCOUNT) ROLLBACK END"
    )
    assert tsql.error("INSERT t VALUES (1)").message == "Not 1"
    assert tsql.rows("DISABLE TRIGGER no ON t INSERT t VALUES (2) SELECT * FROM t") == [(2,)]


def test_time_reaches_computed_columns_and_history(tsql, clock):
    tsql.rows(
        "CREATE TABLE t (born date PRIMARY KEY, age AS DATEDIFF(day, born, GETDATE())) "
        "CREATE TABLE v (a int PRIMARY KEY, s datetime2(0) GENERATED ALWAYS AS ROW START HIDDEN, "
        "e datetime2(0) GENERATED ALWAYS AS ROW END HIDDEN, PERIOD FOR SYSTEM_TIME (s, e)) "
        "WITH (SYSTEM_VERSIONING = ON (HISTORY_TABLE = dbo.past)) "
        "INSERT t VALUES ('2027-06-01') INSERT v VALUES (1)"
    )
    clock.shift(86400)
    assert tsql.rows("UPDATE v SET a = 2 SELECT age, v.*, past.* FROM t, v, past") == [
        (1, 2, 1, "2027-06-01 00:00:00", "2027-06-02 00:00:00")
    ]


def test_tables_that_another_client_made_keep_their_rules(tsql):
    with closing(sqlite3.connect(site.DATABASES_ROOT / "test.sqlite3")) as other:
        other.executescript(
            "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, a TEXT UNIQUE DEFAULT 'x', "
            "at DATETIME2, loose); INSERT INTO t VALUES (7, 'a', '2027-01-01T10:00:00Z', 1.5);"
            "CREATE VIEW v AS SELECT id + 1 AS next FROM t"
        )
    tsql.rows("INSERT t (loose) VALUES (2)")
    assert tsql.rows("SELECT id, a, loose * 2 FROM t WHERE at = '2027-01-01 10:00' OR id = 8") == [
        (7, "a", 3.0),
        (8, "x", 4.0),
    ]
    assert tsql.rows("SELECT MAX(next) FROM v") == [(9,)]
    assert tsql.error("INSERT t (a) VALUES ('x')").number == 2627
    assert tsql.rows("ALTER TABLE t ADD b int; DROP VIEW v; SELECT COUNT(b) FROM t") == [(0,)]


def test_a_second_connection_sees_new_keys_and_counters(tsql):
    with closing(type(tsql)()) as other:
        tsql.rows("CREATE TABLE t (id int IDENTITY, k varchar(5) UNIQUE) INSERT t VALUES ('a')")
        other.rows("INSERT t VALUES ('b')")
        assert tsql.error("INSERT t VALUES ('B')").number == 2627
        assert other.rows("INSERT t VALUES ('c') SELECT id FROM t") == [(1,), (2,), (4,)]
