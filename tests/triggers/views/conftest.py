import pytest

from factory.catalog import definitions
from tests.support.access import client_for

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
