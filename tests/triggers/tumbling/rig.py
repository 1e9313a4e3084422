"""Drives tumbling window triggers, with the test deciding when and how each pipeline run ends."""

from datetime import timedelta

from django.utils import timezone

from factory.catalog import definitions
from factory.definitions.times import parse_time
from runs.engine.steps import announce
from runs.models import PipelineRun, RunStatus
from tests.triggers.tumbling.documents import START, tumbling
from triggers import lifecycle
from triggers.models import Trigger
from triggers.tumbling import windows
from triggers.tumbling.steps import fire
from triggers.tumbling.stored import rule_of

TEXT = {"type": "String"}


def hour(count):
    """So many hours after the first window's start."""
    return parse_time(START) + timedelta(hours=count)


class Rig:
    def __init__(self, factory, clock):
        self.factory, self.clock = factory, clock
        self.pipeline()

    def define(self, kind, name, properties):
        return definitions.save(self.factory, kind, name, {"name": name, "properties": properties})

    def pipeline(self, name="main", **more):
        pause = {"name": "Pause", "type": "Wait", "typeProperties": {"waitTimeInSeconds": 0}}
        parameters = {"from": TEXT, "to": TEXT}
        return self.define(
            "pipeline", name, {"activities": [pause], "parameters": parameters} | more
        )

    def trigger(self, name):
        return lifecycle.find(self.factory, name)

    def save(self, name, **type_properties):
        self.define("trigger", name, tumbling(**type_properties))
        return self.trigger(name)

    def start(self, name, **type_properties):
        trigger = self.save(name, **type_properties) if type_properties else self.trigger(name)
        lifecycle.start(trigger)
        self.settle()
        return trigger

    def settle(self):
        now = timezone.now()
        for _ in range(1000):
            if not any([due and due <= now for due in (announce(now), fire(now))]):  # noqa: C419
                return
        raise AssertionError("The loop never came to rest.")

    def at(self, hours):
        self.clock.move_to(hour(hours))
        self.settle()

    def after(self, **span):
        self.clock.shift(timedelta(**span))
        self.settle()

    def runs(self, name):
        return PipelineRun.objects.filter(invoked_by_name=name).order_by("id")

    def numbers(self, name, **filters):
        """The window of each of the trigger's pipeline runs, in the order of their launch."""
        series = rule_of(self.trigger(name)).series
        starts = self.runs(name).filter(**filters).values_list("window_start", flat=True)
        return [series.number_at(start) for start in starts]

    def running(self, name):
        return self.numbers(name, ended_at=None)

    def end(self, name, *numbers, status=RunStatus.SUCCEEDED):
        """End the runs of these windows, or else of all that are running."""
        runs = self.runs(name).filter(ended_at=None)
        if numbers:
            series = rule_of(self.trigger(name)).series
            runs = runs.filter(window_start__in=map(series.boundary, numbers))
        ended = end_runs(runs, status)
        assert ended == len(numbers) if numbers else ended
        self.settle()

    def fail(self, name, *numbers):
        self.end(name, *numbers, status=RunStatus.FAILED)

    def drain(self, name, failing=()):
        while running := self.running(name):
            if bad := [number for number in running if number in failing]:
                self.fail(name, *bad)
            else:
                self.end(name)

    def cell(self, name, number):
        return windows.cell(self.trigger(name), number)

    def states(self, name, count):
        return [self.cell(name, number).state for number in range(count)]

    def trigger_run(self, name, number):
        return windows.history(self.trigger(name), number).first()

    def errors(self):
        return list(Trigger.objects.exclude(error="").values_list("error", flat=True))


def end_runs(runs, status):
    message = "" if status == RunStatus.SUCCEEDED else f"The run {status.lower()}."
    now = timezone.now()
    return runs.update(status=status, message=message, ended_at=now, wake_at=None, unannounced=True)
