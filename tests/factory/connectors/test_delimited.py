import csv
import io
import random

import pytest

from tests.support.lake import dataset, failed, text, typed

CLEAN = [{"id": "007", "name": "Zoë, Jr"}, {"id": "12345678901234567890", "name": None}]
SAVED = 'id,name\n007,"Zoë, Jr"\n12345678901234567890,\n'


@pytest.mark.parametrize(
    ("content", "properties"),
    [
        (SAVED, {}),
        ("\ufeff" + SAVED, {}),
        (SAVED.rstrip(), {}),
        (SAVED.replace("\n", "\r\n"), {"rowDelimiter": "\n"}),
        (SAVED.replace("\n", "\r"), {}),
        (SAVED.replace("\n", "\r\n", 1), {}),
        ("\n" + SAVED.replace("\n", "\n\n") + "  \n", {}),
        (SAVED.replace(",\n", "\n"), {}),
        (SAVED.replace("\n", ",\n"), {}),
        (SAVED.replace("\n", "§"), {"rowDelimiter": "§"}),
        (SAVED.replace(",\n", ",NULL\n"), {"nullValue": "NULL"}),
        ("id\tname\n007\tZoë, Jr\n12345678901234567890\t\n", {"columnDelimiter": "\\t"}),
        ("id||name\n007||Zoë, Jr\n12345678901234567890||\n", {"columnDelimiter": "||"}),
        ("id,name\n007,Zoë\\, Jr\n12345678901234567890,\n", {"quoteChar": ""}),
        (SAVED.encode("cp1252"), {"encodingName": "WINDOWS-1252"}),
        (SAVED.encode("utf-16"), {"encodingName": "UTF-16"}),
        (SAVED.encode("cp500"), {"encodingName": "IBM500"}),
    ],
)
def test_files_as_people_save_them(lake, content, properties):
    lake.write("in/a.csv", content)
    assert lake.lookup(text("in/a.csv", **properties)) == CLEAN


def test_skipped_lines_do_not_count_blank_ones(lake):
    lake.write("in/a.csv", 'Sales for "March\n\nmade today\n' + SAVED)
    assert lake.lookup(text("in/a.csv"), formatSettings={"skipLineCount": 2}) == CLEAN


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('""', ""),
        ('"say ""hi"""', 'say "hi"'),
        (r'"say \"hi\""', 'say "hi"'),
        (r'"C:\temp\new"', r"C:\temp\new"),
        (r"\\server\share", r"\\server\share"),
        (r'"a\\b \"c\" d\e"', r'a\b "c" d\e'),
        ('"two\r\nlines"', "two\r\nlines"),
        ('5" pipe', '5" pipe'),
        (" padded ", " padded "),
    ],
)
@pytest.mark.parametrize("short_row", ["", "3\n"])
def test_text_stays_what_it_was(lake, written, value, short_row):
    lake.write("in/a.csv", f"a,b\n{written},2\n{short_row}")
    assert lake.lookup(text("in/a.csv"))[0] == {"a": value, "b": "2"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,b\n"x\ny",2\n\n1,2,3\n', "a.csv, line 5, column 3: the row has 3 columns"),
        ('a,b\n1,2\n1,"open\n2,3\n', "line 3, column 'b': the value opens a quote"),
        ('a,b\n"x"y,2\n', "line 2, column 'a': the value has text after its closing quote"),
        ('a,b\n1,"x" "y"\n', "line 2, column 'b': the value has text after its closing quote"),
        ("a;b\n1;2\n", "has no ',', the dataset's columnDelimiter, but it has ';'"),
        ("Sales\na,b\n1,2\n", "set skipLineCount"),
        ("Sales,,\na,b,c\n", "column 2 of the header has no name"),
        ("a,b,\n1,2,3\n", "line 2, column 3: the row has 3 columns"),
        ("a,a\n1,2\n", "'a' more than once"),
        ("a,b\n1,2\né,3\n".encode("cp1252"), "line 3 is not UTF-8 text"),
        ("a,b\n1,2\n".encode("utf-16"), "encodingName"),
    ],
)
def test_a_file_that_contradicts_its_dataset_is_refused(lake, content, expected):
    lake.write("in/a.csv", content)
    assert expected in failed(lake.attempt_copy(text("in/a.csv"), dataset("Parquet", "out/")))
    assert lake.files("out") == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [("a, b\n1, 2\n", "set columnDelimiter to ', '"), ("a,b\n1,2\n,\n", "nothing but delimiters")],
)
def test_what_may_be_a_surprise_gets_a_warning(lake, content, expected):
    lake.write("in/a.csv", content)
    assert expected in lake.run("Lookup", text("in/a.csv")).warnings[0]


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"columnDelimiter": "\\"}, "escapeChar is \\, but it must be empty, or one character"),
        ({"columnDelimiter": '","'}, 'quoteChar is ", but it must be empty, or one character'),
        ({"nullValue": '""'}, "nullValue must not hold its columnDelimiter or its quoteChar"),
    ],
)
def test_marks_that_overlap_are_refused(lake, properties, expected):
    lake.write("in/a.csv", "a\n1\n")
    assert expected in failed(lake.run("Lookup", text("in/a.csv", **properties)))


