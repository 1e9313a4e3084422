"""Drives the loop's steps and the workers' tasks in the test's own process."""

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from factory.db import notify
from runs import lifecycle
from runs.engine import claims, perform
from runs.engine.rescue import Rescue, rescue


def steps():
    """An old heartbeat loses its attempt at the first look, so that tests need no clock for it."""
    found = map(import_string, settings.LOOP_STEPS)
    return [Rescue(looks=0) if step is rescue else step for step in found]


def loop_once():
    """Call each step once. Returns when the loop would next have work, if it would."""
    sent = notify.sent()
    times = [step(timezone.now()) for step in steps()]
    if notify.sent() != sent:
        return timezone.now()
    return min(filter(None, times), default=None)


def work_once():
    """Execute one ready attempt, as a worker would. Returns whether there was one."""
    job = claims.claim("test")
    if job:
        perform.perform(job)
        claims.record(job)
    return job is not None


def settle(*, work=True):
    """Do all that is due at the clock's time. Returns when something is next due."""
    for _ in range(100_000):
        next_time = loop_once()
        worked = False
        while work and work_once():
            worked = True
        if not worked and (next_time is None or next_time > timezone.now()):
            return next_time
    raise AssertionError("The loop never comes to rest.")


def finish(run, clock=None):
    """Settle, moving the clock (if given) to each time at which something waits to go on."""
    while True:
        next_time = settle()
        run.refresh_from_db()
        if run.finished or clock is None or next_time is None:
            return run
        clock.move_to(next_time)


def run_pipeline(definition, clock=None, /, **arguments):
    return finish(lifecycle.create_run(definition, arguments), clock)


def attempts_of(run, name):
    return list(run.activities.filter(name=name).order_by("id"))


def last(run, name):
    return attempts_of(run, name)[-1]


def statuses(run):
    return {attempt.name: attempt.status for attempt in run.activities.order_by("id")}


def own(output):
    """Without the members that every activity on an integration runtime has."""
    shared = "billingReference durationInQueue effectiveIntegrationRuntime executionDuration"
    return {key: value for key, value in output.items() if key not in shared.split()}
