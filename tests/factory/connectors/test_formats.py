"""JSON, Parquet, Excel and compression."""

import gzip
import io
import json
import zipfile
from datetime import date, datetime

import duckdb
import openpyxl
import pytest

from tests.support.lake import binary, dataset, failed, table, text

ORDERS = [
    {"id": 1, "buyer": {"name": "Zoë"}, "lines": [{"sku": "a", "n": 2}, {"sku": "b", "n": 1}]},
    {"id": 2, "buyer": None, "lines": [], "paid": True},
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ORDERS, indent=2),
        "\ufeff" + json.dumps(ORDERS),
        "\r\n".join(map(json.dumps, ORDERS)),
        "".join(json.dumps(order, indent=2) for order in ORDERS),
    ],
)
def test_every_layout_of_json(lake, content):
    lake.write("in/a.json", content)
    assert lake.lookup(dataset("Json", "in/a.json")) == ORDERS


def test_broken_json_is_placed(lake):
    lake.write("in/a.json", '[{"a": 1},\n {"a": }]')
    assert "a.json, line 2, column 8" in failed(lake.run("Lookup", dataset("Json", "in/a.json")))


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16"])
def test_json_keeps_its_digits_and_nesting(lake, encoding):
    lake.write("in/a.json", '{"n": 0.1234567890123456789012,\n "o": {"s": "a\\nb"}}\n{"n": 1.10}')
    sink = {"formatSettings": {"filePattern": "arrayOfObjects"}}
    target = dataset("Json", "out/a.json", encodingName=encoding)
    lake.copy(dataset("Json", "in/a.json"), target, sink=sink)
    written = json.loads((lake.root / "out/a.json").read_text(encoding), parse_float=str)
    assert written == [{"n": "0.1234567890123456789012", "o": {"s": "a\nb"}}, {"n": "1.10"}]


def test_json_is_flattened_by_default(lake):
    lake.write("in/a.json", json.dumps([*ORDERS, {"long": 10**30 + 1}]))
    lake.copy(dataset("Json", "in/a.json"), dataset("Parquet", "out/a.parquet"))
    assert lake.parquet("out/a.parquet", 'id, "buyer.name", paid, long') == [
        (1, "Zoë", None, None),
        (2, None, True, None),
        (None, None, None, str(10**30 + 1)),
    ]


def test_a_collection_gives_a_row_for_each_item(lake):
    lake.write("in/a.json", json.dumps(ORDERS))
    paths = {"order": "$['id']", "who": "$.buyer.name", "sku": "['sku']", "first": "$.lines[0].n"}
    mappings = [{"source": {"path": path}, "sink": {"name": name}} for name, path in paths.items()]
    translator = {"mappings": mappings, "collectionReference": "$['lines']"}
    lake.copy(dataset("Json", "in/a.json"), text("out/a.csv"), translator=translator)
    assert lake.read("out/a.csv") == 'order,who,sku,first\r\n1,"Zoë","a",2\r\n1,"Zoë","b",2\r\n'


def test_columns_can_be_nested_in_json(lake):
    lake.write("in/a.csv", "id,city\n1,Oslo\n")
    mappings = [
        {"source": {"name": "id", "type": "Int32"}, "sink": {"path": "$['id']"}},
        {"source": {"name": "city"}, "sink": {"path": "$['home']['city']"}},
    ]
    lake.copy(text("in/a.csv"), dataset("Json", "out/a.json"), translator={"mappings": mappings})
    assert lake.read("out/a.json") == '{"id":1,"home":{"city":"Oslo"}}\n'


def test_parquets_types_as_text_and_in_a_lookup(lake):
    values = (
        "1.50::DECIMAL(5,2) d, 2.0::DOUBLE f, true b, DATE '2027-03-01' AS day, [1] AS l, "
        "TIMESTAMP '2027-03-01 10:00:00.5' t, TIMESTAMPTZ '2027-03-01 10:00:00+02' z"
    )
    duckdb.execute(f"COPY (SELECT {values}) TO '{lake.write('in/a.parquet')}'")
    source = dataset("Parquet", "in/a.parquet")
    lake.copy(source, text("out/a.csv", firstRowAsHeader=False))
    assert lake.read("out/a.csv") == (
        '1.50,2,True,2027-03-01,"[1]",2027-03-01 10:00:00.5000000,'
        "2027-03-01 08:00:00.0000000 +00:00\r\n"
    )
    times = ["2027-03-01T00:00:00Z", [1], "2027-03-01T10:00:00.5Z", "2027-03-01T08:00:00Z"]
    assert list(lake.lookup(source)[0].values()) == [1.5, 2, True, *times]


def workbook(cells):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Stock")
    for address, value in cells.items():
        sheet[address] = value
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def excel(**properties):
    return dataset(
        "Excel", "in/a.xlsx", **{"sheetName": "Stock", "firstRowAsHeader": True} | properties
    )


