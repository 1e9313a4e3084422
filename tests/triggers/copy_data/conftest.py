import pytest

from tests.support.access import client_for
from tests.triggers.copy_data.wizard import Wizard


@pytest.fixture
def wizard(lake, clock, settings):
    """Open, in a sandbox with `lake`, and the databases `erp` and `warehouse`."""
    settings.SESSION_COOKIE_AGE = 10**10
    lake.service("erp", "AzureSqlDatabase")
    return Wizard(client_for("editor"), lake)
