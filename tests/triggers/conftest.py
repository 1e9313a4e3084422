import pytest

from factory.catalog import definitions
from tests.support.access import client_for
from tests.triggers.support import schedule, started, waiting_pipeline
from tests.triggers.tumbling.documents import on
from tests.triggers.tumbling.rig import Rig

PARAMETERS = {
    "day": {"type": "String"},
    "rows": {"type": "Int", "defaultValue": 5},
    "pin": {"type": "SecureString"},
}


@pytest.fixture
def editor(factory, clock):
    """Signed in, with the pipelines `main` and `other`."""
    for name in ("main", "other"):
        properties = {"activities": [], "parameters": PARAMETERS}
        definitions.save(factory, "pipeline", name, {"properties": properties})
    return client_for("editor")


@pytest.fixture
def define(factory, editor):
    def define(name, properties):
        return definitions.save(factory, "trigger", name, {"name": name, "properties": properties})

    return define


@pytest.fixture
def stored(factory):
    return lambda name: factory.definitions.named("trigger", name).properties


@pytest.fixture
def operator(db, settings):
    settings.SESSION_COOKIE_AGE = 10**10  # tests move the clock by years
    return client_for("operator")


@pytest.fixture
def hourly(factory, clock):
    """A started schedule."""
    waiting_pipeline(factory)
    return started(schedule(factory))


@pytest.fixture
def rig(factory, clock):
    return Rig(factory, clock)


@pytest.fixture
def bad_hour(rig):
    """Two days of hours and their roll-ups. Hour 37 has failed, and holds the second day."""
    rig.at(48)
    rig.start("hourly", maxConcurrency=50)
    rig.start("daily", interval=24, dependsOn=[on("hourly")])
    rig.drain("hourly", failing=[37])
    rig.drain("daily")
