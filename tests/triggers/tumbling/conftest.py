import pytest

from tests.triggers.tumbling.rig import Rig


@pytest.fixture
def rig(factory, clock):
    return Rig(factory, clock)
