import pytest

from runs.activities.base import ActivityError, Later, Task, registry


class Probe:
    """A task activity that plays the results it is given, and remembers how it was called."""

    def __init__(self):
        self.results = {}
        self.calls = []

    def plan(self, name, *results):
        self.results[name] = list(results)

    def __call__(self, job):
        self.calls.append((job.attempt.name, job.properties))
        planned = self.results.get(job.attempt.name)
        result = planned.pop(0) if planned else dict(job.properties)
        if callable(result):
            result = result(job)
        if isinstance(result, Exception):
            raise result
        if job.properties.get("fail") and not isinstance(result, Later):
            raise ActivityError("as asked")
        return result

    @property
    def names(self):
        return [name for name, _ in self.calls]


@pytest.fixture
def probe(monkeypatch):
    probe = Probe()
    monkeypatch.setitem(registry, "probe", Task(probe))
    return probe
