"""The cost of a next occurrence, and of firing many triggers that are due in the same second.

    python -m tests.benchmarks.schedules [TRIGGERS]

It uses a temporary home, or the empty database that DATABASE_URL names. Only the firing step
runs: the pipeline runs are created and committed, but not executed.
"""

import json
import os
import sys
import tempfile
import time
import timeit
from datetime import UTC, datetime, timedelta
from pathlib import Path

import django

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


def next_occurrences():
    from triggers.schedule.definition import Recurrence
    from triggers.schedule.plans import rule_of

    after = datetime(2027, 3, 28, 0, 30, tzinfo=UTC)
    for name, rule in RULES.items():
        common = {"startTime": "1900-02-01T06:00:00", "timeZone": "W. Europe Standard Time"}
        plan = Recurrence.model_validate(common | rule).plan(after)
        seconds = timeit.timeit(lambda plan=plan: rule_of(plan).next_after(after), number=200)
        print(f"Next occurrence, {name}: {seconds / 200 * 1000:.3f} ms")


def write_factory(folder, count, start):
    reference = {"type": "PipelineReference", "referenceName": "main"}
    recurrence = {"frequency": "Day", "startTime": start.isoformat()}
    trigger = {
        "type": "ScheduleTrigger",
        "typeProperties": {"recurrence": recurrence},
        "pipelines": [
            {"pipelineReference": reference, "parameters": {"due": "@trigger().scheduledTime"}}
        ],
    }
    wait = {"name": "Wait", "type": "Wait", "typeProperties": {"waitTimeInSeconds": 1}}
    files = {"pipeline/main": {"activities": [wait], "parameters": {"due": {"type": "String"}}}}
    files |= {f"trigger/t{number}": trigger for number in range(count)}
    for name, properties in files.items():
        path = folder / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"name": path.stem, "properties": properties}))


def burst(folder, count):
    from django.db import connection, transaction

    from factory.catalog.loading import load
    from factory.definitions.sources import read_path
    from runs.models import PipelineRun
    from triggers import lifecycle
    from triggers.models import Trigger
    from triggers.schedule.steps import fire

    due = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=1)
    write_factory(folder, count, due)
    load(read_path(folder), "bench", sandbox=True)
    with transaction.atomic():
        for trigger in Trigger.objects.all():
            lifecycle.start(trigger)
    began, cpu = time.perf_counter(), time.process_time()
    while fire(due) == due:
        pass
    took, cpu = time.perf_counter() - began, time.process_time() - cpu
    assert PipelineRun.objects.count() == count
    print(f"{count:,} triggers fired on {connection.vendor}: {took:.2f} s, {cpu:.2f} s of CPU")


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {
            "HEADRACE_HOME": f"{folder}/home",
            "DJANGO_SETTINGS_MODULE": "factory.settings",
        }
        django.setup()
        from factory import home

        home.prepare()
        next_occurrences()
        burst(Path(folder, "factory"), int(sys.argv[1]) if sys.argv[1:] else 10_000)


if __name__ == "__main__":
    main()
