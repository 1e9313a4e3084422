"""Every type, with its extremes, between each pair of database and format."""

import random
import re
import struct
import uuid
from base64 import b64decode
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from tests.support.databases import SERVERS
from tests.support.ends import FORMATS, DatabaseEnd, FileEnd
from tests.support.lake import dataset, failed, table, text, typed

ENDS = ["sandbox", *SERVERS, *FORMATS]
# These keep six digits of a second.
COARSE = ("postgres", "mysql", "delta")


def as_time(value):
    written = f"{value}".replace("T", " ").replace("Z", "").strip()
    written = re.sub(r"^(\d:)", r"0\1", re.sub(r" ?([-+]\d\d:\d\d)$", r"\1", written))
    return re.sub(r"\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)", r"\1", re.sub(r"\+00(:00)?$", "", written))


def as_number(value):
    return Decimal(value.decode() if isinstance(value, bytes) else str(value))


@dataclass
class Type:
    mapped: object  # in a mapping
    tsql: str | None
    postgres: str | None
    mysql: str | None
    extremes: list
    any: object  # gives a value, from a random number generator
    comparable: object


def integer(mapped, tsql, postgres, mysql, low, high):
    return Type(
        mapped, tsql, postgres, mysql, [low, high, 0], lambda r: r.randint(low, high), as_number
    )


def decimal(precision, scale, tsql=None, postgres=None):
    declared = f"decimal({precision},{scale})"
    most = 10**precision - 1

    def spelled(digits):
        return format(Decimal(f"{digits}e-{scale}"), "f")

    mapped = {"type": "Decimal", "precision": precision, "scale": scale}
    extremes = list(map(spelled, [most, -most, 1, 0, 20 * 10**scale % most]))
    return Type(
        mapped,
        tsql or declared,
        postgres or declared,
        declared,
        extremes,
        lambda r: spelled(r.randint(-most, most)),
        as_number,
    )


def moment(chance, digits):
    whole = datetime.fromisoformat("1000-01-02") + timedelta(seconds=chance.randrange(2 * 10**11))
    return f"{whole}.{chance.randrange(10**digits):0{digits}}"


def single(value):
    return struct.unpack("f", struct.pack("f", float(value)))[0]