def test_excel_cells_become_the_text_that_people_see(lake):
    values = [
        "007",
        12,
        0.1 + 0.2,
        1234567890123,
        date(2027, 3, 1),
        datetime.fromisoformat("2027-03-01 10:30"),
    ]
    lake.write("in/a.xlsx", workbook({"B2": "v"} | {f"B{n}": v for n, v in enumerate(values, 4)}))
    assert [row["v"] for row in lake.lookup(excel())] == [
        *("007", "12", "0.3", "1234567890123", "2027-03-01", "2027-03-01 10:30:00")
    ]


def test_an_excel_error_is_null_with_a_warning(lake):
    lake.write("in/a.xlsx", workbook({"A1": "a", "B1": "b", "A2": "#DIV/0!", "B2": 1}))
    attempt = lake.run("Lookup", excel())
    assert attempt.output["firstRow"] == {"a": None, "b": "1"}
    assert "errors" in attempt.warnings[0]


def test_an_excel_range(lake):
    cells = {"B2": "Title", "B4": "a", "C4": "b", "D4": "c", "B5": 1, "C5": 2, "B6": "total"}
    lake.write("in/a.xlsx", workbook(cells))
    assert lake.lookup(excel(range="B4:C5")) == [{"a": "1", "b": "2"}]
    assert "set the dataset's range" in failed(lake.run("Lookup", excel()))


@pytest.mark.parametrize(
    ("content", "properties", "expected"),
    [
        (workbook({"A1": 1}), {"sheetName": "Sales"}, "It has: Sheet, Stock"),
        (workbook({"A1": 1, "XFD1048576": 2}), {}, "reaches to XFD1048576"),
        (b"a,b\n", {}, "as an Excel workbook"),
    ],
    ids=["sheet", "stray cell", "not a workbook"],
)
def test_workbooks_that_cannot_be_read(lake, content, properties, expected):
    lake.write("in/a.xlsx", content)
    assert expected in failed(lake.run("Lookup", excel(**properties)))


@pytest.mark.parametrize("codec", ["gzip", "bzip2", "deflate", "ZipDeflate", "Tar", "TarGzip"])
def test_what_is_compressed_can_be_read_back(lake, codec):
    lake.write("in/a.csv", "a\n1\n")
    lake.copy(text("in/"), text("out/", compressionCodec=codec))
    assert lake.files("out") != ["a.csv"]
    assert lake.lookup(text("out/", compressionCodec=codec)) == [{"a": "1"}]


def zipped(**members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


@pytest.mark.parametrize(("keep", "folder"), [(True, "a.zip/"), (False, "")])
def test_an_archive_unpacks_into_a_folder_of_its_name(lake, keep, folder):
    lake.write("in/a.zip", zipped(**{"x": "1", "sub/y": "2"}))
    source = {"formatSettings": {"compressionProperties": {"preserveZipFileNameAsFolder": keep}}}
    lake.copy(binary("in/a.zip", compression={"type": "ZipDeflate"}), binary("out/"), source=source)
    assert lake.files("out") == [f"{folder}sub/y", f"{folder}x"]


@pytest.mark.parametrize(
    ("content", "codec", "expected"),
    [
        (zipped(**{"../../x": "1"}), "ZipDeflate", "stays inside its store"),
        (gzip.compress(b"x" * 100)[:-9], "gzip", "Cannot unpack"),
        (gzip.compress(b"x" * 2_000_000), "gzip", "HEADRACE_COPY_UNPACK_GB"),
    ],
    ids=["climbing", "cut short", "too large"],
)
def test_archives_that_are_refused(lake, settings, content, codec, expected):
    settings.COPY_UNPACK_GB = 0.001
    lake.write("in/a", content)
    source = binary("in/a", compression={"type": codec})
    assert expected in failed(lake.attempt_copy(source, binary("out/")))
    assert lake.files("") == ["in/a"]


@pytest.mark.parametrize("sink", ["text", "json", "parquet", "table"])
@pytest.mark.parametrize("source", ["text", "json", "parquet", "table", "excel"])
def test_text_survives_any_pair(lake, source, sink):
    def end(kind, name):
        files = {
            "text": text(name),
            "json": dataset("Json", name),
            "parquet": dataset("Parquet", name),
        }
        return files.get(kind) or table(name.replace("/", "_"))

    row = {"zip": "007", "digits": "12345678901234567890123", "name": 'Zoë "Z", Jr', "none": None}
    cells = ["A1", "B1", "C1", "D1", "A2", "B2", "C2", "D2"]
    lake.write("in/a.xlsx", workbook(dict(zip(cells, [*row, *row.values()], strict=True))))
    create, origin = {"tableOption": "autoCreate"}, excel()
    if source != "excel":
        lake.copy(origin, origin := end(source, "in/source"), sink=create)
    assert lake.copy(origin, end(sink, "out/sink"), sink=create)["rowsCopied"] == 1
    assert lake.lookup(end(sink, "out/sink")) == [row]
