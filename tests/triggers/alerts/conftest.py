import pytest

from tests.support.mail import receiving_mail
from tests.support.web import serving
from triggers.alerts import destinations


@pytest.fixture
def hook(factory, clock):
    """The webhook behind the destination `ops`."""
    with serving() as endpoint:
        destinations.save(factory, "ops", f"{endpoint.url}/alerts")
        yield endpoint


@pytest.fixture
def mailbox():
    with receiving_mail() as mailbox:
        yield mailbox
