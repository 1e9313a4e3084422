import json
from io import StringIO
from itertools import islice

import pytest
from django.core.management import call_command

from factory.catalog import definitions, export
from factory.catalog.history.undo import undo
from factory.definitions.siblings import Siblings
from factory.definitions.times import iso, parse_time
from factory.errors import Refused
from runs.models import PipelineRun
from tests.support.engine import settle
from tests.support.folders import repository
from tests.support.rest import Api
from tests.triggers.schedule import oracle
from tests.triggers.support import go_to, link, load
from triggers import kinds, lifecycle
from triggers.alerts.models import Alert
from triggers.models import TriggerRun
from triggers.schedule import backfills
from triggers.schedule.calendars import store
from triggers.schedule.occurrences import missed

UK = {"country": "GB", "subdivision": "ENG", "closed": [], "open": []}
MAIN = {"main": {"activities": [], "parameters": {"note": {"type": "String"}}}}


def at_six(frequency="Day", start="2027-01-01", **more):
    recurrence = {"frequency": frequency, "startTime": f"{start}T06:00:00", **more}
    return {
        "type": "ScheduleTrigger",
        "typeProperties": {"recurrence": {"timeZone": "GMT Standard Time", **recurrence}},
        "pipelines": [link(note="@trigger().scheduledTime")],
    }


def monthly(*days):
    return at_six("Month", schedule={"monthDays": list(days)})


def upcoming(properties, after, count=1, calendar=UK, **options):
    kind, typed = kinds.read({"properties": properties}, {"calendar": "uk", **options})
    siblings = Siblings(lambda kind: [("uk", calendar)] * (kind == "calendar"))
    return list(islice(kind.upcoming(typed, parse_time(after), siblings), count))


@pytest.fixture
def start(factory, clock):
    def start(properties, when, more=None, **options):
        clock.move_to(parse_time(when))
        stated = {"calendar": "uk", "started": True, **options}
        written = {"calendars": {"uk": UK}, "triggers": {"close": stated}} | (more or {})
        load(factory, written, pipeline=MAIN, trigger={"close": properties})
        return lifecycle.find(factory, "close")

    return start


def runs():
    """When each was made, and the scheduled time that it was given."""
    found = PipelineRun.objects.order_by("id")
    return [(iso(run.created_at)[5:16], run.parameters["note"][5:16]) for run in found]


def days_of(status):
    found = TriggerRun.objects.filter(status=status).order_by("scheduled_time", "id")
    return [run.scheduled_time.day for run in found]


def test_example_1_working_days_of_may():
    found = [
        upcoming(monthly(number), "2027-05-01", countWorkingDays=True)[0] for number in (3, -1, 20)
    ]
    assert [iso(each.time) for each in found] == [
        "2027-05-06T05:00:00Z",
        "2027-05-28T05:00:00Z",
        "2027-06-28T05:00:00Z",
    ]
    assert found[2].skipped == ("May 2027 has only 19 working days.",)


@pytest.mark.parametrize(("way", "fired"), [("next", "03-30T05:00"), ("previous", "03-25T06:00")])
def test_example_2_good_friday(start, clock, way, fired):
    start(monthly(26), "2027-03-20", onClosedDay=way)
    go_to(clock, "2027-04-05")
    assert runs() == [(fired, "03-26T06:00")]
    assert TriggerRun.objects.get().reason == "Moved from Fri 26 Mar 2027: Good Friday."


def test_example_3_a_roll_leaves_the_month(start, clock):
    start(monthly(31), "2027-05-20", onClosedDay="next")
    go_to(clock, "2027-06-05")
    assert runs() == [("06-01T05:00", "05-31T05:00")]
    assert iso(TriggerRun.objects.get().due_at) == "2027-06-01T05:00:00Z"


@pytest.mark.parametrize(("way", "days"), [("next", [25, 26, 27, 28, 29]), ("skip", [29])])
def test_example_4_christmas(start, clock, way, days):
    start(at_six(), "2027-12-25", onClosedDay=way)
    go_to(clock, "2027-12-29T23:00")
    assert runs() == [("12-29T06:00", f"12-{day}T06:00") for day in days]


