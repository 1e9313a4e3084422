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
from tests.support.ends import COARSE, FORMATS
from tests.support.lake import typed

ENDS = ["sandbox", *SERVERS, *FORMATS]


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
