import signal
from datetime import UTC, datetime

import pytest
import time_machine

from factory.models import Factory

pytest_plugins = [
    "tests.support.tiers",
    "tests.support.product",
    "tests.support.lake",
    "tests.support.stores",
]

# A shell's background jobs ignore Ctrl-C, and the processes that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(settings, tmp_path_factory):
    """Empty stores for each test."""
    settings.HOME = folder = tmp_path_factory.mktemp("home")
    settings.KEYS_ROOT = folder / "keys"
    settings.STORAGE_ROOT = folder / "storage"
    settings.DATABASES_ROOT = folder / "databases"
    for root in (settings.KEYS_ROOT, settings.STORAGE_ROOT, settings.DATABASES_ROOT):
        root.mkdir()
    return folder


@pytest.fixture
def clock():
    """A stopped clock, moved with `clock.shift(seconds)` or `clock.move_to(time)`."""
    with time_machine.travel(datetime(2027, 6, 1, tzinfo=UTC), tick=False) as traveller:
        yield traveller


@pytest.fixture
def factory(db):
    return Factory.objects.create(name="shop", sandbox=True)
