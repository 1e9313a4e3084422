"""Random stops, starts, failures, cancels, reruns, pruning and clock jumps, under an oracle."""

import os
import random
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from factory.definitions.times import format_timespan, iso
from factory.errors import Refused
from runs.engine.steps import announce
from runs.models import PipelineRun
from tests.triggers.tumbling.documents import on, on_itself
from tests.triggers.tumbling.oracle import Oracle, Rule
from tests.triggers.tumbling.rig import end_runs, hour
from triggers import lifecycle
from triggers.models import TriggerRun
from triggers.tumbling import cancel, reruns
from triggers.tumbling.scheduler import batch, select
from triggers.tumbling.steps import fire

HORIZON = 24  # hours
SEEDS = range(int(os.environ.get("TEST_SEEDS", "6")))


def timespan(hours):
    return format_timespan(timedelta(hours=hours))


class Game:
    def __init__(self, rig, seed):
        self.rig, self.random = rig, random.Random(seed)
        self.last_run, self.timeouts, self.latest_time = 0, set(), timezone.now()
        pick = self.random.randint
        shapes = {
            "hourly": (1, []),
            "block": (3, [("hourly", pick(-2, 0), pick(1, 3))]),
            "chain": (2, [("chain", -2 * pick(1, 2), 2), ("block", -1, pick(1, 3))]),
        }
        rules = {
            name: Rule(hours, pick(1, 4), pick(0, 2), pick(0, 1), needs)
            for name, (hours, needs) in shapes.items()
        }
        self.oracle = Oracle(rules, HORIZON)
        self.triggers = {name: self._define(name, rule) for name, rule in rules.items()}

    def _define(self, name, rule):
        return self.rig.save(
            name,
            interval=rule.hours,
            endTime=iso(hour(HORIZON)),
            delay=timespan(rule.delay),
            maxConcurrency=rule.concurrency,
            retryPolicy={"count": rule.retries},
            dependsOn=[
                (on_itself() if upstream == name else on(upstream))
                | {"offset": timespan(offset), "size": timespan(size)}
                for upstream, offset, size in rule.needs
            ],
        )

    def _window_of(self, name, run):
        return self.oracle.window(name, run.window_start, run.window_end)

    def _range(self):
        start = self.random.randrange(HORIZON)
        return start, start + self.random.choice([1, 1, 3, 12])

    def tick(self, name=None):
        """One pass of the loop. Returns whether it has more to do."""
        now = timezone.now()
        wakes = announce(now), fire(now)
        for run in PipelineRun.objects.filter(id__gt=self.last_run).order_by("id"):
            window, self.last_run = self._window_of(run.invoked_by_name, run), run.pk
            self.oracle.launched(run.invoked_by_name, window, self.latest_time)
        for run in TriggerRun.objects.filter(reason__startswith="Gave up"):
            if run.trigger_run_id not in self.timeouts:
                self.timeouts.add(run.trigger_run_id)
                self.oracle.gave_up(run.trigger_name, self._window_of(run.trigger_name, run))
        return any(wake and wake <= now for wake in wakes)

    def rest(self, name=None):
        assert not all(self.tick() for _ in range(500)), "The loop never came to rest."
        self.oracle.check_nothing_is_left_out(timezone.now())

    def finish(self, name, statuses=("Succeeded",) * 6 + ("Failed",) * 3 + ("Cancelled",)):
        for run in self.rig.runs(name).filter(ended_at=None):
            if self.random.random() < 0.7:
                status = self.random.choice(statuses)
                end_runs(PipelineRun.objects.filter(pk=run.pk), status)
                self.oracle.ended(name, self._window_of(name, run), status)

    def start(self, name):
        lifecycle.start(self.triggers[name])
        self.oracle.rules[name].started = True

    def stop(self, name):
        if self.oracle.rules[name].started:
            lifecycle.stop(self.triggers[name])
            self.oracle.stop(name)

    def jump(self, name, minutes=None):
        self.rig.clock.shift(60 * (minutes or self.random.choice([1, 1, 45, 200, -90])))
        self.latest_time = max(self.latest_time, timezone.now())

    def skip_a_week(self, name):
        self.rest()
        self.jump(name, 8 * 24 * 60)

    def cancel(self, name):
        start, end = self._range()
        self.rig.clock.move_to(self.latest_time)
        self.rest()
        with suppress(Refused):
            cancel.cancel(self.triggers[name], hour(start), hour(end))
        self.oracle.cancel(name, start, end, self.latest_time)

    def rerun(self, name, span=None):
        start, end = span or self._range()
        options = {key: self.random.random() < 0.4 for key in ("failed_only", "dependants")}
        self.rest()
        with suppress(Refused):
            reruns.rerun(self.triggers[name], hour(start), hour(end), **options)
        self.oracle.rerun(name, start, end, **options)

    def prune(self, name):
        self.rest()
        TriggerRun.objects.exclude(ended_at=None).delete()
        PipelineRun.objects.exclude(ended_at=None).delete()

    def play(self, moves):
        odds = {self.tick: 60, self.finish: 70, self.jump: 25, self.rest: 15, self.start: 20}
        odds |= {self.stop: 5, self.rerun: 14, self.cancel: 4, self.prune: 3, self.skip_a_week: 1}
        for move in self.random.choices(list(odds), list(odds.values()), k=moves):
            move(self.random.choice(list(self.triggers)))

    def mend_everything(self):
        self.rig.clock.move_to(max(self.latest_time, hour(HORIZON + 1)))
        for name in self.triggers:
            self.start(name)
        for name, rule in self.oracle.rules.items():
            for _ in range(200):
                self.jump(name, 1)
                self.rest()
                self.finish(name, ["Succeeded"])
                if broken := [w for w in rule.windows if w.state in ("Failed", "Cancelled")]:
                    self.rerun(name, (broken[0].start, broken[0].end))
                if rule.count("Succeeded") == len(rule.windows):
                    break
        self.rest()


@pytest.mark.parametrize("seed", SEEDS)
def test_no_gap_no_double_and_no_breach(rig, monkeypatch, seed):
    if seed % 2:  # so that every batch is cut short
        monkeypatch.setattr(batch, "EFFORT", 1)
        monkeypatch.setattr(select, "CHUNK", 2)
        monkeypatch.setattr(select, "STRIDE", 3)
    game = Game(rig, seed)
    game.play(300)
    game.mend_everything()
    assert rig.errors() == []
    assert not TriggerRun.objects.filter(ended_at=None).exists()
    for name, rule in game.oracle.rules.items():
        expected = ["Succeeded"] * len(rule.windows)
        assert rig.states(name, len(rule.windows)) == [w.state for w in rule.windows] == expected
