import random
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from factory.definitions.times import iso, parse_time
from tests.triggers.schedule import oracle
from triggers.schedule.definition import Recurrence

NOW = datetime(2027, 1, 1, tzinfo=UTC)

# Each with a day on which its clocks changed: at midnight, by half an hour, by a whole day...
CHANGES = [
    ("UTC", "2028-02-29"),
    ("Europe/Amsterdam", "2027-03-28"),
    ("America/Chicago", "2027-11-07"),
    ("America/Santiago", "2024-09-08"),
    ("America/Nuuk", "2025-03-29"),
    ("America/Havana", "2024-11-03"),
    ("Australia/Lord_Howe", "2027-10-03"),
    ("Pacific/Apia", "2011-12-30"),
    ("Pacific/Chatham", "2027-04-04"),
    ("Africa/Casablanca", "2024-04-14"),
]


def upcoming(after, how_many, **recurrence):
    rule = Recurrence.model_validate(recurrence).rule(NOW)
    return [iso(time) for time in islice(rule.between(parse_time(after)), how_many)]


def random_case(dice):
    zone, change = dice.choice(CHANGES)
    frequency = dice.choice(["Minute", "Hour", "Day", "Day", "Day", "Week", "Month", "Year"])
    days = {"Minute": 2, "Hour": 9, "Day": 6, "Week": 50, "Month": 400, "Year": 1200}[frequency]
    start = datetime.fromisoformat(change) - timedelta(seconds=dice.randrange(days * 86_400))
    recurrence = {
        "frequency": frequency,
        "interval": dice.choice([1, 1, 1, 2, 3, 7]),
        "timeZone": zone,
        "startTime": start.isoformat(),
    }
    if frequency not in ("Minute", "Hour"):
        recurrence["schedule"] = random_schedule(dice, frequency)
    if dice.random() < 0.25:
        recurrence["count"] = dice.randint(1, 60)
    if dice.random() < 0.25:
        recurrence["endTime"] = (start + timedelta(days * dice.random() * 2)).isoformat()
    return recurrence, start.replace(tzinfo=UTC), timedelta(days * 2)


def random_schedule(dice, frequency):
    def some(values):
        return dice.sample(values, dice.randint(1, 4))

    members = {"hours": some([0, 1, 2, 3, 12, 23]), "minutes": some([0, 15, 30, 45, 59])}
    if frequency == "Week":
        members["weekDays"] = some(oracle.NAMES)
    if frequency in ("Month", "Year"):
        members["monthDays"] = some([*range(1, 32), *range(-31, 0)])
        members["monthlyOccurrences"] = [
            {"day": day} | ({"occurrence": rank} if (rank := dice.randint(-5, 5)) else {})
            for day in some(oracle.NAMES)
        ]
    return {name: values for name, values in members.items() if dice.random() < 0.6}


@pytest.mark.parametrize("seed", range(20))
def test_it_agrees_with_a_brute_force_oracle(seed):
    dice, compared = random.Random(seed), 0
    for _ in range(40):
        recurrence, start, span = random_case(dice)
        rule, until = Recurrence.model_validate(recurrence).rule(NOW), start + span
        expected = oracle.occurrences(recurrence, until)
        assert list(rule.between(start - span, until)) == expected, recurrence
        probes = [start + span * dice.random(), *dice.sample(expected, min(len(expected), 5))]
        for after in probes:
            rest = [time for time in expected if time >= after]
            assert rule.count(after, until) == len(rest), (recurrence, after)
            assert rule.nth(len(rest) + 1, after, until) is None
            if later := [time for time in rest if time > after]:
                assert rule.next_after(after) == later[0], (recurrence, after)
                assert rule.nth(len(rest), after, until) == rest[-1]
        compared += len(expected)
    assert compared > 500


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2019-03-09T02:30", ["03-09T08:30", "03-10T08:30", "03-11T07:30"]),
        ("2019-03-09T01:30", ["03-09T07:30", "03-10T07:30", "03-11T06:30"]),
        ("2019-11-02T01:30", ["11-02T06:30", "11-03T06:30", "11-04T07:30"]),
        ("2019-11-02T02:30", ["11-02T07:30", "11-03T08:30", "11-04T08:30"]),
        ("2019-03-10T02:30", ["03-10T08:30", "03-11T07:30", "03-12T07:30"]),
    ],
)
def test_a_skipped_time_moves_forward_and_a_repeated_one_fires_once(start, expected):
    times = upcoming(
        "2019-01-01", 3, frequency="Day", startTime=start, timeZone="Central Standard Time"
    )
    assert times == [f"2019-{each}:00Z" for each in expected]


