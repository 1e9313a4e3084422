import pytest

from tests.support.access import client_for


@pytest.fixture
def operator(db):
    return client_for("operator")
