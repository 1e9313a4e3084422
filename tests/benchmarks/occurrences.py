"""The cost of finding a schedule's next occurrence."""

import timeit
from datetime import UTC, datetime

from tests.benchmarks.harness import Figure
from triggers.schedule.definition import Recurrence
from triggers.schedule.recurrence.plans import rule_of

RULES = {
    "every minute since the year 1": {"frequency": "Minute", "startTime": "0001-01-01T00:00:00"},
    "daily since 1900, with a count": {"frequency": "Day", "count": 60_000},
    "each minute of a day when clocks change": {
        "frequency": "Day",
        "schedule": {"minutes": list(range(60))},
    },
    "a fifth Monday in February": {
        "frequency": "Year",
        "schedule": {"monthlyOccurrences": [{"day": "Monday", "occurrence": 5}]},
    },
}


def next_occurrence(product):
    after = datetime(2027, 3, 28, 0, 30, tzinfo=UTC)
    common = {"startTime": "1900-02-01T06:00:00", "timeZone": "W. Europe Standard Time"}
    plans = [Recurrence.model_validate(common | rule).plan(after) for rule in RULES.values()]
    slowest = max(
        timeit.timeit(lambda plan=plan: rule_of(plan).next_after(after), number=1000)
        for plan in plans
    )
    yield Figure("Next occurrence, slowest of four hard rules", slowest, "ms", most=1)
