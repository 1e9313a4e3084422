"""What each window may do next, worked out by brute force from what a user can see and has done.

It shares no code with the product, and never reads the table of windows.
"""

from dataclasses import dataclass, field
from datetime import timedelta

from tests.triggers.tumbling.rig import hour

FINISHED = {"Succeeded", "Failed", "Cancelled"}


@dataclass
class Expected:
    start: int  # in hours
    end: int
    state: str = "Open"
    failures: int = 0
    requested: bool = False
    cancelling: bool = False


@dataclass
class Rule:
    hours: int
    concurrency: int
    retries: int
    delay: int
    needs: list[tuple[str, int, int]]  # upstream, offset, size
    started: bool = False
    windows: list[Expected] = field(default_factory=list)

    def count(self, *states):
        return sum(window.state in states for window in self.windows)

    def is_due(self, window, now):
        return hour(window.end) + timedelta(hours=self.delay) <= now


class Oracle:
    def __init__(self, rules, horizon):
        self.rules = rules
        for rule in rules.values():
            starts = range(0, horizon - rule.hours + 1, rule.hours)
            rule.windows = [Expected(start, start + rule.hours) for start in starts]

    def window(self, name, start, end):
        (found,) = (
            w for w in self.rules[name].windows if (hour(w.start), hour(w.end)) == (start, end)
        )
        return found

    def within(self, name, start, end):
        return [w for w in self.rules[name].windows if w.start < end and start < w.end]

    def needed(self, name, window):
        return [
            each
            for upstream, offset, size in self.rules[name].needs
            for each in self.within(upstream, window.start + offset, window.start + offset + size)
        ]

    def ready(self, name, window):
        return all(each.state == "Succeeded" for each in self.needed(name, window))

    def launched(self, name, window, latest_time):
        rule = self.rules[name]
        assert window.state in ("Open", "Retry"), f"{name} doubled {window}"
        assert rule.is_due(window, latest_time), f"{name} was early with {window}"
        assert rule.started or window.requested, f"{name} ran {window} while stopped"
        assert window.state == "Retry" or self.ready(name, window), f"{name} did not hold {window}"
        window.state = "Running"
        assert rule.count("Running") <= rule.concurrency, f"{name} ran too many"

    def ended(self, name, window, status):
        window.failures += status == "Failed"
        if status == "Failed" and window.cancelling:
            status = "Cancelled"
        retry = status == "Failed" and window.failures <= self.rules[name].retries
        window.state = "Retry" if retry else status

    def gave_up(self, name, window):
        assert window.state == "Open"
        assert not self.ready(name, window), f"{name} gave up on {window}, which was ready"
        window.state = "Failed"

    def stop(self, name):
        self.rules[name].started = False
        for window in self.rules[name].windows:
            window.requested = False

    def cancel(self, name, start, end, now):
        for window in self.within(name, start, end):
            if window.state == "Running":
                window.cancelling = True
            elif window.state not in FINISHED and self.rules[name].is_due(window, now):
                window.state = "Cancelled"

    def rerun(self, name, start, end, failed_only, dependants):
        wanted = {"Failed"} if failed_only else FINISHED
        chosen = {id(w): w for w in self.within(name, start, end) if w.state in wanted}
        for other, rule in self.rules.items() if dependants else ():  # upstream first
            for window in rule.windows:
                if any(id(each) in chosen for each in self.needed(other, window)):
                    chosen[id(window)] = window
        for window in chosen.values():
            if window.state in FINISHED:
                window.state, window.failures = "Open", 0
                window.requested, window.cancelling = True, False

    def check_nothing_is_left_out(self, now):
        """With the loop at rest, a free slot means that no window could use it."""
        for name, rule in self.rules.items():
            if rule.started and rule.count("Running", "Retry") < rule.concurrency:
                due = [w for w in rule.windows if w.state == "Open" and rule.is_due(w, now)]
                assert [w for w in due if self.ready(name, w)] == [], f"{name} left a gap"
