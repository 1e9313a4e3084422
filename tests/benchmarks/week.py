"""The week ahead and What starts what, with 1,000 started triggers and as many pipelines."""

import statistics
import time
from contextlib import suppress

import requests

from tests.benchmarks.harness import CONTROL, Figure
from tests.support.product import wait_for
from tests.support.triggers_json import link

TRIGGERS = 1000
ZONES = ["UTC", "GMT Standard Time", "W. Europe Standard Time", "Eastern Standard Time"]
# Five runs of each pipeline, so that all have a usual duration.
HISTORY = """
from django.db import transaction
from django.utils import timezone
from runs import launch
from triggers import lifecycle

with transaction.atomic():
    for pipeline in Definition.objects.filter(kind="pipeline").select_related("factory"):
        runs = [launch.prepare(pipeline, {}, launch.Invoker(), timezone.now()) for _ in range(5)]
        for run in runs:
            run.finish("Succeeded", run.created_at + timezone.timedelta(seconds=pipeline.pk % 900))
            run.unannounced = False
        launch.launch(runs)
    for trigger in Trigger.objects.all():
        lifecycle.start(trigger)
"""


def _trigger(n):
    start, to = f"2026-01-01T{n % 24:02}:{n % 59:02}:00", link(f"p{n}")
    if n % 5 == 0:
        size = {"frequency": "Hour", "interval": 24 if n % 2 else 1, "maxConcurrency": 1}
        rule = size | {"startTime": f"{start}Z"}
        return {"type": "TumblingWindowTrigger", "typeProperties": rule, "pipeline": to}
    recurrence = [
        {"frequency": "Minute", "interval": 1 + n % 30},
        {"frequency": "Day"},
        {"frequency": "Day", "schedule": {"hours": [6, 12, 18], "minutes": [n % 60]}},
        {"frequency": "Week", "schedule": {"weekDays": ["Monday", "Saturday"]}},
    ][n % 5 - 1] | {"startTime": start, "timeZone": ZONES[n % 4]}
    properties = {"recurrence": recurrence}
    return {"type": "ScheduleTrigger", "typeProperties": properties, "pipelines": [to]}


def thousand_triggers(product):
    options = {f"t{n}": {"timeZone": "Europe/London"} for n in range(5, TRIGGERS, 10)}
    options |= {f"t{n}": {"calendar": "nl", "onClosedDay": "next"} for n in range(2, TRIGGERS, 5)}
    product.load(
        "shop",
        "--sandbox",
        settings={"calendars": {"nl": {"country": "NL"}}, "triggers": options},
        pipeline={f"p{n}": CONTROL for n in range(TRIGGERS)},
        trigger={f"t{n}": _trigger(n) for n in range(TRIGGERS)},
    )
    product.command("shell", "-c", HISTORY)
    product.start("web", "--port", product.port)  # no cluster, which would backfill the windows
    with requests.Session() as session:
        wait_for(lambda: _answers(session, product))
        for page, most in [
            ("week/", 200),
            ("week/?span=day", 200),
            ("week/?span=month", 200),
            ("map/", None),
        ]:
            times = []
            for _ in range(12):
                began = time.perf_counter()
                assert session.get(f"{product.url}/factories/shop/{page}").ok
                times.append(1000 * (time.perf_counter() - began))
            yield Figure(
                f"{page} with {TRIGGERS:,} triggers, median",
                statistics.median(times[1:]),
                "ms",
                most=most,
            )
            yield Figure("  the first time", times[0], "ms", most=most)
            yield Figure("  the slowest other time", max(times[1:]), "ms")


def _answers(session, product):
    with suppress(requests.ConnectionError, TypeError, IndexError):
        return session.get(product.sign_in_link).ok
    return False
