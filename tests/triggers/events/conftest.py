from contextlib import closing

import pytest

from tests.triggers.events.support import Watchers
from tests.triggers.support import waiting_pipeline


@pytest.fixture
def shop(factory):
    waiting_pipeline(factory)
    return factory


@pytest.fixture
def watchers(shop):
    with closing(Watchers()) as watchers:
        yield watchers
