"""Windows, schedules, events, sets and chains running together, and an audit of what came of them.

Each run calls a receiver with a key of its own, so the audit compares real effects with history.
A schedule's call is a GET, an event's is a POST that is marked as repeatable, and a window's is a
POST that must never be repeated.
"""

import json
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate, count

import requests

from factory.definitions.times import iso
from tests.support.product import wait_for
from tests.support.triggers_json import FIRST_WINDOW, backfill, custom_events, link, schedule
from tests.triggers.chaining.support import chain

SCHEDULES = 60  # one for each second of the minute
WINDOW_LIMIT = 50
EVENT_LIMIT = 3
MOST_INTERRUPTIONS = 3
# Amsterdam's midnights, as its clocks go forward on 31 March.
MIDNIGHTS = [
    datetime(2024, 3, 10, 23 - (n > 20), tzinfo=UTC) + timedelta(days=n) for n in range(41)
]
DAYS = {f"day-{iso(end)}" for end in MIDNIGHTS[1:]}
PAIR = "triggerBody().event.data.pair"
BY_KEY = {"key": "@pipeline().parameters.key"}
CHAINED = "then-@{triggerBody().runDimension.key}"

# A stop records an occurrence that is due, and not yet fired, as missed. With one due each second
# that is soon the case, so such a stop is rolled back and tried again after the loop's turn.
STOP_SCHEDULES = """
import time
from django.db import transaction
from triggers import lifecycle

for trigger in Trigger.objects.filter(type="ScheduleTrigger"):
    missed = TriggerRun.objects.filter(trigger=trigger, status="Missed")
    while True:
        with transaction.atomic():
            before = missed.count()
            lifecycle.stop(Trigger.objects.get(pk=trigger.pk))
            if missed.count() == before:
                break
            transaction.set_rollback(True)
        time.sleep(0.05)
"""


def _pair_of(name):
    stem, _, number = name.rpartition("-")
    return f"{stem}{int(number) // 2}" if number.isdecimal() else name