def test_a_time_that_the_clock_skips_rolls_as_it_is_written():
    properties = at_six("Week", schedule={"weekDays": ["Sunday"], "hours": [1], "minutes": [30]})
    [firing] = upcoming(properties, "2027-03-27", onClosedDay="next")
    assert iso(firing.time) == "2027-03-30T00:30:00Z"


@pytest.mark.parametrize(
    ("calendar", "closed", "worked"),
    [
        ({"country": "SA"}, "2027-01-08", "2027-01-10"),
        ({"country": "hu"}, "2025-05-02", "2025-05-17"),
        ({"market": "NYSE"}, "2027-03-26", "2027-10-11"),
        ({"country": "DE", "subdivision": "de-by"}, "2027-01-06", "2027-01-07"),
        ({"weekend": "sunday"}, "2027-01-03", "2027-01-02"),
        (
            UK | {"closed": ["2027-01-05", "2027-01-01"], "open": ["2027-01-01"]},
            "2027-01-05",
            "2027-01-01",
        ),
    ],
)
def test_what_closes_a_day(calendar, closed, worked):
    def fires_on(day):
        return iso(upcoming(at_six(start="2025-01-01"), day, calendar=calendar)[0].time)[:10] == day

    assert (fires_on(closed), fires_on(worked)) == (False, True)


def test_a_roll_gives_up_after_a_year():
    calendar = {"weekend": oracle.NAMES, "open": ["2028-06-01"]}
    [first] = upcoming(monthly(1), "2027-01-01", calendar=calendar, onClosedDay="next")
    assert iso(first.scheduled_time)[:10] == "2027-06-01"
    assert first.skipped[0] == "Skipped on Fri 1 Jan 2027: no working day is within 366 days."


def test_it_stops_and_says_so_where_holidays_are_not_known(start, clock):
    trigger = start(at_six(), "2035-12-28", {"calendars": {"uk": {"country": "IN"}}})
    go_to(clock, "2036-02-01")
    assert days_of("Succeeded") == [28, 31]
    trigger.refresh_from_db()
    assert "not known after 2035" in trigger.error


@pytest.mark.parametrize(
    ("options", "fired", "lost"),
    [
        ({}, [], [25, 26, 27, 28, 29, 30]),
        ({"missed": "latest"}, [30], [25, 26, 27, 28, 29]),
        ({"missed": "all"}, [25, 26, 27, 28, 29, 30], []),
        ({"missed": "all", "overlap": "skip"}, [25, 26, 27, 28, 29, 30], []),
    ],
)
def test_an_outage(start, clock, options, fired, lost):
    start(at_six(), "2027-12-25", onClosedDay="next", **options)
    clock.move_to(parse_time("2027-12-30T12:00"))
    go_to(clock, "2027-12-30T13:00")
    assert (days_of("Succeeded"), days_of("Missed")) == (fired, lost)


def test_an_outage_before_the_rolled_time_misses_nothing(start, clock):
    start(at_six(), "2027-12-25", onClosedDay="next")
    clock.move_to(parse_time("2027-12-29T06:04"))
    settle()
    assert days_of("Succeeded") == [25, 26, 27, 28, 29]


def test_catching_up_does_not_wait_for_what_was_brought_forward(start, clock):
    start(at_six(), "2027-12-24", onClosedDay="previous", missed="all", overlap="skip")
    clock.move_to(parse_time("2027-12-24T12:00"))
    go_to(clock, "2027-12-24T13:00")
    assert days_of("Succeeded") == [24, 25, 26, 27, 28]


def test_two_outages_whose_occurrences_interleave_are_both_made_good(start, clock):
    trigger = start(
        at_six(schedule={"hours": [1, 2, 3, 13, 14, 15]}), "2027-12-25", onClosedDay="next"
    )
    for time in ("12:00", "18:00"):
        clock.move_to(parse_time(f"2027-12-29T{time}"))
        settle()
    assert [run.occurrences for run in TriggerRun.objects.all()] == [15, 15]
    assert missed.run(trigger, missed.of(trigger))[1] == 30
    settle()
    assert len({scheduled for _, scheduled in runs()}) == len(runs()) == 30


