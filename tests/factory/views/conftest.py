import pytest

from tests.support.access import client_for


@pytest.fixture
def editor(db):
    return client_for("editor")


@pytest.fixture
def admin(db):
    return client_for("admin")
