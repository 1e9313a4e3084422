"""Random SIGKILLs while windows, schedules and events run. FAULTS=long gives the long form."""

import os
import random
import time
from contextlib import suppress

import psutil

from tests.support.product import alive, wait_for
from tests.support.receiver import receiving
from tests.support.workload import Workload

LONG = os.environ.get("FAULTS") == "long"
WINDOWS, KILLS = (10_000, 200) if LONG else (600, 12)
VICTIMS = ["busy worker", "idle worker", "loop", "supervisor", "web", "everything"]


class Killer:
    def __init__(self, product):
        self.product = product
        self.server = product.serve()
        self.random = random.Random(9)

    def kill(self, victim):
        if victim in ("supervisor", "everything"):
            self._kill_server(children_too=victim == "everything")
            return
        pid = self.random.choice(wait_for(lambda: self._candidates(victim), what=victim))
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).kill()
        wait_for(lambda: not alive(pid))

    def _candidates(self, victim):
        if not victim.endswith("worker"):
            return self.product.pids(victim)
        owners = self.product.sql("SELECT owner FROM runs_activityrun WHERE phase = 'claimed'")
        busy = {int(owner.partition(":")[2]) for (owner,) in owners}
        workers = self.product.pids("worker")
        if victim == "busy worker":
            return [pid for pid in workers if pid in busy]
        # During a backfill an activity worker is seldom idle, but the reserved ones are.
        return [pid for pid in workers if pid not in busy] or self.product.pids("housekeeper")

    def _kill_server(self, *, children_too):
        children = self.server.children(recursive=True)
        for process in [self.server, *(children if children_too else ())]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.server.wait()
        wait_for(lambda: not any(alive(child.pid) for child in children), what="orphans to end")
        self.server = self.product.serve()


def test_nothing_is_lost_or_doubled(product):
    product.env["HEADRACE_LOG_LEVEL"] = "DEBUG"
    if not LONG:
        product.env["HEADRACE_LEASE_SECONDS"] = "6"
    with receiving() as receiver:
        workload = Workload(product, receiver, WINDOWS)
        killer, pauses = Killer(product), []
        victims = (VICTIMS * KILLS)[:KILLS]
        killer.random.shuffle(victims)
        with workload.publishing():
            for number, victim in enumerate(victims):
                mark = (number + killer.random.random()) * 0.8 * WINDOWS / KILLS
                wait_for(lambda mark=mark: workload.windows_done > mark)
                killed_at, before = time.monotonic(), product.count("runs_pipelinerun")
                killer.kill(victim)
                before = max(before, product.count("runs_pipelinerun"))
                wait_for(lambda n=before: product.count("runs_pipelinerun") > n)
                pauses.append(time.monotonic() - killed_at)
                during_backfill = workload.windows_done < WINDOWS
        until = workload.finish()
        product.stop()

        interruptions, repeats = workload.audit(until)
        workload.audit_limits()
    assert interruptions
    assert during_backfill or not LONG
    assert not product.pids(r"[\w ]+")
    print(
        f"{KILLS} kills, {WINDOWS} windows, {len(workload.acknowledged)} events, "
        f"{product.count('runs_pipelinerun')} runs, {interruptions} interrupted attempts, "
        f"{repeats} repeated effects. Work resumed within {max(pauses):.1f} s."
    )