def test_a_backfill_leaves_out_closed_days_and_what_is_still_to_fire(start, factory, clock):
    trigger = start(at_six(), "2027-12-27", onClosedDay="next")
    span = parse_time("2027-12-18"), parse_time("2027-12-27")
    assert backfills.create(trigger, *span).total == 7
    backfills.fire_now(trigger, parse_time("2027-12-25T06:00"))
    go_to(clock, "2027-12-29T12:00")
    assert days_of("Succeeded") == [*range(18, 26), *range(25, 30)]
    load(factory, {"triggers": {"close": {"calendar": "uk"}}}, pipeline=MAIN)
    assert backfills.create(trigger, *span).total == 5


def test_a_started_trigger_follows_its_calendar(start, factory, clock):
    start(at_six(), "2027-06-01")
    store.save(factory, "uk", UK | {"closed": ["2027-06-02 Stocktaking"], "open": ["2027-06-05"]})
    go_to(clock, "2027-06-07")
    assert days_of("Succeeded") == [1, 3, 4, 5]


@pytest.mark.parametrize(
    ("way", "day", "change"),
    [("previous", 3, {"closed": ["2027-06-03"]}), ("next", 5, {"open": ["2027-06-05"]})],
)
def test_a_firing_that_a_change_moves_into_the_past_is_missed_not_lost(
    start, factory, clock, way, day, change
):
    trigger = start(monthly(day), "2027-06-01", onClosedDay=way)
    go_to(clock, "2027-06-02T12:00" if way == "previous" else "2027-06-06")
    store.save(factory, "uk", UK | change)
    assert "moved it to a time that had passed" in TriggerRun.objects.get(status="Missed").reason
    missed.run(trigger, missed.of(trigger))
    settle()
    assert days_of("Succeeded") == [day]


def test_a_firing_that_was_brought_forward_does_not_fire_again(start, factory, clock):
    start(monthly(5), "2027-06-01", onClosedDay="previous")
    go_to(clock, "2027-06-04T12:00")
    store.save(factory, "uk", UK | {"open": ["2027-06-05"]})
    go_to(clock, "2027-06-10")
    assert runs() == [("06-04T05:00", "06-05T05:00")]


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize(("numbers", "days"), [([2], [2]), ([1, 2, 3, 4], [1, 2, 4, 7])])
def test_a_counted_day_that_has_fired_is_not_counted_again(
    start, factory, clock, numbers, days, stopped
):
    trigger = start(monthly(*numbers), "2027-06-01", countWorkingDays=True)
    go_to(clock, "2027-06-02T12:00")
    if stopped:
        lifecycle.stop(trigger)
    for closed in (["2027-06-01"], [], ["2027-06-01", "2027-06-02"], ["2027-06-01"]):
        store.save(factory, "uk", UK | {"closed": closed})
    lifecycle.start(trigger)
    go_to(clock, "2027-06-30")
    assert (days_of("Succeeded"), days_of("Skipped"), days_of("Missed")) == (days, [3], [])


def test_a_counted_day_that_a_change_moves_into_the_past_is_missed(start, factory, clock):
    start(monthly(-1), "2027-06-01", countWorkingDays=True)
    go_to(clock, "2027-06-29T12:00")
    store.save(factory, "uk", UK | {"closed": ["2027-06-30"]})
    assert days_of("Missed") == [29]


def test_rest_has_calendars_and_options(start):
    trigger, api = start(at_six(), "2027-06-01"), Api("editor")
    api.ok("PUT", "calendars/nl", {"properties": {"country": "NL", "closed": ["2027-06-01"]}})
    assert [each["name"] for each in api.ok("GET", "calendars")["value"]] == ["nl", "uk"]
    options = {"overlap": "queue", "calendar": "nl"}
    assert api.ok("PUT", "triggers/close/options", options) == options
    for wrong in ({"calendar": "us"}, {"gather": {}}):
        assert api.send("PUT", "triggers/close/options", wrong).status_code == 400
    assert api.ok("GET", "triggers/close/options") == options
    api.ok("DELETE", "calendars/uk")
    trigger.refresh_from_db()
    assert iso(trigger.next_at) == "2027-06-02T05:00:00Z"


def test_closed_days_do_not_count_as_silence(start, clock):
    trigger = start(
        at_six(), "2027-12-24T05:59", {"alerts": {"quiet": {"noSuccessFor": "26 hours"}}}
    )
    go_to(clock, "2027-12-24T06:01")
    lifecycle.stop(trigger)
    for time, count in (("2027-12-29T07:00", 0), ("2027-12-29T09:00", 1)):
        clock.move_to(parse_time(time))
        settle()
        assert Alert.objects.count() == count