def test_24_hours_keep_their_spacing_when_clocks_change():
    rule = {"startTime": "2027-03-27T06:00:00", "timeZone": "W. Europe Standard Time"}
    assert upcoming("2027-03-28", 1, frequency="Hour", interval=24, **rule) == [
        "2027-03-28T05:00:00Z"
    ]
    assert upcoming("2027-03-28", 1, frequency="Day", **rule) == ["2027-03-28T04:00:00Z"]


@pytest.mark.parametrize(
    ("start", "summer"),
    [
        ("2027-01-01T06:00:00", "04:00"),
        ("2027-01-01T06:00:00Z", "06:00"),
        ("2027-01-01T06:00:00+00:00", "05:00"),
        ("2027-01-01T00:00:00-05:00", "04:00"),
    ],
)
def test_only_a_z_overrides_the_time_zone(start, summer):
    times = upcoming(
        "2027-07-01", 1, frequency="Day", startTime=start, timeZone="W. Europe Standard Time"
    )
    assert times == [f"2027-07-01T{summer}:00Z"]


def test_a_start_in_the_second_of_two_like_hours_is_the_first_firing():
    start = "2019-11-03T01:30:00-06:00"
    times = upcoming(
        "2019-01-01", 2, frequency="Day", startTime=start, timeZone="Central Standard Time"
    )
    assert times == ["2019-11-03T07:30:00Z", "2019-11-04T07:30:00Z"]


def test_a_month_end_is_always_counted_from_the_start():
    times = upcoming("2027-01-01", 3, frequency="Month", startTime="2027-01-31T00:00:00Z")
    assert [time[5:10] for time in times] == ["01-31", "02-28", "03-31"]


@pytest.mark.parametrize("zone", ["UTC", "Tokyo Standard Time", "Hawaiian Standard Time"])
@pytest.mark.parametrize("frequency", ["Minute", "Day", "Week", "Month", "Year"])
def test_it_reaches_both_ends_of_the_calendar(frequency, zone):
    rule = {"startTime": "0001-01-01T00:00:00", "endTime": "9999-12-31T23:59:59", "timeZone": zone}
    assert len(upcoming("0001-01-01", 3, frequency=frequency, **rule)) == 3
    assert len(upcoming("2027-01-01", 3, frequency=frequency, **rule)) == 3
    assert upcoming("9999-12-31T23:59:59", 3, frequency=frequency, **rule) == []


def test_a_huge_count_is_exact():
    rule = {"frequency": "Minute", "startTime": "1970-01-01T00:00:00Z", "count": 10**9 + 1}
    last = iso(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(minutes=10**9))
    assert upcoming(last, 3, **rule) == [last]


def test_it_counts_a_decade_of_minutes_across_clock_changes():
    rule = Recurrence.model_validate(
        {
            "frequency": "Day",
            "startTime": "2010-01-01T00:00:00",
            "timeZone": "GMT Standard Time",
            "schedule": {"minutes": list(range(60))},
        }
    ).rule(NOW)
    count = rule.count(parse_time("2010-01-01"), parse_time("2019-12-31T23:59:59"))
    assert count == 3652 * 1440 - 10 * 60
