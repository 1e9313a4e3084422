"""The folder `keys/` in the home."""

import os
from pathlib import Path

from cryptography.fernet import Fernet
from django.conf import settings


def create() -> None:
    """Make the keys that are missing. The caller holds the home's lock."""
    if "HEADRACE_SIGNING_KEY" not in os.environ:
        settings.SECRET_KEY = keep("signing", settings.SECRET_KEY)
    if not settings.ENCRYPTION_KEYS:
        keep("encryption", Fernet.generate_key().decode())


def keep(name: str, new_key: str) -> str:
    """Return the key of that name, storing `new_key` if there is none."""
    path: Path = settings.KEYS_ROOT / name
    if not path.exists():
        draft = path.with_suffix(".new")
        draft.touch(mode=0o600)
        with draft.open("w") as file:
            file.write(f"{new_key}\n")
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)
    return path.read_text().strip()