class Workload:
    def __init__(self, product, receiver, windows):
        self.product, self.receiver, self.windows = product, receiver, windows
        self.acknowledged = set()

        def keyed(method):
            call = receiver.call("Call", "/slow/@{pipeline().parameters.key}", method)
            return {"activities": [call], "parameters": {"key": {"type": "String"}}}

        second = "@formatDateTime(trigger().scheduledTime, 'yyyy-MM-ddTHH:mm:ssZ')"
        triggers = {
            f"t{n}": schedule(FIRST_WINDOW + timedelta(seconds=n), link("timed", key=second))
            for n in range(SCHEDULES)
        }
        triggers["events"] = custom_events("shop", link("event", key="@triggerBody().event.id"))
        triggers["windows"] = backfill(windows, "window", WINDOW_LIMIT, key=second)
        triggers["days"] = backfill(1, "day", 1, key=f"day-@{{{second[1:]}}}")
        triggers["days"]["typeProperties"] |= {
            "interval": 24,
            "startTime": iso(MIDNIGHTS[0]),
            "endTime": iso(MIDNIGHTS[-1]),
        }
        triggers["pairs"] = custom_events("shop", link("pair", key=f"pair-@{{{PAIR}}}"))
        triggers["chain"] = chain("event", to="chained", dimension="key", key=CHAINED)
        pipelines = {
            "day": keyed("GET"),
            "pair": keyed("GET"),
            "chained": keyed("GET"),
            "timed": keyed("GET"),
            "window": keyed("POST"),
            "event": {**keyed("POST"), "concurrency": EVENT_LIMIT, "runDimensions": BY_KEY},
        }
        days = {"calendar": "always", "onClosedDay": "next"}
        settings = {
            "repeatable": {"event/Call": True},
            "calendars": {"always": {"weekend": []}},
            "triggers": {
                "pairs": {"gather": {"key": f"@{PAIR}", "expect": 2}},
                "days": {"timeZone": "Europe/Amsterdam"},
                "chain": {"on": ["Succeeded", "Failed"]},
            }
            | {f"t{n}": days for n in range(0, SCHEDULES, 20)},
        }
        product.load("shop", "--sandbox", settings=settings, pipeline=pipelines, trigger=triggers)
        self.key = product.token
        product.start_triggers()
        self.began = datetime.now(UTC)

    @property
    def windows_done(self):
        return sum(path < "/slow/2025" for path in list(self.receiver.hits))

    @contextmanager
    def publishing(self):
        """Sends each event until it is acknowledged, as Event Grid does."""
        done = threading.Event()

        def publish():
            for name in (f"event-{n}" for n in count()):
                while name not in self.acknowledged:
                    if done.wait(0.2):
                        return
                    with suppress(requests.RequestException):
                        self.send(name)

        thread = threading.Thread(target=publish)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def send(self, name):
        event = {
            "id": name,
            "eventType": "happened",
            "subject": "shop",
            "eventTime": iso(datetime.now(UTC)),
            "data": {"pair": _pair_of(name)},
            "dataVersion": "1",
        }
        url = f"{self.product.url}/factories/shop/topics/shop/api/events"
        response = requests.post(url, json=[event], headers={"aeg-sas-key": self.key}, timeout=60)
        if response.ok:
            self.acknowledged.add(name)
        return response

    def finish(self):
        """Waits until all that is owed has run. Returns the time up to which schedules ran."""
        product = self.product
        windows = "triggers_triggerrun WHERE trigger_name = 'windows' AND ended_at IS NOT NULL"
        wait_for(lambda: product.count(windows) >= self.windows, 600, "the windows")
        wait_for(lambda: self._of_events() <= self._runs().keys(), what="the events")
        wait_for(lambda: self._runs().keys() >= DAYS, what="the local days")
        until = datetime.now(UTC) - timedelta(seconds=1)
        product.command("shell", "-c", STOP_SCHEDULES)
        wait_for(lambda: not product.count("runs_pipelinerun WHERE ended_at IS NULL"), 300)
        return until

    def audit(self, schedules_until=None):
        """Returns how many attempts were interrupted, and how many effects were repeated."""
        runs = self._runs()
        owed = {iso(FIRST_WINDOW + timedelta(hours=n + 1)) for n in range(self.windows)}
        owed |= self._of_events() | DAYS
        if schedules_until:
            first = self.began.replace(microsecond=0)
            seconds = range(1, int((schedules_until - first).total_seconds()))
            owed |= {iso(first + timedelta(seconds=n)) for n in seconds}
        hits = {path.removeprefix("/slow/"): n for path, n in self.receiver.hits.items()}

        assert not owed - runs.keys(), "lost"
        assert not {key for key, found in runs.items() if len(found) > 1}, "doubled"
        assert not hits.keys() - runs.keys(), "an effect without a run"
        for key, ((pipeline, status, message, interrupted),) in runs.items():
            if pipeline == "window":
                assert hits.get(key, 0) <= 1, f"{key} was posted twice"
            in_doubt = pipeline == "window" and "may have taken effect" in message
            assert (status != "Succeeded") == (in_doubt or interrupted > MOST_INTERRUPTIONS), key
            assert hits.get(key, 0) <= 1 + interrupted, f"{key} was repeated without a record"
            assert status != "Succeeded" or key in hits, f"{key} had no effect"
        interruptions = sum(interrupted for ((*_, interrupted),) in runs.values())
        return interruptions, sum(hits.values()) - len(hits)

    def audit_limits(self):
        assert 1 < self._most_at_once("window") <= WINDOW_LIMIT
        assert 1 <= self._most_at_once("event") <= EVENT_LIMIT

    def _of_events(self):
        """Each event's run, the run that follows that one, and a run for each two."""
        pairs = Counter(map(_pair_of, self.acknowledged))
        whole = {f"pair-{pair}" for pair, members in pairs.items() if members == 2}
        return self.acknowledged | {f"then-{name}" for name in self.acknowledged} | whole

    def _runs(self):
        found = {}
        for parameters, *run in self.product.sql(
            "SELECT parameters, pipeline_key, status, message, "
            "(SELECT count(*) FROM runs_activityrun attempt WHERE attempt.run_id = run.run_id "
            "AND attempt.status IN ('Interrupted', 'Failed')) "
            "FROM runs_pipelinerun run"
        ):
            found.setdefault(json.loads(parameters)["key"], []).append(run)
        return found

    def _most_at_once(self, pipeline):
        changes = Counter()
        for start, end in self.product.sql(
            f"SELECT started_at, ended_at FROM runs_pipelinerun WHERE pipeline_key = '{pipeline}'"
        ):
            changes[start] += 1
            changes[end] -= 1
        return max(accumulate(changes[time] for time in sorted(changes)))
