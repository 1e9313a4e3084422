"""Rows are joined, grouped and sorted by SQL Server's idea of equal and of less."""

import pytest

TABLES = """
CREATE TABLE p (id int PRIMARY KEY, name nvarchar(9), boss int, pay decimal(20,2), tags varchar(20))
INSERT p VALUES (1, N'Éva', NULL, 12345678901234567.01, 'a,b'), (2, N'éva ', 1, -5, 'b'),
    (3, N'Zoe', 1, 10.5, NULL), (4, N'eve', 3, NULL, '')
CREATE TABLE c (code varchar(5), at datetimeoffset)
INSERT c VALUES ('001', '2027-01-01 02:00 +02:00'), ('3', '2027-01-01 00:00 +00:00'),
    ('9', '2027-01-01 01:00 +03:00')
"""
QUERIES = {
    "DECLARE @n int = 9000 SELECT COUNT(*), MAX(n) FROM (SELECT TOP (@n) ROW_NUMBER() OVER "
    "(ORDER BY a.object_id) - 1 AS n FROM sys.all_columns a, sys.columns b) t": [(9000, 8999)],
    "SELECT a, b, c FROM (VALUES (1), (2), (NULL)) x (a) FULL JOIN (VALUES (2), (2), (3)) y (b) "
    "ON a = b RIGHT JOIN (VALUES (0), (9)) z (c) ON c = 0 ORDER BY 3, 1, 2": [
        (None, None, 0), (None, 3, 0), (1, None, 0), (2, 2, 0), (2, 2, 0), (None, None, 9)
    ],
    "SELECT COUNT(*) FROM p WHERE 1 = 0 GROUP BY ()": [],
    "SELECT DISTINCT p.id * 0 FROM p ORDER BY ID * 0": [(0,)],
    "SELECT COUNT(DISTINCT name), MIN(name), MAX(name) FROM p WHERE id > 1": [(3, "éva ", "Zoe")],
    "SELECT COUNT(*) FROM (SELECT DISTINCT name FROM p) d": [(3,)],
    "SELECT id FROM p ORDER BY name DESC, id": [(3,), (4,), (1,), (2,)],
    "SELECT id FROM p ORDER BY pay": [(4,), (2,), (3,), (1,)],
    "SELECT SUM(pay), MIN(pay), MAX(pay), AVG(pay) FROM p": [
        ("12345678901234572.51", "-5.00", "12345678901234567.01", "4115226300411524.170000")
    ],
    "SELECT SUM(DISTINCT x), COUNT(x) "
    "FROM (VALUES (1.5), (1.50), (2), (NULL)) v (x)": [("3.50", 3)],
    "SELECT SUM(pay) OVER (ORDER BY id DESC) FROM p WHERE id > 1 ORDER BY id": [
        ("5.50",), ("10.50",), (None,)
    ],
    "SELECT MAX(name) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 PRECEDING) FROM p "
    "WHERE id > 2 ORDER BY id": [(None,), ("Zoe",)],
    "SELECT DENSE_RANK() OVER (ORDER BY name) FROM p ORDER BY id": [(1,), (1,), (3,), (2,)],
    "SELECT COUNT(DISTINCT at), MIN(at) FROM c": [(2, "2027-01-01 01:00:00 +03:00")],
    "SELECT VARP(id), STDEV(boss) FROM p WHERE id < 4": [(2 / 3, 0.0)],
    "SELECT DISTINCT PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY id) OVER () FROM p": [(2.5,)],
    "SELECT p.id, c.code FROM p JOIN c ON c.code = p.id ORDER BY 1": [(1, "001"), (3, "3")],
    "SELECT COUNT(*) FROM p a JOIN p b ON a.name = b.name": [(6,)],
    "SELECT COUNT(*) FROM p a LEFT JOIN p b ON a.name = b.name AND b.id = 2 "
    "WHERE b.id IS NULL": [(2,)],
    "SELECT COUNT(*) FROM p a LEFT JOIN p b ON a.boss = b.id "
    "WHERE ISNULL(b.name, a.name) = a.name": [(2,)],
    "SELECT COUNT(*), COUNT(p.id), COUNT(code) FROM p FULL JOIN c ON code = p.id": [(5, 4, 3)],
    "SELECT COUNT(*) FROM c LEFT JOIN (p a JOIN p b ON a.boss = b.id) ON a.id = code": [(3,)],
    "SELECT COUNT(b.id) FROM c LEFT JOIN p a JOIN p b ON a.boss = b.id ON a.id = code": [(1,)],
    "SELECT id FROM p a WHERE NOT EXISTS (SELECT * FROM p b "
    "WHERE b.name = a.name AND b.id <> a.id) "
    "ORDER BY id": [(3,), (4,)],
    "SELECT id, (SELECT COUNT(*) FROM p b WHERE b.boss = a.id) FROM p a "
    "WHERE id < 3": [(1, 2), (2, 0)],
    "SELECT boss, (SELECT name FROM p b WHERE b.id = a.boss) FROM p a GROUP BY boss "
    "HAVING COUNT(*) > 1": [(1, "Éva")],
    "SELECT id % 2, COUNT(*) FROM p GROUP BY (p.ID % 2) ORDER BY id % 2": [(0, 2), (1, 2)],
    "SELECT boss, GROUPING(boss), COUNT(*) FROM p WHERE id < 3 GROUP BY boss WITH ROLLUP "
    "ORDER BY 2, 1": [(None, 0, 1), (1, 0, 1), (None, 1, 2)],
    "SELECT boss, id FROM p WHERE id = 2 GROUP BY GROUPING SETS ((boss), (id), ()) ORDER BY 1, 2": [
        (None, None), (None, 2), (1, None)
    ],
    "SELECT SUM(COUNT(*)) OVER (), boss FROM p WHERE boss = 1 GROUP BY boss": [(2, 1)],
    "SELECT 'a' UNION SELECT 'A ' UNION ALL SELECT 'a'": [("a",), ("a",)],
    "SELECT 1 UNION SELECT 2 INTERSECT SELECT 3": [(1,)],
    "SELECT boss FROM p EXCEPT SELECT NULL EXCEPT SELECT '1'": [(3,)],
    "SELECT TOP 1 id FROM p UNION ALL SELECT TOP 1 9 FROM p ORDER BY id DESC": [(9,), (1,)],
    "SELECT TOP 1 WITH TIES id FROM p ORDER BY name": [(1,), (2,)],
    "SELECT TOP 30 PERCENT id FROM p ORDER BY id DESC": [(4,), (3,)],
    "SELECT TOP (SELECT 1) id FROM p ORDER BY id DESC": [(4,)],
    "SELECT id FROM p ORDER BY id OFFSET 3 ROWS": [(4,)],
    "SELECT -id AS id FROM p WHERE id < 3 ORDER BY id": [(-2,), (-1,)],
    "SELECT a.id, x.id FROM p a OUTER APPLY (SELECT TOP 1 id FROM p b WHERE b.boss = a.id "
    "ORDER BY pay DESC) x WHERE a.id < 3 ORDER BY 1": [(1, 3), (2, None)],
    "SELECT y.n FROM p CROSS APPLY (VALUES (id * 2)) x (m) CROSS APPLY (SELECT m + 1 AS n) y "
    "WHERE id = 2": [(5,)],
    "SELECT id, s.value, s.ordinal FROM p CROSS APPLY STRING_SPLIT(tags, ',', 1) s WHERE id <> 2 "
    "ORDER BY 1, 3": [(1, "a", 1), (1, "b", 2), (4, "", 1)],
    "SELECT k.[key], v.n FROM OPENJSON('{\"a\": [{\"n\": 1}, {\"n\": \"2\"}]}') k "
    "CROSS APPLY OPENJSON(k.value) WITH (n int) AS v": [("a", 1), ("a", 2)],
    "SELECT SUM(value) FROM GENERATE_SERIES(1, 4)": [(10,)],
    "WITH t (id, path) AS (SELECT id, CAST(name AS nvarchar(50)) FROM p "
    "WHERE boss IS NULL UNION ALL "
    "SELECT p.id, CAST(path + '/' + name AS nvarchar(50)) FROM p JOIN t ON t.id = p.boss) "
    "SELECT path FROM t WHERE id = 4": [("Éva/Zoe/eve",)],
    "SELECT * FROM (SELECT name, id "
    "FROM p) s PIVOT (COUNT(id) FOR name IN ([éva], [x])) v": [(2, 0)],
    "SELECT k, n FROM (SELECT id, boss FROM p WHERE id < 3) s UNPIVOT (n FOR k IN (id, boss)) u "
    "ORDER BY n, k": [("boss", 1), ("id", 1), ("id", 2)],
    "SELECT id, pay AS [a.pay], (SELECT code FROM c WHERE code = id FOR JSON PATH) AS c FROM p "
    "WHERE id > 2 ORDER BY id DESC FOR JSON PATH, ROOT('r')": [
        ('{"r":[{"id":4},{"id":3,"a":{"pay":10.50},"c":[{"code":"3"}]}]}',)
    ],
    "SELECT id FROM p WHERE id > 9 FOR JSON AUTO": [],
    "SELECT (SELECT id AS [@id], tags FROM p WHERE id IN (2, 3) ORDER BY id FOR XML PATH('p'))": [
        ('<p id="2"><tags>b</tags></p><p id="3"/>',)
    ],
    "SELECT STUFF((SELECT '<' + code FROM c ORDER BY at, code FOR XML PATH(''), TYPE)"
    ".value('.', 'varchar(max)'), 1, 1, '')": [("9<001<3",)],
    "SELECT COUNT(DISTINCT g) FROM (SELECT NEWID() AS g FROM p) n WHERE g = g": [(4,)],
    "SELECT 'a name' = date, [end] FROM (SELECT 1 AS date, 2 [end]) t": [(1, 2)],
    "SELECT dbo.p.id FROM dbo.p (NOLOCK) INNER HASH "
    "JOIN c WITH (NOLOCK) ON code = '3' AND id = 3": [(3,)],
    "SELECT COUNT(*) "
    "FROM (VALUES " + ", ".join(f"({n})" for n in range(1200)) + ") v (n)": [(1200,)],
    "SELECT COUNT(*) FROM p WHERE " + " OR ".join(f"id = {n}" for n in range(2, 300)): [(3,)],
    "SELECT * FROM " + "(SELECT * FROM " * 14 + "(SELECT 1 AS a) t" + ") t" * 14: [(1,)],
    "SELECT LAST_VALUE(tags) IGNORE NULLS OVER (ORDER BY id), FIRST_VALUE(boss) IGNORE NULLS "
    "OVER (ORDER BY id ROWS 1 PRECEDING), LEAD(pay) IGNORE NULLS OVER (ORDER BY -id), "
    "LAG(boss) RESPECT NULLS OVER (ORDER BY id) FROM p ORDER BY id": [
        ("a,b", None, None, None), ("b", 1, "12345678901234567.01", None),
        ("b", 1, "-5.00", 1), ("", 1, "10.50", 1),
    ],
    "CREATE TABLE s (a varchar(5) COLLATE Latin1_General_CS_AS) INSERT s VALUES ('B'), ('b') "
    "SELECT COUNT(*), SUM(IIF(a = 'b', 1, 0)) FROM s "
    "JOIN p ON a COLLATE DATABASE_DEFAULT = tags": [(2, 1)],
}  # fmt: skip
ERRORS = {
    "CREATE TABLE s (a varchar(5) COLLATE Latin1_General_CS_AS) "
    "SELECT 1 FROM s JOIN p ON a = tags": 468,
    "SELECT * FROM (SELECT id FROM p ORDER BY id) t": 1033,
    "CREATE VIEW v AS SELECT id FROM p ORDER BY id": 1033,
    "SELECT DISTINCT boss FROM p ORDER BY id": 145,
    "SELECT name, COUNT(*) FROM p": 8120,
    "SELECT id FROM p GROUP BY boss": 8120,
    "SELECT id FROM p WHERE COUNT(*) > 1": 147,
    "SELECT id FROM p a, p b": 209,
    "SELECT id AS n FROM p WHERE n = 1": 207,
    "SELECT * FROM (SELECT id + 1 FROM p) t": 8155,
    "SELECT SUM(name) FROM p": 8117,
    "SELECT SUM(2147483647) FROM p": 8115,
    "SELECT 1 UNION SELECT 1, 2": 205,
    "WITH n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n": 530,
    "WITH n AS (SELECT 'a' AS i UNION ALL SELECT i + 'a' FROM n) SELECT * FROM n": 240,
}


