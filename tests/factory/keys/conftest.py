from datetime import timedelta

import pytest

from factory import encryption
from factory.keys import barrier, handover, rotation


@pytest.fixture(autouse=True)
def machine(settings, monkeypatch, transactional_db):
    """Starts this process anew, as it were, with these keys in the variable or else the file."""

    def start(*keys):
        settings.ENCRYPTION_KEYS = list(keys)
        monkeypatch.setattr(encryption, "keys", encryption.Keys())

    monkeypatch.setattr(encryption, "CHOICE_SECONDS", 0)
    monkeypatch.setattr(rotation, "PAUSE_SECONDS", 0)
    settings.SECRET_KEY = settings.SECRET_KEY  # so that it is put back
    start()
    yield start
    barrier.take_down()


@pytest.fixture
def no_notice(monkeypatch):
    monkeypatch.setattr(handover, "NOTICE", timedelta())
