"""What the benchmarks share."""

import statistics
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import psutil

from tests.support.build import activity

# A pipeline whose one activity runs in the loop.
CONTROL = {
    "activities": [activity("Note", "SetVariable", variableName="id", value="@pipeline().RunId")],
    "variables": {"id": {"type": "String"}},
}


@dataclass
class Figure:
    measure: str
    value: float
    unit: str
    least: float | None = None
    most: float | None = None

    def __str__(self):
        line = f"{self.measure}: {self.value:,.{0 if self.value >= 100 else 2}f} {self.unit}"
        if self.least is not None:
            return f"{line} (target {self.least:g} or more{', MISSED' * (self.value < self.least)})"
        if self.most is not None:
            return f"{line} (target {self.most:g} or less{', MISSED' * (self.value > self.most)})"
        return line


def percentile(values, percent):
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def seconds_until(product, query, every=0.05):
    """Polls over one connection, so that watching costs next to nothing."""
    began = time.perf_counter()
    with product.connect() as connection:
        while not connection.execute(query).fetchone()[0]:
            assert time.perf_counter() - began < 1200, f"Gave up waiting for {query}"
            time.sleep(every)
    return time.perf_counter() - began


def family(server):
    return [server, *server.children(recursive=True)]


def cpu_seconds(server):
    total = 0
    for process in family(server):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def as_time(value):
    """SQLite gives text."""
    return datetime.fromisoformat(value).replace(tzinfo=UTC) if isinstance(value, str) else value


@contextmanager
def lateness(product):
    """Collects, for schedule triggers, the seconds from being due to being seen from outside."""
    late, done = [], threading.Event()

    def watch():
        with product.connect() as connection:
            last = connection.execute("SELECT max(id) FROM triggers_triggerrun").fetchone()[0] or 0
            while not done.wait(0.01):
                rows = connection.execute(
                    "SELECT id, trigger_type, scheduled_time FROM triggers_triggerrun "
                    f"WHERE id > {last} ORDER BY id"
                ).fetchall()
                now, last = datetime.now(UTC), rows[-1][0] if rows else last
                late.extend(
                    (now - as_time(due)).total_seconds()
                    for _, kind, due in rows
                    if kind == "ScheduleTrigger"
                )

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield late
    finally:
        done.set()
        thread.join()
