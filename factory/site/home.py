"""HEADRACE_HOME: the folder that holds the database, the keys and local stores."""

import fcntl

from django.conf import settings
from django.core.management import call_command

from factory.db.backup import marker
from factory.keys import keyring
from factory.site import membership, upgrade


def prepare(*, migrate: bool = True) -> None:
    """Create whatever is missing. Several processes may do so at once."""
    marker.refuse_if_present()
    create_folders()
    with (settings.HOME / "prepare.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        keyring.load()
        membership.verify()
        if migrate and upgrade.is_due():
            call_command("migrate", verbosity=0, interactive=False)
        if migrate:
            keyring.join()


def create_folders() -> None:
    settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in (settings.KEYS_ROOT, settings.STORAGE_ROOT, settings.DATABASES_ROOT):
        folder.mkdir(exist_ok=True)
