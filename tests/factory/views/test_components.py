import csv
import io
import json
from datetime import timedelta

import pytest
from django.utils import timezone
from lxml import html

from factory.definitions.base import Problem
from factory.errors import Refused
from factory.models import Definition
from factory.ui import formats
from factory.ui.pagination import paginate
from factory.ui.spreadsheets import csv_response
from factory.views.lines import locate
from tests.support.build import pipeline


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0.25, "250 ms"), (0.9999, "1.0s"), (59.99, "1m 00s"), (3725, "1h 02m"), (90_000, "1d 1h")],
)
def test_durations_show_their_two_largest_units(seconds, shown):
    assert formats.duration(timedelta(seconds=seconds)) == shown


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(-90, "1 min ago"), (-0.5, "just now"), (0, "just now"), (0.5, "now"), (5, "in 5 s")],
)
def test_a_moment_reads_as_past_or_to_come(clock, seconds, shown):
    assert formats.relative(timezone.now() + timedelta(seconds=seconds)) == shown


def test_a_status_has_a_word_an_icon_and_a_tone():
    assert formats.look_of("WaitingOnDependency") == ("Waiting on dependency", "wait", "hourglass")
    assert formats.look_of("Novel") == ("Novel", "idle", "pending")


@pytest.mark.parametrize("padding", [0, *range(99_975, 99_995)])
def test_json_stays_text_wherever_it_is_cut(padding):
    value = {"a": "x" * padding + '\\"<b>\\', "<i>": ["<u>&amp;", 1.5, None]}
    shown = html.fromstring(f"<pre>{formats.json_html(value)}</pre>")
    assert {element.tag for element in shown.iter()} == {"pre", "span"}
    assert shown.text_content().startswith(json.dumps(value, indent=2)[:100_000])


def test_csv_cells_cannot_become_formulas():
    row = ["=1+1", " @SUM(A1)", "-x", "\t=1", "a;=1", "é", -3]
    body = b"".join(csv_response("a.csv", ["h"], [row]).streaming_content).decode("utf-8-sig")
    _, cells = csv.reader(io.StringIO(body))
    assert cells == ["'=1+1", "' @SUM(A1)", "'-x", "'\t=1", "a;=1", "é", "-3"]


def test_pages_cover_rows_with_equal_times_in_both_directions(factory, clock, rf):
    newest_first = [pipeline(factory, name=f"p{n}") for n in range(7)][::-1]

    def page(**query):
        return paginate(rf.get("/", query), Definition.objects.all(), "-updated_at", 3)

    first = page()
    second = page(after=first.next)
    third = page(after=second.next)
    assert [*first, *second, *third] == newest_first
    assert (first.previous, third.next) == (None, None)
    assert page(before=third.previous) == second
    assert page(before=second.previous) == first
    for damaged in ["x", "2027-01-01 00:00Z~y", "~"]:
        with pytest.raises(Refused):
            page(after=damaged)


def test_problems_are_found_on_their_lines():
    text = '{\n"a": [\n{"b": "],"},\n{\n"B": 1\n}\n]\n}'
    paths = ["a", "a[0].b", "a[1].b", "a[1].absent", "nowhere"]
    assert [line for _, line in locate([Problem(p, "") for p in paths], text)] == [2, 3, 5, 4, 1]


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("Due at 2027-06-01T22:00:00Z.", "Due at 2027-06-02 07:00 JST."),
        ("From 2027-06-01T00:00:05.25Z on", "From 2027-06-01 09:00:05 JST on"),
        ("No 'a 2027-06-01T00:00:00Z' in x/2027-06-01T00:00:00Z or 2027-06-01T00:00:00Z.csv", None),
        ("At 2027-13-01T00:00:00Z", None),
    ],
)
def test_times_in_a_reason_are_shown_in_the_viewers_zone(stored, shown):
    with timezone.override("Asia/Tokyo"):
        assert formats.in_zone(stored) == (shown or stored)
