import os
from datetime import UTC, datetime

import pytest

from factory.connectors.files.selection import Wildcard
from tests.support.lake import binary, failed, text

FILES = ["A/1.csv", "A/12.csv", "A/2.json", "A/sub/3.csv", "AB/4.csv", "XA/5.csv", "top.csv"]


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("*.csv", "a.csv", True),
        ("*.csv", "a.CSV", False),
        ("*.csv", "a.csv.tmp", False),
        ("a?.csv", "a.csv", True),
        ("a?.csv", "abc.csv", False),
        ("a^*", "a*", True),
        ("a^*", "ab", False),
        ("[a].*", "[a].", True),
        ("*a" * 50 + "b", "a" * 200, False),
    ],
)
def test_wildcards(pattern, name, expected):
    assert Wildcard(pattern).matches(name) is expected


@pytest.mark.parametrize(
    ("path", "choices", "expected"),
    [
        ("in/", {}, FILES),
        ("in/", {"recursive": "false"}, ["top.csv"]),
        ("in/A/", {"wildcardFileName": "?.csv"}, ["1.csv", "sub/3.csv"]),
        ("in/A/*.json", {}, ["2.json"]),
        ("in/XA/5.csv", {"wildcardFolderPath": "A*", "wildcardFileName": "*2.*"}, FILES[1:3]),
        ("in/", {"wildcardFolderPath": "A*", "recursive": False}, [*FILES[:3], "AB/4.csv"]),
        ("in/", {"wildcardFileName": "*.xml"}, []),
        ("in/", {"prefix": "A/1"}, ["1.csv", "12.csv"]),
        ("in/A/", {"fileListPath": "lists/today.txt"}, ["1.csv", "sub/3.csv"]),
        ("in/", {"modifiedDatetimeStart": "2020-01-07T00:00:00Z"}, ["top.csv"]),
        ("in/", {"modifiedDatetimeEnd": "2020-01-02T00:00:00Z"}, ["A/1.csv"]),
    ],
)
def test_choosing_files(lake, path, choices, expected):
    for day, name in enumerate(FILES, 1):
        moment = datetime(2020, 1, day, tzinfo=UTC).timestamp()
        os.utime(lake.write(f"in/{name}"), (moment, moment))
    lake.write("lists/today.txt", "\ufeff1.csv\r\n\r\nsub\\3.csv\r\n")
    lake.copy(binary(path), binary("out/"), source={"storeSettings": choices})
    assert lake.files("out") == expected


def test_a_container_named_twice_is_pointed_out(lake):
    message = failed(lake.run("Lookup", text("landing/landing/acme/a.csv")))
    assert f"at storage/{lake.factory.name}/acme/landing/landing/acme/a.csv" in message
    assert "'landing' is there twice" in message


def test_partition_folders_become_columns(lake):
    lake.write("in/year=2027/month=03/a.csv", "v\n1\n")
    rows = lake.lookup(text("in/"), storeSettings={"enablePartitionDiscovery": True})
    assert rows == [{"v": "1", "year": "2027", "month": "03"}]
