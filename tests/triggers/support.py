"""Builders for the tests of what triggers share, and of schedule triggers."""

import tempfile
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from factory.catalog import definitions
from factory.catalog import load as loading
from factory.definitions.sources import read_path
from factory.definitions.times import parse_time
from runs.models import PipelineRun
from tests.support.engine import settle
from tests.support.folders import repository
from triggers import lifecycle
from triggers.models import TriggerRun

DAY = "2027-06-01"


def at(clock_time):
    """A time on the day that the `clock` fixture starts at."""
    return parse_time(f"{DAY}T{clock_time}")


def link(name="main", **parameters):
    reference = {"type": "PipelineReference", "referenceName": name}
    return {"pipelineReference": reference, "parameters": parameters}


def waiting_pipeline(factory, name="main", **properties):
    """Lasts as many `seconds` as it is told."""
    seconds = {"type": "Expression", "value": "@pipeline().parameters.seconds"}
    wait = {"name": "Wait", "type": "Wait", "typeProperties": {"waitTimeInSeconds": seconds}}
    parameters = {"seconds": {"type": "Int", "defaultValue": 1}, "note": {"type": "String"}}
    properties = {"activities": [wait], "parameters": parameters, **properties}
    return definitions.save(factory, "pipeline", name, {"properties": properties})


def schedule_document(*links, **recurrence):
    recurrence = {"frequency": "Hour", "startTime": f"{DAY}T01:00:00Z", **recurrence}
    return {
        "properties": {
            "type": "ScheduleTrigger",
            "typeProperties": {"recurrence": recurrence},
            "pipelines": list(links) or [link()],
        }
    }


def schedule(factory, *links, name="hourly", **recurrence):
    """Create or edit a trigger. By default it starts `main` every hour from 01:00."""
    definitions.save(factory, "trigger", name, schedule_document(*links, **recurrence))
    return lifecycle.find(factory, name)


def started(trigger, **options):
    lifecycle.set_options(trigger, **options)
    lifecycle.start(trigger)
    return trigger


def jump(clock, clock_time):
    """As if the cluster had been down until then."""
    clock.move_to(at(clock_time))
    settle()


def run_until(clock, clock_time, step=timedelta(minutes=1)):
    while timezone.now() < at(clock_time):
        clock.move_to(min(timezone.now() + step, at(clock_time)))
        settle()


def history():
    runs = TriggerRun.objects.order_by("scheduled_time", "attempt")
    return [(f"{run.scheduled_time:%H:%M}", run.status) for run in runs]


def launched():
    """The scheduled time of each pipeline run, in the order of their creation."""
    return [f"{run.scheduled_time:%H:%M}" for run in PipelineRun.objects.order_by("id")]


def load(factory, settings=None, *, prune=False, **kinds):
    """Definitions by kind and name, and a headrace.json."""
    with tempfile.TemporaryDirectory() as folder:
        source = read_path(repository(Path(folder), settings=settings, **kinds))
        return loading.load(source, factory.name, prune=prune)


def go_to(clock, time):
    """With the cluster running all the way."""
    end = parse_time(time)
    while (due := settle()) and due <= end:
        clock.move_to(due)
    clock.move_to(end)
    settle()
