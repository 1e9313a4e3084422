import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factory.definitions.times import parse_time
from runs.lifecycle import create_run
from tests.support.engine import finish
from tests.support.pages import text, texts, tree
from tests.triggers.schedule.test_calendars import UK, at_six
from tests.triggers.support import link, load, schedule, started, waiting_pipeline
from tests.triggers.tumbling.documents import tumbling
from triggers.progressions import progressions
from triggers.views.week import rows
from triggers.views.week.load import by_minute

WEEK = "/factories/shop/week/"


@pytest.fixture
def lasting(factory, clock):
    """`main` usually takes this long."""
    pipeline = waiting_pipeline(factory)
    rows._usual.cache_clear()
    return lambda seconds: finish(create_run(pipeline, {"seconds": seconds}), clock)


def findings(response, kind):
    return texts(response, f"//*[@id='findings']//li[contains(@class, '{kind}')]")


def test_started_triggers_are_drawn_for_a_day_a_week_and_a_month(factory, lasting, operator):
    lasting(600)
    started(schedule(factory))
    schedule(factory, name="stopped")
    load(
        factory, {"triggers": {"days": {"started": True}}}, trigger={"days": tumbling(interval=24)}
    )
    for span, count in (
        ("day", "23 firings of 1 trigger"),
        ("week", "173 firings of 2"),
        ("month", "773"),
    ):
        assert count in text(operator.get(WEEK, {"span": span}))
    page = operator.get(WEEK, {"span": "day"})
    path = tree(page).xpath("//tr[starts-with(@id, 'ahead-')]//path[@class='runs busy']/@d")[0]
    assert path.startswith("M41.7 7H48.6v14H41.7zM83.3 ")
    assert not findings(page, "overlap")
    assert texts(operator.get(WEEK, {"q": "DAYS"}), "//tr[starts-with(@id, 'ahead-')]//a") == [
        "days"
    ]


def test_overlaps_and_crowded_minutes_are_pointed_out(factory, lasting, operator):
    lasting(180)
    started(
        schedule(factory, name="eager", frequency="Minute", interval=2, count=2), overlap="skip"
    )
    for number in range(5):
        started(
            schedule(factory, name=f"t{number}", frequency="Week", startTime="2027-06-03T06:00:00Z")
        )
    page = operator.get(WEEK)
    assert findings(page, "overlap") == [
        "eager will probably overlap itself: it fires 2m 00s apart, and usually takes 3m 00s. "
        "Firings will be skipped."
    ]
    assert findings(page, "crowded") == [
        "Thu 2027-06-03 06:00, for 3 minutes: enough is due for up to 5 workers, and there are 4. "
        "Runs will wait."
    ]


def test_closed_days_and_clock_changes(factory, lasting, operator, clock):
    clock.move_to(parse_time("2027-03-25"))
    options = {"close": {"calendar": "uk", "onClosedDay": "next", "started": True}}
    load(factory, {"calendars": {"uk": UK}, "triggers": options}, trigger={"close": at_six()})
    page = operator.get(WEEK)
    assert texts(page, "//rect[@class='closed holiday']") == ["Good Friday", "Easter Monday"]
    assert findings(page, "clocks") == [
        "Sun 2027-03-28 01:00: Clocks go forward 1 hour in Europe/London."
    ]
    assert "moves several firings to one time" in findings(page, "overlap")[0]


@pytest.mark.parametrize(
    "query", [{"from": "9999-12-31"}, {"from": "x", "page": "-4", "span": "y"}]
)
def test_odd_addresses(factory, lasting, operator, query):
    started(schedule(factory, link(), frequency="Minute"))
    assert "firings of 1 trigger" in text(operator.get(WEEK, query))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.lists(st.integers(0, 99), max_size=30), st.integers(0, 9000)), max_size=5)
)
def test_the_load_against_brute_force(triggers):
    expected, runs = [0] * 100, []
    for minutes, length in triggers:
        times = progressions([sorted(60 * each for each in minutes)])
        assert [time // 60 for some in times for time in some] == sorted(minutes)
        runs.append((times, length))
        for start in minutes:
            for minute in range(start, 100):
                expected[minute] += min(max(length - 60 * (minute - start), 0), 60)
    assert by_minute(tuple(runs), 0, 100) == [each / 60 for each in expected]
