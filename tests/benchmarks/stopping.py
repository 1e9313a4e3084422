"""How promptly things stop."""

import time

from tests.benchmarks.harness import Figure
from tests.support.product import wait_for
from tests.support.receiver import receiving


def cancel_and_stop(product):
    with receiving() as receiver:
        main = {"activities": [receiver.call("Call", "/hold")]}
        product.load("shop", "--sandbox", pipeline={"main": main})
        server, times = product.serve(), []
        for _ in range(10):
            run_id = product.create_run("shop", "main")
            wait_for(lambda: receiver.holding)
            began = time.perf_counter()
            product.rest("POST", "shop", f"pipelineruns/{run_id}/cancel")
            wait_for(lambda: not receiver.holding)
            times.append(time.perf_counter() - began)
    yield Figure("Cancel until the activity hangs up, slowest of 10", max(times), "s", most=2)
    began = time.perf_counter()
    server.terminate()
    server.wait()
    yield Figure("SIGTERM until an idle server has ended", time.perf_counter() - began, "s")