TEXTS = [
    "",
    " ",
    "007",
    "NULL",
    "\\N",
    'a "b", c\\',
    "x\r\ny\n",
    "Łódź 東京 😀",
    "2027-01-02",
    "1e5",
]
TYPES = {
    "i8": integer("Byte", "tinyint", None, "tinyint unsigned", 0, 255),
    "s8": integer("SByte", None, None, "tinyint", -128, 127),
    "i16": integer("Int16", "smallint", "smallint", "smallint", -(2**15), 2**15 - 1),
    "i32": integer("Int32", "int", "integer", "int", -(2**31), 2**31 - 1),
    "i64": integer("Int64", "bigint", "bigint", "bigint", -(2**63), 2**63 - 1),
    "u32": integer("UInt32", None, None, "int unsigned", 0, 2**32 - 1),
    "u64": integer("UInt64", None, None, "bigint unsigned", 0, 2**64 - 1),
    "cents": decimal(18, 2, postgres="numeric(18,2)"),
    "cash": decimal(14, 2, postgres="money"),
    "wide": decimal(38, 10),
    "whole": decimal(38, 0),
    "part": decimal(38, 38),
    "unsized": Type(
        "Decimal",
        None,
        "numeric",
        None,
        ["20", "19.99", f"-{'9' * 20}.{'9' * 18}"],
        lambda r: f"{r.random():.9f}",
        as_number,
    ),
    "f32": Type(
        "Single",
        "real",
        "real",
        "float",
        list(map(single, [3.4e38, -1.2e-38, 0.1, 16777215])),
        lambda r: single(r.random()),
        single,
    ),
    "f64": Type(
        "Double",
        "float",
        "float8",
        "double",
        [1.7976931348623157e308, -2.2250738585072014e-308, 0.1 + 0.2, 2.0**60, 3.0],
        lambda r: r.random(),
        float,
    ),
    "flag": Type(
        "Boolean",
        "bit",
        "boolean",
        "boolean",
        [True, False],
        lambda r: r.random() < 0.5,
        lambda v: v in (True, "True"),
    ),
    "words": Type(
        "String",
        "nvarchar(4000)",
        "text",
        "text",
        TEXTS,
        lambda r: "".join(r.choices(TEXTS, k=4)),
        str,
    ),
    "bytes": Type(
        "Byte[]",
        "varbinary(4000)",
        "bytea",
        "blob",
        [b"", b"\0", b"\xff'\\"],
        lambda r: r.randbytes(9),
        lambda v: b64decode(v) if isinstance(v, str) else v,
    ),
    "guid": Type(
        "Guid",
        "uniqueidentifier",
        "uuid",
        None,
        [str(uuid.UUID(int=0))],
        lambda r: str(uuid.UUID(int=r.getrandbits(128))),
        lambda v: str(v).lower(),
    ),
    "d": Type(
        "Date",
        "date",
        "date",
        "date",
        ["0001-01-01", "9999-12-31", "1582-10-10"],
        lambda r: moment(r, 1)[:10],
        str,
    ),
    "t6": Type(
        "TimeSpan",
        "time(6)",
        "time",
        "time(6)",
        ["00:00:00", "23:59:59.999999"],
        lambda r: moment(r, 6)[11:],
        as_time,
    ),
    "t7": Type(
        "TimeSpan",
        "time",
        None,
        None,
        ["00:00:00.0000001", "23:59:59.9999999"],
        lambda r: moment(r, 7)[11:],
        as_time,
    ),
    "m6": Type(
        "DateTime",
        "datetime2(6)",
        "timestamp",
        "datetime(6)",
        ["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "1969-12-31 23:59:58.5"],
        lambda r: moment(r, 6),
        as_time,
    ),
    "m7": Type(
        "DateTime",
        "datetime2",
        None,
        None,
        [
            "0001-01-01 00:00:00.0000001",
            "9999-12-31 23:59:59.9999999",
            "1969-12-31 23:59:58.9999999",
        ],
        lambda r: moment(r, 7),
        as_time,
    ),
    "utc": Type(
        "DateTimeOffset",
        None,
        "timestamptz",
        None,
        ["0001-01-02 00:00:00+00:00"],
        lambda r: f"{moment(r, 6)}+00:00",
        as_time,
    ),
    "zoned": Type(
        "DateTimeOffset",
        "datetimeoffset",
        None,
        None,
        ["0001-01-01 14:00:00 +14:00", "9999-12-31 09:59:59.9999999 -14:00"],
        lambda r: f"{moment(r, 7)} -00:30",
        as_time,
    ),
}


@pytest.fixture
def end(request, lake):
    def end(kind, name):
        if kind in FORMATS:
            return FileEnd(lake, name, kind)
        server = request.getfixturevalue(f"{kind}_server") if kind in SERVERS else None
        return DatabaseEnd(lake, name, kind, server)

    return end


def declared_in(kind, target):
    """A format gets its rows from a sandbox."""
    dialect = kind if kind in ("postgres", "mysql") else "tsql"
    lacking = ("t7", "m7") if target in COARSE or kind in COARSE else ()
    found = {name: getattr(each, dialect) for name, each in TYPES.items() if name not in lacking}
    return {"id": "int"} | {name: each for name, each in found.items() if each}


def stored(kind, name, value):
    """SQLite would round a long decimal, so a sandbox keeps its digits as bytes."""
    is_long = kind == "sandbox" and isinstance(value, str) and TYPES[name].comparable is as_number
    return value.encode() if is_long and len(value) > 15 else value


def comparable(names, rows):
    return sorted(
        (
            int(row[0]),
            *(
                None if x is None else TYPES[n].comparable(x)
                for n, x in zip(names, row[1:], strict=True)
            ),
        )
        for row in rows
    )


@pytest.mark.parametrize("target", ENDS)
@pytest.mark.parametrize("origin", ENDS)
def test_values_and_types_survive(lake, end, origin, target):
    chance, source, sink = random.Random(f"{origin} {target}"), end(origin, "a"), end(target, "b")
    seed = end("sandbox", "seed") if origin in FORMATS else source
    columns = declared_in(origin, target)
    names = list(columns)[1:]
    values = [
        [*(e := TYPES[n].extremes), *(TYPES[n].any(chance) for _ in range(16 - len(e)))]
        for n in names
    ]
    nulls = [(-1, *[None] * len(names))]
    full = [*zip(range(16), *values, strict=True), *nulls]
    # Text declares no types, so a mapping does.
    mapping = typed(id="Int32", **{name: TYPES[name].mapped for name in names})
    translator = mapping if origin in ("csv", "json") else None

    schemas = []
    for name, rows in {"extremes": full, "only_nulls": nulls, "no_rows": []}.items():
        kept = [
            (r[0], *(stored(seed.kind, *x) for x in zip(names, r[1:], strict=True))) for r in rows
        ]
        seed.create(name, columns, kept)
        if origin in FORMATS:
            lake.copy(seed.dataset(name), source.dataset(name))
        if (origin, rows) == ("json", []):
            continue  # it has no columns
        ways = [{}] if origin in FORMATS else [{}, {"query": f"SELECT * FROM {name}"}]
        for n, way in enumerate(ways):
            ends = source.dataset(name), sink.dataset(f"{name}{n}")
            lake.copy(*ends, source=way, sink=sink.sink, translator=translator)
            schema, arrived = sink.read(f"{name}{n}")
            assert comparable(names, arrived) == comparable(names, rows)
            schemas.append(schema)
    assert schemas == schemas[:1] * len(schemas)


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


class TestSandbox:
    def test_a_table_types_columns_convert_as_a_tables_do(self, lake):
        lake.script(
            "CREATE TABLE t (d date) CREATE TYPE Days AS TABLE (d date)\nGO\n"
            "CREATE PROC keep @t Days READONLY AS INSERT t SELECT d FROM @t"
        )
        ends, sink = (text("in/a.csv"), table("t")), {"sqlWriterStoredProcedureName": "keep"}
        lake.write("in/a.csv", "day\n01/02/2027\n")
        assert "may start with the day" in failed(lake.attempt_copy(*ends, sink=sink))
        lake.write("in/a.csv", "day\n01/02/2027\n13/02/2027\n")
        lake.copy(*ends, sink=sink)
        assert lake.lookup(table("t"))[0] == {"d": "2027-02-01T00:00:00Z"}

    def test_an_offset_in_casts_and_comparisons(self, lake):
        lake.script(
            "CREATE TABLE t (a datetimeoffset, b datetimeoffset, c time) "
            "INSERT t VALUES ('2027-03-01 00:30 +02:00', '2027-02-28 23:00 +00:00', '10:00')"
        )
        query = (
            "SELECT CAST(a AS datetime2) AS clock, CONVERT(datetime2, a, 1) AS utc, "
            "CAST(GREATEST(a, b) AS datetimeoffset) AS later FROM t WHERE c = '10:00'"
        )
        assert [*lake.lookup(table("t"), query=query)[0].values()] == [
            "2027-03-01T00:30:00Z",
            "2027-02-28T22:30:00Z",
            "2027-02-28T23:00:00Z",
        ]

    def test_a_watermark_with_seven_digits_reads_each_row_once(self, lake):
        lake.script(
            "CREATE TABLE t (id int, at datetime2); "
            "INSERT t VALUES (1, '2027-01-01 10:00:00.1234567'), (2, '2027-01-01 10:00:00.1234568')"
        )
        [mark] = lake.lookup(table("t"), query="SELECT MIN(at) AS at FROM t")
        assert mark == {"at": "2027-01-01T10:00:00.1234567Z"}
        assert lake.lookup(table("t"), query=f"SELECT id FROM t WHERE at > '{mark['at']}'") == [
            {"id": 2}
        ]

    def test_offsets_are_kept_and_compared_as_instants(self, lake):
        lake.script(
            "CREATE TABLE t (id int, at datetimeoffset); "
            "INSERT t VALUES (1, '2027-01-01 00:30 +02:00'), (2, '2026-12-31 23:00 +00:00')"
        )
        query = (
            "SELECT id, at, CAST(at AS date) AS day FROM t "
            "WHERE at < '2027-01-01T00:00:00Z' ORDER BY at"
        )
        assert lake.lookup(table("t"), query=query) == [
            {"id": 1, "at": "2027-01-01T00:30:00+02:00", "day": "2027-01-01T00:00:00Z"},
            {"id": 2, "at": "2026-12-31T23:00:00Z", "day": "2026-12-31T00:00:00Z"},
        ]
        assert lake.lookup(table("t"), query="SELECT MAX(at) AS m FROM t") == [
            {"m": "2026-12-31T23:00:00Z"}
        ]
        lake.write("in/a.csv", "id,at\n3,2026-12-31 22:30:00Z\n")
        upsert = {"writeBehavior": "upsert", "upsertSettings": {"keys": ["at"]}}
        lake.copy(text("in/a.csv"), table("t"), sink=upsert)
        assert lake.lookup(table("t"), query="SELECT id FROM t") == [{"id": 3}, {"id": 2}]

    def test_a_union_has_its_widest_type(self, lake):
        query = "SELECT NULL AS v UNION ALL SELECT 1 UNION ALL SELECT 2.5"
        lake.copy(table("t"), dataset("Parquet", "out/a.parquet"), source={"query": query})
        assert lake.parquet("out/a.parquet") == [(None,), (1,), (Decimal("2.5"),)]

    def test_a_procedure_sink_fills_its_table_type_by_position(self, lake):
        lake.script(
            "CREATE TABLE fruit (code varchar(9), label varchar(9))\n"
            "CREATE TYPE dbo.Fruits AS TABLE (code varchar(9), label varchar(9))\nGO\n"
            "CREATE PROC keep @rows Fruits READONLY AS INSERT fruit SELECT code, label FROM @rows"
        )
        sink = {
            "sqlWriterStoredProcedureName": "keep",
            "storedProcedureTableTypeParameterName": "rows",
        }
        lake.write("in/a.csv", "label,other\nA1,Apples\n")
        lake.copy(text("in/a.csv"), table("fruit"), sink=sink)
        assert lake.lookup(table("fruit")) == [{"code": "A1", "label": "Apples"}]
        lake.write("in/a.csv", "code\nA1\n")
        assert "has 2 columns, but 1 came" in failed(
            lake.attempt_copy(text("in/a.csv"), table("fruit"), sink=sink)
        )