@pytest.mark.parametrize("query", QUERIES, ids=lambda text: text[7:70])
def test_rows(tsql, query):
    assert tsql.rows(f"{TABLES};\n{query}") == QUERIES[query]


@pytest.mark.parametrize("query", ERRORS)
def test_what_sql_server_refuses(tsql, query):
    assert tsql.error(f"{TABLES};\n{query}").number == ERRORS[query]


def test_a_long_document_comes_in_pieces_as_from_sql_server(tsql):
    pieces = tsql.rows("SELECT REPLICATE('x', 3000) AS a FOR JSON PATH")
    assert [len(text) for (text,) in pieces] == [2033, 977]


def test_an_expression_of_more_columns_than_sqlite_passes(tsql):
    names = [f"c{n}" for n in range(200)]
    tsql.rows(f"SELECT {', '.join(f'1 AS {name}' for name in names)} INTO wide")
    assert tsql.rows(f"SELECT CONCAT({', '.join(names)}) FROM wide") == [("1" * 200,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT COUNT(*) FROM big a JOIN big b ON a.k = b.k",
        "SELECT COUNT(*) FROM big a LEFT JOIN big b ON a.k = b.k AND a.d = b.d",
        "SELECT COUNT(*) FROM big a, big b WHERE a.n = b.k",
        "SELECT COUNT(*) FROM big a LEFT JOIN big b ON a.n = b.k",
        "SELECT COUNT(*) FROM big a LEFT JOIN big b ON a.k = b.n",
        "SELECT COUNT(*) FROM big a LEFT JOIN big b ON a.n = b.n + 1",
        "SELECT COUNT(*) FROM big a LEFT JOIN big b ON a.n = b.d * 2",
        "SELECT COUNT(*) FROM big a LEFT JOIN (SELECT MAX(n) m FROM big GROUP BY k) b ON n = m",
        "SELECT COUNT(*) FROM big a WHERE EXISTS (SELECT 1 FROM big b WHERE a.n = b.k)",
        "SELECT COUNT(*) FROM big a RIGHT JOIN big b ON a.n = b.k",
        "SELECT COUNT(*) FROM big a FULL JOIN big b ON a.n = b.k",
        "SELECT COUNT(*) FROM big a WHERE EXISTS (SELECT 1 FROM big b WHERE a.k = b.k)",
        "SELECT COUNT((SELECT 1)) FROM big a WHERE n = (SELECT MAX(n) FROM big b WHERE a.k = b.k)",
        "SELECT COUNT(*) FROM big a CROSS APPLY (SELECT TOP 1 n FROM big b WHERE a.k = b.k) x",
        "DECLARE @t TABLE (n int) INSERT @t SELECT n FROM big "
        "SELECT COUNT(*) FROM @t a JOIN @t b ON a.n = b.n",
        "MERGE big a USING big b ON a.k = b.k WHEN MATCHED THEN UPDATE SET n = b.n "
        "WHEN NOT MATCHED BY SOURCE THEN DELETE; SELECT @@ROWCOUNT",
    ],
)
def test_a_join_by_any_key_does_not_try_every_pair(tsql, query):
    tsql.rows(
        "SELECT value AS n, CAST(value AS varchar(9)) AS k, value * 0.5 AS d INTO big "
        "FROM GENERATE_SERIES(1, 1000)"
    )
    thousands = []
    tsql.session.connection.set_progress_handler(lambda: thousands.append(1), 1000)
    assert tsql.rows(query) == [(1000,)]
    assert len(thousands) < 1000
