import json

import pytest

from tests.triggers.events.support import DELETED, TIME, blob_event, custom, event, storage
from triggers.events import preview, samples
from triggers.events.definition import BlobFilter, CustomFilter
from triggers.events.matcher import Matcher
from triggers.events.operators import OPERATORS
from triggers.kinds import read


def blob_filter(start="", end="", **more):
    properties = storage(blobPathBeginsWith=start, blobPathEndsWith=end, **more)
    return BlobFilter.model_validate(properties["typeProperties"])


def reason(posted, **settings):
    wanted = CustomFilter.model_validate(custom(**settings)["typeProperties"])
    return preview.try_events(wanted, json.dumps(posted))[0].reason


def holds(operator, values, data):
    filters = [{"key": "data.x", "operatorType": operator, "values": values}]
    return not reason(event(data=data), advancedFilters=filters)


@pytest.mark.parametrize(
    ("start", "end", "hit", "miss"),
    [
        ("/c/", "", "c/a/b.txt", "cc/b.txt"),
        ("/c/blobs/dir/", "", "C/DIR/sub/b.txt", "c/dir2/b.txt"),
        ("/c/blobs/dir/file.txt", "", "c/dir/file.txt.bak", "c/file.txt"),
        ("", ".csv", "any/a.CSV", "any/a.csv.tmp"),
        ("", "file.txt", "c/myfile.txt", "c/file.txt2"),
        ("", "/c/blobs/file.txt", "c/file.txt", "d/file.txt"),
        ("/c/blobs/stock_", ".csv", "c/stock_1.csv", "c/price_1.csv"),
        ("/c/", "*.csv", "c/*.csv", "c/a.csv"),
    ],
)
def test_paths_are_compared_by_prefix_and_suffix(start, end, hit, miss):
    assert preview.try_path(blob_filter(start, end), hit).matches
    assert "The path does not" in preview.try_path(blob_filter(start, end), miss).reason


def test_the_folder_of_a_file_at_the_top_is_its_container():
    body = preview.try_path(blob_filter("/c/"), "/c/blobs/a.csv").body
    assert (body["folderPath"], body["fileName"]) == ("c", "a.csv")


def test_only_created_files_are_ignored_for_being_empty():
    assert "empty" in preview.try_path(blob_filter("/c/"), "c/a", size=0).reason
    assert preview.try_path(blob_filter("/c/", ignoreEmptyBlobs=False), "c/a", size=0).matches
    deleted = blob_event("c/a", DELETED) | {"data": {"contentLength": 0}}
    assert preview.try_events(blob_filter("/c/", events=[DELETED]), json.dumps(deleted))[0].matches


def test_type_and_subject_ignore_case_and_name_what_failed():
    assert not reason(event(eventType="CLOSED"), subjectBeginsWith="Books/", subjectEndsWith="DE")
    assert reason(event(eventType="Opened")) == "The event type is Opened, not Closed."
    assert reason(event(), subjectEndsWith="/fr") == "The subject does not end with '/fr'."


# The operator, its values, a field that passes, one that fails, and whether a missing one passes.
CASES = [
    ("StringIn", ["a", "b"], "B", "ab", False),
    ("StringNotIn", ["a", "b"], "c", "A", True),
    ("StringContains", ["x", "ell"], "HELLO", "help", False),
    ("StringBeginsWith", ["he"], "Hello", "oh he", False),
    ("StringEndsWith", ["lo"], "hellO", "low", False),
    ("NumberIn", [1, "2.5"], 2.5, 2, False),
    ("NumberNotIn", [1], 2, 1.0, True),
    ("NumberLessThan", [5], 4, 5, False),
    ("NumberLessThanOrEquals", [5], 5, 6, False),
    ("NumberGreaterThan", [5], 6, 5, False),
    ("NumberGreaterThanOrEquals", [5], 5, 4, False),
    ("BoolEquals", ["true"], True, False, False),
    ("StringNotContains", ["l"], "a", "L", False),
    ("StringNotBeginsWith", ["a"], "ba", "ab", False),
    ("StringNotEndsWith", ["a"], "ab", "ba", False),
    ("NumberInRange", [[1, 3]], 3, 4, False),
    ("NumberNotInRange", [[1, 3]], 4, 1, True),
    ("IsNullOrUndefined", [], None, 0, True),
    ("IsNotNull", [], "", None, False),
]


def test_every_operator_has_a_case():
    assert [case[0] for case in CASES] == [each.name for each in OPERATORS]


@pytest.mark.parametrize(("operator", "values", "good", "bad", "if_missing"), CASES)
def test_an_operator(operator, values, good, bad, if_missing):
    assert holds(operator, values, {"X": good})
    assert not holds(operator, values, {"x": bad})
    assert holds(operator, values, {}) == holds(operator, values, {"x": None}) == if_missing


def test_a_field_of_another_type_counts_as_missing():
    assert not holds("NumberIn", [1], {"x": "1"})
    assert not holds("NumberIn", [1], {"x": True})
    assert holds("StringNotIn", ["1"], {"x": 1})


def test_one_hit_in_an_array_decides():
    assert holds("StringIn", ["a"], {"x": [1, "b", "a"]})
    assert not holds("StringNotIn", ["a"], {"x": ["b", "a"]})


def test_all_filters_must_hold_and_the_reason_names_the_one_that_does_not():
    filters = [
        {"key": "data.a.b", "operatorType": "NumberGreaterThan", "value": 1},
        {"key": "data.final", "operatorType": "BoolEquals", "values": [True]},
    ]
    found = reason(event(data={"a": {"b": 2}, "final": False}), advancedFilters=filters)
    assert found == "The filter 'data.final is true' does not hold: data.final is false."


@pytest.mark.parametrize(("operator", "values"), [case[:2] for case in CASES])
def test_the_example_of_a_custom_trigger_passes_its_filter(operator, values):
    filters = [{"key": "data.a.x", "operatorType": operator, "values": values}]
    _, typed = read({"properties": custom(advancedFilters=filters, subjectEndsWith="/de")})
    assert Matcher(typed.type_properties).why_not(samples.of_custom(typed, "1", TIME)) == ""


@pytest.mark.parametrize(
    ("start", "end"),
    [("/c", ""), ("/c/blobs/a/b_", ".csv"), ("/c/blobs/a.txt", ""), ("", "/c/blobs/a"), ("", "")],
)
def test_the_example_of_a_storage_trigger_passes_its_filter(start, end):
    _, typed = read({"properties": storage(blobPathBeginsWith=start, blobPathEndsWith=end)})
    assert Matcher(typed.type_properties).why_not(samples.of_storage(typed, "1", TIME)) == ""


def test_existing_files_are_counted_and_the_first_few_shown(lake):
    wanted = blob_filter("/landing/blobs/in/", ".csv")
    assert preview.existing_files(lake.factory, wanted).examined == 0
    for name in ("c.csv", "a.csv", "sub/b.csv", "d.txt"):
        lake.write(f"Landing/IN/{name}", "x")
    found = preview.existing_files(lake.factory, wanted, limit=2)
    assert (found.matching, found.examined, found.error) == (3, 4, "")
    assert [file.path for file in found.files] == ["Landing/IN/a.csv", "Landing/IN/c.csv"]
