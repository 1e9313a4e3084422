"""Trigger definitions for tests of the running product."""

from datetime import UTC, datetime, timedelta

from factory.definitions.times import iso
from tests.support.build import reference

FIRST_WINDOW = datetime(2020, 1, 1, tzinfo=UTC)


def link(pipeline, **parameters):
    return {"pipelineReference": reference("Pipeline", pipeline), "parameters": parameters}


def backfill(windows, pipeline="main", concurrency=50, **parameters):
    """Hourly windows that are all due."""
    return {
        "type": "TumblingWindowTrigger",
        "typeProperties": {
            "frequency": "Hour",
            "interval": 1,
            "startTime": iso(FIRST_WINDOW),
            "endTime": iso(FIRST_WINDOW + timedelta(hours=windows)),
            "maxConcurrency": concurrency,
        },
        "pipeline": link(pipeline, **parameters),
    }


def schedule(start, *links, frequency="Minute"):
    recurrence = {"frequency": frequency, "interval": 1, "startTime": iso(start), "timeZone": "UTC"}
    return {
        "type": "ScheduleTrigger",
        "typeProperties": {"recurrence": recurrence},
        "pipelines": list(links),
    }


def custom_events(topic, *links):
    scope = f"/subscriptions/s/resourceGroups/g/providers/Microsoft.EventGrid/topics/{topic}"
    return {
        "type": "CustomEventsTrigger",
        "typeProperties": {"scope": scope, "events": ["happened"]},
        "pipelines": list(links),
    }
