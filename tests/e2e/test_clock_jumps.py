"""A clock that jumps, under windows, schedules and events."""

import sys
from datetime import timedelta

from tests.support import shifted
from tests.support.product import wait_for
from tests.support.receiver import receiving
from tests.support.workload import Workload


def test_the_clock_jumps_forward_and_back(product):
    shift = product.folder / "shift"

    def set_clock(**offset):
        draft = shift.with_suffix(".new")
        draft.write_text(f"{timedelta(**offset).total_seconds():.0f}")
        draft.replace(shift)

    def fired():
        return product.count("runs_pipelinerun WHERE pipeline_key = 'timed'")

    set_clock()
    product.program = [sys.executable, "-P", shifted.__file__]
    product.env["CLOCK_SHIFT"] = str(shift)
    with receiving() as receiver:
        workload = Workload(product, receiver, 600)
        product.serve()
        with workload.publishing():
            wait_for(lambda: workload.windows_done > 50 and fired())
            set_clock(hours=2)
            wait_for(lambda: product.count("triggers_triggerrun WHERE status = 'Missed'") >= 60)
            set_clock(hours=-2)
            wait_for(lambda: workload.windows_done == 600, 300)
            before = fired()
            wait_for(lambda: fired() > before, what="schedules to fire at the new time")
        workload.finish()
        product.stop()

        assert workload.audit() == (0, 0)
