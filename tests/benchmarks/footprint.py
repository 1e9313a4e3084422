"""What a server costs to start and to keep."""

import time
from contextlib import suppress

import requests

from tests.benchmarks.harness import Figure, cpu_seconds, family
from tests.support.product import wait_for

IDLE_SECONDS = 30


def _seconds_to_first_page(product):
    def answers():
        with suppress(requests.ConnectionError):
            return "Sign in" in requests.get(product.url, timeout=30).text

    began = time.perf_counter()
    product.start("serve", "--port", product.port)
    wait_for(answers)
    return time.perf_counter() - began


def start_and_idle(product):
    yield Figure("serve to first page, new home", _seconds_to_first_page(product), "s", most=3)
    product.stop()
    yield Figure("serve to first page, later", _seconds_to_first_page(product), "s", most=3)
    (server,) = product.processes
    time.sleep(5)
    cpu = cpu_seconds(server)
    time.sleep(IDLE_SECONDS)
    busy = 100 * (cpu_seconds(server) - cpu) / IDLE_SECONDS
    memory = sum(process.memory_full_info().pss for process in family(server)) / 1e6
    yield Figure(f"Idle, all {len(family(server))} processes", memory, "MB PSS", most=250)
    yield Figure("Idle CPU", busy, "% of a core", most=3)