def test_spaces_around_quotes_are_passed_over_in_the_header_too(lake):
    lake.write("in/a.csv", '"a, ""b""" , "c,d"\n"1" , "2,3"\n')
    assert lake.lookup(text("in/a.csv")) == [{'a, "b"': "1", "c,d": "2,3"}]


@pytest.mark.parametrize(("line", "value"), [('" "', " "), (",", None)])
def test_in_one_column_only_blank_lines_are_left_out(lake, line, value):
    lake.write("in/a.csv", f"a\n1\n\n{line}\n")
    assert lake.lookup(text("in/a.csv")) == [{"a": "1"}, {"a": value}]


def test_a_line_break_in_the_header_need_not_be_the_files_line_end(lake):
    lake.write("in/a.csv", 'id,"net\namount"\r\n1,2\r\n')
    assert lake.lookup(text("in/a.csv")) == [{"id": "1", "net\namount": "2"}]


def test_without_a_header_columns_are_numbered(lake):
    lake.write("in/a.csv", "x,y\n")
    assert lake.lookup(text("in/a.csv", firstRowAsHeader=False)) == [{"Prop_0": "x", "Prop_1": "y"}]


def test_odd_names_of_files_and_columns_stay_text(lake):
    lake.write("in/k=v/a[1]'.gz", 'id,ID,"x\'""; --"\n1,2,3\n')
    assert lake.lookup(text("in/k=v/a[1]'.gz")) == [{"id": "1", "ID": "2", "x'\"; --": "3"}]


@pytest.mark.parametrize(
    ("properties", "choices", "expected"),
    [
        ({}, {}, 'n,s\r\n1,"a\\"b"\r\n2,""\r\n,\r\n3,"c"\r\n'),
        ({"escapeChar": '"'}, {"quoteAllText": False}, 'n,s\r\n1,"a""b"\r\n2,""\r\n,\r\n3,c\r\n'),
        (
            {"quoteChar": "", "nullValue": "?", "rowDelimiter": "\n", "columnDelimiter": "|"},
            {},
            'n|s\n1|a"b\n2|\n?|?\n3|c\n',
        ),
    ],
)
def test_writing(lake, properties, choices, expected):
    lake.write("in/a.csv", 'n,s\n1,"a""b"\n2,""\n,\n3,c\n')
    sink, translator = {"formatSettings": choices}, typed(n="Int32", s="String")
    lake.copy(text("in/a.csv"), text("out/a.csv", **properties), sink=sink, translator=translator)
    assert lake.read("out/a.csv") == expected


def test_a_letter_that_the_sinks_encoding_lacks_is_not_replaced(lake):
    lake.write("in/a.csv", "a\n東\n")
    sink = text("out/a.csv", encodingName="ISO-8859-1")
    assert "'東' cannot be written" in failed(lake.attempt_copy(text("in/a.csv"), sink))


@pytest.mark.parametrize("seed", range(6))
def test_any_text_survives_a_round_trip(lake, seed):
    chance = random.Random(seed)
    rows = [
        ["".join(chance.choices('ab ,"\\\n\ré', k=chance.randrange(6))) for _ in range(3)]
        for _ in range(200)
    ]
    csv.writer(saved := io.StringIO(), quoting=csv.QUOTE_ALL).writerows([["a", "b", "c"], *rows])
    # A short last row sends every other file down the slow path.
    lake.write("in/a.csv", saved.getvalue() + "end\r\n" * (seed % 2))
    sink = {"formatSettings": {"quoteAllText": seed < 3}}
    lake.copy(text("in/a.csv", escapeChar='"'), text("out/a.csv"), sink=sink)
    assert [list(row.values()) for row in lake.lookup(text("out/a.csv"))[:200]] == rows