@pytest.mark.parametrize(
    ("calendar", "options", "message"),
    [
        (UK, {"calendar": "us"}, 'there is no calendar "us"; known: uk'),
        (UK, {"calendar": None, "onClosedDay": "next"}, "calendar: is required"),
        (UK, {"onClosedDay": "later"}, "must be 'skip', 'next' or 'previous'"),
        (UK, {"countWorkingDays": True}, "needs a monthly schedule"),
        ({"weekend": oracle.NAMES}, {}, "would never fire"),
        ({"country": "GB"}, {}, "needs the subdivision ENG, NIR, SCT or WLS"),
        ({"country": "Narnia"}, {}, "must be a known code"),
        ({"country": "NL", "subdivision": "ENG"}, {}, "unknown subdivision"),
        ({"closed": ["24/12/2027"]}, {}, "must be one date such as 2027-12-24"),
        ({"closed": ["2027-12-24 to 2027-12-31"]}, {}, "must be one date"),
        ({"holidays": []}, {}, 'has no option "holidays"'),
    ],
)
def test_mistakes_refuse_the_load(start, calendar, options, message):
    with pytest.raises(Refused, match=message):
        start(at_six(), "2027-06-01", {"calendars": {"uk": calendar}}, **options)


def test_no_change_leaves_a_trigger_with_options_that_it_cannot_keep(start, factory):
    start(monthly(3), "2027-06-01", countWorkingDays=True)
    named = {"triggers": {"close": {"calendar": "uk", "countWorkingDays": True}}}
    for change, message in [
        (
            lambda: definitions.save(factory, "trigger", "close", {"properties": at_six()}),
            "monthly",
        ),
        (lambda: load(factory, trigger={"close": at_six()}), "monthly"),
        (
            lambda: load(factory, named, prune=True, pipeline=MAIN, trigger={"close": monthly(3)}),
            "no calendar",
        ),
        (lambda: store.delete(factory, "uk"), "triggers keep to it: 'close'"),
    ]:
        with pytest.raises(Refused, match=message):
            change()
    load(factory, prune=True, pipeline=MAIN, trigger={"close": at_six()})
    assert iso(lifecycle.find(factory, "close").next_at) == "2027-06-01T05:00:00Z"
    undo(factory)
    assert iso(lifecycle.find(factory, "close").next_at) == "2027-06-03T05:00:00Z"


def test_an_environment_changes_one_option(start, factory):
    environments = {"prod": {"triggers": {"close": {"onclosedday": "previous"}}}}
    factory.environment = "prod"
    factory.save()
    trigger = start(monthly(5), "2027-06-01", {"environments": environments}, onClosedDay="next")
    assert trigger.settings == {"calendar": "uk", "onClosedDay": "previous"}


def test_an_export_keeps_the_calendar_and_warns(start, factory, tmp_path):
    start(at_six(), "2027-06-01", onClosedDay="next")
    call_command("export", tmp_path, factory="shop", stdout=(said := StringIO()))
    assert "warning: trigger close: in Azure, it would fire on closed days" in said.getvalue()
    assert json.loads((tmp_path / "headrace.json").read_text()) == {
        "calendars": {"uk": UK},
        "triggers": {"close": {"calendar": "uk", "onClosedDay": "next"}},
    }
    assert len(export.cautions(factory)) == 1


def test_preview_says_why(tmp_path):
    options = {"moved": {"calendar": "uk", "onClosedDay": "next"}, "plain": {"calendar": "uk"}}
    written = {"calendars": {"uk": UK}, "triggers": options}
    folder = repository(tmp_path, settings=written, trigger=dict.fromkeys(options, monthly(26)))
    call_command("preview", folder, "--after=2027-03-01", "--count=1", stdout=(said := StringIO()))
    assert [line for line in said.getvalue().splitlines() if line.startswith("  ")] == [
        "  2027-03-30T05:00:00Z  Moved from Fri 26 Mar 2027: Good Friday.",
        "  Skipped on Fri 26 Mar 2027: Good Friday.",
        "  2027-04-26T05:00:00Z",
    ]
