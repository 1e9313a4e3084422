import pytest

from factory.definitions.siblings import Siblings
from triggers.catalog import TriggerHandler

SOUND = {"frequency": "Day", "startTime": "2027-02-01T00:00:00Z"}


def problems(severity, **recurrence):
    properties = {"type": "ScheduleTrigger", "typeProperties": {"recurrence": recurrence}}
    found = TriggerHandler().check("nightly", {"properties": properties}, Siblings())
    return "\n".join(str(each) for each in found if each.severity == severity)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"frequency": "HOUR", "interval": "2", "schedule": {"hours": []}},
        {"schedule": None, "endTime": None},
        {"startTime": "2027-02-01T00:00:00.1234567z"},
        {"startTime": "2027-02-01T00:00:00", "timeZone": "tokyo standard time"},
    ],
)
def test_a_sound_recurrence_has_no_problem(change):
    assert problems("error", **SOUND | change) == problems("warning", **SOUND | change) == ""


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"frequency": "Fortnight"}, "frequency: must be 'Minute'"),
        ({"interval": 0}, "interval: must be 1 to 1000, not 0"),
        ({"interval": 1.5}, "interval: must be a whole number"),
        ({"interval": True}, "interval: must be a whole number, not true"),
        ({"count": 0}, "count: must be greater than or equal to 1"),
        ({"startTime": "01/02/2027"}, "startTime: must be an ISO 8601 time"),
        ({"startTime": "2027-02-01T00:00:00-08:00Z"}, "startTime: must be an ISO 8601 time"),
        ({"timeZone": "W Europe Standard Time"}, "Did you mean 'W. Europe Standard Time'?"),
        ({"schedule": {"hours": [1, 24]}}, "schedule.hours[1]: must be 0 to 23, not 24"),
        ({"schedule": {"minutes": 60}}, "must be 0 to 59, not 60"),
        ({"schedule": {"weekDays": ["Monday"]}}, "WeekDays cannot be used with the frequency Day"),
        ({"frequency": "Hour", "schedule": {"minutes": [5]}}, "with the frequency Hour"),
        ({"frequency": "Month", "schedule": {"monthDays": [0]}}, "or -1 to -31"),
        ({"endTime": "2027-01-01T00:00:00Z"}, "endTime: must not be before startTime"),
        ({"endTime": "2027-02-01T04:00:00Z", "schedule": {"hours": 5}}, "would never fire"),
        ({"frequency": "Year", "schedule": {"monthDays": [30]}}, "would never fire"),
        ({"frequency": "Month", "interval": 48, "schedule": {"monthDays": 29}}, "would never fire"),
        (
            {
                "frequency": "Month",
                "schedule": {
                    "monthDays": [20],
                    "monthlyOccurrences": [{"day": "Friday", "occurrence": 1}],
                },
            },
            "would never fire",
        ),
    ],
)
def test_it_refuses(change, message):
    assert message in problems("error", **SOUND | change)


def test_every_error_is_reported_at_once():
    errors = problems("error", interval=-1, timeZone="Mars", schedule={"hours": [25, "x"]})
    assert len(errors.splitlines()) == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"startTime": "2027-02-01T00:00:00"}, "InvalidWorkflowTriggerRecurrence"),
        ({"startTime": None}, "the time of creation is used"),
        ({"timeZone": "Tokyo Standard Time"}, "the whole recurrence is in UTC"),
        ({"startTime": "2027-02-01T00:00:00", "timeZone": "Asia/Tokyo"}, "is an IANA name"),
        ({"endTime": "2027-03-01T00:00:00Z"}, "has passed"),
        ({"count": 3}, "not in Azure"),
        ({"frequency": "daily"}, "must be spelled 'Day'"),
        ({"schedule": {"hour": [5]}}, "must be spelled 'hours'"),
        ({"frequency": "Week", "schedule": {"weekDay": ["Monday"]}}, "Did you mean 'weekDays'?"),
    ],
)
def test_it_accepts_with_a_warning(clock, change, message):
    assert problems("error", **SOUND | change) == ""
    assert message in problems("warning", **SOUND | change)
