import pytest

from runs.engine.activity_types import ActivityError, Later, Task, registry


class Probe:
    """A task activity that plays the results it is given, and remembers how it was called."""

    def __init__(self):
        self.results = {}
        self.calls = []

    def plan(self, name, *results):
        self.results[name] = list(results)

    def __call__(self, context):
        self.calls.append((context.attempt.name, context.properties))
        planned = self.results.get(context.attempt.name)
        result = planned.pop(0) if planned else dict(context.properties)
        if callable(result):
            result = result(context)
        if isinstance(result, Exception):
            raise result
        if context.properties.get("fail") and not isinstance(result, Later):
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
